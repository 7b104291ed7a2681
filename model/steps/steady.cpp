#include "model/steps/steady.h"

#include "model/base/text.h"
#include "model/steps/step_windows.h"

#include <format>
#include <span>

namespace warptally {
namespace {

using Step = StepMeasure;

/// The middle value. Of two, a step's count takes the greater and its time the lesser: clipping takes work away,
/// and warm-up adds time.
template <typename Member>
double getMedian(std::span<const Step> steps, Member member, bool preferGreater)
{
    std::vector<std::int64_t> values;
    for (const Step &step : steps)
        values.push_back(step.*member);
    std::ranges::sort(values);
    return double(values[(values.size() - (preferGreater ? 0 : 1)) / 2]);
}

DetectedSteps resolveSteps(const Trace &trace, const std::optional<StepSource> &source)
{
    if (!source)
        return {};
    WindowSet all = resolveWindows(trace, source->getSpec(trace));
    std::vector<Step> steps;
    for (const RankId id : trace.ranks.ids())
        addSteps(steps, measureSteps(trace.ranks[id], all.ranks[id]));
    const SteadyChoice choice = chooseSteady(steps, *source);
    if (choice.take == 0)
        return {};
    all.how = std::format("{} from {}", formatCount(std::ssize(all.spans), "step"), source->name);
    auto steady = std::make_shared<const WindowSet>(sliceSteady(all, *source, choice));
    return {std::make_shared<const WindowSet>(std::move(all)), std::move(steady)};
}

} // namespace

std::vector<StepMeasure> measureSteps(const Rank &rank, const RankWindows &windows)
{
    std::vector<Step> steps(windows.spans.size());
    for (const WindowId window : windows.windowByActivity) {
        if (window != WindowId::None)
            ++steps[indexOf(window)].activities;
    }
    std::vector<Ns> queued = rank.queuedLaunches;
    std::ranges::sort(queued);
    for (const WindowId window : windows.steps.ids()) {
        Step &step = steps[indexOf(window)];
        const StepInfo &info = windows.steps[window];
        step.gpuWall = info.gpuWall;
        step.hostWall = info.hostWall;
        const TimeRange host = windows.hostSpans.empty() ? TimeRange::empty() : windows.hostSpans[window];
        const auto next = std::ranges::lower_bound(queued, host.start);
        step.unfinished = info.isPartial || (next != queued.end() && host.contains(*next));
    }
    return steps;
}

void addSteps(std::vector<StepMeasure> &all, const std::vector<StepMeasure> &more)
{
    // A step that a rank with other steps lacks was cut short.
    const std::size_t common = std::min(all.size(), more.size());
    all.resize(std::max(all.size(), more.size()));
    for (std::size_t index = 0; index < all.size(); ++index) {
        const Step step = index < more.size() ? more[index] : Step();
        all[index] = {all[index].activities + step.activities, all[index].gpuWall + step.gpuWall,
                      all[index].hostWall + step.hostWall,
                      all[index].unfinished || step.unfinished || (common > 0 && index >= common)};
    }
}

SteadyChoice chooseSteady(const std::vector<Step> &allSteps, const StepSource &source)
{
    constexpr double clippedBelow = 0.98;
    constexpr double otherWorkBeyond = 0.1;
    constexpr double slowerGpuAbove = 1.2;
    constexpr double slowerHostAbove = 1.5;

    std::size_t knownSkip = source.warmUpCount < allSteps.size() ? source.warmUpCount : 0;
    if (knownSkip + 1 < allSteps.size() && allSteps[knownSkip].unfinished && !allSteps[knownSkip + 1].unfinished)
        ++knownSkip;
    const auto all = std::span(allSteps).subspan(knownSkip);
    std::span<const Step> steps = all;
    while (!steps.empty() && (steps.back().unfinished || steps.back().activities == 0))
        steps = steps.first(steps.size() - 1);
    if (steps.empty())
        return {};
    // The later steps set the standard, since a long warm-up would otherwise be the norm.
    const double count = getMedian(steps.subspan(steps.size() / 3), &Step::activities, true);
    if (steps.size() > 1 && steps.size() == all.size() &&
        double(steps.back().activities) < clippedBelow * std::min(count, double(steps[steps.size() - 2].activities)))
        steps = steps.first(steps.size() - 1);

    const auto later = steps.subspan(steps.size() / 2);
    const double gpuWall = getMedian(later, &Step::gpuWall, false);
    const double hostWall = getMedian(later, &Step::hostWall, false);
    const auto isWarmUp = [&](const Step &step) {
        return std::abs(double(step.activities) - count) > otherWorkBeyond * count ||
               double(step.gpuWall) > slowerGpuAbove * gpuWall || double(step.hostWall) > slowerHostAbove * hostWall;
    };
    std::size_t skip = 0;
    while (skip < steps.size() * 2 / 3 && isWarmUp(steps[skip]))
        ++skip;
    return {knownSkip + skip, steps.size() - skip};
}

WindowSet sliceSteady(const WindowSet &all, const StepSource &source, SteadyChoice choice)
{
    WindowSet steady = sliceSteps(all, choice.skip, choice.take);
    steady.how =
        std::format("proposed from {}: {} of {}", source.name, choice.take, formatCount(std::ssize(all.spans), "step"));
    if (all.spans.size() == 1)
        steady.how += ", so warm-up cannot be ruled out";
    if (choice.skip > 0)
        steady.how += std::format(", leaving out {} as warm-up", choice.skip);
    if (const auto cut = all.spans.size() - choice.skip - choice.take; cut > 0)
        steady.how += std::format("{} {} as cut short", choice.skip > 0 ? " and" : ", leaving out", cut);
    return steady;
}

DetectedSteps detectSteps(const Trace &trace)
{
    const Rank &busiest =
        *std::ranges::max_element(trace.ranks, {}, [](const Rank &rank) { return rank.activities.size(); });
    if (!trace.hasTimeline() || busiest.activities.size() == 0)
        return {};
    DetectedSteps steps = resolveSteps(trace, findStepMarker(busiest));
    return steps.all ? steps : resolveSteps(trace, findKernelPeriod(busiest));
}

} // namespace warptally
