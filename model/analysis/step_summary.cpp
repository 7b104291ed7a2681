#include "model/analysis/step_summary.h"

#include "model/trace/names.h"
#include "model/trace/parallel.h"

#include <ranges>
#include <set>

namespace warptally {
namespace {

constexpr std::string_view mixed = "mixed";

IdVector<WindowId, std::string> getValuesByWindow(const ActivityTable &activityTable, const WindowSet &windows,
                                                  Dimension dimension)
{
    IdVector<WindowId, std::string> values(windows.spans.size());
    for (const PivotRow &row : pivot(activityTable, windows, {Dimension::Window, dimension}, {})) {
        std::string &value = values[static_cast<WindowId>(row.key[0])];
        if (const std::string text = activityTable.text(dimension, row.key[1]); !text.empty())
            value = value.empty() ? text : mixed;
    }
    return values;
}

bool isWorthGrouping(const std::vector<std::string> &values)
{
    const std::set<std::string_view> distinct(values.begin(), values.end());
    return !distinct.contains(mixed) && distinct.size() > 1 && distinct.size() < values.size();
}

IdVector<WindowId, std::string> getMarkerNames(const Trace &trace, const WindowSet &windows)
{
    IdVector<WindowId, std::string> names;
    for (const RankId id : trace.ranks.ids()) {
        for (const SliceRef range : windows.ranks[id].ranges | std::views::drop(names.size()))
            names.add(trace.ranks[id].type(range).name);
    }
    names.resize(windows.spans.size());
    return names;
}

/// Gathers what two steps spent under each name.
class Changes
{
public:
    StepComparison::Change &add(const std::string &name, Ns time, bool isUsual)
    {
        StepComparison::Change &change = m_byName[name];
        change.name = name;
        (isUsual ? change.usual : change.time) += time;
        return change;
    }

