#pragma once

#include "model/attribution/candidates.h"
#include "model/attribution/labeller.h"

namespace warptally {

/// Names activities by the call sites that a live capture recorded, which replace those that alignment found in
/// `candidates`. Where both agree, the aligned site's shape and provenance stay.
void readRecordedCallSites(const Rank &rank, Labeller &labeller, AttributionCandidates &candidates);

} // namespace warptally
