#include "model/attribution/phases.h"

#include "model/attribution/scope_names.h"
#include "model/trace/names.h"

#include <algorithm>

namespace warptally {
namespace {

Phase getTypePhase(const SliceType &type)
{
    if (type.kind == SliceKind::Range)
        return parsePhase(getRangePhase(type.name));
    if (type.kind == SliceKind::Module)
        return Phase::Forward;
    const std::string_view name = std::string_view(type.name).substr(0, type.name.find_last_not_of("0123456789") + 1);
    return type.kind == SliceKind::Operator && (name.starts_with("autograd::engine::") || name.ends_with("Backward") ||
                                                name.ends_with("::AccumulateGrad"))
               ? Phase::Backward
               : Phase::Unknown;
}

IdVector<ContextId, Phase> findContextPhases(const Rank &rank)
{
    IdVector<TypeId, std::optional<Phase>> typePhases(rank.types.size());
    IdVector<ContextId, Phase> phases(rank.contexts.size());
    for (const ContextId id : rank.contexts.ids()) {
        if (id == ContextId::None)
            continue;
        const Context &context = rank.contexts[id];
        std::optional<Phase> &phase = typePhases[rank.typeId(context.slice)];
        phase = phase ? phase : getTypePhase(rank.type(context.slice));
        // A module runs forward also where a backward pass recomputes it.
        const bool isInherited =
            phase == Phase::Unknown ||
            (rank.tracks[context.slice.track].kind == SliceKind::Module && phases[context.parent] != Phase::Unknown);
        phases[id] = isInherited ? phases[context.parent] : *phase;
    }
    return phases;
}

/// The start and phase of each step of a serving engine, in order.
std::vector<std::pair<Ns, Phase>> findEngineSteps(const Rank &rank)
{
    IdVector<TypeId, std::optional<Phase>> typePhases;
    for (const SliceType &type : rank.types) {
        const bool isMarker = type.kind == SliceKind::Range && isEngineStepMarker(type.name);
        typePhases.add(isMarker ? std::optional(parsePhase(getStepPhase(type.name))) : std::nullopt);
    }
    std::vector<std::pair<Ns, Phase>> steps;
    for (const Track &track : rank.tracks) {
        for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
            if (const std::optional<Phase> phase = typePhases[track.type[row]])
                steps.emplace_back(track.start[row], *phase);
        }
    }
    std::ranges::sort(steps);
    return steps;
}

/// From each forward operator to its backward operator.
std::vector<TimeRange> findAutogradSpans(const Rank &rank)
{
    std::vector<TimeRange> spans;
    spans.reserve(rank.forwardOps.size());
    for (const auto &[backward, forward] : rank.forwardOps)
        spans.push_back({rank.span(forward).start, rank.span(backward).start});
    return mergeSpans(std::move(spans));
}

} // namespace

Phase parsePhase(std::string_view name)
{
    const auto *const found = std::ranges::find(phaseNames, name);
    return found == phaseNames.end() ? Phase::Unknown : static_cast<Phase>(found - phaseNames.begin());
}

IdVector<LaunchId, Phase> findLaunchPhases(const Rank &rank)
{
    const auto contextPhases = findContextPhases(rank);
    const auto steps = findEngineSteps(rank);
    std::optional<std::vector<TimeRange>> autogradSpans;
    const auto getPhase = [&](const Launch &launch) {
        if (contextPhases[launch.op] == Phase::Backward)
            return Phase::Backward;
        // An engine's step lasts until the next, since it samples outside its marker.
        const Ns time = rank.span(launch.call).start;
        const auto next = std::ranges::upper_bound(steps, time, {}, &std::pair<Ns, Phase>::first);
        if (next != steps.begin() && next[-1].second != Phase::Unknown &&
            rank.findCapture(next[-1].first) == rank.findCapture(time))
            return next[-1].second;
        for (const ContextId scope : {launch.scope, launch.inheritedScope}) {
            if (contextPhases[scope] != Phase::Unknown)
                return contextPhases[scope];
        }
        if (!autogradSpans)
            autogradSpans = findAutogradSpans(rank);
        return findSpan(*autogradSpans, time) ? Phase::Forward : Phase::Unknown;
    };
    IdVector<LaunchId, Phase> phases(rank.launches.size());
    for (const LaunchId id : rank.launches.ids())
        phases[id] = id == LaunchId::None ? Phase::Unknown : getPhase(rank.launches[id]);
    return phases;
}

ForwardOps::ForwardOps(const Rank &rank) : m_rank(rank), m_backwardOps(rank.contexts.size())
{
    absl::flat_hash_map<ArgumentTemplateId, bool> isForwardTemplate;
    for (const ContextId id : rank.contexts.ids()) {
        const auto [slice, parent] = rank.contexts[id];
        if (id == ContextId::None || rank.forwardOps.empty() || rank.tracks[slice.track].kind != SliceKind::Operator)
            continue;
        // Only operators that autograd records have a sequence number, and in a backward pass those are recomputed.
        const auto isRecomputed = [&] {
            return getOrCompute(isForwardTemplate, rank.tracks[slice.track].argumentTemplate[slice.row],
                                [&] { return !rank.argument(slice, "Sequence number").empty(); }) &&
                   rank.argument(slice, "Fwd thread id") == "0";
        };
        m_backwardOps[id] = rank.forwardOps.contains(slice)                              ? id
                            : m_backwardOps[parent] == ContextId::None || isRecomputed() ? ContextId::None
                                                                                         : m_backwardOps[parent];
    }
}

std::optional<SliceRef> ForwardOps::find(const Launch &launch) const
{
    return m_rank.getForwardOp(m_backwardOps[launch.op]);
}

} // namespace warptally
