#include "model/analysis/model_tree.h"
#include "model/base/errors.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <format>

namespace warptally {
namespace {

ReportJson makePhasesJson(const ModelTree::Node &node)
{
    ReportJson json = ReportJson::object();
    for (const auto &[name, time] : std::views::zip(phaseNames, node.timeByPhase) | std::views::drop(1)) {
        if (time != 0)
            json[std::string(name)] = time;
    }
    return json;
}

std::string describeLayers(const ModelTree &tree, const std::vector<TreeNodeId> &order)
{
    std::vector<std::string> stacks;
    for (const TreeNodeId id : order) {
        const ModelTree::Node &node = tree.nodes[id];
        if (const double share = node.total.getShareOf(tree.nodes.front().total); node.isRepeated && share >= 0.01)
            stacks.push_back(std::format("{} × {}{} ({})", node.name, node.getInstanceCount(),
                                         node.isInferred ? ", inferred" : "", formatPercent(share)));
    }
    return stacks.empty() ? "No repeated layers were found." : std::format("Layers: {}.", joinText(stacks, "; "));
}

Report buildTreeReport(const ReportRequest &request)
{
    const auto option = request.options.find("--hierarchy");
    const std::string hierarchy = option == request.options.end() ? "model" : option->second;
    if (hierarchy != "model" && hierarchy != "stack")
        throw UsageError(std::format("--hierarchy is '{}'; choose from model, stack", hierarchy));
    const ActivityTable &activityTable = *request.analysis.activityTable;
    const ModelTree tree =
        buildModelTree(activityTable, request.windows, {makeKernelFilter(activityTable)},
                       {hierarchy == "model" ? Hierarchy::Model : Hierarchy::Stack}, request.progress);
    const Total total = tree.nodes.front().total;
    const std::vector<TreeNodeId> order = tree.listPreorder();

    Report report{{std::format("{} sum of {}.", formatShortTime(total.ns), formatCount(total.count, "kernel"))}};
    const auto hasFrames = [](const Rank &rank) {
        return std::ranges::contains(rank.tracks, SliceKind::Python, &Track::kind);
    };
    if (hierarchy == "model")
        report.summary.push_back(describeLayers(tree, order));
    else if (std::ranges::none_of(request.analysis.trace->ranks, hasFrames))
        report.summary.emplace_back("The trace has no Python stacks. Record it with with_stack=True.");
    report.fields = {{"hierarchy", hierarchy}};
    ReportTable &table = report.addTable("Nodes", "nodes",
                                         {"Path",
                                          {"", "path"},
                                          {"Sum", "ns"},
                                          {"Self", "self_ns"},
                                          "Share",
                                          {"Kernels", "count"},
                                          {"Instances", "instance_count"},
                                          {"Inferred", "inferred"},
                                          {"", "ns_by_phase"}});
    table.sortColumn = 2;
    for (const TreeNodeId id : order) {
        const ModelTree::Node &node = tree.nodes[id];
        const std::vector<std::string> path = tree.getPath(id);
        const Cell pathText = request.isForJson ? Cell() : path.empty() ? "(all)" : joinText(path, " › ");
        table.rows.push_back(
            {{pathText, request.isForJson ? toJsonCell(path) : Cell(), cell::Time{node.total.ns},
              cell::Time{node.selfTime}, cell::Fraction{node.total.getShareOf(total)}, node.total.count,
              node.getInstanceCount(), node.isInferred, toJsonCell(makePhasesJson(node))}});
    }
    return report;
}

} // namespace

const ReportKind treeReport{
    "tree",
    "Model tree",
    "Kernel time by the model's hierarchy, down to operators and kernels",
    "Kernel durations, added over ranks and streams. A node's ns includes its children's, and repeated layers are one "
    "node. Nodes marked as inferred come from repetition in the kernel sequence, not from names in the trace.",
    buildTreeReport,
    {{"--hierarchy", "model|stack", "Nest by module path and inferred layers (the default), or by Python stack"}},
};

} // namespace warptally
