#include "model/attribution/activity_labels.h"

#include "model/attribution/graph_nodes.h"
#include "model/attribution/location_resolver.h"
#include "model/attribution/stages.h"
#include "model/base/demangle.h"

#include <cmath>
#include <format>

namespace warptally {
namespace {

/// Fills the stage column, and returns the stages of the activities that have no launch, in their order.
std::vector<LabelId> labelStages(const Rank &rank, Labeller &labeller, RankLabelColumns &activityTable)
{
    const std::vector<SliceRef> ranges = findStageRanges(rank, findStageTypes(rank, labeller.rules().stage));
    std::vector<TimeRange> spans(ranges.size());
    std::ranges::transform(ranges, spans.begin(), [&](SliceRef range) { return rank.span(range); });
    IdVector<TypeId, LabelId> names(rank.types.size());
    const auto getName = [&](std::size_t range) {
        if (range == InnermostSpan::none)
            return LabelId{};
        LabelId &name = names[rank.typeId(ranges[range])];
        return name = name == LabelId{} ? labeller.label(rank.type(ranges[range]).name) : name;
    };
    InnermostSpan onHost(spans);
    const auto getRange = [&](LaunchId launch) {
        return launch == LaunchId::None ? InnermostSpan::none : onHost.at(rank.span(rank.launches[launch].call).start);
    };
    for (const LaunchId launch : rank.launches.ids())
        activityTable.columns[Dimension::Stage].push_back(getName(getRange(launch)));

    const Activities &activities = rank.activities;
    if (ranges.empty() || !std::ranges::contains(activities.launch, LaunchId::None))
        return {};
    std::vector<std::pair<TimeRange, std::size_t>> projected(ranges.size(), {TimeRange::empty(), InnermostSpan::none});
    for (Row row = 0; row < activities.size(); ++row) {
        if (const std::size_t range = getRange(activities.launch[row]); range != InnermostSpan::none) {
            projected[range].first.extendTo(activities.span(row));
            projected[range].second = range;
        }
    }
    std::ranges::sort(projected);
    std::ranges::transform(projected, spans.begin(), &std::pair<TimeRange, std::size_t>::first);
    InnermostSpan onGpu(spans);
    std::vector<LabelId> unlaunched;
    for (Row row = 0; row < activities.size(); ++row) {
        if (activities.launch[row] != LaunchId::None)
            continue;
        const std::size_t index = onGpu.at(activities.start[row]);
        unlaunched.push_back(index == InnermostSpan::none ? LabelId{} : getName(projected[index].second));
    }
    return unlaunched;
}

/// Durations of one class lie within a fifth of each other, so that one search for a profile serves them all.
constexpr double classesPerDoubling = 4;

std::uint32_t classifyDuration(Ns duration)
{
    return std::lround(classesPerDoubling * std::log2(double(std::max<Ns>(duration, 1))));
}

class ActivityLabeller
{
public:
    ActivityLabeller(const Rank &rank, const RankCandidates &candidates, Labeller &labeller,
                     RankLabelColumns &activityTable)
        : m_rank(rank), m_candidates(candidates), m_labeller(labeller), m_activityTable(activityTable),
          m_nodes(rank, labeller), m_launches(labelLaunches(rank, labeller, activityTable)),
          m_locations(rank, m_launches, candidates.positions, labeller)
    {
    }

    UnitKeys run() &&
    {
        const std::vector<LabelId> unlaunchedStages = labelStages(m_rank, m_labeller, m_activityTable);
        auto unlaunchedStage = unlaunchedStages.begin();
        const Activities &activities = m_rank.activities;
        m_activityTable.labelSet.reserve(activities.size());
        for (Row row = 0; row < activities.size(); ++row) {
            const SliceRef slice = activities.slice[row];
            const LaunchId launch = activities.launch[row];
            LabelSetKey key{slice.track,
                            m_rank.typeId(slice),
                            m_candidates.positions.empty() ? GraphPosition{} : m_candidates.positions[row],
                            m_candidates.callSites.of(row),
                            m_candidates.eagerMatches.of(row),
                            m_launches[launch].location,
                            m_locations.infer(row)};
            if (const auto origin = key.graphPosition.graph != 0 || launch == LaunchId::None ? m_nodes.getOrigin(slice)
                                                                                             : std::nullopt) {
                key.origin = *origin;
                key.hasOrigin = true;
            }
            // The context of a graph's launch says nothing about any one of its kernels.
            if (key.graphPosition.graph == 0) {
                key.unitAttribution = m_launches[launch].unitAttribution;
                key.op = m_activityTable.columns[Dimension::Op][indexOf(launch)];
                key.hasShape = m_activityTable.columns[Dimension::Shape][indexOf(launch)] != LabelId{};
            }
            if (!m_candidates.ncuProfiles.isEmpty()) {
                key.argumentTemplate = m_rank.tracks[slice.track].argumentTemplate[slice.row];
                key.durationClass = classifyDuration(activities.duration[row]);
                key.shape = key.hasShape ? m_activityTable.columns[Dimension::Shape][indexOf(launch)] : LabelId{};
            }
            if (launch == LaunchId::None && unlaunchedStage != unlaunchedStages.end())
                key.stage = *unlaunchedStage++;
            m_activityTable.labelSet.push_back(getOrCompute(m_ids, key.pack(), [&] { return add(key, slice); }));
        }
        return std::move(m_unitKeys);
    }

private:
    using PackedKey = std::array<std::uint64_t, 10>;

