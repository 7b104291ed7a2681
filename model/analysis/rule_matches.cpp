#include "model/analysis/rule_matches.h"

#include "model/analysis/kernel_counts.h"
#include "model/attribution/attribute.h"
#include "model/attribution/labeller.h"
#include "model/base/text.h"
#include "model/table/pivot.h"

#include <format>
#include <set>

namespace warptally {
namespace {

/// Attributes the trace with one rule alone, and groups all of its kernels.
struct Trial {
    Trial(const Analysis &analysis, const Rules &rules)
        : activityTable(attribute(analysis.trace, {.rules = rules, .evidence = analysis.recipe.evidence}, {}, {})),
          all(resolveWindows(*analysis.trace, makeWholeCaptureSpec(*analysis.trace)))
    {
    }

    [[nodiscard]] std::vector<PivotRow> by(const std::vector<Dimension> &dimensions) const
    {
        return pivot(activityTable, all, dimensions, {makeKernelFilter(activityTable)});
    }

    ActivityTable activityTable;
    WindowSet all;
};

std::string describe(Total total)
{
    return std::format("{}, {} sum", formatCount(total.count, "kernel"), formatShortTime(total.ns));
}

std::string getMatches(const Analysis &analysis, const WindowSpec &spec)
{
    const WindowSet windows = resolveWindows(*analysis.trace, spec);
    const Total total =
        buildPivotTree(*analysis.activityTable, windows, {}, {makeKernelFilter(*analysis.activityTable)}).total;
    return std::format("{}, {}", formatCount(std::ssize(windows.spans), "window"), describe(total));
}

std::string getMatches(const Analysis &analysis, const RoleRule &rule)
{
    if (!rule.range && rule.ranks.empty())
        return "all that other roles leave";
    const Trial trial(analysis, {.roles = {{"matched", rule.range, rule.ranks}}});
    Total total;
    for (const PivotRow &row : trial.by({Dimension::Role}))
        total += trial.activityTable.labels[row.key.front()] == "matched" ? row.total : Total{};
    return describe(total);
}

std::string getMatches(const Analysis &analysis, const FieldRule &rule)
{
    const Trial trial(analysis, {.fields = {rule}});
    std::vector<Dimension> fields;
    for (const std::string &name : rule.pattern.groupNames())
        fields.push_back(trial.activityTable.dimension(name));
    Total total;
    std::int64_t values = 0;
    for (const PivotRow &row : trial.by(fields)) {
        if (row.key != PivotKey(fields.size())) {
            total += row.total;
            ++values;
        }
    }
    return std::format("{}, {}", formatCount(values, "value"), describe(total));
}

std::string getMatches(const Analysis &analysis, const RenameRule &rule)
{
    rule.pattern.checkReplacement(rule.to);
    const Trial before(analysis, {});
    const Trial after(analysis, {.folds = {rule}});
    const auto unitsBefore = before.by({Dimension::Unit});
    const auto unitsAfter = after.by({Dimension::Unit});
    std::set<std::string_view> kept;
    for (const PivotRow &row : unitsAfter)
        kept.insert(after.activityTable.labels[row.key.front()]);
    const auto renamed = std::ranges::count_if(
        unitsBefore, [&](const PivotRow &row) { return !kept.contains(before.activityTable.labels[row.key.front()]); });
    return std::format("renames {} of {}, leaving {}", groupDigits(renamed),
                       formatCount(std::ssize(unitsBefore), "unit"), groupDigits(std::ssize(unitsAfter)));
}

std::string getMatches(const Analysis &analysis, const FamilyRule &rule)
{
    const ActivityTable &activityTable = *analysis.activityTable;
    const WindowSet all = resolveWindows(*analysis.trace, makeWholeCaptureSpec(*analysis.trace));
    Total total;
    std::set<LabelId> names;
    for (const PivotRow &row :
         pivot(activityTable, all, {Dimension::Kernel, Dimension::Op}, {makeKernelFilter(activityTable)})) {
        if (matchesKernel(rule, activityTable.labels[row.key[0]], activityTable.labels[row.key[1]])) {
            total += row.total;
            names.insert(row.key[0]);
        }
    }
    return std::format("{}, {}", formatCount(std::ssize(names), "name"), describe(total));
}

std::string getMatches(const Analysis &analysis, const CountAssertion &counter)
{
    const CountAssertionResult result =
        evaluateCountAssertions(analysis, analysis.set(measuredSet), {&counter, 1}).front();
    return std::format("{}, {} in {}", formatCount(result.names, "name"),
                       formatCount(result.found, counter.countsRanges ? "range" : "kernel"), measuredSet);
}

} // namespace

std::string describeMatches(const Analysis &analysis, const Rule &rule)
{
    return std::visit([&](const auto &entry) { return getMatches(analysis, entry); }, rule);
}

} // namespace warptally