    [[nodiscard]] std::vector<StepComparison::Change> sortByIncrease() const
    {
        std::vector<StepComparison::Change> changes;
        for (const auto &[name, change] : m_byName) {
            if (change.time != 0 || change.usual != 0)
                changes.push_back(change);
        }
        std::ranges::stable_sort(changes, std::greater(), &StepComparison::Change::delta);
        return changes;
    }

private:
    std::map<std::string, StepComparison::Change> m_byName;
};

} // namespace

Percentiles::Percentiles(std::vector<Ns> values)
{
    if (values.empty())
        return;
    std::ranges::sort(values);
    const auto getPercentile = [&](std::size_t percent) { return values[(values.size() * percent + 99) / 100 - 1]; };
    minimum = values.front();
    median = getPercentile(50);
    p90 = getPercentile(90);
    p99 = getPercentile(99);
    maximum = values.back();
    for (const Ns value : values)
        mean += std::min(value, maxTimestamp - mean);
    mean = divideTime(mean, std::ssize(values));
}

Percentiles StepSummary::percentiles(const Group &group, Ns StepTime::*figure) const
{
    const auto getFigure = [&](std::size_t step) { return steps[step].mean.*figure; };
    return Percentiles(group.steps | std::views::transform(getFigure) | std::ranges::to<std::vector>());
}

Ns StepSummary::excess(const Step &step) const
{
    return step.mean.time - steps[groups[step.group].median].mean.time;
}

const StepSummary::Step *StepSummary::slowest() const
{
    auto comparable = steps | std::views::filter([](const Step &step) { return step.mean.isComparable; });
    const auto found = std::ranges::max_element(comparable, {}, [this](const Step &step) { return excess(step); });
    return std::ranges::distance(comparable) > 1 ? &*found : nullptr;
}

StepSummary summariseSteps(const Analysis &analysis, const WindowSet &set, const std::vector<std::string> &by)
{
    const ActivityTable &activityTable = *analysis.activityTable;
    StepSummary summary{.windows = getStepWindows(analysis, set.spec.name)};
    const WindowSet &windows = *summary.windows;
    summary.times = measureStepTimes(*analysis.trace, windows);

    std::vector<IdVector<WindowId, std::string>> columns;
    const std::vector<std::string> fields(activityTable.dimensions.begin() + indexOf(Dimension::FirstField),
                                          activityTable.dimensions.end());
    for (const std::string &name : by.empty() ? fields : by) {
        auto values = getValuesByWindow(activityTable, windows, activityTable.dimension(name));
        if (!by.empty() || isWorthGrouping(values)) {
            summary.dimensions.push_back(name);
            columns.push_back(std::move(values));
        }
    }

    const auto names = getMarkerNames(*analysis.trace, windows);
    IdVector<WindowId, std::string> phases;
    IdVector<WindowId, std::string> batchSizes;
    for (const std::string &name : names) {
        const auto batchSize = getStepBatchSize(name);
        phases.emplace_back(getStepPhase(name));
        batchSizes.push_back(batchSize ? std::to_string(*batchSize) : "");
    }
    const auto varies = [](const auto &values) {
        return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
    };
    if (columns.empty() && (varies(phases) || varies(batchSizes))) {
        summary.dimensions = {"phase", "batch_size"};
        columns = {std::move(phases), std::move(batchSizes)};
    }
    std::map<std::vector<std::string>, std::size_t> groups;
    for (const WindowId window : windows.spans.ids()) {
        StepSummary::Step step{
            .window = window, .name = names[window], .mean = computeMeanOverRanks(summary.times, window)};
        if (step.mean.step.isEmpty())
            continue;
        for (const auto &column : columns)
            step.values.push_back(column[window]);
        step.group = groups.try_emplace(step.values, groups.size()).first->second;
        summary.groups.resize(groups.size());
        summary.groups[step.group].steps.push_back(summary.steps.size());
        summary.steps.push_back(std::move(step));
    }
    for (StepSummary::Group &group : summary.groups) {
        const auto isComparable = [&](std::size_t index) { return summary.steps[index].mean.isComparable; };
        if (std::ranges::any_of(group.steps, isComparable))
            std::erase_if(group.steps, std::not_fn(isComparable));
        const Ns median = summary.percentiles(group, &StepTime::time).median;
        group.median = *std::ranges::find(group.steps, median,
                                          [&](std::size_t position) { return summary.steps[position].mean.time; });
    }
    return summary;
}

StepComparison compareSteps(const ActivityTable &activityTable, const Collectives &collectives,
                            const StepSummary &summary, WindowId step, WindowId usual)
{
    Changes parts;
    Changes units;
    Changes sites;
    for (const bool isUsual : {false, true}) {
        const WindowId window = isUsual ? usual : step;
        const auto splits = mapRanks(*activityTable.trace, [&](RankId id) {
            std::vector<TimeRange> recorded;
            for (const TimeRange capture : activityTable.trace->ranks[id].captures)
                recorded.push_back(summary.times[id][window].step.clippedTo(capture));
            return splitTime(activityTable, collectives, id, mergeSpans(std::move(recorded)));
        });
        const TimeSplit all = addUp(splits);
        const auto ranks = std::max<std::int64_t>(std::ranges::count_if(splits, &TimeSplit::gpus), 1);
        for (const TimePart &part : getParts(all))
            parts.add(std::string(part.name), divideTime(part.time, ranks), isUsual);
        for (const IdleAttribution &attribution : all.attributions) {
            auto &change = sites.add(attribution.text(), divideTime(attribution.total.ns, ranks), isUsual);
            if (!isUsual || change.gap.isEmpty())
                std::tie(change.rank, change.gap) = std::pair(attribution.rank, attribution.longest);
        }
        const DimensionFilter inWindow{Dimension::Window, {static_cast<LabelId>(window)}};
        for (const PivotRow &row : pivot(activityTable, *summary.windows, {Dimension::Unit}, {inWindow}))
            units.add(activityTable.labels[row.key.front()], divideTime(row.total.ns, ranks), isUsual);
    }
    return {parts.sortByIncrease(), units.sortByIncrease(), sites.sortByIncrease()};
}

} // namespace warptally
