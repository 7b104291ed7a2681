#include "model/base/text.h"
#include "model/steps/host_steps.h"
#include "model/steps/period.h"
#include "model/steps/step_source.h"
#include "model/trace/names.h"

#include <format>
#include <ranges>
#include <set>

namespace warptally {
namespace {

/// Finds iterations in the kernel sequence of a rank's busiest stream. Indices count that stream's kernels.
class IterationFinder
{
public:
    explicit IterationFinder(const Rank &rank) : m_rank(rank)
    {
        const TrackId stream = rank.findBusiestStream();
        const std::vector<bool> isOptimizer = findOptimizerActivities(rank);
        const Ns warmUpEnd = findWarmUpEnd(rank);
        for (Row row = 0; row < rank.activities.size(); ++row) {
            const SliceRef slice = rank.activities.slice[row];
            if (slice.track != stream || rank.type(slice).kind != SliceKind::Kernel)
                continue;
            if (isOptimizer[row])
                m_optimizerIndices.push_back(m_rows.size());
            m_rows.push_back(row);
            m_names.push_back(std::to_underlying(rank.typeId(slice)));
            if (rank.getLaunchTime(row).value_or(maxTimestamp) < warmUpEnd)
                m_warmUpSize = m_rows.size();
        }
    }

    [[nodiscard]] std::optional<StepSource> findSource() const
    {
        const std::vector<std::size_t> updateEnds = findUpdateEnds();
        // Micro-batches repeat too, but have no optimizer.
        if (const auto repetition = findIterationRepetition();
            repetition && (updateEnds.size() < 2 || hasOptimizer(repetition->first, repetition->period)))
            return makePeriodSource(*repetition, updateEnds);
        if (updateEnds.size() >= 2) {
            std::vector<std::size_t> boundaries{0};
            boundaries.append_range(updateEnds);
            return makeSource(boundaries, boundaries.back() == m_rows.size(), "the optimizer's updates");
        }
        if (m_warmUpSize > 0 && m_warmUpSize < m_rows.size())
            return makeSource({0, m_warmUpSize, m_rows.size()}, true, "the work after the warm-up ranges");
        return std::nullopt;
    }

private:
    [[nodiscard]] TimeRange getSpan(std::size_t index) const { return m_rank.activities.span(m_rows[index]); }

    [[nodiscard]] bool hasOptimizer(std::size_t first, std::size_t count) const
    {
        const auto next = std::ranges::lower_bound(m_optimizerIndices, first);
        return next != m_optimizerIndices.end() && *next < first + count;
    }

    /// The share of the distinct kernels in [first, end) that also run in [otherFirst, otherEnd).
    [[nodiscard]] double getCommonShare(std::size_t first, std::size_t end, std::size_t otherFirst,
                                        std::size_t otherEnd) const
    {
        const std::set<std::uint32_t> names(std::from_range, std::span(m_names).subspan(first, end - first));
        const std::set<std::uint32_t> others(std::from_range,
                                             std::span(m_names).subspan(otherFirst, otherEnd - otherFirst));
        const auto commonCount =
            std::ranges::count_if(names, [&](std::uint32_t name) { return others.contains(name); });
        return double(commonCount) / double(names.size());
    }

    /// The index after each cluster of optimizer kernels.
    [[nodiscard]] std::vector<std::size_t> findUpdateEnds() const
    {
        if (m_optimizerIndices.empty())
            return {};
        std::size_t maxDistance = m_optimizerIndices.front();
        for (const auto [index, next] : m_optimizerIndices | std::views::pairwise)
            maxDistance = std::max(maxDistance, next - index);
        std::vector<std::size_t> ends;
        for (const auto [index, next] : m_optimizerIndices | std::views::pairwise) {
            if (next - index > std::max<std::size_t>(maxDistance / 4, 2))
                ends.push_back(index + 1);
        }
        ends.push_back(m_optimizerIndices.back() + 1);
        // Updates that are spread over one backward pass have different work between them.
        const std::size_t count = ends.size();
        if (count >= 2 &&
            getCommonShare(count > 2 ? ends[count - 3] : 0, ends[count - 2], ends[count - 2], ends.back()) < 0.7)
            return {ends.back()};
        return ends;
    }

