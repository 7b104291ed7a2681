#pragma once

#include "model/table/pivot.h"

namespace warptally {

/// The kernel time, in a set, of replays that no evidence names, and of all kernels.
std::pair<Total, Total> measureUnnamedTime(const ActivityTable &activityTable, const WindowSet &windows);

} // namespace warptally
