#include "model/attribution/structure/kernel_sequence.h"

#include <algorithm>
#include <ranges>

namespace warptally {
namespace {

MainCall makeCall(std::span<const SequenceKernel> kernels, Row index)
{
    const KernelTraits *traits = kernels[index].traits;
    return {.begin = index,
            .end = index + 1,
            .role = traits->role,
            .traits = traits,
            .bits = kernels[index].bits,
            .isBackward = traits->isBackward};
}

void describeGaps(KernelPass &pass)
{
    constexpr std::size_t hashMultiplier = 0x9e3779b97f4a7c15;
    Row gapBegin = 0;
    for (MainCall &call : pass.calls) {
        call.gapBegin = std::exchange(gapBegin, call.end);
        call.gapRoles = 0;
        call.gapHash = 0;
        call.gapBits = 0;
        for (const SequenceKernel &kernel : pass.kernels.subspan(call.gapBegin, call.begin - call.gapBegin)) {
            call.gapRoles |= kernel.traits->hasNorm ? MainCall::toRoleMask(KernelRole::Norm) : 0;
            if (kernel.traits->role == KernelRole::Communication)
                continue;
            call.gapRoles |= MainCall::toRoleMask(kernel.traits->role);
            call.gapHash = call.gapHash * hashMultiplier + kernel.traits->nameHash;
            call.gapBits += kernel.bits;
        }
    }
}

KernelPass finishPass(std::span<const SequenceKernel> kernels, std::vector<MainCall> calls)
{
    const auto end = static_cast<Row>(kernels.size());
    calls.push_back({.begin = end, .end = end});
    KernelPass pass{kernels, std::move(calls)};
    describeGaps(pass);
    return pass;
}

/// Replaces each product, softmax, product by one attention. The backward pass has two products on each side.
KernelPass mergeUnfusedAttention(const KernelPass &pass)
{
    const auto isProduct = [](const MainCall &call) {
        return call.role == KernelRole::Gemm && !call.traits->isProjection;
    };
    std::vector<MainCall> merged;
    for (Row index = 0; index < pass.getCallCount(); ++index) {
        const MainCall &call = pass.calls[index];
        const bool followsSoftmax = call.followsRole(KernelRole::Softmax) && !call.followsRole(KernelRole::Routing) &&
                                    !call.followsRole(KernelRole::Norm);
        const auto isBackwardSoftmax = [&](Row kernel) {
            return pass.getTraits(kernel).role == KernelRole::Softmax && pass.getTraits(kernel).isBackward;
        };
        const bool isBackward =
            followsSoftmax && std::ranges::any_of(std::views::iota(call.gapBegin, call.begin), isBackwardSoftmax);
        const Row width = isBackward ? 2 : 1;
        if (!followsSoftmax || merged.size() < width || index + width > pass.getCallCount() ||
            !std::ranges::all_of(std::span(merged).last(width), isProduct) ||
            !std::ranges::all_of(std::span(pass.calls).subspan(index, width), isProduct)) {
            merged.push_back(call);
            continue;
        }
        index += width - 1;
        merged.resize(merged.size() - (width - 1));
        merged.back().end = pass.calls[index].end;
        merged.back().role = KernelRole::Attention;
        merged.back().isBackward = isBackward;
    }
    return finishPass(pass.kernels, std::move(merged));
}

} // namespace

KernelPass groupMainCalls(std::span<const SequenceKernel> kernels)
{
    std::vector<MainCall> calls;
    bool hasSoftmax = false;
    for (Row index = 0; index < kernels.size(); ++index) {
        const SequenceKernel &kernel = kernels[index];
        const KernelRole role = kernel.traits->role;
        hasSoftmax = hasSoftmax || role == KernelRole::Softmax;
        if (!calls.empty()) {
            MainCall &last = calls.back();
            const bool isSameOp = kernel.opCall != 0 && kernel.opCall == kernels[last.end - 1].opCall;
            const bool isTail = role == KernelRole::GemmTail && last.end == index;
            const bool continuesMixer = last.isMixer() && role == last.role;
            if (isSameOp || isTail || continuesMixer) {
                last.end = index + 1;
                last.isBackward = last.isBackward || kernel.traits->isBackward;
                continue;
            }
        }
        if (!isMainRole(role))
            continue;
        const Row gapBegin = calls.empty() ? 0 : calls.back().end;
        MainCall &call = calls.emplace_back(makeCall(kernels, index));
        while (kernel.opCall != 0 && call.begin > gapBegin && kernels[call.begin - 1].opCall == kernel.opCall)
            --call.begin;
    }
    KernelPass pass = finishPass(kernels, std::move(calls));
    return hasSoftmax ? mergeUnfusedAttention(pass) : pass;
}

KernelPass makeCallPerKernel(std::span<const SequenceKernel> kernels)
{
    std::vector<MainCall> calls;
    for (Row index = 0; index < kernels.size(); ++index) {
        if (kernels[index].traits->role != KernelRole::Communication)
            calls.push_back(makeCall(kernels, index));
    }
    return finishPass(kernels, std::move(calls));
}

KernelPass reversePass(const KernelPass &pass, std::vector<SequenceKernel> &reversedKernels)
{
    reversedKernels.assign(pass.kernels.rbegin(), pass.kernels.rend());
    const auto size = static_cast<Row>(pass.kernels.size());
    std::vector<MainCall> calls(pass.calls.rbegin() + 1, pass.calls.rend());
    for (MainCall &call : calls)
        call.begin = size - std::exchange(call.end, size - call.begin);
    return finishPass(reversedKernels, std::move(calls));
}

float countMatchingBits(const MainCall &a, const MainCall &b)
{
    return (a.traits->nameHash == b.traits->nameHash ? a.bits : 0) + (a.gapHash == b.gapHash ? a.gapBits : 0);
}

} // namespace warptally
