#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warptally {

/// What a kernel does in a layer. The first four are the main kernels, whose sequence shows the structure.
enum class KernelRole : std::uint8_t {
    Gemm,
    Conv,
    Attention,
    /// A state-space scan, which mixes tokens without attention.
    Scan,
    /// The reduction of a matrix multiply that was split along K.
    GemmTail,
    Layout,
    Softmax,
    Norm,
    Activation,
    Add,
    Pool,
    Routing,
    Quantize,
    Embedding,
    Communication,
    /// A loss, a sampler or an optimizer, none of which runs inside a stack of layers.
    PassEnd,
    Other,
};

constexpr bool isMainRole(KernelRole role)
{
    return role <= KernelRole::Scan;
}

/// All that layer inference knows of the kernels of one name under one operator.
struct KernelTraits {
    KernelRole role = KernelRole::Other;
    /// The last component of its unit, unless its position in the layer gives a more specific one.
    std::string positionName;
    /// Equal for kernels whose names differ at most in Inductor's number.
    std::size_t nameHash = 0;
    bool isBackward = false;
    /// It is a normalization, or a collective that is fused with one.
    bool hasNorm = false;
    /// It is the reciprocal square root among the several kernels of one normalization.
    bool isUnfusedNorm = false;
    bool isExpertGemm = false;
    /// Its operator multiplies by a weight matrix, so it is no part of an unfused attention.
    bool isProjection = false;
};

/// `kernel` is demangled, `family` is by the built-in rules, and `op` may be empty.
KernelTraits classifyKernel(std::string_view kernel, std::string_view family, std::string_view op);

} // namespace warptally