    struct LabelSetKey {
        TrackId track{};
        TypeId type{};
        GraphPosition graphPosition;
        CandidateId site{};
        CandidateId match{};
        ModelLocation location;
        InferredLocation inferred;
        OriginId origin{};
        LabelId stage{};
        // Of its own launch.
        UnitAttribution unitAttribution;
        LabelId op{};
        bool hasShape = false;
        bool hasOrigin = false;
        // Only where there are profiles, which tell sizes apart.
        ArgumentTemplateId argumentTemplate{};
        LabelId shape{};
        std::uint32_t durationClass = 0;

        [[nodiscard]] PackedKey pack() const
        {
            const auto join = [](auto high, auto low) { return std::uint64_t(high) << 32 | std::uint64_t(low); };
            const std::size_t flags = indexOf(location.phase) << 8 | indexOf(inferred.phase) << 4 |
                                      8U * inferred.extendsPath | 4U * inferred.replacesUnit | 2U * hasShape |
                                      1U * hasOrigin;
            return {join(track, type),
                    join(graphPosition.graph, graphPosition.position),
                    join(site, match),
                    join(origin, stage),
                    join(unitAttribution.unit, unitAttribution.method),
                    join(op, std::size_t{durationClass} << 12 | flags),
                    join(argumentTemplate, shape),
                    join(location.path, location.layer),
                    join(location.source, unitAttribution.op),
                    join(inferred.position, inferred.layer)};
        }
    };

    /// The labels that follow from a stream and a name alone.
    struct StreamKernelLabels {
        LabelId device{};
        LabelId stream{};
        LabelId kind{};
        LabelId kernel{};
    };

    /// What was recorded comes before what is inferred.
    [[nodiscard]] LabelOverrides getOverrides(const LabelSetKey &key) const
    {
        const LabelOverrides &node = m_nodes[key.origin].overrides;
        const LabelOverrides &match = m_candidates.eagerMatches.all[key.match].overrides;
        const LabelOverrides &site = m_candidates.callSites.all[key.site].overrides;
        const LabelId recordedOp = coalesce(key.op, node.op);
        const bool matchFits = recordedOp == LabelId{} || recordedOp == match.op;
        LabelOverrides overrides = key.hasShape                            ? LabelOverrides()
                                   : matchFits && match.shape != LabelId{} ? match
                                   : node.shape != LabelId{}               ? node
                                                                           : site;
        overrides.op = key.op != LabelId{} ? LabelId{} : coalesce(coalesce(node.op, match.op), site.op);
        overrides.module = coalesce(coalesce(node.module, match.module), site.module);
        overrides.stage = key.stage;
        return overrides;
    }

    /// A node that was captured under no name of the user's yields to its annotation.
    [[nodiscard]] const AttributionCandidate &getEvidence(const LabelSetKey &key) const
    {
        const UnitAttribution &node = m_nodes[key.origin].unitAttribution;
        const AttributionCandidate &match = m_candidates.eagerMatches.all[key.match];
        const bool yields =
            node.method == LabelId{} || (node.isGeneric && match.unitAttribution.method == m_annotationMethod);
        return yields && key.match != CandidateId::None ? match : m_nodes[key.origin];
    }

    UnitAttribution getUnitAttribution(const LabelSetKey &key, LabelId kernel)
    {
        if (const UnitAttribution &site = m_candidates.callSites.all[key.site].unitAttribution;
            site.method != LabelId{})
            return site;
        const UnitAttribution &evidence = getEvidence(key).unitAttribution;
        if (evidence.method != LabelId{} && !evidence.isGeneric)
            return evidence;
        const UnitAttribution &known = evidence.method != LabelId{} ? evidence : key.unitAttribution;
        if (key.inferred.replacesUnit)
            return m_locations.makeInferredUnit(key.inferred.position, known.op);
        if (known.method != LabelId{})
            return known;

        // A node that was captured outside any range is still best told apart by its position.
        const std::string unit = m_labeller.fold(formatGraphUnit(key.graphPosition, m_labeller.text(kernel)));
        const LabelId label = m_labeller.label(unit);
        // A rewrite may have replaced the position itself.
        if (const std::string prefix = formatGraphUnit(key.graphPosition, {}); unit.starts_with(prefix))
            m_unitKeys[label] = {key.graphPosition, m_labeller.label(unit.substr(prefix.size()))};
        return {label, m_labeller.label(key.hasOrigin ? "graph_node" : "graph_position")};
    }

