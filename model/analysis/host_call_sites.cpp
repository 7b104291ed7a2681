#include "model/analysis/host_call_sites.h"

#include "model/trace/names.h"
#include "model/trace/slice_stack_sweep.h"

#include <numeric>

namespace warptally {
namespace {

using Field = std::optional<SliceRef> HostCallSite::*;

Ns getMiddle(TimeRange span)
{
    return span.start + span.length() / 2;
}

Field findField(SliceKind kind)
{
    switch (kind) {
    case SliceKind::Call:
        return &HostCallSite::call;
    case SliceKind::Operator:
        return &HostCallSite::op;
    case SliceKind::Range:
    case SliceKind::Module:
        return &HostCallSite::range;
    case SliceKind::Python:
        return &HostCallSite::python;
    default:
        return nullptr;
    }
}

/// Fills one field of the call sites in `order`, which is by time, from one thread.
void fill(const Rank &rank, ThreadId thread, Field field, std::span<const ThreadSpan> intervals,
          const std::vector<std::size_t> &order, std::vector<HostCallSite> &sites)
{
    std::vector<TrackId> tracks;
    for (const TrackId id : rank.tracks.ids()) {
        if (rank.tracks[id].thread == thread && findField(rank.tracks[id].kind) == field)
            tracks.push_back(id);
    }
    if (tracks.empty())
        return;
    IdVector<ContextId, Context> chains{Context{}};
    SliceStackSweep nesting(rank, tracks, chains);
    for (const std::size_t index : order) {
        const TimeRange span = intervals[index].span;
        std::optional<SliceRef> &found = sites[index].*field;
        // Whatever covers half of an interval covers its middle.
        ContextId id = found ? ContextId::None : nesting.findEnclosingContext({getMiddle(span), getMiddle(span)});
        for (; id != ContextId::None && !found; id = chains[id].parent) {
            const SliceRef slice = chains[id].slice;
            const bool hasLine = field != &HostCallSite::python || !rank.type(slice).name.starts_with("<built-in");
            if (hasLine && rank.span(slice).clippedTo(span).length() >= span.length() - span.length() / 2)
                found = slice;
        }
    }
}

/// The thread that marks steps, else the one whose ranges and frames last longest.
std::optional<ThreadId> findProgramThread(const Rank &rank)
{
    std::optional<std::tuple<bool, Ns, ThreadId>> best;
    IdVector<TypeId, bool> marksStep;
    for (const SliceType &type : rank.types)
        marksStep.add(type.kind == SliceKind::Range && isStepMarker(type.name));
    for (const Track &track : rank.tracks) {
        const Field field = findField(track.kind);
        if ((field != &HostCallSite::range && field != &HostCallSite::python) ||
            !rank.findTrack(track.thread, SliceKind::Call))
            continue;
        BusyTime covered;
        bool marksSteps = false;
        for (Row row = 0; row < track.size(); ++row) {
            covered.add(track.span(row));
            marksSteps = marksSteps || marksStep[track.type[row]];
        }
        best = std::max(best, std::optional(std::tuple(marksSteps, covered.total(), track.thread)));
    }
    return best ? std::optional(std::get<ThreadId>(*best)) : std::nullopt;
}

} // namespace

std::optional<SliceRef> HostCallSite::innermost(const Rank &rank) const
{
    if (op || call)
        return op ? op : call;
    return range && (!python || !isStepMarker(rank.type(*range).name)) ? range : python;
}

std::vector<HostCallSite> findHostCallSites(const Rank &rank, std::span<const ThreadSpan> intervals)
{
    std::vector<HostCallSite> sites(intervals.size());
    if (intervals.empty())
        return sites;
    std::vector<std::size_t> byTime(intervals.size());
    std::iota(byTime.begin(), byTime.end(), 0);
    const auto middle = [&](std::size_t index) { return getMiddle(intervals[index].span); };
    if (!std::ranges::is_sorted(byTime, {}, middle))
        std::ranges::sort(byTime, {}, middle);
    std::map<ThreadId, std::vector<std::size_t>> byThread;
    for (const std::size_t index : byTime)
        byThread[intervals[index].thread].push_back(index);

    constexpr std::array fields{&HostCallSite::call, &HostCallSite::op, &HostCallSite::range, &HostCallSite::python};
    for (const auto &[thread, order] : byThread) {
        for (const Field field : fields)
            fill(rank, thread, field, intervals, order, sites);
    }
    if (const auto program = findProgramThread(rank)) {
        std::erase_if(byTime, [&](std::size_t index) { return intervals[index].thread == program; });
        for (const Field field : {&HostCallSite::range, &HostCallSite::python})
            fill(rank, *program, field, intervals, byTime, sites);
        std::erase_if(byTime, [&](std::size_t index) { return sites[index].op || sites[index].call; });
        for (const Field field : {&HostCallSite::call, &HostCallSite::op})
            fill(rank, *program, field, intervals, byTime, sites);
    }
    return sites;
}

HostCallSiteName::HostCallSiteName(const Rank &rank, const HostCallSite &site)
{
    const auto getName = [&](const std::optional<SliceRef> &slice) { return slice ? rank.type(*slice).name : ""; };
    call = getName(site.call);
    op = getName(site.op);
    range = normalizeNumbers(getName(site.range));
    python = getName(site.python);
    // Each layer has its own instance of a module.
    if (const std::size_t cut = range.find_last_not_of("0123456789");
        range.starts_with(modulePrefix) && range[cut] == '_')
        range.erase(cut);
}

std::string HostCallSiteName::text() const
{
    std::string joined;
    for (const std::string *name : {&call, &op, &range}) {
        // Everything is in some step.
        if (!name->empty() && (!isProfilerStep(*name) || (joined.empty() && python.empty())))
            joined.append(joined.empty() ? "" : " in ").append(*name);
    }
    return python.empty() ? joined : joined.append(joined.empty() ? "" : ", at ").append(python);
}

} // namespace warptally
