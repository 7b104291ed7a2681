// A mixer is an attention or a scan. Between two mixers lie the output projection of the first, the feed-forward
// sublayers, and the input projections of the second; normalizations separate the three.

#include "model/attribution/structure/layer_stack.h"

#include <algorithm>
#include <optional>
#include <ranges>

namespace warptally {
namespace {

/// How many mixers or layers away one of the same kind is looked for.
constexpr Row maxNeighborDistance = 8;
constexpr Row maxInputCalls = 24;
constexpr std::size_t maxFeedForwards = 6;
/// More products than this in one MoE are a loop over its experts, whose length varies.
constexpr Row maxNumberedExpertCalls = 8;

struct FeedForward {
    Row end = 0;
    /// `None` for products before an MLP that are no part of it, such as a diffusion model's modulation.
    Sublayer sublayer = Sublayer::None;
};

/// All are indices in the pass's calls.
struct Mixer {
    Row inputBegin = 0;
    Row core = 0;
    Row outputEnd = 0;
    std::vector<FeedForward> feedForwards;
    /// The next mixer's `core`, or the number of calls.
    Row segmentEnd = 0;
    /// The name hash of the kernel that separates its sublayers, where no normalization is recognized.
    std::optional<std::size_t> separator;

    [[nodiscard]] Row getEnd() const { return feedForwards.empty() ? outputEnd : feedForwards.back().end; }
    [[nodiscard]] Row getRemainder() const { return segmentEnd - getEnd(); }
};

class MixerStackFinder
{
public:
    MixerStackFinder(const KernelPass &pass, bool isBackward)
        : m_pass(pass), m_calls(pass.calls), m_isBackward(isBackward), m_width(isBackward ? 2 : 1)
    {
    }

    std::vector<LayerStack> findStacks()
    {
        for (Row index = 0; index < m_pass.getCallCount(); ++index) {
            if (!m_calls[index].isMixer())
                continue;
            if (!m_mixers.empty())
                m_mixers.back().segmentEnd = index;
            m_mixers.push_back({.core = index, .segmentEnd = m_pass.getCallCount()});
        }
        for (Mixer &mixer : m_mixers)
            parseSegment(mixer);

        std::vector<LayerStack> stacks;
        for (Row first = 0, last = 0; last < m_mixers.size(); ++last) {
            if (!endsStack(last))
                continue;
            const Row lowerBound = first == 0 ? 0 : m_mixers[first - 1].getEnd();
            if (m_calls[m_mixers[first].core].isBackward == m_isBackward && last > first) {
                if (LayerStack stack = buildStack(std::span(m_mixers).subspan(first, last + 1 - first), lowerBound);
                    isRepetition(stack))
                    stacks.push_back(std::move(stack));
            }
            first = last + 1;
        }
        return stacks;
    }

private:
    [[nodiscard]] auto getGap(Row call) const
    {
        return m_pass.kernels.subspan(m_calls[call].gapBegin, m_calls[call].begin - m_calls[call].gapBegin);
    }

    [[nodiscard]] bool followsRoleIn(Row begin, Row end, KernelRole role) const
    {
        return std::ranges::any_of(std::span(m_calls).subspan(begin, std::max(begin, end) - begin),
                                   [role](const MainCall &call) { return call.followsRole(role); });
    }

    [[nodiscard]] bool isBoundary(const Mixer &mixer, Row call) const
    {
        const auto isSeparator = [&](const SequenceKernel &kernel) {
            return kernel.traits->nameHash == mixer.separator;
        };
        return call == m_pass.getCallCount() || m_calls[call].followsRole(KernelRole::Norm) ||
               (mixer.separator && std::ranges::any_of(getGap(call), isSeparator));
    }

    /// The first call after `from` that follows a boundary. The gap just before a mixer is none: it may hold the
    /// normalization of queries and keys.
    [[nodiscard]] std::optional<Row> findBoundary(const Mixer &mixer, Row from) const
    {
        const Row end = mixer.segmentEnd + (mixer.segmentEnd == m_pass.getCallCount() ? 1 : 0);
        for (Row call = from + 1; call < end; ++call) {
            if (isBoundary(mixer, call))
                return call;
        }
        return std::nullopt;
    }

