#include "capture/agent/lineage.h"

namespace warptally::agent {

void Lineage::nodeCreated(wire::NodeId node, ranges::Stacks stacks)
{
    if (stacks == ranges::Stacks())
        return;
    const std::lock_guard lock(m_mutex);
    if (!m_latest || *m_latest != stacks)
        m_latest = std::make_shared<const ranges::Stacks>(std::move(stacks));
    m_origins.try_emplace(node, m_latest);
}

void Lineage::nodeCloned(wire::NodeId original, wire::NodeId clone)
{
    const std::lock_guard lock(m_mutex);
    if (const auto found = m_origins.find(original); found != m_origins.end())
        m_origins.insert_or_assign(clone, Origin(found->second));
    else
        m_origins.erase(clone);
}

void Lineage::nodeDestroyed(wire::NodeId node)
{
    // The latest are kept even between windows: which of a graph's copies its records name is the driver's affair.
    constexpr std::size_t maxKept = 65536;
    const std::lock_guard lock(m_mutex);
    if (m_origins.contains(node))
        m_destroyed.push_back(node);
    for (; !m_keepsDestroyed && m_destroyed.size() > maxKept; m_destroyed.pop_front())
        m_origins.erase(m_destroyed.front());
}

void Lineage::graphUpdated(std::uint32_t graph)
{
    const std::lock_guard lock(m_mutex);
    m_updatedGraphs.insert(graph);
}

void Lineage::keepDestroyedNodes(bool keep)
{
    const std::lock_guard lock(m_mutex);
    m_keepsDestroyed = keep;
}

Lineage::Origin Lineage::getOrigin(wire::NodeId node) const
{
    const std::lock_guard lock(m_mutex);
    const auto found = m_origins.find(node);
    return found == m_origins.end() ? nullptr : found->second;
}

bool Lineage::wasUpdated(std::uint32_t graph) const
{
    const std::lock_guard lock(m_mutex);
    return m_updatedGraphs.contains(graph) || m_updatedGraphs.contains(0);
}

} // namespace warptally::agent