    [[nodiscard]] std::optional<Repetition> findIterationRepetition() const
    {
        std::optional<Repetition> repetition = findRepetition(std::span(m_names).subspan(m_warmUpSize));
        if (!repetition || repetition->period < 2)
            return std::nullopt;
        auto &[first, length, period] = *repetition;
        for (first += m_warmUpSize; first > 0 && m_names[first - 1] == m_names[first - 1 + period]; --first)
            ++length;
        if (isWithinOneCall(first, first + length - 1) || namesDifferentLayers(*repetition) ||
            isTransformerBlock(*repetition))
            return std::nullopt;
        return repetition;
    }

    /// Whether one graph launch, or one call of a module, holds both kernels.
    [[nodiscard]] bool isWithinOneCall(std::size_t first, std::size_t last) const
    {
        const auto findOutermostModule = [&](LaunchId launch) {
            std::optional<SliceRef> module;
            for (ContextId id = m_rank.launches[launch].scope; id != ContextId::None; id = m_rank.contexts[id].parent) {
                if (m_rank.type(m_rank.contexts[id].slice).kind == SliceKind::Module)
                    module = m_rank.contexts[id].slice;
            }
            return module;
        };
        const LaunchId firstLaunch = m_rank.activities.launch[m_rows[first]];
        const LaunchId lastLaunch = m_rank.activities.launch[m_rows[last]];
        const auto module = findOutermostModule(firstLaunch);
        return firstLaunch != LaunchId::None &&
               (firstLaunch == lastLaunch || (module && module == findOutermostModule(lastLaunch)));
    }

    /// Iterations call the same modules again, while each layer has names of its own, such as `blocks.3`.
    [[nodiscard]] bool namesDifferentLayers(const Repetition &repetition) const
    {
        static const Pattern layerRange{std::string(layerRangePattern)};
        // The launches that start two periods in a row, and the next. Some kernels may have none.
        std::vector<Ns> launchTimes;
        for (std::size_t index = 0; index < repetition.length && launchTimes.size() < 3; index += repetition.period) {
            if (const auto time = m_rank.getLaunchTime(m_rows[repetition.first + index]))
                launchTimes.push_back(*time);
            else
                launchTimes.clear();
        }
        if (launchTimes.size() < 3)
            return false;
        std::array<std::set<TypeId>, 2> layers;
        for (const Track &track : m_rank.tracks) {
            if (track.kind != SliceKind::Range && track.kind != SliceKind::Module)
                continue;
            for (Row row = track.findFirstFrom(launchTimes[0]); row < track.findFirstFrom(launchTimes[2]); ++row) {
                if (track.kind == SliceKind::Module || layerRange.matches(m_rank.types[track.type[row]].name))
                    layers[track.start[row] < launchTimes[1] ? 0 : 1].insert(track.type[row]);
            }
        }
        const auto newCount = std::ranges::count_if(layers[1], [&](TypeId type) { return !layers[0].contains(type); });
        return 2 * newCount > std::ssize(layers[1]);
    }

    /// Without names: a period with a single attention and no transfer to or from the host is a layer of one pass.
    [[nodiscard]] bool isTransformerBlock(const Repetition &repetition) const
    {
        static const Pattern attention("(?i)flash|fmha|attention|attn|sdpa");
        static const Pattern softmax("(?i)softmax");
        static const Pattern product("(?i)gemm|gemv|matmul|nvjet|Cijk_");
        static const Pattern hostTransfer("(?i)H(to|2)D|D(to|2)H");
        const std::size_t first = repetition.first + repetition.period;
        std::map<std::uint32_t, int> runCounts;
        for (const std::uint32_t name : std::span(m_names).subspan(first, repetition.period))
            ++runCounts[name];
        int attentionCount = 0;
        int softmaxCount = 0;
        int productCount = 0;
        for (const auto [type, count] : runCounts) {
            const std::string &name = m_rank.types[TypeId{type}].name;
            if (softmax.matches(name))
                softmaxCount = std::max(softmaxCount, count);
            else if (product.matches(name))
                productCount += count;
            else if (attention.matches(name))
                attentionCount = std::max(attentionCount, count);
        }
        // Unfused attention adds two products to the four of a block.
        if (attentionCount == 0 && productCount >= 6)
            attentionCount = softmaxCount;
        // Two kinds of layer may alternate; an embedding and a head then stand around them.
        const bool isEnclosed = repetition.first > 0 && repetition.first + repetition.length < m_rows.size();
        if (attentionCount == 0 || attentionCount > (isEnclosed ? 2 : 1) || productCount < 2 ||
            hasOptimizer(first, repetition.period))
            return false;
        return std::ranges::none_of(std::views::iota(m_rows[first], m_rows[first + repetition.period]), [&](Row row) {
            const SliceType &type = m_rank.type(m_rank.activities.slice[row]);
            return type.kind == SliceKind::Copy && hostTransfer.matches(type.name);
        });
    }

