#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// Sweeps along some tracks of one thread and tells which slices contain each span asked for.
/// Slices need not nest. Spans must come in order of start.
class SliceStackSweep
{
public:
    /// Chains are added to `contexts`; slices that several answers share are added once.
    SliceStackSweep(const Rank &rank, const std::vector<TrackId> &tracks, IdVector<ContextId, Context> &contexts);

    /// The innermost slice that contains all of `span`.
    ContextId findEnclosingContext(TimeRange span);

private:
    struct Open {
        SliceRef slice;
        Ns end;
        /// The earliest end of this slice and all below it.
        Ns earliestEnd;
        ContextId context;
    };

    void openUpTo(Ns time);
    void push(SliceRef slice, Ns end);
    ContextId getTopContext();

    const Rank &m_rank;
    IdVector<ContextId, Context> &m_contexts;
    /// The next slice of each track.
    std::vector<SliceRef> m_next;
    std::vector<Open> m_stack;
    std::vector<Open> m_ending;
    std::int64_t m_reopened = 0;
};

} // namespace warptally
