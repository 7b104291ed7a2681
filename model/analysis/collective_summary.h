#pragma once

#include "model/analysis/collectives.h"
#include "model/table/pivot.h"

namespace warptally {

/// In bytes per nanosecond, which is GB/s.
struct Bandwidth {
    Bandwidth(const CommShape &shape, std::optional<int> groupSize, Total transfers);

    std::optional<double> algorithm;
    std::optional<double> bus;
};

/// The collectives of a window set. One belongs if its last rank's kernel does.
struct CollectiveSummary {
    struct Call {
        const Collective *collective;
        const Participant *last;
        /// As stated, or else as matched if the trace holds all ranks.
        std::optional<int> groupSize;
        /// Whether the trace has all of its ranks. If not, its transfer includes waiting for the others.
        bool isComplete = false;
        Ns longestWait = 0;
    };
    struct Straggler {
        RankId rank{};
        /// Other ranks' waiting for it, added; and its own for them.
        Ns caused = 0;
        Ns waited = 0;
        std::int64_t timesLast = 0;
        /// The collective in which it caused most.
        const Collective *worst = nullptr;
    };
    /// Calls of one operation, group and size.
    struct Kind {
        CommShape shape;
        std::optional<int> groupSize;
        /// The matched calls' transfers.
        Total transfers;
        Ns wait = 0;
        /// Kernels, not calls.
        Total unmatched;
        std::pair<RankId, Row> example;

        /// From the transfers; with none, from whole kernels, which makes it a lower bound.
        [[nodiscard]] Bandwidth bandwidth() const
        {
            return {shape, groupSize, transfers.count > 0 ? transfers : unmatched};
        }
    };

    /// In order of time.
    std::vector<Call> calls;
    /// The ranks that took part in any, worst first.
    std::vector<Straggler> stragglers;
    /// Longest first.
    std::vector<Kind> kinds;
    Total matchedKernels;
    Total unmatchedKernels;
    Ns wait = 0;
};

/// The result points into `collectives`.
/// Leaves out the matched calls whose last rank arrived at or before `startupEnd`, on aligned clocks.
CollectiveSummary summariseCollectives(const Trace &trace, const Collectives &collectives, const WindowSet &set,
                                       Ns startupEnd = -maxTimestamp);

/// The waiting that each rank caused in each step.
struct WaitMap {
    struct Cell {
        Ns caused = 0;
        /// The rank's kernel in the collective that cost most.
        std::optional<SliceRef> worst;
        Ns maximum = 0;
    };

    std::vector<int> rankNumbers;
    IdVector<RankId, IdVector<WindowId, Cell>> cells;
};

WaitMap mapWaits(const Trace &trace, const Collectives &collectives, const CollectiveSummary &summary,
                 const WindowSet &steps);

/// "rank 0 causes 48% of it, and rank 6 41%": every rank that causes much of the waiting. `stragglers` are worst first.
std::string describeStragglers(const Trace &trace, std::span<const CollectiveSummary::Straggler> stragglers);

} // namespace warptally