    void parseSegment(Mixer &mixer) const
    {
        const Row first = mixer.core + 1;
        const Row maxOutputEnd = first + 2 * m_width;
        mixer.outputEnd = std::min(first + m_width, mixer.segmentEnd);
        if (mixer.outputEnd == mixer.segmentEnd)
            return;
        if (!followsRoleIn(first + 1, std::min(maxOutputEnd + 1, mixer.segmentEnd), KernelRole::Norm)) {
            for (const SequenceKernel &kernel : getGap(mixer.outputEnd) | std::views::reverse) {
                if (kernel.traits->role != KernelRole::Quantize && kernel.traits->role != KernelRole::Activation)
                    mixer.separator = kernel.traits->nameHash;
            }
        }
        // Where attention and MLP run in parallel, no boundary lies between them.
        const std::optional<Row> boundary = findBoundary(mixer, first);
        const bool isSeparated = boundary && *boundary <= maxOutputEnd;
        mixer.outputEnd = isSeparated ? *boundary : mixer.outputEnd;

        for (Row begin = mixer.outputEnd; const std::optional<Row> end = findBoundary(mixer, begin); begin = *end) {
            const auto calls = std::span(m_calls).subspan(begin, *end - begin);
            const bool isMoe =
                followsRoleIn(begin + 1, *end, KernelRole::Routing) ||
                std::ranges::any_of(calls, [](const MainCall &call) { return call.traits->isExpertGemm; });
            // The activation may be fused into a product, but only the first sublayer is assumed without it.
            const bool isMlp = calls.size() >= 2 && ((isSeparated && mixer.feedForwards.empty()) ||
                                                     followsRoleIn(begin + 1, *end, KernelRole::Activation));
            if (mixer.feedForwards.size() == maxFeedForwards ||
                std::ranges::contains(calls, KernelRole::Conv, &MainCall::role))
                break;
            mixer.feedForwards.push_back({*end, isMoe ? Sublayer::Moe : isMlp ? Sublayer::Mlp : Sublayer::None});
        }
        while (!mixer.feedForwards.empty() && mixer.feedForwards.back().sublayer == Sublayer::None)
            mixer.feedForwards.pop_back();
    }

    /// Whether clearly more calls follow the mixer than follow any of its neighbours.
    [[nodiscard]] bool hasExcessCalls(Row index) const
    {
        const auto countCalls = [&](Row other) { return m_mixers[other].segmentEnd - m_mixers[other].core; };
        if (index < 2 || index + 3 >= m_mixers.size() || isMoeLayer(m_mixers[index]))
            return false;
        return std::ranges::all_of(std::array{index - 2, index - 1, index + 1, index + 2},
                                   [&](Row other) { return countCalls(index) >= countCalls(other) + 3 * m_width; });
    }

    /// Whether a head, an embedding or a change of direction follows the mixer's layer.
    [[nodiscard]] bool endsStack(Row index) const
    {
        const Mixer &mixer = m_mixers[index];
        if (index + 1 == m_mixers.size() || mixer.getRemainder() == 0 || mixer.getRemainder() > maxInputCalls ||
            hasExcessCalls(index) || m_calls[mixer.core].isBackward != m_calls[mixer.segmentEnd].isBackward)
            return true;
        const auto followsEmbedding = [&](const Mixer &other) {
            return followsRoleIn(other.getEnd(), other.segmentEnd, KernelRole::Embedding);
        };
        // The next stack begins as its later layers do, with other work before that.
        const auto showsOtherWork = [&](const Mixer &later) {
            const Row count = later.getRemainder();
            if (later.feedForwards.empty() != mixer.feedForwards.empty() || count == 0 ||
                count > mixer.getRemainder() || later.segmentEnd == m_pass.getCallCount())
                return false;
            const auto getName = [](const MainCall &call) { return call.traits->nameHash; };
            const Row inputBegin = mixer.segmentEnd - count;
            return std::ranges::equal(std::span(m_calls).subspan(inputBegin, count),
                                      std::span(m_calls).subspan(later.getEnd(), count), {}, getName, getName) &&
                   ((inputBegin > mixer.getEnd() && isBoundary(mixer, inputBegin)) ||
                    (followsEmbedding(mixer) && !followsEmbedding(later) && !isMoeLayer(mixer)));
        };
        return std::ranges::any_of(std::span(m_mixers).subspan(index + 1) | std::views::take(maxNeighborDistance / 2),
                                   showsOtherWork);
    }

    static bool isMoeLayer(const Mixer &mixer)
    {
        return std::ranges::contains(mixer.feedForwards, Sublayer::Moe, &FeedForward::sublayer);
    }

