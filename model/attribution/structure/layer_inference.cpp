#include "model/attribution/structure/layer_inference.h"

#include "model/attribution/structure/stack_positions.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace warptally {
namespace {

void computeNameBits(std::vector<SequenceKernel> &kernels)
{
    absl::flat_hash_map<std::size_t, float> values;
    for (const SequenceKernel &kernel : kernels)
        ++values[kernel.traits->nameHash];
    for (auto &[name, value] : values)
        value = std::max(std::log2(float(kernels.size()) / value), 1.0F);
    for (SequenceKernel &kernel : kernels)
        kernel.bits = values[kernel.traits->nameHash];
}

/// The consecutive layers of one form in one stack.
struct FoundStack {
    std::size_t firstRun = 0;
    std::uint32_t layerCount = 0;
    std::size_t form = 0;
    /// Of the main kernels of its last layer.
    std::size_t nameHash = 0;
    /// Not 0 where a marker or a replay shows that its pass is one step.
    std::size_t step = 0;
    /// Recording may have begun after its first layers.
    bool startsSequence = false;
    /// Recording ended in one of its layers.
    bool isTruncated = false;
    bool isBackward = false;
};

class LayerInference
{
public:
    explicit LayerInference(Row rowCount) : m_rowCount(rowCount) {}

    void addSequence(KernelSequence &sequence)
    {
        computeNameBits(sequence.kernels);
        m_isBackwardSequence = sequence.isBackward;
        m_firstStack = m_stacks.size();
        m_mixerCount = m_mixersInStacks = 0;
        const std::size_t firstRun = m_result.runs.size();
        const auto continuesPass = [](const SequenceKernel &previous, const SequenceKernel &kernel) {
            return !kernel.startsPass && previous.traits->role != KernelRole::PassEnd;
        };
        for (const auto kernels : sequence.kernels | std::views::chunk_by(continuesPass)) {
            m_isLastPass = kernels.end() == sequence.kernels.end();
            addPass(std::span<const SequenceKernel>(kernels));
        }

        // In a long irregular sequence, a few neighbours match by chance.
        if (m_mixersInStacks > 0 && 4 * m_mixersInStacks < m_mixerCount) {
            m_stacks.resize(m_firstStack);
            m_result.runs.resize(firstRun);
            for (const SequenceKernel &kernel : sequence.kernels)
                m_result.kernels[kernel.row] = {};
        }
    }

    InferredLayers finish() &&
    {
        numberKinds();
        return std::move(m_result);
    }

private:
    void addPass(std::span<const SequenceKernel> kernels)
    {
        ++m_passCount;
        const KernelPass pass = groupMainCalls(kernels);
        const Row callCount = pass.getCallCount();
        std::vector<bool> isCovered(callCount);
        m_mixerCount += std::ranges::count_if(pass.calls, &MainCall::isMixer);
        const auto addMixerStacks = [&](const KernelPass &directed, bool isBackward) {
            for (LayerStack &stack : findMixerStacks(directed, isBackward)) {
                for (Row call = stack.layers.front().firstCall; call < stack.layers.back().getEndCall(); ++call) {
                    isCovered[isBackward ? callCount - 1 - call : call] = true;
                    m_mixersInStacks += directed.calls[call].isMixer() ? 1 : 0;
                }
                addStack(directed, stack, isBackward);
            }
        };
        addMixerStacks(pass, false);
        if (std::ranges::any_of(pass.calls, [](const MainCall &call) { return call.isMixer() && call.isBackward; })) {
            std::vector<SequenceKernel> reversedKernels;
            addMixerStacks(reversePass(pass, reversedKernels), true);
        }

        // A block that spans replays would be the replay itself.
        const auto getReplay = [&](Row call) { return kernels[pass.calls[call].begin].replay; };
        const auto isSameRange = [&](Row a, Row b) {
            return isCovered[a] == isCovered[b] && getReplay(a) == getReplay(b);
        };
        for (const auto calls : std::views::iota(Row{0}, callCount) | std::views::chunk_by(isSameRange)) {
            if (!isCovered[calls.front()])
                addBlockStacks(pass, calls.front(), calls.back() + 1, maxBlockKinds);
        }
        const auto isSameReplay = [](const SequenceKernel &a, const SequenceKernel &b) { return a.replay == b.replay; };
        const auto isMain = [](const SequenceKernel &kernel) { return isMainRole(kernel.traits->role); };
        for (const auto replay : kernels | std::views::chunk_by(isSameReplay)) {
            if (replay.front().replay != 0 && callCount < 3 && std::ranges::none_of(replay, isMain)) {
                const KernelPass byKernel = makeCallPerKernel(replay);
                addBlockStacks(byKernel, 0, byKernel.getCallCount(), maxBlockKinds);
            }
        }
    }

    /// Looks again between the stacks that it finds, for up to `kindCount` blocks.
    void addBlockStacks(const KernelPass &pass, Row begin, Row end, int kindCount)
    {
        if (kindCount == 0 || begin == end)
            return;
        const bool isOneStep = pass.kernels.front().startsPass || pass.kernels[pass.calls[begin].begin].replay != 0;
        std::vector<LayerStack> stacks = findBlockStacks(pass, begin, end, isOneStep);
        for (LayerStack &stack : stacks) {
            addBlockStacks(pass, std::exchange(begin, stack.layers.back().getEndCall()), stack.layers.front().firstCall,
                           kindCount - 1);
            const auto calls = std::span(pass.calls).first(begin).subspan(stack.layers.front().firstCall);
            m_mixersInStacks += std::ranges::count_if(calls, &MainCall::isMixer);
            addStack(pass, stack, false);
        }
        if (!stacks.empty())
            addBlockStacks(pass, begin, end, kindCount - 1);
    }

