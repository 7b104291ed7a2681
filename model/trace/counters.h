#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// A track for each numeric argument of the rank's counter events.
std::vector<CounterTrack> collectCounters(const Rank &rank);

} // namespace warptally