    /// How many kernels into `repetition` an iteration begins.
    [[nodiscard]] std::size_t findOffset(const Repetition &repetition, const std::vector<std::size_t> &updateEnds) const
    {
        const auto [first, length, period] = repetition;
        if (length % period == 0)
            return 0;
        if (hasOptimizer(first, period))
            return (*std::ranges::upper_bound(updateEnds, first) - first) % period;
        std::vector<Ns> minPauses(period, maxTimestamp);
        for (std::size_t index = 1; index < length; ++index) {
            Ns &pause = minPauses[index % period];
            pause = std::min(pause, getSpan(first + index).start - getSpan(first + index - 1).end);
        }
        // With no pause that stands out, an end of the capture is more likely a boundary than a cut.
        const std::size_t fallback = first > 0 && first + length == m_rows.size() ? length % period : 0;
        const auto longest = std::ranges::max_element(minPauses);
        return *longest > 2 * std::max(minPauses[fallback], microsecond / 100) ? longest - minPauses.begin() : fallback;
    }

    [[nodiscard]] StepSource makePeriodSource(const Repetition &repetition,
                                              const std::vector<std::size_t> &updateEnds) const
    {
        const std::size_t first = repetition.first + findOffset(repetition, updateEnds);
        const std::size_t end = repetition.first + repetition.length;
        // A first iteration with extra kernels, such as those that create the optimizer's state, is still a step.
        const bool hasEarlierStep =
            first >= repetition.period && getCommonShare(first, first + repetition.period, 0, first) >= 0.9;

        std::vector<std::size_t> boundaries(hasEarlierStep ? 1 : 0);
        for (std::size_t index = first; index <= end; index += repetition.period)
            boundaries.push_back(index);
        StepSource source =
            makeSource(boundaries, boundaries.back() == end,
                       std::format("the period of the kernel stream ({} on rank {})",
                                   formatCount(std::int64_t(repetition.period), "kernel"), m_rank.number));
        source.warmUpCount = std::max<std::size_t>(source.warmUpCount, hasEarlierStep);
        return source;
    }

    [[nodiscard]] StepSource makeSource(const std::vector<std::size_t> &boundaries, bool hasOpenEnd,
                                        std::string name) const
    {
        StepSource source{{.name = std::string(steadySet), .isSteps = true, .hasOpenEnd = hasOpenEnd}, std::move(name)};
        for (const auto [first, next] : boundaries | std::views::pairwise) {
            const TimeRange last = getSpan(next - 1);
            const bool isOpen = hasOpenEnd && next == boundaries.back();
            source.steps.spans.push_back(
                {getSpan(first).start, isOpen ? std::max(last.end, last.start + 1) : getSpan(next).start});
            source.warmUpCount += first < m_warmUpSize;
        }
        return source;
    }

    const Rank &m_rank;
    /// Parallel: each kernel's activity, and its type.
    std::vector<Row> m_rows;
    std::vector<std::uint32_t> m_names;
    std::vector<std::size_t> m_optimizerIndices;
    /// How many of the first kernels were launched in ranges named as warm-up.
    std::size_t m_warmUpSize = 0;
};

} // namespace

std::optional<StepSource> findKernelPeriod(const Rank &rank)
{
    return IterationFinder(rank).findSource();
}

} // namespace warptally
