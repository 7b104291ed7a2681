#pragma once

#include "model/steps/windows.h"

namespace warptally {

/// One rank's share of a spec that `isSteps`. Its spans do not overlap, and each runs to the next step's start.
RankWindows findStepWindows(const Rank &rank, const WindowSpec &spec, Ns origin);

/// `count` of the steps in `windows`, from the one at `first`.
RankWindows sliceSteps(const RankWindows &windows, std::size_t first, std::size_t count);
WindowSet sliceSteps(const WindowSet &steps, std::size_t first, std::size_t count);

/// Extends the GPU span of each marker window to the start of the next one's work, where `hasSuccessor` says that
/// there is one, and clears `hasSuccessor` where no work follows.
void extendToNextStart(const Rank &rank, const RankWindows &windows, IdVector<WindowId, TimeRange> &spans,
                       IdVector<WindowId, char> &hasSuccessor);

} // namespace warptally
