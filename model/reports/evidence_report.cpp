#include "model/reports/evidence_report.h"
#include "model/attribution/evidence/evidence.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <format>

namespace warptally {
namespace {

/// A node that was captured outside any range goes by its position too.
bool isGraphPosition(const ActivityTable &activityTable, LabelId method, LabelId unit)
{
    return activityTable.labels[method] == "graph_position" || activityTable.unitKeys.contains(unit);
}

std::string getMeaning(std::string_view method)
{
    static const std::map<std::string_view, std::string_view> meanings{
        {"inductor", "its call in Inductor's wrapper"},
        {"graph_node", "the ranges in which its graph node was captured"},
        {"eager_match", "the same kernel in an eager or capture-phase trace"},
        {"annotation", "the annotation that PyTorch attached to its graph node"},
        {"python_stack", "the Python stack of its launch or of its graph node's capture"},
        {"structure", "its position in a layer, inferred from repetition"},
        {"graph_position", "only its position in a graph"},
        {"context", "the enclosing module, range or operator"},
        {"borrowed", "inherited from the forward operator, or from the main thread"},
        {"none", "nothing encloses its launch"},
    };
    return std::string(meanings.at(method));
}

/// Kernels of one graph, or compiled kernels outside any, that another file could name.
struct UnattributedGroup {
    std::string what;
    Total total;
    bool isCompiled = false;
    bool isOneRow = false;
    std::string largestUnit;

