#include "model/items/view_state.h"

#include "model/analysis/critical_path.h"
#include "model/trace/relations.h"

namespace warptally {

ViewState::ViewState(Document &document)
    : filter(document), viewport(document), selection(document, viewport), m_document(document)
{
    connect(&document, &Document::opened, this, [this] {
        m_switchJob.cancel();
        m_switches = {};
        filter.reset();
        viewport.reset();
        selection.reset();
        Q_EMIT switchesChanged();
    });
    connect(&document, &Document::analysisChanged, this, [this] {
        if (!isValidPath(m_document.analysis(), selection.tile()))
            selection.discardTile();
        filter.followAnalysis();
    });
    connect(&filter, &FilterState::dimensionsChanged, &selection, &Selection::discardTile);
    connect(&filter, &FilterState::windowsChanged, this, &ViewState::recomputeOverlays);
}

void ViewState::setSwitch(Switch which, bool on)
{
    if (std::exchange(m_switches[indexOf(which)], on) == on)
        return;
    Q_EMIT switchesChanged();
    recomputeOverlays();
}

void ViewState::recomputeOverlays()
{
    struct Effects {
        IdVector<RankId, Ns> offsets;
        std::shared_ptr<const HighlightSet> highlights;
        std::shared_ptr<const ActivityFlags> only;
    };
    const auto apply = [this](const Effects &effects) {
        if (viewport.offsets() != effects.offsets) {
            viewport.setOffsets(effects.offsets);
            if (selection.area())
                selection.setArea(std::nullopt);
        }
        selection.setHighlight(Selection::HighlightSource::CriticalPath, effects.highlights);
        filter.setActivityMask(effects.only);
    };
    if (std::ranges::count(m_switches, true) == 0) {
        m_switchJob.cancel();
        return apply({});
    }
    m_switchJob.start(
        [analysis = m_document.analysis(), index = m_document.index(), set = filter.activityFilter().windowSet,
         aligns = isOn(Switch::AlignClocks), highlightsPath = isOn(Switch::HighlightCriticalPath),
         filters = isOn(Switch::FilterCriticalPath)](const Progress &progress) {
            Effects effects;
            if (aligns)
                std::ranges::transform(analysis.getCollectives(progress).clocks, std::back_inserter(effects.offsets),
                                       &RankClock::offset);
            if (!highlightsPath && !filters)
                return effects;
            const auto path = analysis.getCriticalPath(analysis.set(set), progress);
            if (highlightsPath)
                effects.highlights =
                    std::make_shared<const HighlightSet>(highlightSlices(index, *path->activities, path->hostSlices));
            if (filters)
                effects.only = path->activities;
            return effects;
        },
        apply);
}

void ViewState::reveal(EventRef event)
{
    // A slice that would be less than this part of the view is zoomed in on.
    constexpr Ns minPart = 300;
    const TimeRange span = viewport.shownSpan(event);
    const Ns requested = std::max(span.length(), microsecond);
    const Ns length = requested < viewport.view().length() / minPart ? 30 * requested : viewport.view().length();
    if (length != viewport.view().length() || !viewport.view().intersects(span)) {
        const Ns start = span.start - std::max(length - span.length(), length / 5) / 2;
        viewport.setView({start, start + length});
    }
    selection.setSlice(event);
    Q_EMIT sliceRevealed();
}

void ViewState::zoomToInterval(RankId rank, TimeRange span)
{
    if (span.isEmpty())
        return;
    span = span.shifted(-viewport.getOffset(rank));
    Area area{span};
    const auto &timelineTracks = m_document.index()->timelineTracks;
    for (auto timelineTrack = std::ranges::lower_bound(timelineTracks, rank, {}, &TimelineTrack::rank);
         timelineTrack != timelineTracks.end() && timelineTrack->rank == rank; ++timelineTrack) {
        if (timelineTrack->hasLanes())
            area.timelineTracks.push_back(static_cast<TimelineTrackId>(timelineTrack - timelineTracks.begin()));
    }
    viewport.zoomTo({span.start - span.length() / 3, span.end + span.length() / 3});
    selection.setArea(std::move(area));
    Q_EMIT sliceRevealed();
}

void ViewState::followFlow(bool forwards)
{
    const auto &event = selection.slice();
    if (!event)
        return;
    const Rank &rank = m_document.trace().ranks[event->rank];
    const LaunchId launch = forwards == selection.hasActivity() ? LaunchId::None : findLaunchBehind(rank, event->slice);
    const auto flow = std::ranges::find_if(rank.flows, [&](const Flow &candidate) {
        return candidate.from != candidate.to && (forwards ? candidate.from : candidate.to) == event->slice;
    });
    if (launch != LaunchId::None)
        reveal({event->rank,
                forwards ? rank.activities.slice[getActivities(rank, launch, 1).front()] : rank.launches[launch].call});
    else if (flow != rank.flows.end())
        reveal({event->rank, forwards ? flow->to : flow->from});
}

void ViewState::stepAlongLane(bool forwards)
{
    const auto &event = selection.slice();
    if (const auto next = event ? m_document.index()->neighbour(*event, forwards) : std::nullopt)
        reveal(*next);
}

void ViewState::findTile()
{
    if (!selection.hasActivity())
        return;
    const EventRef activity = *selection.slice();
    const ActivityTable &activityTable = *m_document.analysis().activityTable;
    const Rank &rank = m_document.trace().ranks[activity.rank];
    const Row row = rank.getActivity(activity.slice).value();
    const auto windowIn = [&](const WindowSet &windows) { return windows.ranks[activity.rank].windowByActivity[row]; };

    if (const auto &mask = filter.activityFilter().only; mask && !(*mask)[activity.rank][row])
        setSwitch(Switch::FilterCriticalPath, false);
    for (const auto &windows : m_document.analysis().sets) {
        if (windowIn(filter.windowSet()) == WindowId::None && windowIn(*windows) != WindowId::None)
            filter.setWindowSet(windows->spec.name);
    }
    ActivityFilter activityFilter = filter.activityFilter();
    if (!std::ranges::contains(activityFilter.ranks, rank.number))
        activityFilter.ranks.clear();
    if (const std::string &kind = activityTable.getText(activity.rank, Dimension::Kind, row);
        !std::ranges::contains(activityFilter.kinds, kind))
        activityFilter.kinds.push_back(kind);
    activityFilter.focusedTile.clear();
    activityFilter.hiddenTiles.clear();
    filter.setActivityFilter(std::move(activityFilter));

    TilePath path;
    for (const std::string &name : filter.dimensions()) {
        const Dimension dimension = activityTable.dimension(name);
        path.push_back({name, dimension == Dimension::Window ? std::to_string(indexOf(windowIn(filter.windowSet())))
                                                             : activityTable.getText(activity.rank, dimension, row)});
    }
    if (!std::equal(filter.drillDownPath().begin(), filter.drillDownPath().end(), path.begin()))
        filter.setDrillDownPath({});
    path.resize(std::min(path.size(), filter.drillDownPath().size() + 2));
    // A tile that is chosen already is shown again.
    selection.discardTile();
    selection.setTile(std::move(path));
}

} // namespace warptally
