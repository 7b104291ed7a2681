// Finds a block that repeats in tandem, such as a residual block of convolutions.

#include "model/attribution/structure/layer_stack.h"

#include <algorithm>
#include <optional>
#include <ranges>

namespace warptally {
namespace {

constexpr Row maxBlockCalls = 48;
/// A longer repetition is a loop over steps or data.
constexpr std::size_t maxStackLayers = 512;
/// The stacks of one block must hold this fraction of the calls, since a model is mostly its layers.
constexpr Row minCoverageDivisor = 4;

/// A call, and what runs after it.
struct BlockToken {
    /// Convolutions of different stages use different kernels, so they all have 0.
    std::size_t name = 0;
    std::uint32_t roles = 0;

    bool operator==(const BlockToken &) const = default;
};

struct TandemRun {
    Row period = 0;
    Row begin = 0;
    /// The calls in all runs of this period.
    Row coverage = 0;
};

struct BlockMatch {
    Row callCount = 0;
    bool endsStack = false;
};

class BlockStackFinder
{
public:
    BlockStackFinder(const KernelPass &pass, Row begin, Row end, bool isOneStep)
        : m_calls(std::span(pass.calls).subspan(begin, end + 1 - begin)), m_firstCall(begin), m_isOneStep(isOneStep),
          m_isReplay(pass.kernels[m_calls.front().begin].replay != 0)
    {
        constexpr std::uint32_t roles = MainCall::toRoleMask(KernelRole::Norm) | MainCall::toRoleMask(KernelRole::Add) |
                                        MainCall::toRoleMask(KernelRole::Activation) |
                                        MainCall::toRoleMask(KernelRole::Pool);
        for (const auto &[call, next] : m_calls | std::views::pairwise)
            m_tokens.push_back({call.role == KernelRole::Conv ? 0 : call.traits->nameHash, next.gapRoles & roles});
    }

    [[nodiscard]] std::vector<LayerStack> findStacks() const
    {
        // The shortest period first, since a step is a period too.
        std::vector<TandemRun> runs;
        for (Row period = 1; period <= std::min<Row>(maxBlockCalls, getSize() / 2); ++period)
            runs.push_back(findTandemRun(period));
        const Row maxCoverage = runs.empty() ? 0 : std::ranges::max(runs, {}, &TandemRun::coverage).coverage;
        for (const TandemRun &run : runs) {
            if (run.coverage == 0 || minCoverageDivisor * run.coverage < maxCoverage)
                continue;
            if (std::vector<LayerStack> stacks = matchBlock(chooseBlock(run)); !stacks.empty())
                return stacks;
        }
        return {};
    }

private:
    using Block = std::span<const BlockToken>;

    [[nodiscard]] Row getSize() const { return static_cast<Row>(m_tokens.size()); }

    /// The longest run of at least two periods.
    [[nodiscard]] TandemRun findTandemRun(Row period) const
    {
        TandemRun longest{period};
        for (Row index = period, length = 0, maxLength = 0; index <= getSize(); ++index) {
            if (index < getSize() && m_tokens[index] == m_tokens[index - period]) {
                ++length;
                continue;
            }
            // The gap after the last block differs, so its last call may not match.
            if (length + 1 >= period + (period == 1 ? 2 : 0) && length > 0) {
                longest.coverage += length + period;
                longest.begin = length > maxLength ? index - length - period : longest.begin;
                maxLength = std::max(maxLength, length);
            }
            length = 0;
        }
        return longest;
    }

    /// The rotation that ends with the residual addition, or else with a normalization.
    [[nodiscard]] Block chooseBlock(const TandemRun &run) const
    {
        const auto getScore = [&](Row begin) {
            const MainCall &next = m_calls[begin == run.begin ? begin + run.period : begin];
            const bool hasNorm = next.followsRole(KernelRole::Norm);
            return next.followsRole(KernelRole::Add) ? 2 + int(hasNorm) : int(hasNorm);
        };
        const Row end = std::min(run.begin + run.period, getSize() - run.period + 1);
        return std::span(m_tokens).subspan(std::ranges::max(std::views::iota(run.begin, end), {}, getScore),
                                           run.period);
    }

