#include "model/attribution/location_resolver.h"

#include "model/attribution/scope_paths.h"

#include <format>

namespace warptally {

LocationResolver::LocationResolver(const Rank &rank, const LaunchLabels &launches,
                                   const std::vector<GraphPosition> &positions, Labeller &labeller)
    : m_rank(rank), m_launches(launches), m_graphPositions(positions), m_labeller(labeller),
      m_structure(rank, launches, positions, labeller)
{
}

PositionId LocationResolver::findOrAddPosition(std::uint32_t kind, const LayerPosition &position)
{
    const std::uint64_t numbers = std::uint64_t{kind} << 32 | indexOf(position.sublayer) << 16 | position.ordinal;
    return getOrCompute(m_positionIds, {position.name.data(), numbers}, [&] {
        constexpr std::string_view sublayers[] = {"", "attention", "mlp", "moe"};
        const std::string_view sublayer = sublayers[indexOf(position.sublayer)];
        const std::string kindName = kind == 1 ? "layer" : std::format("layer#{}", kind);
        const std::string name =
            position.ordinal == 0 ? std::string(position.name) : std::format("{}#{}", position.name, position.ordinal);
        const std::string title = std::format("{}/{}{}{}", kindName, sublayer, sublayer.empty() ? "" : "/", name);
        return m_positions.add({m_labeller.label(m_labeller.fold(title)), m_labeller.label(kindName),
                                m_labeller.label(sublayer), m_labeller.label(name)});
    });
}

InferredLocation LocationResolver::infer(Row activity)
{
    const InferredLayers::Kernel kernel = m_structure.find(activity);
    if (kernel.run == LayerRunId::None)
        return {};
    const InferredLayers::Run &run = m_structure.getRun(kernel.run);
    const LaunchLabel &launch = m_launches[m_rank.activities.launch[activity]];
    const bool isReplayed = !m_graphPositions.empty() && m_graphPositions[activity].graph != 0;

    // Where modules state the layers, they also state what lies outside them.
    const LaunchLabel &firstLaunch = m_launches[m_rank.activities.launch[run.firstKernel]];
    if (!isReplayed && firstLaunch.location.layer != LabelId{} && !firstLaunch.isBetweenFsdpHooks &&
        launch.location.layer == LabelId{})
        return {};

    const bool hasNoPart = isReplayed || launch.partScope == ContextId::None;
    const bool extendsPath = hasNoPart || ((launch.location.layer == LabelId{} || launch.isBetweenFsdpHooks) &&
                                           m_structure.spansLayers(launch.partScope));
    // A block without attention is the weaker inference, so it yields to any range that the user named.
    const bool replacesTitle =
        launch.hasTrivialTitle ||
        (run.hasMixers && (launch.unitAttribution.isGeneric || m_structure.isWholeModel(launch.partTitle)));
    return {.position = findOrAddPosition(run.kind, kernel.position),
            .layer = run.index,
            .phase = run.isBackward  ? Phase::Backward
                     : run.hasMixers ? Phase::Forward
                                     : Phase::Unknown,
            .extendsPath = extendsPath,
            .replacesUnit = isReplayed || (extendsPath && replacesTitle)};
}

UnitAttribution LocationResolver::makeInferredUnit(PositionId position, LabelId op)
{
    return {getOrCompute(m_units, {position, op}, [&] { return m_labeller.unit(m_positions[position].title, op); }),
            m_method, op};
}

ModelLocation LocationResolver::resolve(const LocationSources &sources)
{
    const ModelLocation &evidence = sources.evidence->location;
    const AttributionCandidate &callSite = *sources.callSite;
    const InferredLocation &inferred = sources.inferred;
    ModelLocation location = *sources.launch;
    location.source = coalesce(coalesce(callSite.location.source, evidence.source), location.source);
    if (callSite.isStored)
        return {callSite.location.path, callSite.location.layer, location.source, callSite.location.phase};

    location.path = evidence.path != PathId::Root ? evidence.path : location.path;
    location.layer = coalesce(evidence.layer, location.layer);
    // An engine's marker says more than that the pass was forward.
    if (evidence.phase != Phase::Unknown && location.phase <= Phase::Optimizer)
        location.phase = evidence.phase;
    if (location.phase == Phase::Unknown)
        location.phase = inferred.phase;

    const bool isNamedByEvidence =
        !sources.evidence->unitAttribution.isGeneric && sources.evidence->unitAttribution.method != LabelId{};
    LabelId statedLayer{};
    if (!callSite.modulePath.empty()) {
        const ScopePath scope = enterAttributePath({location.path, location.layer}, callSite.modulePath, m_labeller);
        location.path = scope.path;
        statedLayer = scope.layer;
    } else if (inferred.extendsPath && !isNamedByEvidence) {
        const PositionLabels &labels = m_positions[inferred.position];
        if (location.layer == LabelId{})
            location.path = m_labeller.appendPath(location.path, {labels.kind, true, true});
        for (const LabelId name : {labels.sublayer, labels.name})
            location.path = m_labeller.appendPath(location.path, {name, false, true});
    }
    // One wrapper may serve every layer, and then states the index of the one that was compiled.
    if (location.layer == LabelId{})
        location.layer =
            inferred.position != PositionId::None ? m_labeller.label(std::to_string(inferred.layer)) : statedLayer;
    location.path = m_labeller.appendPath(location.path, {coalesce(callSite.unitAttribution.unit, sources.op)});
    return location;
}

} // namespace warptally
