#include "widgets/reports/report_view.h"

#include "model/items/qt_text.h"

#include <QComboBox>

namespace warptally {

void goTo(ViewState &state, const NavigationTarget &target)
{
    if (const auto *event = std::get_if<EventRef>(&target))
        state.reveal(*event);
    else if (const auto *span = std::get_if<TimeRange>(&target); span && !span->isEmpty())
        state.viewport.zoomTo(*span);
    else if (const auto *interval = std::get_if<RankSpan>(&target))
        state.zoomToInterval(interval->rank, interval->span);
    else if (const auto *tile = std::get_if<TilePath>(&target))
        state.selection.setTile(*tile);
}

ReportView::ReportView(const ReportKind &kind, Document &document, ViewState &state, QWidget *parent)
    : ReportDisplay(toQt(kind.name), parent), m_kind(kind), m_document(document), m_state(state), m_sets(new QComboBox)
{
    m_sets->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_sets->setToolTip(tr("Window set"));
    addControl(m_sets);
    connect(m_sets, &QComboBox::textActivated, this,
            [this](const QString &name) { m_state.filter.setWindowSet(name.toStdString()); });
    connect(this, &ReportDisplay::targetChosen, this,
            [this](const NavigationTarget &target) { goTo(m_state, target); });
    connect(&m_job, &Job::failed, this, [this](const QString &message) { setReport({{message.toStdString()}}); });
    // A report's navigation targets mean nothing in another trace.
    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        m_subject.reset();
        setReport({{tr("Computing…").toStdString()}});
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, &ReportView::refresh);
}

void ReportView::setOption(const std::string &flag, const std::string &value)
{
    if (value.empty())
        m_options.erase(flag);
    else
        m_options[flag] = value;
    m_subject.reset();
    refresh();
}

void ReportView::hideWindowSets()
{
    m_sets->hide();
}

void ReportView::showEvent(QShowEvent *)
{
    refresh();
}

void ReportView::refresh()
{
    if (!isVisible() || !m_document.isOpen())
        return;
    const Analysis &analysis = m_document.analysis();
    std::pair subject(analysis.recipe, m_state.filter.activityFilter().windowSet);
    if (subject == m_subject || !analysis.findSet(subject.second))
        return;
    m_subject = std::move(subject);
    m_sets->clear();
    for (const auto &windows : analysis.sets)
        m_sets->addItem(toQt(windows->spec.name));
    m_sets->setCurrentText(toQt(m_subject->second));
    m_job.start(
        [build = m_kind.build, analysis, set = m_subject->second, options = m_options](const Progress &progress) {
            return prepareForDisplay(build({analysis, analysis.set(set), progress, options}));
        },
        [this](Report report) { setReport(std::move(report)); });
}

} // namespace warptally
