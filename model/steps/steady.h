#pragma once

#include "model/steps/step_source.h"

#include <memory>

namespace warptally {

/// Both are null if the trace shows no steps.
struct DetectedSteps {
    /// Every step, warm-up included.
    std::shared_ptr<const WindowSet> all;
    /// The steps that show the program's usual work: those after warm-up, less the last ones that recording cut short.
    std::shared_ptr<const WindowSet> steady;
};

/// Steps come from markers, or else from the kernel sequence.
DetectedSteps detectSteps(const Trace &trace);

// The pieces of a proposal, for those who see the ranks one at a time.

/// One step, in one rank or added over several.
struct StepMeasure {
    std::int64_t activities = 0;
    Ns gpuWall = 0;
    Ns hostWall = 0;
    bool unfinished = false;
};

std::vector<StepMeasure> measureSteps(const Rank &rank, const RankWindows &windows);
void addSteps(std::vector<StepMeasure> &all, const std::vector<StepMeasure> &more);

struct SteadyChoice {
    std::size_t skip = 0;
    /// 0 if no step is whole.
    std::size_t take = 0;
};

SteadyChoice chooseSteady(const std::vector<StepMeasure> &steps, const StepSource &source);

WindowSet sliceSteady(const WindowSet &all, const StepSource &source, SteadyChoice choice);

} // namespace warptally
