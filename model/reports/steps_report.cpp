#include "model/analysis/step_summary.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <absl/strings/str_split.h>

#include <format>

namespace warptally {
namespace {

using Step = StepSummary::Step;
using Change = StepComparison::Change;

struct Steps : StepSummary {
    /// Both null if there is nothing to compare.
    const Step *explained = nullptr;
    const Step *usual = nullptr;
    StepComparison comparison;
};

Steps measureSteps(const ReportRequest &request)
{
    const ActivityTable &activityTable = *request.analysis.activityTable;
    activityTable.trace->requireTimeline("The steps report");
    std::vector<std::string> by;
    if (const auto parsedOptions = request.options.find("--by"); parsedOptions != request.options.end())
        by = absl::StrSplit(parsedOptions->second, ',', absl::SkipEmpty());
    Steps steps{summariseSteps(request.analysis, request.windows, by)};
    steps.explained = steps.slowest();
    if (const auto parsedOptions = request.options.find("--step"); parsedOptions != request.options.end()) {
        const auto found = std::ranges::find(steps.steps, parseInteger(parsedOptions->second),
                                             [](const Step &step) { return std::int64_t(step.window); });
        if (found == steps.steps.end())
            throw UsageError(std::format("--step {}: no such step has GPU work; '{}' has steps 0 to {}",
                                         parsedOptions->second, request.windows.spec.name,
                                         steps.windows->spans.size() - 1));
        steps.explained = &*found;
    }
    if (steps.explained) {
        steps.usual = &steps.steps[steps.groups[steps.explained->group].median];
        steps.comparison = compareSteps(activityTable, request.analysis.getCollectives(request.progress), steps,
                                        steps.explained->window, steps.usual->window);
    }
    return steps;
}

ReportJson makeFieldsJson(const Steps &steps, const Step &step)
{
    ReportJson json = ReportJson::object();
    for (std::size_t index = 0; index < step.values.size(); ++index) {
        const auto number = parseInteger(step.values[index]);
        json[steps.dimensions[index]] = number ? ReportJson(*number) : ReportJson(step.values[index]);
    }
    return json;
}

ReportJson makeChangesJson(const std::vector<Change> &changes)
{
    ReportJson list = ReportJson::array();
    for (const Change &change : changes)
        list.push_back(
            {{"name", change.name}, {"ns", change.time}, {"median_ns", change.usual}, {"delta_ns", change.delta()}});
    return list;
}

/// The least and the greatest of the ranks' step times.
std::pair<Ns, Ns> getRangeOverRanks(const Steps &steps, WindowId window)
{
    std::pair<Ns, Ns> range{maxTimestamp, 0};
    for (const auto &rank : steps.times) {
        if (!rank[window].step.isEmpty())
            range = {std::min(range.first, rank[window].time), std::max(range.second, rank[window].time)};
    }
    return range;
}

std::vector<std::string> describeSteps(const Steps &steps)
{
    if (steps.steps.empty())
        return {"No GPU work lies in these windows."};
    std::vector<Ns> times;
    for (const StepSummary::Group &group : steps.groups) {
        for (const std::size_t index : group.steps)
            times.push_back(steps.steps[index].mean.time);
    }
    const std::size_t omittedCount = steps.steps.size() - times.size();
    const Percentiles all(std::move(times));
    if (steps.steps.size() == 1)
        return {std::format("One step of {}.", formatShortTime(all.median)),
                "Comparing steps takes a capture of several."};
    std::vector<std::string> sentences{
        std::format("{}: median {}, p90 {}, longest {}.", formatCount(std::ssize(steps.steps), "step"),
                    formatShortTime(all.median), formatShortTime(all.p90), formatShortTime(all.maximum))};
    if (omittedCount > 0)
        sentences.push_back(std::format("These figures leave out {} that no step follows, or that recording cut short.",
                                        formatCount(std::int64_t(omittedCount), "step")));
    if (!steps.explained)
        return sentences;
    const Ns excess = steps.excess(*steps.explained);
    const std::size_t number = indexOf(steps.explained->window);
    if (excess == 0 || steps.comparison.parts.empty()) {
        sentences.push_back(std::format("Step {} took the median time.", number));
        return sentences;
    }
    const Change &maximum = excess > 0 ? steps.comparison.parts.front() : steps.comparison.parts.back();
    sentences.push_back(std::format("Step {} took {} {} than the median, step {}. The largest change: {}, by {}.",
                                    number, formatShortTime(std::abs(excess)), excess > 0 ? "more" : "less",
                                    indexOf(steps.usual->window), maximum.name,
                                    formatShortTime(std::abs(maximum.delta()))));
    return sentences;
}

ReportTable makeComparisonTable(const Steps &steps)
{
    ReportTable table{"Against the median", {"Name", "This step", "Median step", "Change"}};
    const auto add = [&](const char *prefix, const Change &change, NavigationTarget target, std::string color) {
        table.rows.push_back(
            {{prefix + change.name, cell::Time{change.time}, cell::Time{change.usual}, cell::Time{change.delta()}},
             std::move(target),
             std::move(color)});
    };
    for (const Change &change : steps.comparison.parts)
        add("", change, steps.explained->mean.step, change.name);
    const auto first = std::ssize(table.rows);
    for (const Change &change : steps.comparison.sites)
        add("", change, RankSpan{change.rank, change.gap}, {});
    for (const Change &change : steps.comparison.units)
        add("unit: ", change, TilePath{{"unit", change.name}}, {});
    std::ranges::stable_sort(
        table.rows.begin() + first, table.rows.end(), std::greater(),
        [](const ReportTable::Entry &row) { return std::abs(std::get<cell::Time>(row.cells.back()).value); });
    return table;
}

void addStepTable(Report &report, const Steps &steps, Ns origin)
{
    ReportTable &table = report.addTable("Steps", "steps", {{"Step", "step"}, {"Name", "name"}});
    table.columns.append_range(steps.dimensions);
    table.columns.insert(table.columns.end(), {{"Step time", "step_ns"},
                                               {"Wall", "wall_ns"},
                                               {"Busy", "busy_ns"},
                                               {"Idle", "idle_ns"},
                                               "Over median",
                                               {"", "fields"},
                                               {"", "start_ns"},
                                               {"", "comparable"},
                                               {"", "min_step_ns"},
                                               {"", "max_step_ns"},
                                               {"", "idle_with_stall_ns"}});
    std::vector<StepBar> bars;
    for (const Step &step : steps.steps) {
        const StepTime &mean = step.mean;
        const auto [minTime, maxTime] = getRangeOverRanks(steps, step.window);
        std::vector<Cell> cells{std::int64_t(step.window), step.name};
        cells.append_range(step.values);
        cells.insert(cells.end(),
                     {cell::Time{mean.time}, cell::Time{mean.wall}, cell::Time{mean.busy}, cell::Time{mean.idle},
                      mean.isComparable ? Cell(cell::Time{steps.excess(step)}) : Cell(),
                      toJsonCell(makeFieldsJson(steps, step)), mean.step.start - origin, mean.isComparable, minTime,
                      maxTime, mean.stepIdle});
        table.rows.push_back({std::move(cells), mean.step});
        const Ns busy = std::min(mean.stepBusy / mean.gpus, mean.time);
        bars.push_back(
            {indexOf(step.window), busy, mean.time - busy, mean.time - steps.excess(step), &step == steps.explained});
    }
    report.chart = std::move(bars);
}

/// JSON has an object for each group, and the table a row for each of its figures.
void addPercentiles(Report &report, const Steps &steps)
{
    ReportTable &table = report.addTable("Percentiles", "", {std::from_range, steps.dimensions});
    table.columns.insert(table.columns.end(), {"Figure", "Steps", "Least", "Median", "p90", "p99", "Most", "Mean"});
    ReportJson::array_t groups;
    for (const StepSummary::Group &group : steps.groups) {
        const Step &median = steps.steps[group.median];
        ReportJson &json = groups.emplace_back(ReportJson{{"fields", makeFieldsJson(steps, median)},
                                                          {"count", group.steps.size()},
                                                          {"median_step", indexOf(median.window)}});
        for (const auto &[key, name, figure] : {std::tuple("step_ns", "step time", &StepTime::time),
                                                {"wall_ns", "wall", &StepTime::wall},
                                                {"busy_ns", "busy", &StepTime::busy},
                                                {"idle_ns", "idle", &StepTime::idle}}) {
            const Percentiles spread = steps.percentiles(group, figure);
            std::vector<Cell> cells(std::from_range, median.values);
            cells.insert(cells.end(), {name, std::ssize(group.steps)});
            for (const auto &[statistic, time] : {std::pair("min", spread.minimum),
                                                  {"p50", spread.median},
                                                  {"p90", spread.p90},
                                                  {"p99", spread.p99},
                                                  {"max", spread.maximum},
                                                  {"mean", spread.mean}}) {
                json[key][statistic] = time;
                cells.emplace_back(cell::Time{time});
            }
            table.rows.push_back({std::move(cells), median.mean.step});
        }
    }
    report.fields.emplace_back("groups", toJsonCell(std::move(groups)));
}

Report buildStepsReport(const ReportRequest &request)
{
    const Steps steps = measureSteps(request);
    Report report{.summary = describeSteps(steps),
                  .fields = {{"steps_chosen", steps.windows->how}, {"by", toJsonCell(steps.dimensions)}}};
    addStepTable(report, steps, request.analysis.trace->origin());
    addPercentiles(report, steps);
    Cell &comparison = report.fields.emplace_back("against_median", Cell()).second;
    if (steps.explained) {
        report.tables.push_back(makeComparisonTable(steps));
        comparison = toJsonCell({{"step", indexOf(steps.explained->window)},
                                 {"median_step", indexOf(steps.usual->window)},
                                 {"delta_ns", steps.excess(*steps.explained)},
                                 {"by_part", makeChangesJson(steps.comparison.parts)},
                                 {"by_place", makeChangesJson(steps.comparison.sites)},
                                 {"by_unit", makeChangesJson(steps.comparison.units)}});
    }
    return report;
}

} // namespace

const ReportKind stepsReport{
    "steps",
    "Steps",
    "Each step's time, their percentiles, and why one was slow",
    "Each step as the GPU ran it, as a mean over the ranks. A step runs to the start of the next, so it includes "
    "the stall between them. One with no successor is not comparable, and enters no statistic unless no step is. "
    "The wall, busy and idle time of a recipe's marker window cover only its own work. Busy and idle are taken "
    "for each GPU and then added.",
    buildStepsReport,
    {{"--by", "A,B,...", "Group steps by these fields of the recipe; by default, by those that tell steps apart"},
     {"--step", "N", "Compare this step with the median of its group; by default, the slowest"}}};

} // namespace warptally
