#include "widgets/health/health_banner.h"

#include "model/base/text.h"
#include "model/items/qt_text.h"

namespace warptally {

HealthBanner::HealthBanner(const Document &document, QWidget *parent) : QLabel(parent), m_document(document)
{
    setObjectName(QStringLiteral("banner"));
    setTextFormat(Qt::RichText);
    setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setStyleSheet(QStringLiteral("QLabel#banner { background: #ffe9a8; color: #3d2f00; padding: 4px 8px; }"));
    hide();
    connect(&document, &Document::analysisChanged, this, &HealthBanner::refresh);
    connect(this, &QLabel::linkActivated, this, [this](const QString &link) {
        if (link == u"details") {
            Q_EMIT detailsRequested();
            return;
        }
        m_dismissed = m_warnings;
        hide();
    });
}

void HealthBanner::refresh()
{
    m_warnings = m_document.analysis().health().warnings;
    if (m_warnings != m_dismissed)
        m_dismissed.clear();
    fitText();
    setVisible(!m_warnings.empty() && m_dismissed.empty());
}

void HealthBanner::resizeEvent(QResizeEvent *event)
{
    QLabel::resizeEvent(event);
    fitText();
}

void HealthBanner::fitText()
{
    if (m_warnings.empty()) {
        clear();
        return;
    }
    const QString warning = toQt(escapeControlCharacters(m_warnings.front()));
    const QString details = m_warnings.size() > 1 ? tr("%1 more…").arg(m_warnings.size() - 1) : tr("What to do…");
    const QString dismiss = tr("Dismiss");
    constexpr int margins = 70;
    constexpr int minWidth = 300;
    const int room = std::max(width() - fontMetrics().horizontalAdvance(details + dismiss) - margins, minWidth);
    // Where it starts with a path, the directories are what can be spared.
    const Qt::TextElideMode mode = warning.startsWith(u'/') ? Qt::ElideLeft : Qt::ElideRight;
    setText(QStringLiteral("<b>!</b>&nbsp; %1 &nbsp;<a href='details' style='color:#1a5cc8'>%2</a> &nbsp;"
                           "<a href='dismiss' style='color:#1a5cc8'>%3</a>")
                .arg(fontMetrics().elidedText(warning, mode, room).toHtmlEscaped(), details, dismiss));
    setToolTip(QStringLiteral("<qt>%1</qt>").arg(warning.toHtmlEscaped()));
}

} // namespace warptally
