#include "model/analysis/model_tree.h"

#include "model/attribution/python_stacks.h"
#include "model/base/text.h"

#include <algorithm>
#include <format>
#include <ranges>

namespace warptally {
namespace {

class ModelTreeBuilder
{
public:
    ModelTreeBuilder(const ActivityTable &activityTable, ModelTree::Options options)
        : m_table(activityTable), m_options(options)
    {
    }

    void addRank(RankId id, const std::vector<Row> &selectedRows)
    {
        const Rank &rank = m_table.trace->ranks[id];
        const RankLabelColumns &labels = m_table.ranks[id];
        std::vector<TreeNodeId> &leaves = m_tree.leaves.emplace_back();
        leaves.reserve(rank.activities.size());
        if (m_options.hierarchy == Hierarchy::Model)
            findModelLeaves(labels, leaves);
        else
            findStackLeaves(rank, labels, leaves);

        // Consecutive activities of one label set mostly share their leaf.
        IdVector<LabelSetId, std::pair<TreeNodeId, Total>> pending(labels.paths.size());
        const auto flush = [&](LabelSetId labelSet) {
            const auto getLabel = [&](Dimension dimension) { return labels.columns[dimension][indexOf(labelSet)]; };
            if (const auto [leaf, total] = std::exchange(pending[labelSet], {}); leaf != TreeNodeId::Root)
                m_leafTotals[{leaf, getLabel(Dimension::Layer), getLabel(Dimension::Phase),
                              getLabel(Dimension::Family)}] += total;
        };
        for (const Row row : selectedRows) {
            auto &[leaf, total] = pending[labels.labelSet[row]];
            if (leaf != leaves[row])
                flush(labels.labelSet[row]);
            leaf = leaves[row];
            total += {rank.activities.count(row), rank.activities.duration[row]};
        }
        for (const LabelSetId labelSet : pending.ids())
            flush(labelSet);
    }

    ModelTree finish() &&
    {
        absl::flat_hash_map<std::pair<TreeNodeId, LabelId>, Ns> familyTimes;
        for (const auto &[key, total] : m_leafTotals) {
            const auto [leaf, layerLabel, phaseLabel, family] = key;
            const auto layer = parseInteger(m_table.labels[layerLabel]);
            const Phase phase = parsePhase(m_table.labels[phaseLabel]);
            m_tree.nodes[leaf].selfTime += total.ns;
            for (TreeNodeId id = leaf;; id = m_tree.nodes[id].parent) {
                ModelTree::Node &node = m_tree.nodes[id];
                node.total += total;
                node.timeByPhase[indexOf(phase)] += total.ns;
                if (layer && node.isInLayer)
                    node.timeByLayer[*layer] += total.ns;
                familyTimes[{id, family}] += total.ns;
                if (id == TreeNodeId::Root)
                    break;
            }
        }
        IdVector<TreeNodeId, Ns> maxFamilyTimes(m_tree.nodes.size(), -1);
        for (const auto &[key, time] : familyTimes) {
            std::string &family = m_tree.nodes[key.first].family;
            if (std::tie(time, family) > std::tie(maxFamilyTimes[key.first], m_table.labels[key.second]))
                std::tie(maxFamilyTimes[key.first], family) = std::tie(time, m_table.labels[key.second]);
        }
        linkChildren();
        return std::move(m_tree);
    }

private:
    TreeNodeId findOrAddChild(TreeNodeId parent, const std::string &name, PathComponent flags = {},
                              bool isKernel = false)
    {
        const TreeNodeId id = getOrCompute(m_children, {parent, m_names.intern(name), isKernel}, [&] {
            return m_tree.nodes.add(
                {.name = name, .parent = parent, .isInferred = flags.isInferred, .isKernel = isKernel});
        });
        ModelTree::Node &node = m_tree.nodes[id];
        node.isRepeated = node.isRepeated || flags.isRepeated;
        node.isInLayer = node.isRepeated || m_tree.nodes[parent].isInLayer;
        return id;
    }

    TreeNodeId findOrAddPath(PathId path, LabelId layer)
    {
        if (path == PathId::Root)
            return TreeNodeId::Root;
        return getOrCompute(m_pathNodes, {path, layer}, [&] {
            const PathComponent &component = m_table.paths[path];
            const std::string &name = m_table.labels[component.name];
            const TreeNodeId node =
                findOrAddChild(findOrAddPath(m_table.paths.getParent(path), layer), name, component);
            if (!component.isRepeated || layer == LabelId{})
                return node;
            const std::string &index = m_table.labels[layer];
            return findOrAddChild(node,
                                  name.ends_with('*') ? name.substr(0, name.size() - 1) + index : name + ' ' + index,
                                  {.isInferred = component.isInferred});
        });
    }

    TreeNodeId findOrAddKernel(TreeNodeId parent, LabelId kernel)
    {
        return getOrCompute(m_kernelNodes, {parent, kernel},
                            [&] { return findOrAddChild(parent, m_table.labels[kernel], {}, true); });
    }

