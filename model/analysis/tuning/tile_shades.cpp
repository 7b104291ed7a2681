#include "model/analysis/tuning/tile_shades.h"

#include "model/analysis/tuning/triage.h"

namespace warptally {
namespace {

using Shades = std::map<std::string, Total>;
using ShadeOf = std::function<std::string(const std::string &)>;

std::vector<std::pair<std::string, Total>> sortByTimeDescending(const Shades &shades)
{
    std::vector<std::pair<std::string, Total>> list(shades.begin(), shades.end());
    std::ranges::stable_sort(list, std::greater(), [](const auto &entry) { return entry.second.ns; });
    return list;
}

/// `node` nests as the tile does, and then once more.
Shades shade(const ActivityTable &activityTable, const PivotNode &node, std::size_t levels, const ShadeOf &getShade,
             Tile &tile)
{
    Shades shades;
    for (std::size_t index = 0; index < node.children.size(); ++index) {
        const PivotNode &child = node.children[index];
        if (levels == 0) {
            shades[getShade(activityTable.labels[child.label])] += child.total;
            continue;
        }
        for (const auto &[name, total] : shade(activityTable, child, levels - 1, getShade, tile.children[index]))
            shades[name] += total;
    }
    if (!shades.empty())
        tile.family = sortByTimeDescending(shades).front().first;
    return shades;
}

} // namespace

void shadeTiles(const Analysis &analysis, const ActivityFilter &activityFilter, Shading shading, Breakdown &breakdown,
                const Progress &progress)
{
    if (shading == Shading::Family)
        return;
    const ResolvedFilter extent(analysis, activityFilter, breakdown.root.path);
    absl::flat_hash_map<std::string, std::optional<Bottleneck>> verdicts;
    if (shading == Shading::Bottleneck) {
        for (const TriageGroup &group : triageKernels(analysis, extent.windows, progress))
            verdicts[group.kernel] = group.bottleneck;
    }
    const ShadeOf getShade = [&](const std::string &label) {
        return shading == Shading::Coverage ? label : std::string(getVerdictName(verdicts[label]));
    };
    std::vector<Dimension> by = getDimensions(extent.activityTable, breakdown.dimensions);
    by.push_back(shading == Shading::Coverage ? Dimension::NcuProfile : Dimension::Kernel);
    breakdown.families = sortByTimeDescending(
        shade(extent.activityTable, buildPivotTree(extent.activityTable, extent.windows, by, extent.where),
              by.size() - 1, getShade, breakdown.root));
}

} // namespace warptally
