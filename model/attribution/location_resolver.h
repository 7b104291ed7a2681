#pragma once

#include "model/attribution/rank_structure.h"

namespace warptally {

/// Labels `layer/attention/qkv` and its components.
enum class PositionId : std::uint32_t { None };

/// What inference says of one activity, and how far it applies beside the real names.
struct InferredLocation {
    PositionId position = PositionId::None;
    std::uint32_t layer = 0;
    Phase phase = Phase::Unknown;
    /// Its launch's scope names no part of a layer.
    bool extendsPath = false;
    /// Nor any other part of the model.
    bool replacesUnit = false;
};

/// What each source says of one activity. The pointers are never null.
struct LocationSources {
    const ModelLocation *launch = nullptr;
    /// From its graph node, annotation or eager match; or stored by a cut.
    const AttributionCandidate *evidence = nullptr;
    const AttributionCandidate *callSite = nullptr;
    InferredLocation inferred;
    /// The operator, if the trace or evidence has one.
    LabelId op{};
};

/// Combines real names with inferred structure. Real names win.
class LocationResolver
{
public:
    LocationResolver(const Rank &rank, const LaunchLabels &launches, const std::vector<GraphPosition> &positions,
                     Labeller &labeller);

    InferredLocation infer(Row activity);

    UnitAttribution makeInferredUnit(PositionId position, LabelId op);
    ModelLocation resolve(const LocationSources &sources);

private:
    struct PositionLabels {
        LabelId title{};
        LabelId kind{};
        LabelId sublayer{};
        LabelId name{};
    };

    PositionId findOrAddPosition(std::uint32_t kind, const LayerPosition &position);

    const Rank &m_rank;
    const LaunchLabels &m_launches;
    const std::vector<GraphPosition> &m_graphPositions;
    Labeller &m_labeller;
    RankStructure m_structure;
    LabelId m_method = m_labeller.label("structure");
    absl::flat_hash_map<std::pair<PositionId, LabelId>, LabelId> m_units;
    IdVector<PositionId, PositionLabels> m_positions{PositionLabels{}};
    /// Names are keyed by address, which is faster and at worst gives one position two ids.
    absl::flat_hash_map<std::pair<const char *, std::uint64_t>, PositionId> m_positionIds;
};

} // namespace warptally
