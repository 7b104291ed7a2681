#pragma once

#include "model/attribution/candidates.h"
#include "model/attribution/evidence/evidence.h"
#include "model/attribution/replays.h"

namespace warptally {

/// Charges the kernels of compiled code, replayed or launched one by one, to the wrappers' calls.
AttributionCandidates findCallSites(const Rank &rank, const std::vector<ReplayGroup> &replays, const Evidence &evidence,
                                    Labeller &labeller);

} // namespace warptally
