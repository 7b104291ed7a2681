#pragma once

#include "model/attribution/structure/kernel_roles.h"
#include "model/base/ids.h"

#include <span>

namespace warptally {

/// One kernel of a sequence, which is what one thread launched on one GPU, in launch order.
struct SequenceKernel {
    const KernelTraits *traits = nullptr;
    /// Its index in the results.
    Row row = 0;
    /// Equal and not 0 for the kernels of one call of an operator that launches one main kernel.
    std::uint32_t opCall = 0;
    /// Equal and not 0 for the kernels of one graph replay.
    std::uint32_t replay = 0;
    /// The information in its name, in bits: how unlikely it is to match by chance.
    float bits = 1;
    /// A step marker, or a range around a pass, begins before it.
    bool startsPass = false;
};

/// A main kernel with its helpers, and the gap of other kernels before it. Indices are into the pass.
struct MainCall {
    Row gapBegin = 0;
    Row begin = 0;
    Row end = 0;
    KernelRole role = KernelRole::Other;
    /// Of its main kernel. Null for the sentinel that ends each list of calls and holds the last gap.
    const KernelTraits *traits = nullptr;
    float bits = 0;
    bool isBackward = false;

    // Of the gap, without its communication, which need not recur in each layer.
    std::uint32_t gapRoles = 0;
    std::size_t gapHash = 0;
    float gapBits = 0;

    [[nodiscard]] bool followsRole(KernelRole other) const { return (gapRoles & toRoleMask(other)) != 0; }
    [[nodiscard]] bool isMixer() const { return role == KernelRole::Attention || role == KernelRole::Scan; }
    static constexpr std::uint32_t toRoleMask(KernelRole other) { return 1U << std::to_underlying(other); }
};

/// The kernels between two pass boundaries.
struct KernelPass {
    std::span<const SequenceKernel> kernels;
    /// Ends with the sentinel.
    std::vector<MainCall> calls;

    [[nodiscard]] Row getCallCount() const { return static_cast<Row>(calls.size() - 1); }
    [[nodiscard]] const KernelTraits &getTraits(Row kernel) const { return *kernels[kernel].traits; }
};

/// Groups the kernels into calls. An unfused attention (product, softmax, product) is one call.
KernelPass groupMainCalls(std::span<const SequenceKernel> kernels);
/// Makes a call of each kernel but communication, for a pass without main kernels.
KernelPass makeCallPerKernel(std::span<const SequenceKernel> kernels);
/// The same calls, last first. `reversedKernels` receives the kernels that the result refers to.
KernelPass reversePass(const KernelPass &pass, std::vector<SequenceKernel> &reversedKernels);

/// The bits in which two calls and their gaps match.
float countMatchingBits(const MainCall &a, const MainCall &b);

} // namespace warptally
