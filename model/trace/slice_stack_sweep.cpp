#include "model/trace/slice_stack_sweep.h"

#include "model/base/errors.h"
#include "model/base/text.h"

namespace warptally {
namespace {

/// Each slice that outlasts one which began before it needs a new chain, which is not linear in the file's size.
constexpr std::int64_t maxReopened = 20'000'000;

} // namespace

SliceStackSweep::SliceStackSweep(const Rank &rank, const std::vector<TrackId> &tracks,
                                 IdVector<ContextId, Context> &contexts)
    : m_rank(rank), m_contexts(contexts)
{
    for (const TrackId track : tracks)
        m_next.push_back({track, 0});
}

ContextId SliceStackSweep::findEnclosingContext(TimeRange span)
{
    openUpTo(span.start);
    m_ending.clear();
    while (!m_stack.empty() && m_stack.back().earliestEnd < span.end) {
        m_ending.push_back(m_stack.back());
        m_stack.pop_back();
    }
    ContextId innermost = getTopContext();
    bool stackIsChain = true;
    m_reopened += std::ranges::count_if(m_ending, [&](const Open &open) { return open.end >= span.start; });
    if (m_reopened > maxReopened) {
        throw InputError("Slices of one thread end inside others, without nesting, more often than the limit of " +
                         groupDigits(maxReopened) + " times.");
    }
    std::ranges::reverse(m_ending);
    for (const Open &open : m_ending) {
        // One that ends inside this span does not contain it, but may yet contain a shorter one.
        if (open.end < span.start)
            continue;
        push(open.slice, open.end);
        stackIsChain = stackIsChain && open.end >= span.end;
        if (stackIsChain)
            innermost = getTopContext();
        else if (open.end >= span.end)
            innermost = m_contexts.add({open.slice, innermost});
    }
    return innermost;
}

void SliceStackSweep::openUpTo(Ns time)
{
    for (;;) {
        SliceRef *first = nullptr;
        for (SliceRef &next : m_next) {
            const Track &track = m_rank.tracks[next.track];
            while (next.row < track.size() && track.span(next.row).end < time)
                ++next.row;
            if (next.row < track.size() && track.start[next.row] <= time && (!first || m_rank.precedes(next, *first)))
                first = &next;
        }
        if (!first)
            return;
        push(*first, m_rank.span(*first).end);
        ++first->row;
    }
}

void SliceStackSweep::push(SliceRef slice, Ns end)
{
    m_stack.push_back({slice, end, m_stack.empty() ? end : std::min(end, m_stack.back().earliestEnd), ContextId::None});
}

ContextId SliceStackSweep::getTopContext()
{
    std::size_t known = m_stack.size();
    while (known > 0 && m_stack[known - 1].context == ContextId::None)
        --known;
    ContextId context = known == 0 ? ContextId::None : m_stack[known - 1].context;
    for (; known < m_stack.size(); ++known)
        context = m_stack[known].context = m_contexts.add({m_stack[known].slice, context});
    return context;
}

} // namespace warptally
