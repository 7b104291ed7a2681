#include "widgets/details/findings_pane.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "model/reports/report_kind.h"
#include "widgets/reports/report_view.h"

#include <QEvent>

#include <utility>

namespace warptally {
namespace {

QString html(std::string_view text)
{
    return toQt(escapeControlCharacters(text)).toHtmlEscaped();
}

ViewId findView(const PerformanceFinding &found)
{
    const auto kind = std::ranges::find(reportKinds, found.report, &ReportKind::name);
    return kind == reportKinds.end() ? ViewId(BuiltInView::Treemap) : *kind;
}

} // namespace

FindingsPane::FindingsPane(Document &document, ViewState &state, QWidget *parent)
    : QTextBrowser(parent), m_document(document), m_state(state)
{
    setObjectName(QStringLiteral("findings"));
    setAccessibleName(tr("Findings"));
    setFrameShape(QFrame::NoFrame);
    setOpenLinks(false);
    connect(this, &QTextBrowser::anchorClicked, this, &FindingsPane::follow);
    connect(&m_job, &Job::failed, this, [this](const QString &message) {
        m_report = {{message.toStdString()}};
        showReport();
    });
    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        m_report = {{tr("Looking for what is most worth fixing…").toStdString()}};
        showReport();
    });
    connect(&state.filter, &FilterState::windowsChanged, this, [this] {
        m_isStale = true;
        refresh();
    });
}

void FindingsPane::showEvent(QShowEvent *event)
{
    QTextBrowser::showEvent(event);
    refresh();
}

void FindingsPane::changeEvent(QEvent *event)
{
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        showReport();
}

void FindingsPane::refresh()
{
    if (!isVisible() || !m_document.isOpen() || !std::exchange(m_isStale, false))
        return;
    m_job.start([analysis = m_document.analysis(), set = m_state.filter.activityFilter().windowSet](
                    const Progress &progress) { return findingsReport.build({analysis, analysis.set(set), progress}); },
                [this](Report report) {
                    m_report = std::move(report);
                    showReport();
                });
}

void FindingsPane::showReport()
{
    const QString faint = QColor(mix(palette().base().color().rgb(), palette().text().color().rgb(), 170)).name();
    QString text;
    for (const std::string &sentence : m_report.summary)
        text += text.isEmpty() ? QStringLiteral("<b>%1</b>").arg(html(sentence))
                               : QStringLiteral("<br><span style='color:%1'>%2</span>").arg(faint, html(sentence));
    if (const auto *all = std::get_if<std::vector<PerformanceFinding>>(&m_report.chart)) {
        text += QLatin1String("<table cellpadding=4 style='margin-top:4px'>");
        for (std::size_t index = 0; index < all->size(); ++index) {
            const PerformanceFinding &found = (*all)[index];
            const double cost = toMilliseconds(found.cost);
            text +=
                QStringLiteral(
                    "<tr><td align=right style='white-space:pre'><b>%2 ms</b><br><span style='color:%1'>%3</span></td>"
                    "<td>%4 <a href='#%5'>%6</a><br><span style='color:%1'>%7</span></td></tr>")
                    .arg(faint, toQt(formatRounded(cell::Number{cost})), html(formatPercent(found.share)),
                         html(found.what), QString::number(index), tr("Show"), html(found.advice));
        }
        text += QLatin1String("</table>");
    }
    setHtml(text);
}

void FindingsPane::follow(const QUrl &link)
{
    const PerformanceFinding found =
        std::get<std::vector<PerformanceFinding>>(m_report.chart).at(link.fragment().toUInt());
    Q_EMIT viewRequested(findView(found));
    goTo(m_state, found.target);
}

} // namespace warptally
