#include "widgets/details/unit_pane.h"

#include "model/attribution/evidence/evidence.h"
#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "widgets/charts/histogram_view.h"
#include "widgets/heading.h"
#include "widgets/table_view.h"
#include "widgets/treemap/treemap_scene.h"

#include <QBoxLayout>
#include <QLabel>
#include <QScopedValueRollback>
#include <QTabWidget>
#include <QToolButton>

namespace warptally {
namespace {

using Entries = std::vector<TileProfile::Entry>;

/// Shares are of the tile.
std::vector<TableModel::Entry> getRows(const TileProfile &profile, const Entries &entries, std::size_t labelCount,
                                       std::int64_t divisor)
{
    std::vector<TableModel::Entry> rows;
    for (const TileProfile::Entry &entry : entries) {
        TableModel::Entry &row = rows.emplace_back();
        row.cells.assign(entry.labels.begin(), entry.labels.begin() + std::ptrdiff_t(labelCount));
        std::ranges::move(makeTotalCells(entry.total, profile.total, divisor), std::back_inserter(row.cells));
    }
    return rows;
}

std::vector<TableModel::Entry> makeNcuProfileRows(const TileProfile &profile)
{
    constexpr std::size_t maxNcuProfiles = 20;
    std::vector<TableModel::Entry> rows;
    for (const TileProfile::NcuProfileEntry &entry :
         std::span(profile.ncuProfiles).first(std::min(maxNcuProfiles, profile.ncuProfiles.size()))) {
        const NcuKernelProfile &ncuProfile = *entry.ncuProfile;
        const std::string share = formatPercent(entry.total.getShareOf(profile.total));
        rows.push_back({{entry.isExact ? "exact profile" : "profile of another size", ncuProfile.kernel},
                        getCategoryColor(entry.isExact ? exactNcuProfile : representativeNcuProfile)});
        rows.push_back({{"share of this tile", share}});
        if (const auto bottleneck = getBottleneck(ncuProfile); bottleneck && entry.isExact)
            rows.push_back({{"bound by", std::string(getBottleneckName(*bottleneck))}});
        for (const auto &[name, value] : describeNcuProfile(ncuProfile))
            rows.push_back({{name, value}});
        rows.push_back({{"launch", ncuProfile.shape.empty() ? ncuProfile.config.text() : ncuProfile.shape}});
        rows.push_back({{"from", ncuProfile.file.filename().string() + ", ID " + ncuProfile.id}});
    }
    if (rows.empty())
        rows.push_back({{"no profile", "Coverage has a command that collects one"}, getCategoryColor(noNcuProfile)});
    return rows;
}

} // namespace

UnitPane::UnitPane(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_heading(new Heading(QStringLiteral("unitHeading"))),
      m_kernels(new TableView(QStringLiteral("topKernels"))), m_callSites(new TableView(QStringLiteral("callSites"))),
      m_shapes(new TableView(QStringLiteral("shapes"))), m_durations(new HistogramView),
      m_ranks(new TableView(QStringLiteral("byRank"))), m_windows(new TableView(QStringLiteral("byWindow"))),
      m_ncuProfiles(new TableView(QStringLiteral("cards"))), m_tabs(new QTabWidget), m_stepper(new QWidget),
      m_position(new QLabel)
{
    m_tabs->setObjectName(QStringLiteral("unitTabs"));
    m_tabs->setDocumentMode(true);
    m_tabs->addTab(m_kernels, tr("Kernels"));
    m_tabs->addTab(m_callSites, tr("Call sites"));
    m_tabs->addTab(m_shapes, tr("Shapes"));
    m_tabs->addTab(m_ncuProfiles, tr("Profile"));
    m_ncuProfiles->setSortingEnabled(false);
    m_tabs->addTab(m_durations, tr("Durations"));
    m_tabs->addTab(m_ranks, tr("Ranks"));
    m_tabs->addTab(m_windows, tr("Windows"));

    auto *stepper = new QHBoxLayout(m_stepper);
    stepper->setContentsMargins(4, 0, 4, 2);
    m_position->setObjectName(QStringLiteral("occurrence"));
    stepper->addWidget(m_position, 1);
    for (const bool forwards : {false, true}) {
        auto *button = new QToolButton;
        button->setObjectName(forwards ? QStringLiteral("nextOccurrence") : QStringLiteral("previousOccurrence"));
        button->setText(forwards ? tr("Next ›") : tr("‹ Previous"));
        button->setToolTip(tr("Show it in the timeline (%1)").arg(forwards ? tr("N") : tr("Shift+N")));
        connect(button, &QToolButton::clicked, this, [this, forwards] { step(forwards); });
        stepper->addWidget(button);
    }
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    layout->addWidget(m_heading);
    layout->addWidget(m_tabs, 1);
    layout->addWidget(m_stepper);

    connect(m_kernels, &TableView::entryMenuRequested, this, [this](QMenu *menu, std::size_t entry) {
        Q_EMIT kernelMenuRequested(menu, m_shown.profile.kernels[entry].labels.front());
    });
    connect(m_kernels, &TableView::entryChosen, this,
            [this](std::size_t entry) { showOccurrences(m_shown.profile.kernels[entry].labels.front()); });
    connect(m_callSites, &TableView::entryChosen, this, [this](std::size_t entry) {
        if (const std::string &source = m_shown.profile.sources[entry].labels.front(); !source.empty())
            Q_EMIT sourceRequested(source);
    });
    connect(m_windows, &TableView::entryActivated, this, [this](std::size_t entry) {
        const auto window = static_cast<WindowId>(std::stoul(m_shown.profile.windows[entry].labels.front()));
        if (indexOf(window) < m_state.filter.windowSet().spans.size())
            m_state.viewport.zoomTo(m_state.filter.windowSet().spans[window]);
    });
    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        m_occurrenceJob.cancel();
        m_shown.highlights.reset();
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, &UnitPane::refresh);
    connect(&state.selection, &Selection::tileChanged, this, &UnitPane::refresh);
}

void UnitPane::refresh()
{
    m_occurrenceJob.cancel();
    const bool isChosen = !m_state.selection.tile().empty();
    m_job.start(
        [analysis = m_document.analysis(), index = m_document.index(), activityFilter = m_state.filter.activityFilter(),
         isChosen, path = isChosen ? m_state.selection.tile() : m_state.filter.drillDownPath()](const Progress &) {
            Result result{profileTile(analysis, activityFilter, path)};
            if (isChosen)
                result.highlights =
                    std::make_shared<const HighlightSet>(highlightActivities(index, result.profile.activities));
            return result;
        },
        [this](Result result) {
            m_shown = std::move(result);
            m_state.selection.setHighlight(Selection::HighlightSource::Tile, m_shown.highlights);
            showResult();
        });
}

void UnitPane::showOccurrences(const std::string &kernel)
{
    if (!m_document.trace().hasTimeline())
        return;
    TilePath path = m_shown.profile.path;
    path.push_back({"kernel", kernel});
    m_occurrenceJob.start(
        [analysis = m_document.analysis(), index = m_document.index(), activityFilter = m_state.filter.activityFilter(),
         path](const Progress &) {
            return std::make_shared<const HighlightSet>(
                highlightActivities(index, profileTile(analysis, activityFilter, path).activities));
        },
        [this](std::shared_ptr<const HighlightSet> highlights) {
            m_shown.highlights = std::move(highlights);
            m_state.selection.setHighlight(Selection::HighlightSource::Tile, m_shown.highlights);
            m_stepper->show();
            step(true);
        });
}

void UnitPane::showResult()
{
    const TileProfile &profile = m_shown.profile;
    QStringList details{
        tr("%1 sum%2")
            .arg(toQt(formatShortTime(divideTime(profile.total.ns, profile.divisor))),
                 profile.divisor > 1 ? tr(" per window and rank") : QString()),
        toQt(formatPercent(profile.total.getShareOf(profile.whole))),
        toQt(formatCount(profile.total.count,
                         m_state.filter.activityFilter().kinds == ActivityFilter().kinds ? "kernel" : "activity"))};
    for (std::size_t index = 0; index + 1 < profile.path.size(); ++index)
        details.append(getTitle(profile.path[index]));
    if (profile.methods.size() == 1 && !profile.path.empty())
        details.append(profile.methods.front().labels.front() == "structure"
                           ? tr("inferred from repetition")
                           : tr("method %1").arg(toQt(profile.methods.front().labels.front())));
    const bool isName =
        !profile.path.empty() && (profile.path.back().dimension == "unit" ||
                                  profile.path.back().dimension == "kernel" || profile.path.back().activities);
    m_heading->setHeading(profile.path.empty() ? tr("All of %1").arg(toQt(m_state.filter.activityFilter().windowSet))
                          : isName             ? toQt(profile.path.back().label)
                                               : getTitle(profile.path.back()),
                          details.join(QStringLiteral(" · ")));

    auto kernels = getRows(profile, profile.kernels, 1, profile.divisor);
    for (std::size_t index = 0; index < kernels.size(); ++index)
        kernels[index].swatch = getCategoryColor(profile.kernels[index].labels.back());
    m_durations->setHistogram(profile.durations, kernels.empty() ? QColor() : kernels.front().swatch);
    m_kernels->setContent(QStringList(tr("Kernel")) + getTotalTitles(), std::move(kernels));
    auto callSites = getRows(profile, profile.sources, 1, profile.divisor);
    for (auto &&[row, entry] : std::views::zip(callSites, profile.sources)) {
        // The file's name and the line matter most, and a narrow column cuts the end.
        const std::filesystem::path source(entry.labels.front());
        row.cells.front() =
            source.empty() ? "(no Python frame)" : source.filename().string() + "  " + source.parent_path().string();
    }
    m_tabs->setTabVisible(m_tabs->indexOf(m_callSites),
                          std::ranges::any_of(profile.sources, [](const TileProfile::Entry &entry) {
                              return !entry.labels.front().empty();
                          }));
    m_callSites->setContent(QStringList(tr("Source")) + getTotalTitles(), std::move(callSites));
    m_shapes->setContent(QStringList{tr("Operator"), tr("Input shapes")} + getTotalTitles(),
                         getRows(profile, profile.shapes, 2, profile.divisor), {1, 2});
    m_ranks->setContent(QStringList(tr("Rank")) + getTotalTitles(), getRows(profile, profile.ranks, 1, 1));
    m_windows->setContent(QStringList(tr("Window")) + getTotalTitles(), getRows(profile, profile.windows, 1, 1));
    m_ncuProfiles->setContent({tr("Nsight Compute"), QString()}, makeNcuProfileRows(profile), {2, 3});
    m_tabs->setTabVisible(m_tabs->indexOf(m_ncuProfiles), !profile.evidence->ncu.empty());
    const bool hasTimeline = m_document.trace().hasTimeline();
    m_tabs->setTabVisible(m_tabs->indexOf(m_durations), hasTimeline);
    m_stepper->setVisible(m_shown.highlights && hasTimeline);
    if (m_shown.highlights)
        m_position->setText(tr("%1 highlighted in the timeline").arg(toQt(groupDigits(m_shown.highlights->count))));
}

void UnitPane::step(bool forwards)
{
    if (const auto next = m_shown.highlights ? m_shown.highlights->step(m_state.selection.slice(),
                                                                        m_state.viewport.view().start, forwards)
                                             : std::nullopt) {
        m_position->setText(
            tr("%1 of %2").arg(toQt(groupDigits(next->number)), toQt(groupDigits(m_shown.highlights->count))));
        const QScopedValueRollback stepping(m_isStepping, true);
        m_state.reveal(next->event);
    }
}

} // namespace warptally
