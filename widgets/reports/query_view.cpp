#include "widgets/reports/query_view.h"

#include "model/items/qt_text.h"
#include "model/reports/query_report.h"
#include "model/sql/query.h"
#include "widgets/reports/report_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFontDatabase>
#include <QKeyEvent>
#include <QMenu>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSplitter>

namespace warptally {

QueryView::QueryView(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_editor(new QPlainTextEdit), m_sets(new QComboBox),
      m_button(new QPushButton(tr("Run"))), m_result(new ReportDisplay(QStringLiteral("query")))
{
    m_editor->setObjectName(QStringLiteral("sql"));
    m_editor->setAccessibleName(tr("SQL"));
    m_editor->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_editor->setTabChangesFocus(true);
    m_editor->setPlainText(toQt(getExampleQueries().front().sql));
    m_editor->installEventFilter(this);
    m_button->setObjectName(QStringLiteral("runQuery"));
    m_button->setToolTip(tr("Ctrl+Enter"));
    m_sets->setToolTip(tr("The window set that the tables activity, step and collective hold"));
    auto *examples = new QPushButton(tr("Examples"));
    examples->setObjectName(QStringLiteral("exampleQueries"));
    examples->setMenu(new QMenu(examples));
    for (const ExampleQuery &example : getExampleQueries()) {
        examples->menu()->addAction(toQt(example.title), this, [this, sql = toQt(example.sql)] {
            // Unlike setting the text, this can be undone.
            m_editor->selectAll();
            m_editor->insertPlainText(sql);
            run();
        });
    }

    auto *top = new QWidget;
    auto *buttons = new QVBoxLayout;
    buttons->setSpacing(2);
    buttons->addWidget(m_button);
    buttons->addWidget(examples);
    buttons->addWidget(m_sets);
    buttons->addStretch();
    auto *row = new QHBoxLayout(top);
    row->setContentsMargins(0, 3, 4, 0);
    row->addWidget(m_editor, 1);
    row->addLayout(buttons);
    auto *split = new QSplitter(Qt::Vertical);
    split->addWidget(top);
    split->addWidget(m_result);
    split->setChildrenCollapsible(false);
    split->setSizes({2500, 7500});
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(split);

    connect(m_button, &QPushButton::clicked, this, [this] { m_job.isBusy() ? stop() : run(); });
    connect(&m_job, &Job::busyChanged, this, [this](bool busy) { m_button->setText(busy ? tr("Stop") : tr("Run")); });
    connect(&m_job, &Job::failed, this, [this](const QString &message) { say(message); });
    connect(m_result, &ReportDisplay::targetChosen, this,
            [this](const NavigationTarget &target) { goTo(m_state, target); });
    connect(m_sets, &QComboBox::textActivated, this,
            [this](const QString &name) { m_state.filter.setWindowSet(name.toStdString()); });
    connect(&state.filter, &FilterState::windowsChanged, this, &QueryView::showSets);
    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        say(tr("The tables are activity, slice, step, collective and memory."),
            tr("Times are nanoseconds. A row with an id, or with a start and a dur, leads to the timeline."));
    });
}

void QueryView::showSets()
{
    m_sets->clear();
    for (const auto &windows : m_document.analysis().sets)
        m_sets->addItem(toQt(windows->spec.name));
    m_sets->setCurrentText(toQt(m_state.filter.activityFilter().windowSet));
}

void QueryView::say(const QString &title, const QString &more)
{
    m_result->setReport({{title.toStdString(), more.toStdString()}});
}

void QueryView::run()
{
    say(tr("Running…"));
    m_job.start(
        [analysis = m_document.analysis(), set = m_state.filter.activityFilter().windowSet,
         sql = m_editor->toPlainText().toStdString()](const Progress &progress) {
            return buildQueryReport({analysis, analysis.set(set), progress}, sql);
        },
        [this](Report report) { m_result->setReport(std::move(report)); });
}

void QueryView::stop()
{
    m_job.cancel();
    say(tr("Stopped."));
}

bool QueryView::eventFilter(QObject *, QEvent *event)
{
    if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride)
        return false;
    const auto *key = static_cast<QKeyEvent *>(event);
    const bool runs =
        key->modifiers().testFlag(Qt::ControlModifier) && (key->key() == Qt::Key_Return || key->key() == Qt::Key_Enter);
    const bool stops = key->key() == Qt::Key_Escape && m_job.isBusy();
    if (!runs && !stops)
        return false;
    event->accept();
    if (event->type() == QEvent::KeyPress)
        runs ? run() : stop();
    return true;
}

} // namespace warptally