    /// A block may have one more call, such as a projection shortcut. The last gap of a stack also holds what follows
    /// the stack, and may lack the next normalization.
    [[nodiscard]] std::optional<BlockMatch> matchAt(Block block, Row begin) const
    {
        Row index = begin;
        for (const BlockToken &expected : block) {
            const std::uint32_t required = expected.roles & ~MainCall::toRoleMask(KernelRole::Norm);
            const auto matches = [&](Row position) {
                return position < getSize() &&
                       (m_tokens[position] == expected ||
                        (&expected == &block.back() && m_tokens[position].name == expected.name &&
                         (m_tokens[position].roles & required) == required));
            };
            const bool mayInsert = index > begin && index - begin == &expected - block.data();
            index += mayInsert && !matches(index) ? 1 : 0;
            if (!matches(index))
                return std::nullopt;
            ++index;
        }
        return BlockMatch{index - begin, m_tokens[index - 1] != block.back()};
    }

    [[nodiscard]] std::vector<LayerStack> matchBlock(Block block) const
    {
        constexpr std::uint32_t networkRoles =
            MainCall::toRoleMask(KernelRole::Norm) | MainCall::toRoleMask(KernelRole::Activation);
        if (!m_isReplay && std::ranges::none_of(block, [](BlockToken token) { return token.roles & networkRoles; }))
            return {};
        // A multiple of a shorter period would only hide why that was rejected.
        for (std::size_t period = 1; period <= block.size() / 2; ++period) {
            if (block.size() % period == 0 &&
                std::ranges::equal(block.subspan(period), block.first(block.size() - period)))
                return {};
        }

        std::vector<LayerStack> stacks;
        Row coverage = 0;
        bool hasOtherCalls = false;
        for (Row index = 0; index < getSize();) {
            LayerStack stack;
            const Row begin = index;
            while (const auto match = matchAt(block, index)) {
                stack.layers.push_back(makeLayer(index, match->callCount, block.size()));
                index += match->callCount;
                if (match->endsStack)
                    break;
            }
            if (isRepetition(stack, block.size())) {
                coverage += index - begin;
                stacks.push_back(std::move(stack));
            } else if (index == begin) {
                hasOtherCalls = hasOtherCalls || !std::ranges::contains(block, m_tokens[index]);
                ++index;
            }
        }
        return minCoverageDivisor * coverage >= getSize() && (m_isOneStep || hasOtherCalls) ? stacks
                                                                                            : std::vector<LayerStack>();
    }

    [[nodiscard]] LayerStack::Layer makeLayer(Row begin, Row length, std::size_t blockSize) const
    {
        // Distinct from the forms of mixer layers, which are small numbers.
        LayerStack::Layer layer{.firstCall = m_firstCall + begin, .form = blockSize << 8};
        for (const MainCall &call : m_calls.subspan(begin, length)) {
            layer.calls.push_back({call.role == KernelRole::Attention ? LayerPosition{"core", Sublayer::Attention}
                                                                      : LayerPosition{call.traits->positionName},
                                   layer.calls.empty()});
        }
        return layer;
    }

    [[nodiscard]] bool isRepetition(const LayerStack &stack, std::size_t blockSize) const
    {
        if (stack.layers.size() < (blockSize == 1 ? 4 : 3) || stack.layers.size() > maxStackLayers)
            return false;
        const auto hasInsertion = [&](const LayerStack::Layer &layer) { return layer.calls.size() > blockSize; };
        if (2 * std::ranges::count_if(stack.layers, hasInsertion) > std::ssize(stack.layers))
            return false;
        float bits = 0;
        for (const auto &[earlier, layer] : stack.layers | std::views::pairwise) {
            for (std::size_t index = 0; index < blockSize; ++index)
                bits += countMatchingBits(m_calls[layer.firstCall - m_firstCall + index],
                                          m_calls[earlier.firstCall - m_firstCall + index]);
        }
        // One kernel over and over is a loop, unless something of a network runs between.
        return bits >= minStackBits && (blockSize > 1 || m_tokens[stack.layers.front().firstCall - m_firstCall].roles);
    }

    /// With the call after the last, which holds the last gap.
    std::span<const MainCall> m_calls;
    Row m_firstCall;
    bool m_isOneStep;
    bool m_isReplay;
    std::vector<BlockToken> m_tokens;
};

} // namespace

std::vector<LayerStack> findBlockStacks(const KernelPass &pass, Row begin, Row end, bool isOneStep)
{
    return end - begin < 3 ? std::vector<LayerStack>() : BlockStackFinder(pass, begin, end, isOneStep).findStacks();
}

} // namespace warptally
