#include "model/trace/contexts.h"

#include "model/trace/names.h"
#include "model/trace/slice_stack_sweep.h"

#include <ranges>
#include <span>

namespace warptally {
namespace {

/// Asks for the scope around `span`, on behalf of a launch.
struct Propagation {
    TimeRange span;
    Launch *launch;
};
using PropagationsByThread = std::map<ThreadId, std::vector<Propagation>>;

struct ThreadTracks {
    std::vector<TrackId> operators;
    std::vector<TrackId> scopes;
};

IdVector<ThreadId, ThreadTracks> groupTracksByThread(const Rank &rank)
{
    IdVector<ThreadId, ThreadTracks> result(rank.threads.size());
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        if (track.kind == SliceKind::Operator)
            result[track.thread].operators.push_back(id);
        else if (track.kind == SliceKind::Range || track.kind == SliceKind::Module)
            result[track.thread].scopes.push_back(id);
    }
    return result;
}

/// For each thread, the one that drives its process: the one that marks steps, else the process's first, else the
/// one whose modules and ranges last longest.
IdVector<ThreadId, ThreadId> findMainThreads(const Rank &rank, const IdVector<ThreadId, ThreadTracks> &tracks)
{
    IdVector<TypeId, bool> marksStep;
    for (const SliceType &type : rank.types)
        marksStep.add(type.kind == SliceKind::Range && isStepMarker(type.name));

    using Claim = std::tuple<bool, bool, Ns, ThreadId>;
    absl::flat_hash_map<std::string_view, Claim> strongest;
    for (const ThreadId id : rank.threads.ids()) {
        bool marksSteps = false;
        Ns covered = 0;
        for (const TrackId scopes : tracks[id].scopes) {
            const Track &track = rank.tracks[scopes];
            BusyTime busy;
            for (Row row = 0; row < track.size(); ++row) {
                marksSteps = marksSteps || marksStep[track.type[row]];
                busy.add(track.span(row));
            }
            covered = std::max(covered, busy.total());
        }
        const Thread &thread = rank.threads[id];
        const Claim claim{marksSteps, covered > 0 && thread.pid == thread.tid, covered, id};
        Claim &best = strongest.try_emplace(thread.pid, claim).first->second;
        best = std::max(best, claim);
    }
    IdVector<ThreadId, ThreadId> result;
    for (const Thread &thread : rank.threads)
        result.add(std::get<ThreadId>(strongest[thread.pid]));
    return result;
}

void propagateScopes(Rank &rank, const IdVector<ThreadId, ThreadTracks> &tracks, PropagationsByThread &propagations)
{
    const auto start = [](const Propagation &propagation) { return propagation.span.start; };
    for (auto &[thread, requests] : propagations) {
        if (!std::ranges::is_sorted(requests, {}, start))
            std::ranges::sort(requests, {}, start);
        SliceStackSweep scopes(rank, tracks[thread].scopes, rank.contexts);
        for (const Propagation &propagation : requests)
            propagation.launch->inheritedScope = scopes.findEnclosingContext(propagation.span);
    }
}

/// Gives each of `launches` the range of its process that is open on any thread, unless it has inherited a scope that
/// started later.
void inheritProcessRanges(Rank &rank, std::vector<Launch *> launches)
{
    absl::flat_hash_map<ArgumentTemplateId, bool> isProcessTemplate;
    const auto isProcessRange = [&](SliceRef slice) {
        return getOrCompute(isProcessTemplate, rank.tracks[slice.track].argumentTemplate[slice.row],
                            [&] { return !rank.argument(slice, processRangeArgument).empty(); });
    };
    std::vector<TrackId> tracks;
    for (const TrackId id : rank.tracks.ids()) {
        const auto rows =
            std::views::iota(Row{0}, rank.tracks[id].kind == SliceKind::Range ? rank.tracks[id].size() : 0);
        if (std::ranges::any_of(rows, [&](Row row) { return isProcessRange({id, row}); }))
            tracks.push_back(id);
    }
    if (tracks.empty())
        return;
    const auto getStart = [&](const Launch *launch) { return rank.span(launch->call).start; };
    std::ranges::sort(launches, {}, getStart);
    SliceStackSweep ranges(rank, tracks, rank.contexts);
    for (Launch *launch : launches) {
        ContextId id = ranges.findEnclosingContext({getStart(launch), getStart(launch)});
        while (id != ContextId::None && !isProcessRange(rank.contexts[id].slice))
            id = rank.contexts[id].parent;
        const ContextId inherited = launch->inheritedScope;
        if (id != ContextId::None &&
            (inherited == ContextId::None || rank.precedes(rank.contexts[inherited].slice, rank.contexts[id].slice)))
            launch->inheritedScope = id;
    }
}

void inheritScopes(Rank &rank, const IdVector<ThreadId, ThreadTracks> &tracks, std::span<Launch> launches)
{
    auto named = findInnermostNamedScopes(rank);
    std::vector<Launch *> unnamed;
    PropagationsByThread fromForwardOps;
    // Walking outwards from each launch would take time with the square of the depth.
    IdVector<ContextId, ContextId> backward(rank.contexts.size());
    for (const ContextId id : rank.contexts.ids()) {
        if (id != ContextId::None && !rank.forwardOps.empty())
            backward[id] = rank.forwardOps.contains(rank.contexts[id].slice) ? id : backward[rank.contexts[id].parent];
    }
    for (Launch &launch : launches) {
        if (named[launch.scope] != ContextId::None)
            continue;
        unnamed.push_back(&launch);
        if (const auto forward = rank.getForwardOp(backward[launch.op]))
            fromForwardOps[rank.tracks[forward->track].thread].push_back({rank.span(*forward), &launch});
    }
    propagateScopes(rank, tracks, fromForwardOps);

    named = findInnermostNamedScopes(rank);
    const auto mainThreadByThread = findMainThreads(rank, tracks);
    PropagationsByThread fromMainThreads;
    std::erase_if(unnamed, [&](const Launch *launch) { return named[launch->inheritedScope] != ContextId::None; });
    for (Launch *launch : unnamed) {
        const ThreadId thread = rank.tracks[launch->call.track].thread;
        const Ns start = rank.span(launch->call).start;
        if (mainThreadByThread[thread] != thread)
            fromMainThreads[mainThreadByThread[thread]].push_back({{start, start}, launch});
    }
    propagateScopes(rank, tracks, fromMainThreads);
    inheritProcessRanges(rank, std::move(unnamed));
}

/// `launches` are sorted by call.
void resolve(Rank &rank, const IdVector<ThreadId, ThreadTracks> &tracks, std::span<Launch> launches)
{
    for (auto launch = launches.begin(); launch != launches.end();) {
        const TrackId calls = launch->call.track;
        const ThreadTracks &thread = tracks[rank.tracks[calls].thread];
        SliceStackSweep operators(rank, thread.operators, rank.contexts);
        SliceStackSweep scopes(rank, thread.scopes, rank.contexts);
        for (; launch != launches.end() && launch->call.track == calls; ++launch) {
            launch->op = operators.findEnclosingContext(rank.span(launch->call));
            launch->scope = scopes.findEnclosingContext(rank.span(launch->call));
        }
    }
    inheritScopes(rank, tracks, launches);
}

} // namespace

