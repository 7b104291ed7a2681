#pragma once

#include "model/attribution/structure/layer_stack.h"

namespace warptally {

struct PositionedKernel {
    /// `SequenceKernel::row`.
    Row row = 0;
    /// An index in the stack's layers.
    Row layer = 0;
    LayerPosition position;
};

/// Numbers the stack's calls, and gives the kernels between them the sublayer that they belong to.
std::vector<PositionedKernel> assignPositions(const KernelPass &pass, LayerStack &stack);

} // namespace warptally
