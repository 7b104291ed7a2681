#pragma once

#include "model/attribution/candidates.h"

namespace warptally {

/// Names replayed activities by what PyTorch's `mark_kernels` attached to their nodes. It replaces the unit of an eager
/// match in `candidates`, and keeps its operator and shape.
void readGraphAnnotations(const Rank &rank, Labeller &labeller, AttributionCandidates &candidates);

} // namespace warptally
