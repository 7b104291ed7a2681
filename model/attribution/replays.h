#pragma once

#include "model/attribution/candidates.h"
#include "model/attribution/graphs.h"

namespace warptally {

/// The replays of one rank that ran the same kernels, with the same launch configurations, in the same order.
struct ReplayGroup {
    /// For each replay, its kernels' rows.
    std::vector<std::vector<Row>> replays;
    bool hasSeveralStreams = false;
    /// Recording caught only a part of the graph.
    bool isPartial = false;

    [[nodiscard]] const std::vector<Row> &kernels() const { return replays.front(); }
};

/// In the order of their first replay.
std::vector<ReplayGroup> groupReplays(const Rank &rank, const std::vector<GraphPosition> &positions);

/// The kernels that were launched one by one, in the order of their launches.
std::vector<Row> listLaunchedKernels(const Rank &rank);

/// Gives each kernel of a partial replay the candidate that its position has in all whole replays, where they agree.
void copyToPartialReplays(const Rank &rank, const std::vector<ReplayGroup> &groups,
                          const std::vector<GraphPosition> &positions, AttributionCandidates &candidates);

} // namespace warptally