void resolveContexts(Rank &rank)
{
    const auto tracks = groupTracksByThread(rank);
    rank.contexts.reserve(3 * rank.launches.size());
    resolve(rank, tracks, {rank.launches.begin() + 1, rank.launches.end()});
    if (rank.graphCaptures.empty())
        return;

    std::vector<Launch> captured;
    for (const std::vector<Launch> &launches : rank.graphCaptures)
        captured.insert(captured.end(), launches.begin(), launches.end());
    std::ranges::sort(captured, {}, &Launch::call);
    resolve(rank, tracks, captured);
    for (std::vector<Launch> &launches : rank.graphCaptures) {
        for (Launch &launch : launches)
            launch = *std::ranges::lower_bound(captured, launch.call, {}, &Launch::call);
    }
}

IdVector<ContextId, ContextId> findInnermostNamedScopes(const Rank &rank)
{
    IdVector<TypeId, bool> names;
    for (const SliceType &type : rank.types) {
        const bool isOwnRange =
            type.kind == SliceKind::Range && type.category != libraryRangeCategory && !isFrameworkRange(type.name);
        names.add(type.kind == SliceKind::Module || isOwnRange);
    }
    IdVector<ContextId, ContextId> named(rank.contexts.size());
    for (const ContextId id : rank.contexts.ids()) {
        const Context &context = rank.contexts[id];
        if (id != ContextId::None && rank.tracks[context.slice.track].kind != SliceKind::Operator)
            named[id] = names[rank.typeId(context.slice)] ? id : named[context.parent];
    }
    return named;
}

} // namespace warptally
