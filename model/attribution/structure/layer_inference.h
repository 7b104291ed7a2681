#pragma once

#include "model/attribution/structure/layer_stack.h"

namespace warptally {

/// One execution of one layer.
enum class LayerRunId : std::uint32_t { None };

struct InferredLayers {
    struct Run {
        /// From 1: `layer`, `layer#2`, ... The kind with most layers comes first.
        std::uint32_t kind = 0;
        /// From 0, in the order of the forward pass.
        std::uint32_t index = 0;
        /// The row of its first main kernel.
        Row firstKernel = 0;
        bool isBackward = false;
        /// Its attention kernels show the direction, so that `isBackward` is known also where it is false.
        bool hasMixers = false;
    };
    struct Kernel {
        LayerPosition position;
        LayerRunId run = LayerRunId::None;
    };

    IdVector<LayerRunId, Run> runs{Run{}};
    /// By `SequenceKernel::row`; empty if no layer was found.
    std::vector<Kernel> kernels;
};

struct KernelSequence {
    std::vector<SequenceKernel> kernels;
    /// Autograd launched it, so its layers run last first, also where it recomputes them.
    bool isBackward = false;
};

/// Finds the repeated layers of one rank, in time linear in the kernels. All rows are below `rowCount`.
InferredLayers inferLayers(std::vector<KernelSequence> sequences, Row rowCount);

} // namespace warptally
