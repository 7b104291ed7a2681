#include "model/analysis/step_times.h"

#include "model/steps/step_windows.h"
#include "model/table/gpu_time.h"
#include "model/trace/parallel.h"

#include <format>

namespace warptally {
namespace {

IdVector<WindowId, StepTime> measureRank(const Rank &rank, const WindowSet &set, const RankWindows &windows)
{
    IdVector<WindowId, TimeRange> steps = windows.spans;
    IdVector<WindowId, char> isComparable(steps.size(), 1);
    if (set.spec.marker && !set.spec.isSteps)
        extendToNextStart(rank, windows, steps, isComparable);
    for (const WindowId id : windows.steps.ids())
        isComparable[id] = char(windows.steps[id].hasSuccessor && !windows.steps[id].isPartial);
    IdVector<WindowId, char> hasWork(steps.size());
    for (const WindowId id : windows.windowByActivity) {
        if (id != WindowId::None)
            hasWork[id] = 1;
    }
    std::vector<TimeRange> asked = windows.spans;
    asked.insert(asked.end(), steps.begin(), steps.end());
    const BusyProfile profile(rank, asked);

    IdVector<WindowId, StepTime> times(set.spans.size());
    for (const WindowId id : steps.ids()) {
        const TimeRange window = windows.spans[id];
        if (hasWork[id] == 0)
            continue;
        times[id] = {.step = steps[id],
                     .wall = getRecordedTime(rank, window),
                     .busy = profile.busy(window),
                     .idle = profile.idle(window),
                     .stepBusy = profile.busy(steps[id]),
                     .stepIdle = profile.idle(steps[id]),
                     .time = getRecordedTime(rank, steps[id]),
                     .gpus = profile.gpuCount(),
                     .isComparable = isComparable[id] != 0};
    }
    return times;
}

/// Every occurrence of what `steady` is made of; null if there is no `steady`.
std::shared_ptr<const WindowSet> findAllSteps(const Analysis &analysis)
{
    const WindowSpec *defined = analysis.recipe.findWindows(steadySet);
    if (!defined)
        return analysis.findSet(steadySet) && analysis.detectedSteps ? analysis.detectedSteps->all : nullptr;
    WindowSpec spec = *defined;
    spec.skip = 0;
    spec.take.reset();
    return std::make_shared<const WindowSet>(resolveWindows(*analysis.trace, std::move(spec)));
}

} // namespace

StepTimes measureStepTimes(const Trace &trace, const WindowSet &windows)
{
    return mapRanks(trace, [&](RankId id) { return measureRank(trace.ranks[id], windows, windows.ranks[id]); });
}

StepTime computeMeanOverRanks(const StepTimes &times, WindowId window)
{
    constexpr std::array figures{&StepTime::wall,     &StepTime::busy,     &StepTime::idle,
                                 &StepTime::stepBusy, &StepTime::stepIdle, &StepTime::time};
    StepTime mean;
    std::int64_t ranks = 0;
    for (const auto &rank : times) {
        const StepTime &own = rank[window];
        if (own.step.isEmpty())
            continue;
        ++ranks;
        mean.step.extendTo(own.step);
        mean.gpus = std::max(mean.gpus, own.gpus);
        mean.isComparable = mean.isComparable && own.isComparable;
        for (const auto figure : figures)
            mean.*figure += std::min(own.*figure, maxTimestamp - mean.*figure);
    }
    for (const auto figure : figures)
        mean.*figure = divideTime(mean.*figure, std::max<std::int64_t>(ranks, 1));
    return mean;
}

std::shared_ptr<const WindowSet> getStepWindows(const Analysis &analysis, std::string_view set)
{
    const WindowSet &windows = analysis.set(set);
    auto own = *std::ranges::find(analysis.sets, &windows, &std::shared_ptr<const WindowSet>::get);
    if (windows.spec.marker || windows.spec.isSteps || windows.spans.size() != 1)
        return own;

    const Trace &trace = *analysis.trace;
    const auto share = [&](WindowSet steps) {
        steps.spec.name = windows.spec.name;
        return std::make_shared<const WindowSet>(applySelection(std::move(steps), analysis.selected));
    };
    const std::shared_ptr<const WindowSet> all = findAllSteps(analysis);
    if (!all) {
        if (set != measuredSet || analysis.recipe.findWindows(measuredSet) || !trace.hasTimeline())
            return own;
        WindowSpec spec = windows.spec;
        spec.isSteps = spec.hasOpenEnd = true;
        WindowSet pass = resolveWindows(trace, std::move(spec));
        pass.how = "the whole capture, as one pass";
        return share(std::move(pass));
    }
    const auto isInside = [&](TimeRange step) { return windows.spans.front().contains(step.start); };
    const auto first = std::ranges::find_if(all->spans, isInside);
    const auto count = static_cast<std::size_t>(std::find_if_not(first, all->spans.end(), isInside) - first);
    if (count == all->spans.size())
        return share(*all);
    if (count < 2)
        return own;
    const std::size_t firstIndex = first - all->spans.begin();
    if (all->spec.isSteps) {
        WindowSet slice = sliceSteps(*all, firstIndex, count);
        slice.how = std::format("{} of the {}", count, all->how);
        return share(std::move(slice));
    }
    if (all->spec.marker)
        return share(resolveWindows(trace, {.marker = all->spec.marker, .skip = firstIndex, .take = count}));
    return share(resolveWindows(trace, makeTimeWindows(trace, {}, {first, first + std::ptrdiff_t(count)})));
}

} // namespace warptally
