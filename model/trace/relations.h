#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// The launch of an activity, or the launch that a call is; `None` for any other slice.
LaunchId findLaunchBehind(const Rank &rank, SliceRef slice);

/// The activities that a launch queued, in order of start.
std::vector<Row> getActivities(const Rank &rank, LaunchId launch, std::size_t maximum);

/// The Python frames and modules around a host slice, innermost first.
std::vector<SliceRef> getPythonStack(const Rank &rank, SliceRef slice);

} // namespace warptally