    [[nodiscard]] std::string advice() const
    {
        if (isOneRow)
            return "Record again with nsys profile --cuda-graph-trace=node, which keeps the kernels of a replay.";
        if (isCompiled)
            return "Inductor's wrapper (--inductor): run once with TORCH_COMPILE_DEBUG=1 and give the directory "
                   "torch_compile_debug, or give Inductor's cache directory.";
        return "A trace of the same work at the same sizes without graphs, or of its capture (--eager). Record it with "
               "with_stack=True and record_shapes=True.";
    }
};

std::vector<UnattributedGroup> findGaps(const ReportRequest &request)
{
    const ActivityTable &activityTable = *request.analysis.activityTable;
    std::map<std::string, UnattributedGroup> gaps;
    for (const PivotRow &row :
         pivot(activityTable, request.windows, {Dimension::Method, Dimension::Unit, Dimension::Kernel, Dimension::Kind},
               {makeFilter(activityTable, Dimension::Kind, {"kernel", "graph"})})) {
        const std::string &method = activityTable.labels[row.key[0]];
        const std::string &unit = activityTable.labels[row.key[1]];
        const bool isCompiled = parseInductorNumber(activityTable.labels[row.key[2]]).has_value();
        const bool isPosition = isGraphPosition(activityTable, row.key[0], row.key[1]);
        if (!isPosition && (!isCompiled || method == "inductor"))
            continue;
        const auto key = activityTable.unitKeys.find(row.key[1]);
        const std::string what = key != activityTable.unitKeys.end()
                                     ? std::format("graph {}", key->second.graphPosition.graph)
                                 : isPosition ? unit
                                              : "compiled kernels";
        UnattributedGroup &gap =
            gaps.try_emplace(what, UnattributedGroup{.what = what, .largestUnit = unit}).first->second;
        gap.total += row.total;
        gap.isCompiled = gap.isCompiled || isCompiled;
        gap.isOneRow = activityTable.labels[row.key[3]] == "graph";
    }
    std::vector<UnattributedGroup> list;
    list.reserve(gaps.size());
    for (auto &[what, gap] : gaps)
        list.push_back(std::move(gap));
    std::ranges::stable_sort(list, std::greater(), [](const UnattributedGroup &gap) { return gap.total.ns; });
    return list;
}

struct FileUse {
    std::string path;
    std::string kind;
    std::string holds;
    /// Profiles name no kernels.
    std::optional<bool> isUsed;
};

std::vector<FileUse> listFiles(const ActivityTable &activityTable)
{
    std::vector<FileUse> files;
    const Evidence &evidence = *activityTable.evidence;
    for (const auto *list : {&evidence.inductor, &evidence.foundInductor}) {
        for (const auto &file : *list)
            files.push_back({file.path, "inductor",
                             formatCount(std::ssize(*file.content), "wrapper") +
                                 (list == &evidence.inductor ? "" : ", found from kernel_file"),
                             activityTable.usedEvidence.contains(file.path)});
    }
    for (const auto &file : std::array{std::span(evidence.eager), std::span(evidence.foundEager)} | std::views::join)
        files.push_back({file.path, "eager", formatCount(std::ssize(file.content->ranks), "rank"),
                         activityTable.usedEvidence.contains(file.path)});
    for (const auto &file : evidence.ncu)
        files.push_back({file.path, "ncu", formatCount(std::ssize(*file.content), "profile")});
    return files;
}

Report buildEvidenceReport(const ReportRequest &request)
{
    const ActivityTable &activityTable = *request.analysis.activityTable;
    const PivotNode methods =
        buildPivotTree(activityTable, request.windows, {Dimension::Method}, {makeKernelFilter(activityTable)});
    const std::vector<UnattributedGroup> gaps = findGaps(request);
    const std::vector<FileUse> files = listFiles(activityTable);
    Report report{.bars = {{"Kernel sum"}}};
    ReportTable &methodTable = report.addTable(
        "Methods", "methods",
        {{"Method", "method"}, "A kernel's unit is from", {"Kernels", "count"}, {"Sum", "ns"}, {"Share", "share"}});
    for (const PivotNode &method : methods.children) {
        const std::string &name = activityTable.labels[method.label];
        report.bars.front().parts.push_back({name, method.total.ns});
        methodTable.rows.push_back({{name, getMeaning(name), method.total.count, cell::Time{method.total.ns},
                                     cell::Fraction{method.total.getShareOf(methods.total)}},
                                    TilePath{{"method", name}},
                                    name});
    }
    ReportTable &gapTable =
        report.addTable(gaps.empty() ? "" : "Unnamed", "unnamed",
                        {{"Kernels of", "what"}, {"What would name them", "needs"}, {"Count", "count"}, {"Sum", "ns"}});
    for (const UnattributedGroup &gap : gaps)
        gapTable.rows.push_back({{gap.what, gap.advice(), gap.total.count, cell::Time{gap.total.ns}},
                                 TilePath{{"unit", gap.largestUnit}},
                                 {},
                                 gap.advice()});
    ReportTable &fileTable =
        report.addTable(files.empty() ? "" : "Files", "files",
                        {{"File", "path"}, {"Kind", "kind"}, {"Holds", "holds"}, {"Names kernels", "used"}});
    for (const FileUse &file : files)
        fileTable.rows.push_back({{file.path, file.kind, file.holds, file.isUsed ? Cell(*file.isUsed) : Cell()}});

    const Total unnamed = measureUnnamedTime(activityTable, request.windows).first;
    report.summary.push_back(
        unnamed.count > 0 ? std::format("{} sum, {} of kernel time, is known only by its position in a graph.",
                                        formatShortTime(unnamed.ns), formatPercent(unnamed.getShareOf(methods.total)))
                          : "No kernel is known only by its position in a graph.");
    if (!gaps.empty())
        report.summary.push_back(std::format("To name {}: {}", gaps.front().what, gaps.front().advice()));
    return report;
}

} // namespace

std::pair<Total, Total> measureUnnamedTime(const ActivityTable &activityTable, const WindowSet &windows)
{
    std::pair<Total, Total> time;
    for (const PivotRow &row :
         pivot(activityTable, windows, {Dimension::Method, Dimension::Unit}, {makeKernelFilter(activityTable)})) {
        time.first += isGraphPosition(activityTable, row.key[0], row.key[1]) ? row.total : Total();
        time.second += row.total;
    }
    return time;
}

const ReportKind evidenceReport{
    "evidence",
    "Attribution sources",
    "How units were found, and which file would name the rest",
    "Kernel sums by the method that found their unit. A kernel keeps its position in its graph wherever the evidence "
    "allows more than one name.",
    buildEvidenceReport,
};

} // namespace warptally
