#include "model/timeline/highlights.h"

#include "model/base/pattern.h"

#include <tbb/parallel_for.h>

namespace warptally {
namespace {

/// `getHighlights` gives a track's test for its rows, or nothing if none of them can pass.
template <typename GetHighlights>
HighlightSet mark(std::shared_ptr<const TimelineIndex> index, const GetHighlights &getHighlights)
{
    HighlightSet highlights{.index = std::move(index)};
    const auto &timelineTracks = highlights.index->timelineTracks;
    highlights.lanes.resize(timelineTracks.size());
    tbb::parallel_for(std::size_t{0}, timelineTracks.size(), [&](std::size_t position) {
        const auto id = static_cast<TimelineTrackId>(position);
        const auto isMarked = getHighlights(timelineTracks[id]);
        if (!isMarked)
            return;
        highlights.lanes[id].resize(timelineTracks[id].lanes.size());
        tbb::parallel_for(std::size_t{0}, timelineTracks[id].lanes.size(), [&](std::size_t lane) {
            highlights.lanes[id][lane] = timelineTracks[id].lanes[lane].subset(*isMarked);
        });
    });
    for (const TimelineTrackId id : timelineTracks.ids()) {
        for (const Lane &lane : highlights.lanes[id])
            highlights.count += timelineTracks[id].type == TimelineTrack::Type::Track ? std::ssize(lane.rows()) : 0;
    }
    return highlights;
}

/// Passes the rows whose key is flagged.
template <typename Key>
struct KeyTest {
    const std::vector<Key> *keys;
    const IdVector<Key, char> *flags;

