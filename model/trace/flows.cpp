#include "model/trace/flows.h"

#include "model/trace/slice_stack_sweep.h"

namespace warptally {
namespace {

std::optional<SliceRef> sliceAt(const RankBuilder &builder, const FlowPoint &point, SliceKind kind)
{
    const auto found = builder.trackIds.find({point.thread, kind});
    if (found == builder.trackIds.end())
        return std::nullopt;
    const Track &track = builder.rank.tracks[found->second];
    const Row first = track.findFirstFrom(point.time);
    if (first < track.size() && track.start[first] == point.time)
        return SliceRef{found->second, first};
    if (first > 0 && track.span(first - 1).end >= point.time)
        return SliceRef{found->second, first - 1};
    return std::nullopt;
}

std::optional<SliceRef> nextSlice(const Rank &rank, const std::vector<TrackId> &tracks, Ns time)
{
    std::optional<SliceRef> next;
    for (const TrackId id : tracks) {
        const SliceRef slice{id, rank.tracks[id].findFirstFrom(time)};
        if (slice.row < rank.tracks[id].size() && (!next || rank.precedes(slice, *next)))
            next = slice;
    }
    return next;
}

} // namespace

std::vector<Flow> bindFlows(const RankBuilder &builder, std::span<const FlowPoint> points, SliceKind from, SliceKind to)
{
    std::vector<FlowPoint> starts;
    std::ranges::copy_if(points, std::back_inserter(starts), &FlowPoint::isStart);
    const auto order = [](const FlowPoint &point) { return std::pair(point.id, point.time); };
    std::ranges::sort(starts, {}, order);

    std::vector<Flow> flows;
    for (const FlowPoint &end : points) {
        if (end.isStart)
            continue;
        // Each capture counts its ids from 1 again, so the start is the last one before the end.
        auto start = std::ranges::upper_bound(starts, order(end), {}, order);
        if (start != starts.begin() && std::prev(start)->id == end.id)
            --start;
        if (start == starts.end() || start->id != end.id)
            continue;
        const auto source = sliceAt(builder, *start, from);
        const auto target = sliceAt(builder, end, to);
        if (source && target)
            flows.push_back({*source, *target});
    }
    return flows;
}

std::vector<Flow> resolveFlows(const RankBuilder &builder)
{
    if (builder.otherFlows.empty())
        return {};
    const Rank &rank = builder.rank;
    IdVector<ThreadId, std::vector<TrackId>> tracks(rank.threads.size());
    for (const TrackId id : rank.tracks.ids()) {
        if (rank.tracks[id].kind < SliceKind::Instant)
            tracks[rank.tracks[id].thread].push_back(id);
    }
    struct Bound {
        FlowPoint point;
        std::optional<SliceRef> slice;
    };
    std::vector<Bound> points;
    points.reserve(builder.otherFlows.size());
    for (const FlowPoint &point : builder.otherFlows)
        points.push_back({point});

    std::ranges::stable_sort(points, {},
                             [](const Bound &bound) { return std::pair(bound.point.thread, bound.point.time); });
    for (auto bound = points.begin(); bound != points.end();) {
        const ThreadId thread = bound->point.thread;
        IdVector<ContextId, Context> contexts{Context{}};
        SliceStackSweep nesting(rank, tracks[thread], contexts);
        for (; bound != points.end() && bound->point.thread == thread; ++bound) {
            const Ns time = bound->point.time;
            if (bound->point.bindsNext)
                bound->slice = nextSlice(rank, tracks[thread], time);
            else if (const ContextId around = nesting.findEnclosingContext({time, time}); around != ContextId::None)
                bound->slice = contexts[around].slice;
        }
    }

    std::ranges::stable_sort(points, {}, [](const Bound &bound) {
        return std::tuple(bound.point.id, bound.point.time, !bound.point.isStart);
    });
    std::vector<Flow> flows;
    for (std::size_t index = 1; index < points.size(); ++index) {
        const Bound &from = points[index - 1];
        const Bound &to = points[index];
        if (from.point.id == to.point.id && !to.point.isStart && from.slice && to.slice && from.slice != to.slice)
            flows.push_back({*from.slice, *to.slice});
    }
    return flows;
}

} // namespace warptally
