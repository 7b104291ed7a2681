#pragma once

#include "model/base/ids.h"

#include <absl/container/flat_hash_map.h>

#include <cstdint>

namespace warptally {

enum class LabelId : std::uint32_t;

/// A node of the model's hierarchy, such as Model › Block › MLP › aten::mm. A parent's id is below its children's.
enum class PathId : std::uint32_t { Root };

struct PathComponent {
    LabelId name{};
    /// It stands for all layers of a stack; `Dimension::Layer` tells them apart.
    bool isRepeated = false;
    /// It was inferred from the kernel sequence.
    bool isInferred = false;
};

/// The paths of all ranks, as a tree.
class ModelPaths
{
public:
    /// Anything deeper counts as its ancestor at this depth.
    static constexpr std::uint32_t maxDepth = 64;

    PathId append(PathId parent, PathComponent component)
    {
        if (m_nodes[parent].depth == maxDepth)
            return parent;
        return getOrCompute(m_ids, {parent, component.name, component.isRepeated, component.isInferred},
                            [&] { return m_nodes.add({component, parent, m_nodes[parent].depth + 1}); });
    }

    [[nodiscard]] const PathComponent &operator[](PathId path) const { return m_nodes[path].component; }
    [[nodiscard]] PathId getParent(PathId path) const { return m_nodes[path].parent; }
    /// Outermost first.
    [[nodiscard]] std::vector<PathComponent> getComponents(PathId path) const
    {
        std::vector<PathComponent> components(m_nodes[path].depth);
        for (; path != PathId::Root; path = getParent(path))
            components[m_nodes[path].depth - 1] = m_nodes[path].component;
        return components;
    }

private:
    struct Node {
        PathComponent component;
        PathId parent{};
        std::uint32_t depth = 0;
    };

    IdVector<PathId, Node> m_nodes{Node{}};
    absl::flat_hash_map<std::tuple<PathId, LabelId, bool, bool>, PathId> m_ids;
};

} // namespace warptally