    /// A layer ends with its feed-forward sublayer, so self-attention and cross-attention share one.
    static std::vector<std::span<Mixer>> groupIntoLayers(std::span<Mixer> mixers)
    {
        constexpr std::size_t maxMixersPerLayer = 3;
        std::vector<std::span<Mixer>> layers;
        while (!mixers.empty()) {
            const auto candidates = mixers.first(std::min(maxMixersPerLayer, mixers.size()));
            const auto last =
                std::ranges::find_if(candidates, [](const Mixer &one) { return !one.feedForwards.empty(); });
            layers.push_back(mixers.first(last == candidates.end() ? 1 : last - candidates.begin() + 1));
            mixers = mixers.subspan(layers.back().size());
        }
        return layers;
    }

    static std::size_t getForm(std::span<const Mixer> layer)
    {
        return 2 * layer.size() + (layer.back().feedForwards.empty() ? 0 : 1);
    }

    /// The last layer's feed-forward sublayer must not take in the head.
    static void trimLastLayer(std::span<const std::span<Mixer>> layers)
    {
        Mixer &last = layers.back().back();
        std::size_t maxSublayers = 0;
        Row maxCalls = 0;
        for (const std::span<Mixer> layer :
             layers | std::views::reverse | std::views::drop(1) | std::views::take(maxNeighborDistance)) {
            maxSublayers = std::max(maxSublayers, layer.back().feedForwards.size());
            maxCalls =
                std::max(maxCalls, isMoeLayer(layer.back()) ? 0 : layer.back().getEnd() - layer.back().outputEnd);
        }
        last.feedForwards.resize(std::min(last.feedForwards.size(), maxSublayers));
        if (last.feedForwards.size() == 1 && !isMoeLayer(last) && maxCalls > 0)
            last.feedForwards.back().end = std::min(last.getEnd(), last.outputEnd + maxCalls);
    }

    [[nodiscard]] LayerStack buildStack(std::span<Mixer> mixers, Row lowerBound) const
    {
        for (auto &&[previous, mixer] : mixers | std::views::pairwise)
            mixer.inputBegin = previous.getEnd();
        std::vector<std::span<Mixer>> layers = groupIntoLayers(mixers);
        if (layers.size() < 2)
            return {};

        // The first layer has as many input projections as a later one with the same mixer.
        Mixer &first = mixers.front();
        const auto sameMixer = std::ranges::find_if(layers | std::views::drop(1), [&](std::span<Mixer> layer) {
            return m_calls[layer.front().core].traits->nameHash == m_calls[first.core].traits->nameHash;
        });
        const Mixer &reference = (sameMixer == layers.end() ? layers[1] : *sameMixer).front();
        const Row inputCount = reference.core - reference.inputBegin;
        const Row available = first.core - std::min(lowerBound, first.core);
        first.inputBegin = first.core - std::min(inputCount, available);

        // A layer that recording cut into would shift every position.
        if (available < inputCount || getForm(layers.front()) < getForm(layers[1]))
            layers.erase(layers.begin());
        while (layers.size() > 1 && layers.back().back().getEnd() + 2 >= m_pass.getCallCount() &&
               getForm(layers.back()) < getForm(layers.end()[-2]))
            layers.pop_back();
        trimLastLayer(layers);

        const auto hasPairedCalls = [](const Mixer &mixer) {
            return (mixer.core - mixer.inputBegin) % 2 == 0 && (mixer.outputEnd - mixer.core - 1) % 2 == 0;
        };
        LayerStack stack{.hasMixers = true};
        if (m_isBackward && 2 * std::ranges::count_if(mixers, hasPairedCalls) > std::ssize(mixers))
            stack.callsPerPosition = 2;
        for (const std::span<Mixer> layerMixers : layers) {
            LayerStack::Layer &layer = stack.layers.emplace_back(
                LayerStack::Layer{.firstCall = layerMixers.front().inputBegin, .form = getForm(layerMixers)});
            for (const Mixer &mixer : layerMixers)
                nameCalls(mixer, layer.calls);
        }
        return stack;
    }

