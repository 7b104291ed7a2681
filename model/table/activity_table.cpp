#include "model/table/activity_table.h"

#include "model/base/errors.h"
#include "model/base/text.h"

#include <format>

namespace warptally {

std::optional<Dimension> ActivityTable::findDimension(std::string_view name) const
{
    const auto found = std::ranges::find(dimensions, name);
    return found == dimensions.end() ? std::nullopt : std::optional(static_cast<Dimension>(found - dimensions.begin()));
}

Dimension ActivityTable::dimension(std::string_view name) const
{
    if (const auto found = findDimension(name))
        return *found;
    throw UsageError(std::format("there is no dimension '{}'; choose from {}", name, joinText(dimensions, ", ")));
}

std::string ActivityTable::text(Dimension dimension, LabelId label) const
{
    return dimension == Dimension::Window ? std::to_string(indexOf(label)) : labels[label];
}

std::optional<LabelId> ActivityTable::findLabel(Dimension dimension, std::string_view text) const
{
    if (dimension != Dimension::Window)
        return labels.find(text);
    const auto number = parseInteger(text);
    return number ? std::optional(static_cast<LabelId>(*number)) : std::nullopt;
}

const std::string &ActivityTable::getText(RankId rank, Dimension dimension, Row activity) const
{
    return labels[ranks[rank].label(trace->ranks[rank], dimension, activity)];
}

bool hasActivitiesOfKind(const ActivityTable &activityTable, std::string_view kind)
{
    const std::optional<LabelId> label = activityTable.labels.find(kind);
    return label && std::ranges::any_of(activityTable.ranks, [&](const RankLabelColumns &rank) {
               return std::ranges::contains(rank.columns[Dimension::Kind], *label);
           });
}

std::string formatGraphPosition(GraphPosition graphPosition)
{
    return graphPosition.position == 0 ? std::format("graph {}", graphPosition.graph)
                                       : std::format("graph {} #{}", graphPosition.graph, graphPosition.position);
}

std::string formatGraphUnit(GraphPosition graphPosition, std::string_view name)
{
    return std::format("{}: {}", formatGraphPosition(graphPosition), name);
}

} // namespace warptally
