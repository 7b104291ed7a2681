#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// Sorts the rank's empty launches into those that ran nothing (stream capture), those that were still queued
/// when recording stopped, and those whose records the profiler dropped.
void countLostRecords(Rank &rank);

} // namespace warptally
