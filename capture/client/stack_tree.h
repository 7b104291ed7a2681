#pragma once

#include "capture/client/rank_capture.h"

namespace warptally::capture {

enum class StackNodeId : std::uint32_t { Root };

/// A window's Python stacks, reduced to the modules or to the user's frames in them.
class StackTree
{
public:
    enum class Content { Modules, Frames };
    struct Node {
        StackNodeId parent{};
        std::string_view name;
        std::uint32_t depth = 0;
    };

    StackTree(const RankCapture &window, Content content) : m_window(window), m_content(content) {}

    StackNodeId findOrAdd(wire::StackId stack);
    [[nodiscard]] StackNodeId findCommonAncestor(StackNodeId a, StackNodeId b) const;
    [[nodiscard]] StackNodeId getAncestor(StackNodeId id, std::uint32_t depth) const;
    const Node &operator[](StackNodeId id) const { return m_nodes[id]; }

private:
    const RankCapture &m_window;
    Content m_content;
    IdVector<StackNodeId, Node> m_nodes{Node{}};
    absl::flat_hash_map<wire::StackId, StackNodeId> m_idsByStack{{wire::StackId::None, StackNodeId::Root}};
    absl::flat_hash_map<std::pair<StackNodeId, std::string_view>, StackNodeId> m_children;
};

/// A module or frame, around consecutive launches of one thread.
struct StackSlice {
    TimeRange span;
    std::string_view name;
    std::uint32_t thread = 0;
};

/// Each slice comes before those inside it. It also encloses each range all of whose launches it holds, so that ranges
/// and slices nest. There are no modules if the program names them itself, through `warptally_torch`.
std::vector<StackSlice> makeStackSlices(const RankCapture &window, const WindowEvents &events,
                                        StackTree::Content content);

} // namespace warptally::capture
