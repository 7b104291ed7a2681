#include "model/trace/graph_lineage.h"

#include <charconv>

namespace warptally {

OriginId GraphLineage::addOrigin(const Origin &origin)
{
    return origin.empty() ? OriginId::None : getOrCompute(m_originIds, origin, [&] { return m_origins.add(origin); });
}

void GraphLineage::merge(const GraphLineage &other)
{
    IdVector<OriginId, OriginId> remappedIds;
    for (const Origin &origin : other.m_origins)
        remappedIds.add(addOrigin(origin));
    for (const auto &[node, origin] : other.m_nodes)
        setOrigin(node, remappedIds[origin]);
}

OriginId GraphLineage::getOrigin(std::string_view nodeArgument) const
{
    return find(nodeArgument).value_or(OriginId::None);
}

std::optional<OriginId> GraphLineage::find(std::string_view nodeArgument) const
{
    std::uint64_t node = 0;
    if (std::from_chars(nodeArgument.begin(), nodeArgument.end(), node).ec != std::errc())
        return std::nullopt;
    const auto found = m_nodes.find(GraphNodeId{node});
    return found == m_nodes.end() ? std::nullopt : std::optional(found->second);
}

} // namespace warptally
