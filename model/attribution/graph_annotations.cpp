#include "model/attribution/graph_annotations.h"

#include "model/attribution/scope_paths.h"

#include <nlohmann/json.hpp>

namespace warptally {
namespace {

/// The exporter either merges the keys into the arguments, or lists the scopes' dictionaries, innermost first, as JSON
/// text in the argument `annotation`.
std::string findAnnotation(const Rank &rank, SliceRef activity, const std::string &key)
{
    if (const std::string_view value = rank.argument(activity, key); !value.empty())
        return formatJsonForDisplay(value);
    const auto scopes =
        nlohmann::json::parse(formatJsonForDisplay(rank.argument(activity, "annotation")), nullptr, false);
    for (const nlohmann::json &scope : scopes.is_array() ? scopes : nlohmann::json::array({scopes})) {
        if (scope.is_object() && scope.contains(key) && scope[key].is_string())
            return scope[key];
        if (scope.is_string() && key == "name")
            return scope;
    }
    return {};
}

bool mayHaveAnnotation(std::string_view argumentTemplate)
{
    using namespace std::string_view_literals;
    return std::ranges::any_of(std::array{"name\0"sv, "annotation\0"sv, "module_fqn\0"sv},
                               [&](std::string_view key) { return argumentTemplate.contains(key); });
}

} // namespace

void readGraphAnnotations(const Rank &rank, Labeller &labeller, AttributionCandidates &candidates)
{
    IdVector<ArgumentTemplateId, std::optional<bool>> isAnnotated(
        rank.replays.empty() ? 0 : rank.arguments.templates.size());
    absl::flat_hash_map<std::pair<ArgumentTemplateId, CandidateId>, CandidateId> annotated;
    const auto annotate = [&](SliceRef slice, CandidateId match) {
        const std::string modulePath = findAnnotation(rank, slice, "module_fqn");
        std::string name = findAnnotation(rank, slice, "name");
        name = name.empty() ? findAnnotation(rank, slice, "str") : name;
        if (modulePath.empty() && name.empty())
            return match;
        ScopePath scope = modulePath.empty() ? ScopePath() : enterAttributePath({}, modulePath, labeller);
        scope = name.empty() || name == modulePath ? scope : enterRange(scope, name, labeller);

        AttributionCandidate candidate = candidates.all[match];
        candidate.unitAttribution = {modulePath.empty() ? labeller.getRangeTitle(name)
                                                        : labeller.label(labeller.fold(modulePath)),
                                     labeller.label("annotation")};
        candidate.overrides.module = coalesce(labeller.label(modulePath), candidate.overrides.module);
        candidate.location.path = scope.path;
        candidate.location.layer = scope.layer;
        candidate.location.phase = parsePhase(findAnnotation(rank, slice, "autograd_phase"));
        return candidates.all.add(candidate);
    };
    for (const Replay &replay : rank.replays) {
        for (const Row row : replay.activities) {
            const SliceRef slice = rank.activities.slice[row];
            const ArgumentTemplateId id = rank.tracks[slice.track].argumentTemplate[slice.row];
            isAnnotated[id] = isAnnotated[id] ? isAnnotated[id] : mayHaveAnnotation(rank.arguments.templates[id]);
            if (isAnnotated[id] == true) {
                const CandidateId match = candidates.of(row);
                candidates.set(rank, row, getOrCompute(annotated, {id, match}, [&] { return annotate(slice, match); }));
            }
        }
    }
}

} // namespace warptally