    void addStack(const KernelPass &pass, LayerStack &stack, bool isReversed)
    {
        m_result.kernels.resize(m_rowCount);
        const std::size_t firstRun = m_result.runs.size();
        for (const PositionedKernel &kernel : assignPositions(pass, stack))
            m_result.kernels[kernel.row] = {kernel.position, static_cast<LayerRunId>(firstRun + kernel.layer)};

        const auto getCalls = [&](const LayerStack::Layer &layer) {
            return std::span(pass.calls).subspan(layer.firstCall, layer.calls.size());
        };
        const bool isBackward = isReversed || m_isBackwardSequence ||
                                std::ranges::any_of(getCalls(stack.layers.back()), &MainCall::isBackward);
        const auto count = static_cast<std::uint32_t>(stack.layers.size());
        for (std::uint32_t index = 0; index < count; ++index) {
            const LayerStack::Layer &layer = stack.layers[index];
            m_result.runs.add({.index = isBackward && !isReversed ? count - 1 - index : index,
                               .firstKernel = pass.kernels[pass.calls[layer.firstCall].begin].row,
                               .isBackward = isBackward,
                               .hasMixers = stack.hasMixers});
        }

        const bool startsSequence = m_stacks.size() == m_firstStack && !isBackward;
        const auto hasSameForm = [](const LayerStack::Layer &a, const LayerStack::Layer &b) {
            return a.form == b.form;
        };
        for (std::size_t run = firstRun; const auto layers : stack.layers | std::views::chunk_by(hasSameForm)) {
            const SequenceKernel &first = pass.kernels[pass.calls[layers.front().firstCall].begin];
            FoundStack found{.firstRun = std::exchange(run, run + layers.size()),
                             .layerCount = static_cast<std::uint32_t>(layers.size()),
                             .form = layers.front().form,
                             .step = first.replay != 0 || pass.kernels.front().startsPass ? m_passCount : 0,
                             .startsSequence = startsSequence && layers.size() == count,
                             .isBackward = isBackward};
            const LayerStack::Layer &last = layers.back();
            const MainCall &next = pass.calls[last.getEndCall()];
            found.isTruncated = m_isLastPass && !isReversed &&
                                pass.getCallCount() - last.getEndCall() < last.calls.size() &&
                                (next.traits ? next.traits->nameHash == getCalls(last).front().traits->nameHash
                                             : last.calls.size() < layers.front().calls.size());
            // Alternating layers differ in their mixers, but not in their projections.
            for (const MainCall &call : getCalls(layers.back()) | std::views::take(3))
                found.nameHash = call.isMixer() ? found.nameHash : absl::HashOf(found.nameHash, call.traits->nameHash);
            m_stacks.push_back(found);
        }
    }

    /// Stacks are of one kind if they have the same form, and the same kernels or else the same number of layers, as
    /// prefill and decode do. Two stacks of one step with different kernels are different parts of the model.
    void numberKinds()
    {
        constexpr std::size_t maxKinds = 16;
        struct Kind {
            std::size_t form;
            std::uint32_t layerCount;
            absl::flat_hash_set<std::size_t> nameHashes;
            absl::flat_hash_set<std::pair<std::size_t, bool>> steps;
        };
        std::vector<Kind> kinds;
        std::ranges::stable_sort(m_stacks, {}, [](const FoundStack &stack) {
            return std::pair(stack.isBackward, -std::int64_t(stack.layerCount));
        });
        for (const FoundStack &stack : m_stacks) {
            auto kind = std::ranges::find_if(kinds, [&](const Kind &known) {
                return known.form == stack.form && known.nameHashes.contains(stack.nameHash);
            });
            if (kind == kinds.end())
                kind = std::ranges::find_if(kinds, [&](const Kind &known) {
                    return known.form == stack.form && (known.layerCount == stack.layerCount || stack.isTruncated) &&
                           !known.steps.contains({stack.step, stack.isBackward});
                });
            if (kind == kinds.end())
                kind = kinds.size() == maxKinds ? kind - 1 : kinds.insert(kind, {stack.form, stack.layerCount});
            kind->nameHashes.insert(stack.nameHash);
            if (stack.step != 0)
                kind->steps.emplace(stack.step, stack.isBackward);
            const std::uint32_t missingCount =
                stack.startsSequence ? std::max(kind->layerCount, stack.layerCount) - stack.layerCount : 0;
            for (InferredLayers::Run &run : std::span(m_result.runs).subspan(stack.firstRun, stack.layerCount)) {
                run.kind = static_cast<std::uint32_t>(kind - kinds.begin() + 1);
                run.index += missingCount;
            }
        }
    }

    static constexpr int maxBlockKinds = 2;

    Row m_rowCount;
    InferredLayers m_result;
    std::vector<FoundStack> m_stacks;
    std::size_t m_passCount = 0;

    // Of the current sequence.
    bool m_isBackwardSequence = false;
    bool m_isLastPass = false;
    std::size_t m_firstStack = 0;
    std::ptrdiff_t m_mixerCount = 0;
    std::ptrdiff_t m_mixersInStacks = 0;
};

} // namespace

InferredLayers inferLayers(std::vector<KernelSequence> sequences, Row rowCount)
{
    LayerInference inference(rowCount);
    for (KernelSequence &sequence : sequences)
        inference.addSequence(sequence);
    return std::move(inference).finish();
}

} // namespace warptally
