#pragma once

#include "model/base/ids.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>

namespace warptally {

/// The argument of a replayed activity that names its node.
inline constexpr std::string_view graphNodeArgument = "graph node id";

enum class GraphNodeId : std::uint64_t {};
enum class OriginId : std::uint32_t { None };

/// Where each node of a process's CUDA graphs came from: the slices that were open when it was captured. They lie
/// before the recording, so only their names are known.
class GraphLineage
{
public:
    struct Frame {
        std::string name;
        /// Otherwise it is a module or a range, as its name tells.
        bool isOperator = false;
        /// An operator's input dimensions, as JSON, where they were recorded.
        std::string shape;
        /// It is a module or, named `FILE(LINE): FUNCTION`, a frame of the Python stack.
        bool isFromPythonStack = false;

        auto operator<=>(const Frame &) const = default;
    };
    /// Outermost first.
    using Origin = std::vector<Frame>;

    /// Equal origins get one id.
    OriginId addOrigin(const Origin &origin);
    void setOrigin(GraphNodeId node, OriginId origin) { m_nodes[node] = origin; }
    /// Takes in what another capture of the same process knows.
    void merge(const GraphLineage &other);

    /// `nodeArgument` is the value of `graphNodeArgument`, or empty.
    [[nodiscard]] OriginId getOrigin(std::string_view nodeArgument) const;
    /// Whether the node's capture was seen, even if nothing was open around it.
    [[nodiscard]] bool resolves(std::string_view nodeArgument) const { return find(nodeArgument).has_value(); }
    /// The first stands for `None`.
    [[nodiscard]] const IdVector<OriginId, Origin> &origins() const { return m_origins; }
    [[nodiscard]] const absl::flat_hash_map<GraphNodeId, OriginId> &nodes() const { return m_nodes; }

private:
    [[nodiscard]] std::optional<OriginId> find(std::string_view nodeArgument) const;

    IdVector<OriginId, Origin> m_origins{Origin{}};
    std::map<Origin, OriginId> m_originIds;
    absl::flat_hash_map<GraphNodeId, OriginId> m_nodes;
};

} // namespace warptally
