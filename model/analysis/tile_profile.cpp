#include "model/analysis/tile_profile.h"

#include <cmath>

namespace warptally {
namespace {

std::vector<TileProfile::Entry> groupEntries(const ResolvedFilter &resolved, const std::vector<Dimension> &by)
{
    std::vector<TileProfile::Entry> entries;
    for (const PivotRow &row : pivot(resolved.activityTable, resolved.windows, by, resolved.where)) {
        TileProfile::Entry &entry = entries.emplace_back(TileProfile::Entry{.total = row.total});
        for (std::size_t index = 0; index < by.size(); ++index)
            entry.labels.push_back(resolved.activityTable.text(by[index], row.key[index]));
    }
    return entries;
}

Histogram computeHistogram(const std::vector<Ns> &durations)
{
    constexpr std::size_t binCount = 32;
    if (durations.empty())
        return {};
    const auto [shortest, longest] = std::ranges::minmax(durations);
    // A margin keeps the edges apart even when all durations are equal.
    const double low = 0.98 * double(std::max<Ns>(shortest, 1));
    const double high = 1.02 * double(std::max<Ns>(longest, 1));
    Histogram histogram{.counts = std::vector<std::int64_t>(binCount)};
    for (std::size_t edge = 0; edge <= binCount; ++edge)
        histogram.edges.push_back(low * std::pow(high / low, double(edge) / binCount));
    for (const Ns duration : durations) {
        const auto above = std::upper_bound(histogram.edges.begin() + 1, histogram.edges.end() - 1, double(duration));
        ++histogram.counts[above - histogram.edges.begin() - 1];
    }
    return histogram;
}

} // namespace

TileProfile profileTile(const Analysis &analysis, const ActivityFilter &activityFilter, const TilePath &path)
{
    const ResolvedFilter resolved(analysis, activityFilter, path);
    TileProfile profile{
        .path = path,
        .whole = buildPivotTree(resolved.activityTable, resolved.windows, {},
                                ResolvedFilter(analysis, activityFilter, {}).where)
                     .total,
        .divisor = resolved.divisor,
        .kernels = groupEntries(resolved, {Dimension::Kernel, Dimension::Family}),
        .shapes = groupEntries(resolved, {Dimension::Op, Dimension::Shape}),
        .ranks = groupEntries(resolved, {Dimension::Rank}),
        .windows = groupEntries(resolved, {Dimension::Window}),
        .sources = groupEntries(resolved, {Dimension::Source}),
        .methods = groupEntries(resolved, {Dimension::Method}),
    };
    std::vector<Ns> durations;
    std::map<std::pair<const NcuKernelProfile *, LabelId>, Total> ncuProfiles;
    for (const RankId id : analysis.trace->ranks.ids()) {
        profile.activities.add(selectActivities(resolved.activityTable, resolved.windows, id, resolved.where));
        for (const Row row : profile.activities.back()) {
            durations.push_back(analysis.trace->ranks[id].activities.duration[row]);
            const Total run{analysis.trace->ranks[id].activities.count(row), durations.back()};
            profile.total += run;
            const RankLabelColumns &activityTable = resolved.activityTable.ranks[id];
            if (const NcuKernelProfile *ncuProfile = activityTable.overrides[activityTable.labelSet[row]].ncuProfile)
                ncuProfiles[{ncuProfile,
                             activityTable.columns[Dimension::NcuProfile][indexOf(activityTable.labelSet[row])]}] +=
                    run;
        }
    }
    for (const auto &[key, total] : ncuProfiles)
        profile.ncuProfiles.push_back({key.first, resolved.activityTable.labels[key.second] == exactNcuProfile, total});
    std::ranges::stable_sort(profile.ncuProfiles, std::greater(),
                             [](const TileProfile::NcuProfileEntry &entry) { return entry.total.ns; });
    profile.evidence = resolved.activityTable.evidence;
    profile.durations = computeHistogram(durations);
    return profile;
}

} // namespace warptally
