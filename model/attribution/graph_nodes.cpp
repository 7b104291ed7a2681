#include "model/attribution/graph_nodes.h"

#include "model/attribution/python_stacks.h"
#include "model/attribution/scope_names.h"
#include "model/attribution/scope_paths.h"
#include "model/trace/names.h"

namespace warptally {
namespace {

AttributionCandidate labelOrigin(const GraphLineage::Origin &origin, Labeller &labeller)
{
    LabelId title{};
    LabelId op{};
    LabelOverrides overrides;
    ScopePath scope;
    Phase phase = Phase::Unknown;
    LabelId source{};
    bool isGeneric = true;
    bool isTitleFromStack = false;
    for (const GraphLineage::Frame &frame : origin) {
        if (frame.isOperator) {
            overrides.op = labeller.label(frame.name);
            overrides.shape = labeller.label(formatJsonForDisplay(frame.shape));
            op = isBookkeepingOp(frame.name) ? op : overrides.op;
        } else if (frame.name.starts_with(modulePrefix)) {
            overrides.module = labeller.label(frame.name.substr(modulePrefix.size()));
            title = labeller.label(labeller.fold(frame.name.substr(modulePrefix.size())));
            scope = enterAttributePath(scope, frame.name.substr(modulePrefix.size()), labeller);
            isGeneric = false;
            isTitleFromStack = frame.isFromPythonStack;
        } else if (frame.isFromPythonStack) {
            source = labeller.label(getFrameSource(frame.name));
        } else if (!isFrameworkRange(frame.name)) {
            title = labeller.getRangeTitle(frame.name);
            isTitleFromStack = false;
            scope = enterRange(scope, frame.name, labeller);
            phase = std::max(phase, parsePhase(getRangePhase(frame.name)));
            isGeneric = isGeneric && isPassRange(frame.name);
        }
    }
    // The kernel's position says more than a step marker around the whole graph would.
    if (title == LabelId{} && op == LabelId{})
        return {.location = {.source = source}};
    return {{labeller.unit(title, op), labeller.label(isTitleFromStack ? pythonStackCategory : "graph_node"), op,
             isGeneric},
            overrides,
            {.path = scope.path, .layer = scope.layer, .source = source, .phase = phase}};
}

} // namespace

GraphNodeLabels::GraphNodeLabels(const Rank &rank, Labeller &labeller) : m_rank(rank)
{
    for (const GraphLineage::Origin &origin : rank.lineage.origins())
        m_labels.add(labelOrigin(origin, labeller));
}

std::optional<OriginId> GraphNodeLabels::getOrigin(SliceRef activity) const
{
    if (m_rank.lineage.nodes().empty())
        return std::nullopt;
    const std::string_view node = m_rank.argument(activity, graphNodeArgument);
    const OriginId origin = m_rank.lineage.getOrigin(node);
    return origin != OriginId::None || m_rank.lineage.resolves(node) ? std::optional(origin) : std::nullopt;
}

} // namespace warptally
