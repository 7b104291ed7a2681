#include "model/steps/host_steps.h"

#include "model/base/text.h"
#include "model/steps/windows.h"
#include "model/trace/names.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

namespace warptally {
namespace {

std::vector<TimeRange> getRangeUnion(const Rank &rank, const Pattern &pattern)
{
    const auto getSpan = [&](SliceRef range) { return rank.span(range); };
    return mergeSpans(findRanges(rank, pattern) | std::views::transform(getSpan) | std::ranges::to<std::vector>());
}

/// One step for each matching range that no other contains.
std::vector<HostStep> findOutermostRanges(const Rank &rank, const Pattern &marker)
{
    std::vector<HostStep> steps;
    for (const SliceRef range : findRanges(rank, marker)) {
        const TimeRange span = rank.span(range);
        if (steps.empty() || span.end > steps.back().markedSpan.end)
            steps.push_back({.range = range, .markedSpan = span, .launchSpan = span});
    }
    return steps;
}

std::optional<std::int64_t> parseTrailingNumber(std::string_view name)
{
    return parseInteger(name.substr(name.find_last_not_of("0123456789") + 1));
}

/// A pause between captures ends a run of steps. So does a jump in their numbers, which is all that shows of a pause
/// between two profiling cycles in one file.
void linkSuccessors(const Rank &rank, std::vector<HostStep> &steps)
{
    std::vector<std::int64_t> increments;
    for (const auto &[step, next] : steps | std::views::pairwise) {
        const auto number = parseTrailingNumber(rank.type(step.range).name);
        const auto nextNumber = parseTrailingNumber(rank.type(next.range).name);
        increments.push_back(number && nextNumber ? *nextNumber - *number : 0);
    }
    const bool isNumbered = 2 * std::ranges::count(increments, 1) > std::ssize(increments);
    for (std::size_t index = 0; index < increments.size(); ++index) {
        const Ns nextStart = steps[index + 1].markedSpan.start;
        steps[index].hasSuccessor = rank.findCapture(steps[index].markedSpan.start) == rank.findCapture(nextStart) &&
                                    (!isNumbered || increments[index] <= 1);
        if (steps[index].hasSuccessor)
            steps[index].launchSpan.end = nextStart;
    }
}

/// Calls `visit(stepIndex, activity, launchTime)` for each activity that was launched from the first step's start on.
void forEachLaunchedActivity(const Rank &rank, const std::vector<HostStep> &steps, auto &&visit)
{
    const auto getStart = [](const HostStep &step) { return step.markedSpan.start; };
    for (Row row = 0; row < rank.activities.size(); ++row) {
        const std::optional<Ns> launchTime = rank.getLaunchTime(row);
        if (launchTime && *launchTime >= getStart(steps.front()))
            visit(std::ranges::upper_bound(steps, *launchTime, {}, getStart) - steps.begin() - 1, row, *launchTime);
    }
}

/// Consecutive ranges that make up each iteration.
struct Grouping {
    std::size_t size = 1;
    /// For each range, whether an iteration ends with it.
    std::vector<bool> endsStep;
};

/// Gradient accumulation: the optimizer runs in every n-th range.
std::optional<Grouping> findAccumulation(const Rank &rank, const std::vector<HostStep> &ranges)
{
    const std::vector<bool> isOptimizer = findOptimizerActivities(rank);
    if (!std::ranges::contains(isOptimizer, true))
        return std::nullopt;
    Grouping grouping{.size = 0, .endsStep = std::vector<bool>(ranges.size())};
    forEachLaunchedActivity(rank, ranges, [&](std::size_t index, Row activity, Ns) {
        if (isOptimizer[activity])
            grouping.endsStep[index] = true;
    });
    std::optional<std::size_t> previous;
    for (std::size_t index = 0; index < ranges.size(); ++index) {
        if (grouping.endsStep[index]) {
            if (previous && grouping.size != 0 && index - *previous != grouping.size)
                return std::nullopt;
            grouping.size = previous ? index - *previous : grouping.size;
            previous = index;
        }
        if (!ranges[index].hasSuccessor)
            previous.reset();
    }
    return grouping.size > 1 ? std::optional(grouping) : std::nullopt;
}

/// Ranges of one name that take turns at different work, such as a forward pass and its sampling.
std::optional<Grouping> findIterationParts(const Rank &rank, const std::vector<HostStep> &ranges)
{
    constexpr std::size_t maxPartCount = 4;
    const auto sharesName = [&](std::size_t index) {
        return rank.typeId(ranges[index].range) == rank.typeId(ranges[index + 1].range);
    };
    if (ranges.size() < 4 || !(sharesName(0) || sharesName(1)))
        return std::nullopt;
    std::vector<absl::flat_hash_set<TypeId>> kernels(ranges.size());
    std::vector<Ns> sums(ranges.size());
    forEachLaunchedActivity(rank, ranges, [&](std::size_t index, Row activity, Ns) {
        kernels[index].insert(rank.typeId(rank.activities.slice[activity]));
        sums[index] += rank.activities.duration[activity];
    });
    // The share of the ranges whose kernels are mostly those of the range `distance` later.
    const auto getSimilarShare = [&](std::size_t distance) {
        std::size_t similarCount = 0;
        for (const auto &[one, other] : std::views::zip(kernels, kernels | std::views::drop(distance))) {
            const auto commonCount = std::ranges::count_if(one, [&](TypeId type) { return other.contains(type); });
            similarCount += 3 * commonCount >= std::max(std::ssize(one), std::ssize(other));
        }
        return double(similarCount) / double(ranges.size() - distance);
    };
    for (std::size_t size = 1; size <= std::min(maxPartCount, ranges.size() / 2); ++size) {
        const double similarShare = getSimilarShare(size);
        if (similarShare <= 0.1)
            continue;
        if (size == 1 || similarShare < 0.9)
            break;
        // An iteration's ranges share a name. Where that leaves a choice, it starts with its main work.
        std::optional<std::pair<Ns, std::size_t>> best;
        for (std::size_t offset = 0; offset < size; ++offset) {
            bool namesFit = true;
            for (std::size_t index = 0; index + 1 < ranges.size(); ++index)
                namesFit = namesFit && ((index + 1) % size == offset || sharesName(index));
            if (namesFit)
                best = std::max(best, std::optional(std::pair(sums[offset], offset)));
        }
        if (!best)
            break;
        Grouping grouping{size};
        for (std::size_t index = 0; index < ranges.size(); ++index)
            grouping.endsStep.push_back((index + 1) % size == best->second);
        return grouping;
    }
    return std::nullopt;
}

std::vector<HostStep> groupRanges(const std::vector<HostStep> &ranges, const Grouping &grouping)
{
    std::vector<HostStep> steps;
    for (std::size_t first = 0, last = 0; last < ranges.size(); ++last) {
        if (!grouping.endsStep[last] && ranges[last].hasSuccessor)
            continue;
        steps.push_back({.range = ranges[first].range,
                         .markedSpan = {ranges[first].markedSpan.start, ranges[last].markedSpan.end},
                         .launchSpan = {ranges[first].launchSpan.start, ranges[last].launchSpan.end},
                         .hasSuccessor = ranges[last].hasSuccessor,
                         .isPartial = last - first + 1 < grouping.size});
        first = last + 1;
    }
    return steps;
}

/// What follows the marker of a step with no successor may be its sampling, or the program's teardown. A serving
/// engine has no teardown. Elsewhere the step takes what the other steps also run after their markers.
void extendFinalSteps(const Rank &rank, std::vector<HostStep> &steps)
{
    const bool isEngine = isEngineStepMarker(rank.type(steps.front().range).name);
    const auto hasTail = [](const HostStep &step) { return step.launchSpan != step.markedSpan; };
    if (!isEngine && std::ranges::none_of(steps, hasTail))
        return;
    absl::flat_hash_set<TypeId> tailTypes;
    std::vector<std::size_t> tailCounts(steps.size());
    std::map<std::size_t, std::vector<std::pair<Ns, TypeId>>> finalTails;
    forEachLaunchedActivity(rank, steps, [&](std::size_t index, Row activity, Ns launchTime) {
        if (launchTime < steps[index].markedSpan.end)
            return;
        const TypeId type = rank.typeId(rank.activities.slice[activity]);
        if (steps[index].hasSuccessor) {
            tailTypes.insert(type);
            ++tailCounts[index];
        } else if (rank.findCapture(launchTime) == rank.findCapture(steps[index].markedSpan.start)) {
            finalTails[index].emplace_back(launchTime, type);
        }
    });
    const std::size_t maxTailCount = std::ranges::max(tailCounts);
    for (auto &[index, tail] : finalTails) {
        std::ranges::sort(tail);
        for (std::size_t count = 0; const auto &[launchTime, type] : tail) {
            if (!isEngine && (++count > maxTailCount || !tailTypes.contains(type)))
                break;
            steps[index].launchSpan.end = launchTime + 1;
        }
    }
}

} // namespace

std::vector<HostStep> findHostSteps(const Rank &rank, const Pattern &marker)
{
    std::vector<HostStep> steps = findOutermostRanges(rank, marker);
    if (steps.empty())
        return steps;
    linkSuccessors(rank, steps);
    if (const auto grouping = findAccumulation(rank, steps).or_else([&] { return findIterationParts(rank, steps); }))
        steps = groupRanges(steps, *grouping);
    extendFinalSteps(rank, steps);
    return steps;
}

Ns findWarmUpEnd(const Rank &rank)
{
    static const Pattern warmUp{std::string(warmUpPattern)};
    const std::vector<TimeRange> spans = getRangeUnion(rank, warmUp);
    if (spans.empty())
        return -maxTimestamp;
    // A range such as `lr_warmup` in every step is no phase of the program: most launches lie between those.
    std::int64_t insideCount = 0;
    std::int64_t betweenCount = 0;
    std::int64_t laterCount = 0;
    for (const Launch &launch : rank.launches | std::views::drop(1)) {
        if (const Ns time = rank.span(launch.call).start; time >= spans.front().start)
            ++(time >= spans.back().end ? laterCount : findSpan(spans, time) ? insideCount : betweenCount);
    }
    return laterCount > 0 && insideCount > betweenCount ? spans.back().end : -maxTimestamp;
}

std::vector<bool> findOptimizerActivities(const Rank &rank)
{
    static const Pattern optimizerKernel(R"((?i)adam|sgd|lamb([^d]|$)|adagrad|novograd|FusedOptimizer|kOptimizer)");
    static const Pattern optimizerRange{std::string(optimizerRangePattern)};
    IdVector<TypeId, char> isOptimizerType;
    for (const SliceType &type : rank.types) {
        // Embedding tables are updated inside the backward pass of every micro-batch.
        isOptimizerType.add(char(type.kind == SliceKind::Kernel && optimizerKernel.matches(type.name) &&
                                 !type.name.contains("backward")));
    }
    const std::vector<TimeRange> ranges = getRangeUnion(rank, optimizerRange);
    std::vector<bool> isOptimizer(rank.activities.size());
    for (Row row = 0; row < isOptimizer.size(); ++row) {
        isOptimizer[row] = isOptimizerType[rank.typeId(rank.activities.slice[row])] != 0 ||
                           (!ranges.empty() && findSpan(ranges, rank.getLaunchTime(row).value_or(-maxTimestamp)));
    }
    return isOptimizer;
}

} // namespace warptally
