#include "capture/client/stack_tree.h"

#include "model/attribution/scope_names.h"
#include "model/trace/names.h"

#include <ranges>

namespace warptally::capture {
namespace {

/// A launch, or an edge of a range.
struct StackSample {
    TimeRange span;
    StackNodeId node{};
    wire::StackId stack{};
};

/// A step that holds one call of the model would otherwise lie inside that.
bool enclosesModel(const HostRange &range)
{
    return !range.label.isOperator && (isStepMarker(range.label.name) || isPassRange(range.label.name));
}

Ns getSampleStart(const StackSample &sample)
{
    return sample.span.start;
}

/// Samples do not show where one call ends and the next begins. When the first stack of a call recurs, this takes the
/// longest gap since then for the boundary, and adds an empty stack there.
void separateCalls(const StackTree &tree, std::vector<StackSample> &launches)
{
    std::vector<StackSample> separators;
    const auto getGap = [&](std::size_t index) { return launches[index].span.start - launches[index - 1].span.end; };
    for (std::size_t first = 0, index = 1; index < launches.size(); ++index) {
        if (tree.findCommonAncestor(launches[first].node, launches[index].node) == StackNodeId::Root) {
            first = index;
        } else if (launches[index].stack == launches[first].stack &&
                   launches[index].stack != launches[index - 1].stack) {
            first = std::ranges::max(std::views::iota(first + 1, index + 1), {}, getGap);
            const Ns time = launches[first].span.start - getGap(first) / 2;
            separators.push_back({{time, time}});
        }
    }
    const auto middle = launches.insert(launches.end(), separators.begin(), separators.end());
    std::ranges::inplace_merge(launches, middle, {}, getSampleStart);
}

void appendSlices(const StackTree &tree, const std::vector<StackSample> &samples, std::uint32_t thread,
                  std::vector<StackSlice> &slices)
{
    std::vector<std::size_t> openSlices;
    StackNodeId previous = StackNodeId::Root;
    for (const auto &[span, node, stack] : samples) {
        const std::uint32_t commonDepth = tree[tree.findCommonAncestor(std::exchange(previous, node), node)].depth;
        openSlices.resize(commonDepth);
        for (const std::size_t index : openSlices)
            slices[index].span.extendTo(span);
        const std::size_t firstNew = slices.size();
        for (StackNodeId id = node; tree[id].depth > commonDepth; id = tree[id].parent) {
            openSlices.push_back(slices.size());
            slices.push_back({span, tree[id].name, thread});
        }
        std::ranges::reverse(std::span(slices).subspan(firstNew));
    }
}

} // namespace

StackNodeId StackTree::findOrAdd(wire::StackId stack)
{
    if (const auto known = m_idsByStack.find(stack); known != m_idsByStack.end())
        return known->second;
    const PythonFrame &frame = m_window.frames.at(stack);
    const StackNodeId parent = findOrAdd(frame.parent);
    std::string_view name = frame.name;
    if (m_content == Content::Modules) {
        // `_call_impl` and `forward` run for the same module, and a wrapper has the name of what it wraps.
        const auto module = m_window.moduleNames.find(frame.module);
        name = module == m_window.moduleNames.end() || module->second == m_nodes[parent].name ? "" : module->second;
    }
    const auto addChild = [&] { return m_nodes.add({parent, name, m_nodes[parent].depth + 1}); };
    return m_idsByStack[stack] = name.empty() ? parent : getOrCompute(m_children, {parent, name}, addChild);
}

StackNodeId StackTree::findCommonAncestor(StackNodeId a, StackNodeId b) const
{
    while (a != b) {
        StackNodeId &deeper = m_nodes[a].depth > m_nodes[b].depth ? a : b;
        deeper = m_nodes[deeper].parent;
    }
    return a;
}

StackNodeId StackTree::getAncestor(StackNodeId id, std::uint32_t depth) const
{
    while (m_nodes[id].depth > depth)
        id = m_nodes[id].parent;
    return id;
}

std::vector<StackSlice> makeStackSlices(const RankCapture &window, const WindowEvents &events,
                                        StackTree::Content content)
{
    const auto isModule = [](const HostRange &range) { return range.label.name.starts_with(modulePrefix); };
    if (window.frames.size() == 1 ||
        (content == StackTree::Content::Modules && std::ranges::any_of(events.ranges, isModule)))
        return {};

    StackTree tree(window, content);
    std::map<std::uint32_t, std::vector<StackSample>> launchesByThread;
    for (const wire::Call &call : events.calls) {
        if (call.stack != wire::StackId::None || call.effect != wire::Call::Effect::None)
            launchesByThread[call.thread].push_back({{call.start, call.end}, tree.findOrAdd(call.stack), call.stack});
    }
    for (std::vector<StackSample> &launches : launchesByThread | std::views::values) {
        std::ranges::stable_sort(launches, {}, getSampleStart);
        separateCalls(tree, launches);
    }

    std::map<std::uint32_t, std::vector<StackSample>> samplesByThread = launchesByThread;
    for (const HostRange &range : events.ranges) {
        const std::vector<StackSample> &launches = launchesByThread[range.thread];
        auto launch = std::ranges::lower_bound(launches, range.span.start, {}, getSampleStart);
        const auto end = std::ranges::lower_bound(launches, range.span.end, {}, getSampleStart);
        if (launch >= end)
            continue;
        StackNodeId common = enclosesModel(range) ? StackNodeId::Root : launch->node;
        for (; launch != end && common != StackNodeId::Root; ++launch)
            common = tree.findCommonAncestor(common, launch->node);
        for (const Ns edge : {range.span.start - 1, range.span.end + 1})
            samplesByThread[range.thread].push_back({{edge, edge}, common});
    }

    std::vector<StackSlice> slices;
    for (auto &[thread, samples] : samplesByThread) {
        std::ranges::stable_sort(samples, {}, getSampleStart);
        appendSlices(tree, samples, thread, slices);
    }
    std::erase_if(slices, [](const StackSlice &slice) { return slice.span.start == slice.span.end; });
    return slices;
}

} // namespace warptally::capture
