#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// Counts, for the rank's health, its activities, those that overlap on one stream, and those with a late end stamp.
void inspectStreams(Rank &rank);

/// For a kernel that ends after many of its successors on its stream, the time by which it outlasts the first; else 0.
Ns getStretchedTime(const Rank &rank, SliceRef activity);

} // namespace warptally
