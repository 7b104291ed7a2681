#pragma once

#include "model/attribution/evidence/operands.h"

namespace warptally {

/// Follows a shape that was computed from a wrapper, not recorded.
inline constexpr std::string_view inferredMark = " (inferred)";

/// A call in Inductor's wrapper that may launch kernels.
struct CallSite {
    /// `CALLEE: SOURCE NODES`
    std::string unit;
    /// What a profiler calls it: `aten::addmm`, or a Triton kernel's variable.
    std::string op;
    /// The names that a Triton call's one kernel may have. Empty for a call into a library.
    std::vector<std::string> kernels;
    /// The stem of the kernel's file in the cache, if it is stated.
    std::string kernelHash;
    Operands operands;
    /// As `formatShape` spells it, but with symbols for dynamic sizes. Empty unless every tensor's is known.
    std::string shape;

    /// The FX nodes that the wrapper's comment lists.
    std::vector<std::string> sourceNodes;
    /// `extern_kernels.addmm:4`, by which Inductor's provenance files refer to it; empty without those.
    std::string provenanceKey;
    /// `layers.0.mlp.up` and `FILE:LINE`, where provenance gives them.
    std::string modulePath;
    std::string source;
    /// The lines of its statement, from 1.
    std::size_t firstLine = 0;
    std::size_t lastLine = 0;
};

/// The code that torch.compile wrote for one graph.
struct Wrapper {
    /// Calls that always run one after another: a function, or an interval of one without branches.
    using Program = std::vector<std::size_t>;

    std::vector<CallSite> sites;
    std::vector<Program> programs;
    /// Inductor numbers a wrapper's kernels from 0.
    std::int64_t kernelCount = 0;
    bool isBackward = false;
};

/// The 3 of `triton_poi_fused_add_3`; nothing for a name that Inductor did not give.
std::optional<std::int64_t> parseInductorNumber(std::string_view kernel);

} // namespace warptally
