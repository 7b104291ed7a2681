#include "model/analysis/kernel_counts.h"

#include "model/analysis/host_windows.h"
#include "model/base/text.h"
#include "model/table/pivot.h"

#include <format>

namespace warptally {
namespace {

using Counts = absl::flat_hash_map<std::string_view, std::int64_t>;

Counts countRanges(const Analysis &analysis, const WindowSet &windows)
{
    Counts counts;
    for (const RankId id : analysis.trace->ranks.ids()) {
        const Rank &rank = analysis.trace->ranks[id];
        const HostWindows inside(analysis, windows, id);
        IdVector<TypeId, std::int64_t> byType(rank.types.size());
        for (const Track &track : rank.tracks) {
            for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row)
                byType[track.type[row]] += inside.contains(track.start[row]) ? 1 : 0;
        }
        for (const TypeId type : byType.ids()) {
            if (byType[type] > 0)
                counts[rank.types[type].name] += byType[type];
        }
    }
    return counts;
}

} // namespace

std::vector<CountAssertionResult> evaluateCountAssertions(const Analysis &analysis, const WindowSet &windows,
                                                          std::span<const CountAssertion> counters)
{
    if (counters.empty())
        return {};
    const Counts ranges = countRanges(analysis, windows);
    Counts activities;
    for (const PivotRow &row : pivot(*analysis.activityTable, windows, {Dimension::Kernel}, {}))
        activities[analysis.activityTable->labels[row.key.front()]] = row.total.count;
    std::vector<CountAssertionResult> results;
    for (const CountAssertion &counter : counters) {
        CountAssertionResult &result = results.emplace_back(CountAssertionResult{&counter});
        for (const auto &[name, count] : counter.countsRanges ? ranges : activities) {
            if (counter.pattern.matches(name)) {
                result.found += count;
                ++result.names;
            }
        }
    }
    return results;
}

std::vector<std::string> findMissingData(const Analysis &analysis)
{
    std::vector<std::string> reasons;
    for (const Source &source : analysis.trace->sources) {
        if (!source.errorMessage.empty())
            reasons.push_back(std::format("{} was not read to its end.", source.path.string()));
    }
    std::vector<int> lossy;
    std::int64_t lost = 0;
    for (const Rank &rank : analysis.trace->ranks) {
        if (const auto count = std::max(rank.health.launchesWithoutActivity, rank.health.droppedRecords); count > 0) {
            lossy.push_back(rank.number);
            lost += count;
        }
    }
    if (lost > 0)
        reasons.push_back(std::format("The profiler lost {}, in {} {}.", formatCount(lost, "record"),
                                      lossy.size() > 1 ? "ranks" : "rank", joinText(lossy, ", ")));
    if (!analysis.trace->hasActivities())
        reasons.emplace_back("The trace holds no GPU activity.");
    return reasons;
}

std::vector<std::string> findHiddenKernels(const Analysis &analysis, const WindowSet &windows)
{
    std::vector<std::string> reasons;
    const ActivityTable &activityTable = *analysis.activityTable;
    const DimensionFilter graphs =
        makeFilter(activityTable, Dimension::Kind, {std::string(getKindName(SliceKind::Graph))});
    if (const std::int64_t count = buildPivotTree(activityTable, windows, {}, {graphs}).total.count; count > 0)
        reasons.push_back(
            std::format("The trace does not show the kernels of {}.", formatCount(count, "graph replay")));
    if (std::ranges::any_of(analysis.trace->ranks, [](const Rank &rank) { return rank.health.incompleteReplays > 0; }))
        reasons.emplace_back("Graph replays seem to have loops whose later passes were not recorded.");
    return reasons;
}

std::vector<std::string> findCheckObstacles(const Analysis &analysis, const WindowSet &windows)
{
    std::vector<std::string> reasons = findMissingData(analysis);
    reasons.append_range(findHiddenKernels(analysis, windows));
    for (const Diagnostic &diagnostic : assessHealth(*analysis.trace).diagnostics) {
        if (diagnostic.kind == "missing_ranks" && diagnostic.level == Diagnostic::Level::Warning)
            reasons.push_back(diagnostic.what);
    }
    if (analysis.trace->hasActivities() && !analysis.selected &&
        std::ranges::none_of(windows.ranks, &RankWindows::hasActivities))
        reasons.push_back(std::format("'{}' holds no GPU activity.", windows.spec.name));
    return reasons;
}

} // namespace warptally
