#pragma once

#include "model/attribution/candidates.h"
#include "model/attribution/graphs.h"
#include "model/attribution/ncu_match.h"

namespace warptally {

/// What is known of a rank's activities apart from their launches.
struct RankCandidates {
    const std::vector<GraphPosition> &positions;
    const AttributionCandidates &callSites;
    const AttributionCandidates &eagerMatches;
    const NcuProfileIndex &ncuProfiles;
};

/// Gives each of the rank's activities its labels. Its unit is the first of: its call site, its graph node's origin,
/// its annotation or match in an eager run, and its launch's context. Where those name no part of the model, it is its
/// position in an inferred layer, or else in its graph. Returns the keys of the labels that hold a graph position.
UnitKeys labelActivities(const Rank &rank, const RankCandidates &candidates, Labeller &labeller,
                         RankLabelColumns &activityTable);

} // namespace warptally
