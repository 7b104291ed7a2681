#pragma once

#include "capture/agent/ranges.h"

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

namespace warptally::agent {

/// The ranges and Python stack in which each CUDA graph node was captured. Safe to use from any thread.
class Lineage
{
public:
    using Origin = std::shared_ptr<const ranges::Stacks>;

    void nodeCreated(wire::NodeId node, ranges::Stacks stacks);
    void nodeCloned(wire::NodeId original, wire::NodeId clone);
    void nodeDestroyed(wire::NodeId node);
    /// `graph` is 0 where CUPTI cannot say which executable graph it was.
    void graphUpdated(std::uint32_t graph);

    /// While a window is open, records may still name the nodes that are destroyed.
    void keepDestroyedNodes(bool keep);

    /// Null for a node that was made in no range, or before the agent listened.
    [[nodiscard]] Origin getOrigin(wire::NodeId node) const;
    [[nodiscard]] bool wasUpdated(std::uint32_t graph) const;

private:
    mutable std::mutex m_mutex;
    std::unordered_map<wire::NodeId, Origin> m_origins;
    Origin m_latest;
    std::deque<wire::NodeId> m_destroyed;
    std::unordered_set<std::uint32_t> m_updatedGraphs;
    bool m_keepsDestroyed = false;
};

} // namespace warptally::agent
