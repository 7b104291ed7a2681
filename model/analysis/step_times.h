#pragma once

#include "model/analysis/analysis.h"

namespace warptally {

/// One window in one rank. Busy and idle are taken for each GPU and then added.
struct StepTime {
    /// From the start of a step or a marker window to the start of the next; with no successor, and for a time window,
    /// to its own end. Where windows overlap, each starts with its first activity on the busiest stream.
    /// `TimeRange::nothing()` if the rank has no work in the window.
    TimeRange step = TimeRange::empty();
    /// The window itself, as far as the rank was being recorded.
    Ns wall = 0;
    /// Within the wall: together they are `wall * gpus`.
    Ns busy = 0;
    Ns idle = 0;
    /// Within the step, and so with the stall before the next one: together they are `time * gpus`.
    Ns stepBusy = 0;
    Ns stepIdle = 0;
    /// The step time.
    Ns time = 0;
    int gpus = 0;
    /// False for a step that is incomplete, or that lacks the stall before a successor. It enters no statistic
    /// unless no step is comparable.
    bool isComparable = true;
};

using StepTimes = IdVector<RankId, IdVector<WindowId, StepTime>>;

/// Every rank has an entry for every window of the set.
StepTimes measureStepTimes(const Trace &trace, const WindowSet &windows);

/// The mean over the ranks that have work in the window. Its `step` holds all of theirs.
StepTime computeMeanOverRanks(const StepTimes &times, WindowId window);

/// The steps of a set: its own windows, unless it is one interval with several of the trace's steps in it.
/// A whole capture with no steps is one pass, from its first activity to its last.
std::shared_ptr<const WindowSet> getStepWindows(const Analysis &analysis, std::string_view set);

} // namespace warptally
