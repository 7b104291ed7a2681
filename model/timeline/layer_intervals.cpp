#include "model/timeline/layer_intervals.h"

#include "model/base/text.h"

#include <format>

namespace warptally {

std::string LayerIntervals::formatTitle(const LayerInterval &interval) const
{
    const std::string &name = names[interval.name];
    return std::format("{}{}{}", name.ends_with('*') ? name.substr(0, name.size() - 1) : name + ' ', interval.layer,
                       interval.isBackward ? " backward" : "");
}

LayerIntervals findLayerIntervals(const ActivityTable &activityTable, RankId id)
{
    const RankLabelColumns &labels = activityTable.ranks[id];
    LayerIntervals result;
    absl::flat_hash_map<LabelId, std::uint16_t> nameIndices;
    IdVector<LabelSetId, std::optional<LayerInterval>> layerByLabelSet(labels.paths.size());
    IdVector<LabelSetId, bool> isSkipped;
    for (const LabelSetId labelSet : labels.paths.ids()) {
        const auto getText = [&](Dimension dimension) -> const std::string & {
            return activityTable.labels[labels.columns[dimension][indexOf(labelSet)]];
        };
        isSkipped.add(getText(Dimension::Family) == "nccl" || getText(Dimension::Kind) != "kernel");
        PathId path = labels.paths[labelSet];
        while (path != PathId::Root && !activityTable.paths[path].isRepeated)
            path = activityTable.paths.getParent(path);
        if (const auto layer = parseInteger(getText(Dimension::Layer))) {
            const PathComponent &component = activityTable.paths[path];
            const std::uint16_t name = getOrCompute(nameIndices, component.name, [&] {
                result.names.push_back(path == PathId::Root ? "layer" : activityTable.labels[component.name]);
                return static_cast<std::uint16_t>(result.names.size() - 1);
            });
            layerByLabelSet[labelSet] = {{},
                                         static_cast<std::int32_t>(*layer),
                                         name,
                                         getText(Dimension::Phase) == "backward",
                                         path == PathId::Root || component.isInferred};
        }
    }

    const Activities &activities = activityTable.trace->ranks[id].activities;
    // A few kernels outside the layer, such as a gradient's accumulation, do not end it.
    constexpr int maxInterruption = 3;
    int interruption = 0;
    for (Row row = 0; row < activities.size(); ++row) {
        const std::optional<LayerInterval> &layer = layerByLabelSet[labels.labelSet[row]];
        if (isSkipped[labels.labelSet[row]] || !layer) {
            interruption += isSkipped[labels.labelSet[row]] ? 0 : 1;
            continue;
        }
        const TimeRange span = activities.span(row);
        LayerInterval *last = result.intervals.empty() ? nullptr : &result.intervals.back();
        const auto getIdentity = [](const LayerInterval &one) {
            return std::tuple(one.layer, one.name, one.isBackward);
        };
        if (std::exchange(interruption, 0) <= maxInterruption && last && getIdentity(*last) == getIdentity(*layer)) {
            last->span.extendTo(span);
            continue;
        }
        if (last)
            last->span.end = std::min(last->span.end, span.start);
        result.intervals.emplace_back(*layer).span = span;
    }
    return result;
}

} // namespace warptally
