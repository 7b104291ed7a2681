#include "model/attribution/structure/stack_positions.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <ranges>

namespace warptally {
namespace {

/// A count for each position. A layer has few, so a linear search is fastest.
class PositionCounts
{
public:
    std::uint32_t &operator[](const LayerPosition &position)
    {
        const auto found = std::ranges::find_if(m_counts, [&](const auto &entry) {
            return entry.first.sublayer == position.sublayer && entry.first.ordinal == position.ordinal &&
                   entry.first.name == position.name;
        });
        return found == m_counts.end() ? m_counts.emplace_back(position, 0).second : found->second;
    }

private:
    absl::InlinedVector<std::pair<LayerPosition, std::uint32_t>, 16> m_counts;
};

void numberCalls(LayerStack::Layer &layer, Row callsPerPosition)
{
    PositionCounts totals;
    for (const LayerStack::Call &call : layer.calls)
        ++totals[call.position];
    PositionCounts seen;
    for (LayerStack::Call &call : layer.calls) {
        LayerPosition &position = call.position;
        const Row width = position.name == "core" || position.name == "scan" ? 1 : callsPerPosition;
        if (position.name != "experts" && totals[position] > width)
            position.ordinal = static_cast<std::uint16_t>(seen[position]++ / width + 1);
    }
}

class PositionAssigner
{
public:
    PositionAssigner(const KernelPass &pass, const LayerStack &stack) : m_pass(pass), m_stack(stack) {}

    std::vector<PositionedKernel> assign() &&
    {
        for (const LayerStack::Layer &layer : m_stack.layers) {
            m_counts = {};
            for (Row index = 0; index < layer.calls.size(); ++index)
                assignCall(layer, index);
            const MainCall &next = m_pass.calls[layer.getEndCall()];
            assignGap(next.gapBegin, &layer == &m_stack.layers.back() ? findStackEnd() : findSplit(next),
                      layer.calls.back().position.sublayer);
            ++m_layer;
        }
        dropIrregularCommunication();
        return std::move(m_kernels);
    }

private:
    [[nodiscard]] KernelRole getRole(Row kernel) const { return m_pass.getTraits(kernel).role; }

    /// The kernels of the last normalization in the gap. An unfused one begins with a square and a mean, and ends with
    /// products.
    [[nodiscard]] std::pair<Row, Row> findNorm(const MainCall &call) const
    {
        Row end = call.begin;
        while (end > call.gapBegin && getRole(end - 1) != KernelRole::Norm)
            --end;
        if (end == call.gapBegin)
            return {call.begin, call.begin};
        const auto isElementwise = [&](Row kernel) {
            return getRole(kernel) == KernelRole::Other && m_pass.getTraits(kernel).positionName == "elementwise";
        };
        Row begin = end - 1;
        while (begin > call.gapBegin &&
               (getRole(begin - 1) == KernelRole::Norm || (isUnfusedNorm(end - 1) && isElementwise(begin - 1))))
            --begin;
        for (const Row norm = end - 1; isUnfusedNorm(norm) && end < call.begin && isElementwise(end);)
            ++end;
        return {begin, end};
    }

    [[nodiscard]] bool isUnfusedNorm(Row kernel) const { return m_pass.getTraits(kernel).isUnfusedNorm; }

    /// The first kernel of the gap that belongs to the sublayer which `call` begins.
    [[nodiscard]] Row findSplit(const MainCall &call) const
    {
        const Row norm = findNorm(call).first;
        const auto isAdd = [&](Row kernel) { return getRole(kernel) == KernelRole::Add; };
        // A convolution's normalization follows it, before any addition.
        if (norm < call.begin &&
            (m_stack.hasMixers ||
             (call.role != KernelRole::Conv && std::ranges::none_of(std::views::iota(norm, call.begin), isAdd))))
            return norm;
        Row split = call.begin;
        while (split > call.gapBegin &&
               (getRole(split - 1) == KernelRole::Quantize || getRole(split - 1) == KernelRole::Layout))
            --split;
        return split;
    }

    /// The first and last gaps also hold what lies outside the stack, so a gap between layers tells their extent.
    [[nodiscard]] Row findStackBegin() const
    {
        const MainCall &first = m_pass.calls[m_stack.layers.front().firstCall];
        const MainCall &reference = m_pass.calls[m_stack.layers[1].firstCall];
        Row begin = first.begin;
        for (Row other = reference.begin, split = findSplit(reference);
             other > split && begin > first.gapBegin && getRole(begin - 1) == getRole(other - 1); --other)
            --begin;
        return begin;
    }

