#include "widgets/timeline/search_box.h"

#include "model/base/text.h"
#include "model/items/qt_text.h"

#include <QHBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>

namespace warptally {

SearchBox::SearchBox(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_text(new QLineEdit), m_count(new QLabel)
{
    m_text->setObjectName(QStringLiteral("search"));
    m_text->setPlaceholderText(tr("Search names and units (Ctrl+F)"));
    m_text->setClearButtonEnabled(true);
    m_text->setFixedWidth(260);
    m_count->setObjectName(QStringLiteral("searchCount"));
    m_count->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_count->setMinimumWidth(150);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 1, 4, 1);
    layout->addWidget(m_count);
    layout->addWidget(m_text);

    connect(m_text, &QLineEdit::textChanged, this, &SearchBox::search);
    connect(&document, &Document::analysisChanged, this, [this] {
        if (m_searched != m_document.analysis().activityTable)
            search();
    });
}

void SearchBox::activate()
{
    m_text->setFocus();
    m_text->selectAll();
}

void SearchBox::search()
{
    m_searched = m_document.analysis().activityTable;
    m_highlightSet.reset();
    m_pendingStep.reset();
    if (m_text->text().isEmpty() || !m_document.isOpen()) {
        m_job.cancel();
        m_count->clear();
        m_state.selection.setHighlight(Selection::HighlightSource::Search, nullptr);
        return;
    }
    m_job.start(
        [index = m_document.index(), activityTable = m_searched,
         text = m_text->text().toStdString()](const Progress &progress) {
            return std::make_shared<const HighlightSet>(searchSlices(index, *activityTable, text, progress));
        },
        [this](const std::shared_ptr<const HighlightSet> &highlights) {
            m_highlightSet = highlights;
            m_count->setText(highlights->count == 0 ? tr("no matches") : toQt(formatCount(highlights->count, "match")));
            m_state.selection.setHighlight(Selection::HighlightSource::Search, highlights);
            if (const auto forwards = std::exchange(m_pendingStep, std::nullopt))
                step(*forwards);
        });
}

void SearchBox::step(bool forwards)
{
    if (!m_highlightSet) {
        m_pendingStep = forwards;
    } else if (const auto next =
                   m_highlightSet->step(m_state.selection.slice(), m_state.viewport.view().start, forwards)) {
        m_count->setText(tr("%1 of %2").arg(toQt(groupDigits(next->number)), toQt(groupDigits(m_highlightSet->count))));
        m_state.reveal(next->event);
    }
}

bool SearchBox::event(QEvent *event)
{
    // The window's own Esc must not take the key from the box.
    if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent *>(event)->key() == Qt::Key_Escape) {
        event->accept();
        return true;
    }
    return QWidget::event(event);
}

void SearchBox::keyPressEvent(QKeyEvent *event)
{
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        step(!event->modifiers().testFlag(Qt::ShiftModifier));
    } else if (event->key() == Qt::Key_Escape) {
        m_text->clear();
        Q_EMIT dismissed();
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace warptally