    LabelId labelGraphPosition(GraphPosition position)
    {
        if (position.graph == 0)
            return {};
        const LabelId label = m_labeller.label(formatGraphPosition(position));
        m_unitKeys[label] = {position};
        return label;
    }

    NcuProfileIndex::Match getNcuProfile(SliceRef activity, LabelId kernel, LabelId shape, std::uint32_t durationClass)
    {
        if (m_candidates.ncuProfiles.isEmpty() || m_rank.type(activity).kind != SliceKind::Kernel)
            return {};
        const LaunchConfig config = getLaunchConfig(m_rank, activity);
        return getOrCompute(m_ncuProfiles, {kernel, config, shape, durationClass}, [&] {
            const Ns duration = std::llround(std::exp2(durationClass / classesPerDoubling));
            return m_candidates.ncuProfiles.find(m_labeller.text(kernel),
                                                 {config, m_labeller.text(shape), duration, m_rank.computeCapability});
        });
    }

    LabelSetId add(const LabelSetKey &key, SliceRef example)
    {
        const SliceType &type = m_rank.types[key.type];
        const auto [device, stream, kind, kernel] = getOrCompute(m_streamKernels, {key.track, key.type}, [&] {
            const Thread &thread = m_rank.thread(example);
            return StreamKernelLabels{m_labeller.label(thread.pid), m_labeller.label(thread.tid),
                                      m_labeller.label(getKindName(type.kind)), m_labeller.label(demangle(type.name))};
        });
        UnitAttribution unitAttribution = getUnitAttribution(key, kernel);
        if (type.kind == SliceKind::Collective)
            unitAttribution.unit = kernel;
        LabelOverrides overrides = getOverrides(key);
        const NcuProfileIndex::Match ncuProfile =
            getNcuProfile(example, kernel, coalesce(overrides.shape, key.shape), key.durationClass);
        overrides.ncuProfile = ncuProfile.ncuProfile;
        const LabelId family = type.kind == SliceKind::Kernel
                                   ? m_labeller.family(kernel, coalesce(key.op, overrides.op))
                               : type.kind == SliceKind::Collective ? m_labeller.label("nccl")
                                                                    : kind;
        const ModelLocation location =
            m_locations.resolve({&key.location, &getEvidence(key), &m_candidates.callSites.all[key.site], key.inferred,
                                 coalesce(unitAttribution.op, overrides.op)});
        const bool isOptimizerKernel = location.phase == Phase::Unknown && family == m_optimizerFamily;

        auto &columns = m_activityTable.columns;
        columns[Dimension::Rank].push_back(m_rankLabel);
        columns[Dimension::Device].push_back(device);
        columns[Dimension::Stream].push_back(stream);
        columns[Dimension::Kind].push_back(kind);
        columns[Dimension::Family].push_back(family);
        columns[Dimension::Kernel].push_back(kernel);
        columns[Dimension::Unit].push_back(unitAttribution.unit);
        columns[Dimension::Method].push_back(unitAttribution.method);
        columns[Dimension::NcuProfile].push_back(m_labeller.label(ncuProfile.isExact      ? exactNcuProfile
                                                                  : ncuProfile.ncuProfile ? representativeNcuProfile
                                                                                          : noNcuProfile));
        columns[Dimension::Layer].push_back(location.layer);
        columns[Dimension::Phase].push_back(
            m_labeller.label(phaseNames[indexOf(isOptimizerKernel ? Phase::Optimizer : location.phase)]));
        columns[Dimension::Source].push_back(location.source);
        columns[Dimension::GraphPosition].push_back(labelGraphPosition(key.graphPosition));
        m_activityTable.paths.add(location.path);
        return m_activityTable.overrides.add(overrides);
    }

    const Rank &m_rank;
    const RankCandidates &m_candidates;
    Labeller &m_labeller;
    RankLabelColumns &m_activityTable;
    GraphNodeLabels m_nodes;
    LaunchLabels m_launches;
    LocationResolver m_locations;
    LabelId m_rankLabel = m_labeller.label(std::to_string(m_rank.number));
    LabelId m_annotationMethod = m_labeller.label("annotation");
    LabelId m_optimizerFamily = m_labeller.label("optimizer");
    UnitKeys m_unitKeys;
    absl::flat_hash_map<PackedKey, LabelSetId> m_ids;
    absl::flat_hash_map<std::pair<TrackId, TypeId>, StreamKernelLabels> m_streamKernels;
    absl::flat_hash_map<std::tuple<LabelId, LaunchConfig, LabelId, std::uint32_t>, NcuProfileIndex::Match>
        m_ncuProfiles;
};

} // namespace

UnitKeys labelActivities(const Rank &rank, const RankCandidates &candidates, Labeller &labeller,
                         RankLabelColumns &activityTable)
{
    return ActivityLabeller(rank, candidates, labeller, activityTable).run();
}

} // namespace warptally