    [[nodiscard]] Row findStackEnd() const
    {
        const MainCall &next = m_pass.calls[m_stack.layers.back().getEndCall()];
        const MainCall &reference = m_pass.calls[m_stack.layers.back().firstCall];
        Row end = next.gapBegin;
        for (Row other = reference.gapBegin, split = findSplit(reference); other < split && end < next.begin; ++other)
            end += getRole(end) == getRole(other) ? 1 : 0;
        // In alternating layers the reference is of the other kind, and only an MoE ends with routing.
        while (end < next.begin && getRole(end) == KernelRole::Routing)
            ++end;
        return end;
    }

    void assignCall(const LayerStack::Layer &layer, Row index)
    {
        const MainCall &call = m_pass.calls[layer.firstCall + index];
        const LayerPosition &position = layer.calls[index].position;
        if (!layer.calls[index].startsSublayer) {
            assignGap(call.gapBegin, call.begin, m_stack.hasMixers ? position.sublayer : Sublayer::None);
        } else {
            const Row split = m_layer == 0 && index == 0 ? findStackBegin() : findSplit(call);
            if (index > 0)
                assignGap(call.gapBegin, split, layer.calls[index - 1].position.sublayer);
            // Whether a normalization ends one sublayer or begins the next cannot be told, so it belongs to neither.
            const Row normEnd = std::max(findNorm(call).first < call.begin ? findNorm(call).second : split, split);
            const auto ordinal = static_cast<std::uint16_t>(normEnd > split ? ++m_counts[{"norm"}] : 0);
            add(split, normEnd, {"norm", Sublayer::None, ordinal});
            assignGap(normEnd, call.begin, m_stack.hasMixers ? position.sublayer : Sublayer::None);
        }
        add(call.begin, call.end, position);
    }

    void assignGap(Row begin, Row end, Sublayer sublayer)
    {
        PositionCounts ordinals;
        for (Row kernel = begin; kernel < end; ++kernel) {
            const KernelRole role = getRole(kernel);
            LayerPosition position{m_pass.getTraits(kernel).positionName, sublayer};
            if (role == KernelRole::Communication) {
                const std::uint32_t count = ++m_counts[position];
                position.ordinal = static_cast<std::uint16_t>(count == 1 ? 0 : count);
                m_collectives.push_back(m_kernels.size());
            } else if (sublayer == Sublayer::None && (role == KernelRole::Norm || role == KernelRole::Activation)) {
                std::uint32_t &ordinal = ordinals[position];
                ordinal = ordinal == 0 ? ++m_counts[position] : ordinal;
                position.ordinal = static_cast<std::uint16_t>(ordinal);
            }
            add(kernel, kernel + 1, position);
        }
    }

    void add(Row begin, Row end, const LayerPosition &position)
    {
        for (Row kernel = begin; kernel < end; ++kernel)
            m_kernels.push_back({m_pass.kernels[kernel].row, m_layer, position});
    }

    /// A collective that few layers have, such as a gradient bucket's, only overlaps with them.
    void dropIrregularCommunication()
    {
        PositionCounts counts;
        for (const std::size_t index : m_collectives)
            ++counts[m_kernels[index].position];
        std::array<std::uint32_t, std::to_underlying(Sublayer::Moe) + 1> layerCounts{};
        for (const LayerStack::Layer &layer : m_stack.layers) {
            for (const Sublayer sublayer : {Sublayer::None, Sublayer::Attention, Sublayer::Mlp, Sublayer::Moe}) {
                const auto isInSublayer = [&](const LayerStack::Call &call) {
                    return call.position.sublayer == sublayer;
                };
                layerCounts[std::to_underlying(sublayer)] += std::ranges::any_of(layer.calls, isInSublayer) ? 1 : 0;
            }
        }
        for (const std::size_t index : m_collectives) {
            LayerPosition &position = m_kernels[index].position;
            if (3 * counts[position] < 2 * layerCounts[std::to_underlying(position.sublayer)])
                position.name = {};
        }
        std::erase_if(m_kernels, [](const PositionedKernel &kernel) { return kernel.position.name.empty(); });
    }

    const KernelPass &m_pass;
    const LayerStack &m_stack;
    Row m_layer = 0;
    /// Of the current layer's gaps.
    PositionCounts m_counts;
    std::vector<PositionedKernel> m_kernels;
    /// Indices in `m_kernels`.
    std::vector<std::size_t> m_collectives;
};

} // namespace

std::vector<PositionedKernel> assignPositions(const KernelPass &pass, LayerStack &stack)
{
    for (LayerStack::Layer &layer : stack.layers)
        numberCalls(layer, stack.callsPerPosition);
    return PositionAssigner(pass, stack).assign();
}

} // namespace warptally