    bool operator()(Row row) const { return (*flags)[(*keys)[row]] != 0; }
};

} // namespace

std::optional<HighlightSet::Step> HighlightSet::step(std::optional<EventRef> from, Ns time, bool forwards) const
{
    // Slices that start together are told apart by their position, so that stepping meets each once.
    using Order = std::pair<Ns, std::optional<EventRef>>;
    const auto forEachLane = [&](auto &&visit) {
        for (const TimelineTrackId id : lanes.ids()) {
            const TimelineTrack &timelineTrack = index->timelineTracks[id];
            for (const Lane &lane : lanes[id]) {
                if (timelineTrack.type == TimelineTrack::Type::Track && !lane.rows().empty())
                    visit(lane.rows(),
                          [&](Row row) { return Order(lane.span(row).start, index->getEvent(timelineTrack, row)); });
            }
        }
    };
    const auto nearest = [&](const Order &here) {
        std::optional<Order> best;
        forEachLane([&](const std::vector<Row> &rows, auto order) {
            const auto next = forwards ? std::ranges::upper_bound(rows, here, {}, order)
                                       : std::ranges::lower_bound(rows, here, {}, order);
            if (next == (forwards ? rows.end() : rows.begin()))
                return;
            const Order candidate = order(forwards ? *next : next[-1]);
            if (!best || (candidate < *best) == forwards)
                best = candidate;
        });
        return best;
    };
    auto found = nearest({from ? index->getSliceSpan(*from).start : time, from});
    found = found ? found : nearest({forwards ? -maxTimestamp : maxTimestamp, std::nullopt});
    if (!found)
        return std::nullopt;
    Step result{*found->second, 1};
    forEachLane([&](const std::vector<Row> &rows, auto order) {
        result.number += std::ranges::lower_bound(rows, *found, {}, order) - rows.begin();
    });
    return result;
}

HighlightSet highlightSlices(std::shared_ptr<const TimelineIndex> index, const ActivityFlags &activities,
                             const IdVector<RankId, std::vector<SliceRef>> &hostSlices)
{
    std::map<std::pair<RankId, TrackId>, std::vector<bool>> onHost;
    for (const RankId id : hostSlices.ids()) {
        for (const SliceRef slice : hostSlices[id]) {
            std::vector<bool> &flags = onHost[{id, slice.track}];
            flags.resize(index->trace->ranks[id].tracks[slice.track].size());
            flags[slice.row] = true;
        }
    }
    return mark(std::move(index), [&](const TimelineTrack &timelineTrack) {
        const auto host = timelineTrack.type == TimelineTrack::Type::Track
                              ? onHost.find({timelineTrack.rank, timelineTrack.track})
                              : onHost.end();
        const std::vector<bool> *flags = timelineTrack.kind == SliceKind::Kernel ? &activities[timelineTrack.rank]
                                         : host != onHost.end()                  ? &host->second
                                                                                 : nullptr;
        const auto isMarked = [flags](Row row) { return bool((*flags)[row]); };
        return flags && !flags->empty() ? std::optional(isMarked) : std::nullopt;
    });
}

HighlightSet highlightActivities(std::shared_ptr<const TimelineIndex> index,
                                 const IdVector<RankId, std::vector<Row>> &activities)
{
    ActivityFlags flags(activities.size());
    for (const RankId id : activities.ids()) {
        flags[id].resize(activities[id].empty() ? 0 : index->trace->ranks[id].activities.size());
        for (const Row row : activities[id])
            flags[id][row] = true;
    }
    HighlightSet highlights = highlightSlices(std::move(index), flags, {});
    highlights.onlyOnGpu = true;
    return highlights;
}

HighlightSet searchSlices(std::shared_ptr<const TimelineIndex> index, const ActivityTable &activityTable,
                          std::string_view text, const Progress &progress)
{
    const Pattern pattern("(?i)" + Pattern::escape(text));
    const Trace &trace = *activityTable.trace;
    IdVector<LabelId, char> labels;
    while (labels.size() < activityTable.labels.size())
        labels.add(char(pattern.matches(activityTable.labels[labels.nextId()])));

    IdVector<RankId, IdVector<TypeId, char>> types(trace.ranks.size());
    IdVector<RankId, IdVector<LabelSetId, char>> labelSetMatches(trace.ranks.size());
    IdVector<RankId, std::array<bool, indexOf(SliceKind::Counter) + 1>> kinds(trace.ranks.size());
    tbb::parallel_for(std::size_t{0}, trace.ranks.size(), [&](std::size_t position) {
        const auto id = static_cast<RankId>(position);
        for (const SliceType &type : trace.ranks[id].types) {
            types[id].add(char(pattern.matches(type.name)));
            kinds[id][indexOf(type.kind)] |= types[id].back() != 0;
        }
        const auto &columns = activityTable.ranks[id].columns;
        for (std::size_t labelSet = 0; labelSet < columns[Dimension::Kernel].size(); ++labelSet)
            labelSetMatches[id].add(
                char(labels[columns[Dimension::Kernel][labelSet]] | labels[columns[Dimension::Unit][labelSet]]));
        kinds[id][indexOf(SliceKind::Kernel)] = std::ranges::count(labelSetMatches[id], 1) > 0;
    });

    return mark(std::move(index), [&](const TimelineTrack &timelineTrack) {
        progress.throwIfCancelled();
        const bool onGpu = timelineTrack.kind == SliceKind::Kernel;
        const KeyTest<LabelSetId> byLabelSet{&activityTable.ranks[timelineTrack.rank].labelSet,
                                             &labelSetMatches[timelineTrack.rank]};
        const KeyTest<TypeId> byType{timelineTrack.type == TimelineTrack::Type::Track
                                         ? &trace.ranks[timelineTrack.rank].tracks[timelineTrack.track].type
                                         : nullptr,
                                     &types[timelineTrack.rank]};
        const auto isMarked = [=](Row row) { return onGpu ? byLabelSet(row) : byType(row); };
        return kinds[timelineTrack.rank][indexOf(timelineTrack.kind)] ? std::optional(isMarked) : std::nullopt;
    });
}

} // namespace warptally