    void findModelLeaves(const RankLabelColumns &labels, std::vector<TreeNodeId> &leaves)
    {
        IdVector<LabelSetId, TreeNodeId> leafByLabelSet;
        for (const LabelSetId id : labels.paths.ids()) {
            const LabelId layer = m_options.unfoldsLayers ? labels.columns[Dimension::Layer][indexOf(id)] : LabelId{};
            leafByLabelSet.add(findOrAddKernel(findOrAddPath(labels.paths[id], layer),
                                               labels.columns[Dimension::Kernel][indexOf(id)]));
        }
        for (const LabelSetId id : labels.labelSet)
            leaves.push_back(leafByLabelSet[id]);
    }

    void findStackLeaves(const Rank &rank, const RankLabelColumns &labels, std::vector<TreeNodeId> &leaves)
    {
        constexpr std::uint32_t maxDepth = 256;
        const PythonStacks stacks = findPythonStacks(rank);
        IdVector<ContextId, std::pair<TreeNodeId, std::uint32_t>> frameNodes(stacks.frames.size());
        for (const ContextId id : stacks.frames.ids()) {
            const auto [parent, depth] = frameNodes[stacks.frames[id].parent];
            frameNodes[id] =
                id == ContextId::None || depth == maxDepth
                    ? std::pair(parent, depth)
                    : std::pair(findOrAddChild(parent, rank.type(stacks.frames[id].slice).name), depth + 1);
        }
        absl::flat_hash_map<std::tuple<TreeNodeId, LabelId, LabelId>, TreeNodeId> known;
        for (Row row = 0; row < rank.activities.size(); ++row) {
            const TreeNodeId frame = stacks.innermost.empty()
                                         ? TreeNodeId::Root
                                         : frameNodes[stacks.innermost[rank.activities.launch[row]]].first;
            const LabelId op = labels.label(rank, Dimension::Op, row);
            const LabelId kernel = labels.label(rank, Dimension::Kernel, row);
            leaves.push_back(getOrCompute(known, {frame, op, kernel}, [&] {
                return findOrAddKernel(op == LabelId{} ? frame : findOrAddChild(frame, m_table.labels[op]), kernel);
            }));
        }
    }

    void linkChildren()
    {
        auto &nodes = m_tree.nodes;
        for (const TreeNodeId id : nodes.ids()) {
            if (id != TreeNodeId::Root && nodes[id].total.count > 0)
                nodes[nodes[id].parent].children.push_back(id);
        }
        for (ModelTree::Node &node : nodes) {
            std::ranges::sort(node.children, [&](TreeNodeId a, TreeNodeId b) {
                return std::tie(nodes[b].total.ns, nodes[a].name, a) < std::tie(nodes[a].total.ns, nodes[b].name, b);
            });
        }
    }

    enum class NameId : std::uint32_t {};

    const ActivityTable &m_table;
    ModelTree::Options m_options;
    ModelTree m_tree;
    StringPool<NameId> m_names;
    absl::flat_hash_map<std::tuple<TreeNodeId, NameId, bool>, TreeNodeId> m_children;
    absl::flat_hash_map<std::pair<PathId, LabelId>, TreeNodeId> m_pathNodes;
    absl::flat_hash_map<std::pair<TreeNodeId, LabelId>, TreeNodeId> m_kernelNodes;
    /// By leaf, layer, phase and family.
    absl::flat_hash_map<std::tuple<TreeNodeId, LabelId, LabelId, LabelId>, Total> m_leafTotals;
};

} // namespace

std::vector<std::string> ModelTree::getPath(TreeNodeId node) const
{
    std::vector<std::string> path;
    for (; node != TreeNodeId::Root; node = nodes[node].parent)
        path.push_back(nodes[node].name);
    std::ranges::reverse(path);
    return path;
}

std::vector<TreeNodeId> ModelTree::listPreorder() const
{
    std::vector<TreeNodeId> order;
    for (std::vector<TreeNodeId> stack{TreeNodeId::Root}; !stack.empty();) {
        order.push_back(stack.back());
        stack.pop_back();
        stack.append_range(nodes[order.back()].children | std::views::reverse);
    }
    return order;
}

ActivityFlags ModelTree::flagActivities(TreeNodeId node) const
{
    IdVector<TreeNodeId, bool> isUnder(nodes.size());
    for (const TreeNodeId id : nodes.ids())
        isUnder[id] = id == node || isUnder[nodes[id].parent];
    ActivityFlags flags;
    for (const std::vector<TreeNodeId> &rankLeaves : leaves)
        flags.emplace_back(std::from_range,
                           rankLeaves | std::views::transform([&](TreeNodeId leaf) { return bool(isUnder[leaf]); }));
    return flags;
}

ModelTree buildModelTree(const ActivityTable &activityTable, const WindowSet &windows,
                         const std::vector<DimensionFilter> &where, ModelTree::Options options,
                         const Progress &progress)
{
    ModelTreeBuilder builder(activityTable, options);
    for (const RankId id : activityTable.ranks.ids()) {
        progress.throwIfCancelled();
        builder.addRank(id, selectActivities(activityTable, windows, id, where));
    }
    return std::move(builder).finish();
}

} // namespace warptally
