#include "model/analysis/breakdown.h"

#include "model/base/text.h"

namespace warptally {
namespace {

using FamilyTotals = absl::flat_hash_map<LabelId, Total>;

std::vector<std::pair<std::string, Total>> sortByTimeDescending(const ActivityTable &activityTable,
                                                                const FamilyTotals &totals)
{
    std::vector<std::pair<std::string, Total>> list;
    for (const auto &[family, total] : totals)
        list.emplace_back(activityTable.labels[family], total);
    std::ranges::sort(list, [](const auto &a, const auto &b) {
        return std::tie(b.second.ns, a.first) < std::tie(a.second.ns, b.first);
    });
    return list;
}

/// `node` is nested by `by`, whose last dimension is the family.
FamilyTotals fill(const ActivityTable &activityTable, const PivotNode &node, std::span<const Dimension> by, Tile &tile)
{
    FamilyTotals families;
    tile.total = node.total;
    for (const PivotNode &child : node.children) {
        if (by.size() == 1) {
            families[child.label] = child.total;
            continue;
        }
        Tile &part = tile.children.emplace_back(Tile{tile.path});
        part.path.push_back({activityTable.dimensions[by.front()], activityTable.text(by.front(), child.label)});
        for (const auto &[family, total] : fill(activityTable, child, by.subspan(1), part))
            families[family] += total;
    }
    if (!families.empty())
        tile.family = sortByTimeDescending(activityTable, families).front().first;
    return families;
}

void addPathFilters(const ActivityTable &activityTable, const TilePath &path, std::vector<DimensionFilter> &where)
{
    for (const PathStep &step : path)
        where.push_back(step.activities
                            ? DimensionFilter{.flags = step.activities}
                            : makeFilter(activityTable, activityTable.dimension(step.dimension), {step.label}));
}

/// The activities in the focused tile and in no hidden one; null if there is neither.
std::shared_ptr<const ActivityFlags> flagShownActivities(const Analysis &analysis, const ActivityFilter &activityFilter)
{
    if (activityFilter.focusedTile.empty() && activityFilter.hiddenTiles.empty())
        return nullptr;
    const auto flags = std::make_shared<ActivityFlags>();
    for (const Rank &rank : analysis.trace->ranks)
        flags->emplace_back(rank.activities.size());
    const auto setFlags = [&](const TilePath &path, bool isShown) {
        std::vector<DimensionFilter> where;
        addPathFilters(*analysis.activityTable, path, where);
        for (const RankId id : flags->ids()) {
            for (const Row row :
                 selectActivities(*analysis.activityTable, analysis.set(activityFilter.windowSet), id, where))
                (*flags)[id][row] = isShown;
        }
    };
    setFlags(activityFilter.focusedTile, true);
    for (const TilePath &path : activityFilter.hiddenTiles)
        setFlags(path, false);
    return flags;
}

std::string describeTile(const TilePath &path)
{
    const auto describeStep = [](const PathStep &step) { return step.dimension + ' ' + step.label; };
    return joinText(path | std::views::transform(describeStep), ", ");
}

} // namespace

ResolvedFilter::ResolvedFilter(const Analysis &analysis, const ActivityFilter &activityFilter, const TilePath &path)
    : activityTable(*analysis.activityTable), windows(analysis.set(activityFilter.windowSet)),
      where{makeFilter(activityTable, Dimension::Kind, activityFilter.kinds)}
{
    std::vector<std::string> ranks;
    std::int64_t windowCount = 0;
    for (const RankId id : analysis.trace->ranks.ids()) {
        const int number = analysis.trace->ranks[id].number;
        if (activityFilter.ranks.empty() || std::ranges::contains(activityFilter.ranks, number)) {
            ranks.push_back(std::to_string(number));
            windowCount += std::ssize(windows.ranks[id].spans);
        }
    }
    if (!activityFilter.ranks.empty())
        where.push_back(makeFilter(activityTable, Dimension::Rank, ranks));
    if (activityFilter.only)
        where.push_back({.flags = activityFilter.only});
    if (activityFilter.perWindowAndRank)
        divisor = std::max<std::int64_t>(windowCount, 1);
    if (auto shown = flagShownActivities(analysis, activityFilter))
        where.push_back({.flags = std::move(shown)});
    addPathFilters(activityTable, path, where);
}

Analysis applyExportScope(const Analysis &analysis, const ExportScope &scope)
{
    const ActivityFilter &activityFilter = scope.activityFilter;
    TileFilter tiles{flagShownActivities(analysis, activityFilter)};
    if (!activityFilter.focusedTile.empty())
        tiles.descriptions.push_back("only " + describeTile(activityFilter.focusedTile));
    for (const TilePath &path : activityFilter.hiddenTiles)
        tiles.descriptions.push_back("without " + describeTile(path));
    return filterAnalysis(analysis, scope.getFilters(), activityFilter.windowSet, activityFilter.only,
                          std::move(tiles));
}

Breakdown breakDown(const Analysis &analysis, const ActivityFilter &activityFilter,
                    const std::vector<std::string> &dimensions, const TilePath &drillDownPath)
{
    constexpr std::size_t levels = 2;
    const ResolvedFilter resolved(analysis, activityFilter, drillDownPath);
    const ActivityTable &activityTable = resolved.activityTable;
    Breakdown breakdown{.root = {drillDownPath}, .divisor = resolved.divisor};
    std::vector<Dimension> by;
    for (std::size_t index = drillDownPath.size(); index < std::min(drillDownPath.size() + levels, dimensions.size());
         ++index) {
        breakdown.dimensions.push_back(dimensions[index]);
        by.push_back(activityTable.dimension(dimensions[index]));
    }
    by.push_back(Dimension::Family);
    breakdown.families = sortByTimeDescending(
        activityTable,
        fill(activityTable, buildPivotTree(activityTable, resolved.windows, by, resolved.where), by, breakdown.root));
    breakdown.whole = drillDownPath.empty() ? breakdown.root.total
                                            : buildPivotTree(activityTable, resolved.windows, {},
                                                             ResolvedFilter(analysis, activityFilter, {}).where)
                                                  .total;
    return breakdown;
}

} // namespace warptally