    void nameCalls(const Mixer &mixer, std::vector<LayerStack::Call> &calls) const
    {
        const bool isScan = m_calls[mixer.core].role == KernelRole::Scan;
        const Sublayer sublayer = isScan ? Sublayer::None : Sublayer::Attention;
        // In a U-Net, convolutional blocks lie between the attentions.
        Row attentionBegin = mixer.inputBegin;
        for (Row call = mixer.inputBegin, convEnd = 0; call < mixer.core; ++call) {
            if (convEnd > attentionBegin && isBoundary(mixer, call) && m_calls[call].role == KernelRole::Gemm)
                attentionBegin = call;
            convEnd = m_calls[call].role == KernelRole::Conv ? call + 1 : convEnd;
        }
        // With no boundary at all, only the last product is known to feed the mixer.
        const auto isPlain = [&](Row call) { return !isBoundary(mixer, call); };
        if (mixer.feedForwards.empty() && mixer.core - mixer.inputBegin > 3 * m_width - (m_isBackward ? 0 : 1) &&
            isPlain(mixer.inputBegin) && isPlain(mixer.outputEnd))
            attentionBegin = mixer.core - m_width;

        for (Row call = mixer.inputBegin; call < mixer.core; ++call) {
            const bool isProjection = call >= attentionBegin && m_calls[call].role == KernelRole::Gemm;
            const std::string_view name = !isProjection ? std::string_view(m_calls[call].traits->positionName)
                                          : isScan      ? "in_proj"
                                                        : "qkv";
            calls.push_back({{name, call < attentionBegin ? Sublayer::None : sublayer},
                             call == mixer.inputBegin || call == attentionBegin});
        }
        calls.push_back({{isScan ? "scan" : "core", sublayer}});
        calls.insert(calls.end(), mixer.outputEnd - mixer.core - 1, {{isScan ? "out_proj" : "out", sublayer}});

        for (Row begin = mixer.outputEnd; const FeedForward &feedForward : mixer.feedForwards) {
            const bool isMoe = feedForward.sublayer == Sublayer::Moe;
            const bool isLoop = isMoe && feedForward.end - begin > maxNumberedExpertCalls * m_width;
            bool hasRouter = false;
            for (Row call = begin; call < feedForward.end; ++call) {
                const bool isRouter = isMoe && !m_isBackward && !hasRouter && !m_calls[call].traits->isExpertGemm &&
                                      m_calls[call + 1].followsRole(KernelRole::Routing);
                hasRouter = hasRouter || isRouter || m_calls[call].followsRole(KernelRole::Routing);
                calls.push_back({{isRouter ? "router"
                                  : isLoop ? "experts"
                                           : "gemm",
                                  feedForward.sublayer},
                                 call == begin});
            }
            begin = feedForward.end;
        }
    }

    /// The bits in which `layer` repeats `earlier`; nothing unless their mixers have the same projections.
    [[nodiscard]] std::optional<float> compareLayers(const LayerStack::Layer &layer,
                                                     const LayerStack::Layer &earlier) const
    {
        float bits = 0;
        std::size_t equalGaps = 0;
        std::size_t count = 0;
        for (; count < std::min(layer.calls.size(), earlier.calls.size()); ++count) {
            const LayerPosition &a = layer.calls[count].position;
            const LayerPosition &b = earlier.calls[count].position;
            if (a.sublayer >= Sublayer::Mlp && b.sublayer >= Sublayer::Mlp && a.name != b.name)
                break;
            if (a.name != b.name)
                return std::nullopt;
            const MainCall &call = m_calls[layer.firstCall + count];
            const MainCall &earlierCall = m_calls[earlier.firstCall + count];
            bits += countMatchingBits(call, earlierCall);
            equalGaps += call.gapRoles == earlierCall.gapRoles ? 1 : 0;
        }
        return layer.form == earlier.form && 2 * equalGaps > count ? std::optional(bits) : std::nullopt;
    }

    [[nodiscard]] bool isRepetition(const LayerStack &stack) const
    {
        float bits = 0;
        std::size_t repeatCount = 0;
        for (std::size_t index = 1; index < stack.layers.size(); ++index) {
            std::optional<float> best;
            for (std::size_t distance = 1; !best && distance <= std::min<std::size_t>(index, maxNeighborDistance);
                 ++distance)
                best = compareLayers(stack.layers[index], stack.layers[index - distance]);
            bits += best.value_or(0);
            repeatCount += best ? 1 : 0;
        }
        return bits >= minStackBits && 2 * repeatCount >= stack.layers.size();
    }

    const KernelPass &m_pass;
    const std::vector<MainCall> &m_calls;
    bool m_isBackward;
    /// The usual number of calls for one projection.
    Row m_width;
    std::vector<Mixer> m_mixers;
};

} // namespace

std::vector<LayerStack> findMixerStacks(const KernelPass &pass, bool isBackward)
{
    return MixerStackFinder(pass, isBackward).findStacks();
}

} // namespace warptally
