#pragma once

#include "model/base/pattern.h"
#include "model/trace/rank.h"

// Steps as the host's ranges mark them.
namespace warptally {

struct HostStep {
    /// The first of its ranges.
    SliceRef range;
    /// From the start of its first range to the end of its last.
    TimeRange markedSpan;
    /// What is launched in here belongs to the step. It ends where the next step starts.
    TimeRange launchSpan;
    /// The next element is the program's next step, in the same capture.
    bool hasSuccessor = false;
    /// The capture holds only some of its ranges.
    bool isPartial = false;
};

/// The steps that the ranges matching `marker` delimit, in order. A step has several ranges where they are
/// micro-batches of one optimizer update, or parts of one iteration that share a name.
std::vector<HostStep> findHostSteps(const Rank &rank, const Pattern &marker);

/// The end of the ranges that the program names as its warm-up; `-maxTimestamp` if it has none.
Ns findWarmUpEnd(const Rank &rank);

/// For each activity, whether it updates the weights: by its name, or by the range that it was launched in.
std::vector<bool> findOptimizerActivities(const Rank &rank);

} // namespace warptally
