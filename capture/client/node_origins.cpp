#include "capture/client/node_origins.h"

#include "capture/client/stack_tree.h"
#include "model/trace/names.h"

#include <ranges>

namespace warptally::capture {
namespace {

std::vector<HostRange> readLabels(std::string_view labels)
{
    const auto next = [&labels] {
        const std::string_view text = labels.substr(0, labels.find('\0'));
        labels.remove_prefix(std::min(text.size() + 1, labels.size()));
        return text;
    };
    std::vector<HostRange> ranges;
    while (!labels.empty()) {
        const std::string_view domain = next();
        ranges.push_back({.label = readNvtxLabel(next()), .domain = domain});
    }
    return ranges;
}

std::vector<HostRange> findCapturedRanges(const RankCapture &window, const wire::GraphNode &node)
{
    std::vector<HostRange> ranges = readLabels(window.text(node.ownRanges));
    // Autograd's thread names only operators, so it inherits from the main thread, as its launches do outside graphs.
    const auto isOperator = [](const HostRange &range) { return range.label.isOperator; };
    if (std::ranges::all_of(ranges,
                            [&](const HostRange &range) { return isOperator(range) || !range.domain.empty(); })) {
        std::vector<HostRange> inherited = readLabels(window.text(node.mainThreadRanges));
        std::erase_if(inherited, isOperator);
        ranges.insert(ranges.begin(), inherited.begin(), inherited.end());
    }
    return ranges;
}

struct CapturedNode {
    const wire::GraphNode *record = nullptr;
    std::span<const HostRange> ranges;
    StackNodeId module{};
    /// For each range, how many of the modules lie outside it.
    std::vector<std::uint32_t> outerModuleCounts;
};

/// A range lies inside the modules that all of its nodes share.
void nestRanges(const StackTree &modules, std::span<CapturedNode> nodes, std::size_t depth)
{
    const auto isSameRange = [depth](const CapturedNode &a, const CapturedNode &b) {
        return a.ranges.size() > depth && b.ranges.size() > depth &&
               a.ranges[depth].label.name == b.ranges[depth].label.name;
    };
    for (const auto group : nodes | std::views::chunk_by(isSameRange)) {
        if (group.front().ranges.size() <= depth)
            continue;
        StackNodeId common = group.front().module;
        for (const CapturedNode &node : group)
            common = modules.findCommonAncestor(common, node.module);
        for (CapturedNode &node : group)
            node.outerModuleCounts.push_back(modules[common].depth);
        nestRanges(modules, group, depth + 1);
    }
}

} // namespace

GraphLineage getLineage(const RankCapture &window)
{
    StackTree modules(window, StackTree::Content::Modules);
    StackTree frames(window, StackTree::Content::Frames);
    std::map<std::pair<wire::TextId, wire::TextId>, std::vector<HostRange>> rangesByTexts;
    std::vector<CapturedNode> nodes;
    for (const wire::GraphNode &node : window.graphNodes) {
        const auto [entry, isNew] = rangesByTexts.try_emplace({node.ownRanges, node.mainThreadRanges});
        if (isNew)
            entry->second = findCapturedRanges(window, node);
        const bool namesModules = std::ranges::any_of(
            entry->second, [](const HostRange &range) { return range.label.name.starts_with(modulePrefix); });
        nodes.push_back({&node, entry->second, namesModules ? StackNodeId::Root : modules.findOrAdd(node.stack)});
    }
    // Ids rise in the order of capture.
    std::ranges::sort(nodes, {}, [](const CapturedNode &node) { return node.record->id; });
    nestRanges(modules, nodes, 0);

    GraphLineage lineage;
    for (const CapturedNode &node : nodes) {
        GraphLineage::Origin origin;
        std::uint32_t moduleCount = 0;
        const auto appendFromStack = [&](const StackTree::Node &frame) {
            origin.push_back({.name = std::string(frame.name), .isFromPythonStack = true});
        };
        const auto appendModules = [&](std::uint32_t count) {
            while (moduleCount < count)
                appendFromStack(modules[modules.getAncestor(node.module, ++moduleCount)]);
        };
        for (const auto &[range, outerModuleCount] : std::views::zip(node.ranges, node.outerModuleCounts)) {
            appendModules(outerModuleCount);
            origin.push_back({std::string(range.label.name), range.label.isOperator});
        }
        appendModules(modules[node.module].depth);
        if (const StackNodeId frame = frames.findOrAdd(node.record->stack); frame != StackNodeId::Root)
            appendFromStack(frames[frame]);
        lineage.setOrigin(static_cast<GraphNodeId>(node.record->id), lineage.addOrigin(origin));
    }
    return lineage;
}

} // namespace warptally::capture
