#include "model/attribution/replays.h"

#include "model/attribution/evidence/kernel_identity.h"
#include "model/trace/names.h"

namespace warptally {

std::vector<ReplayGroup> groupReplays(const Rank &rank, const std::vector<GraphPosition> &positions)
{
    std::vector<ReplayGroup> groups;
    absl::flat_hash_map<std::vector<std::uint64_t>, std::size_t> getGroup;
    absl::flat_hash_map<std::uint32_t, std::uint32_t> graphSizes;
    std::vector<std::uint64_t> templates;
    for (const Replay &replay : rank.replays) {
        std::vector<Row> kernels;
        kernels.reserve(replay.activities.size());
        templates.clear();
        bool hasSeveralStreams = false;
        std::uint32_t size = 0;
        for (const Row row : replay.activities) {
            const SliceRef slice = rank.activities.slice[row];
            if (rank.type(slice).kind != SliceKind::Kernel)
                continue;
            kernels.push_back(row);
            templates.push_back(getTemplateKey(rank, slice));
            hasSeveralStreams = hasSeveralStreams || slice.track != rank.activities.slice[kernels.front()].track;
            size = std::max(size, positions[row].position);
        }
        if (kernels.empty())
            continue;
        std::uint32_t &graphSize = graphSizes[positions[kernels.front()].graph];
        graphSize = std::max(graphSize, size);
        const auto [group, isNew] = getGroup.try_emplace(templates, groups.size());
        if (isNew)
            groups.emplace_back();
        groups[group->second].replays.push_back(std::move(kernels));
        groups[group->second].hasSeveralStreams |= hasSeveralStreams;
    }
    for (ReplayGroup &group : groups)
        group.isPartial = group.kernels().size() < graphSizes[positions[group.kernels().front()].graph];
    return groups;
}

std::vector<Row> listLaunchedKernels(const Rank &rank)
{
    const auto roles = getCallRoles(rank);
    std::vector<std::pair<Ns, Row>> launched;
    for (Row row = 0; row < rank.activities.size(); ++row) {
        const SliceRef call = rank.launches[rank.activities.launch[row]].call;
        if (rank.activities.launch[row] != LaunchId::None && roles[rank.typeId(call)] != CallRole::GraphLaunch &&
            rank.type(rank.activities.slice[row]).kind == SliceKind::Kernel)
            launched.emplace_back(rank.span(call).start, row);
    }
    if (!std::ranges::is_sorted(launched))
        std::ranges::sort(launched);
    std::vector<Row> rows(launched.size());
    std::ranges::transform(launched, rows.begin(), &std::pair<Ns, Row>::second);
    return rows;
}

void copyToPartialReplays(const Rank &rank, const std::vector<ReplayGroup> &groups,
                          const std::vector<GraphPosition> &positions, AttributionCandidates &candidates)
{
    if (candidates.ofActivity.empty() || std::ranges::none_of(groups, &ReplayGroup::isPartial))
        return;
    const auto getKey = [&](Row row) { return std::pair(positions[row].graph, positions[row].position); };
    absl::flat_hash_map<std::pair<std::uint32_t, std::uint32_t>, std::optional<Row>> models;
    for (const ReplayGroup &group : groups) {
        for (const Row row : group.isPartial ? std::vector<Row>() : group.kernels()) {
            std::optional<Row> &model = models.try_emplace(getKey(row), row).first->second;
            if (model && candidates.of(*model) != candidates.of(row))
                model.reset();
        }
    }
    const auto getType = [&](Row row) { return rank.typeId(rank.activities.slice[row]); };
    for (const ReplayGroup &group : groups) {
        for (std::size_t index = 0; group.isPartial && index < group.replays.size(); ++index) {
            // After a lost record, positions are off by one; then no kernel of the replay can be trusted.
            const auto fits = [&](Row row) {
                const auto model = models.find(getKey(row));
                return model != models.end() && (!model->second || getType(*model->second) == getType(row));
            };
            if (!std::ranges::all_of(group.replays[index], fits))
                continue;
            for (const Row row : group.replays[index]) {
                if (const std::optional<Row> model = models[getKey(row)])
                    candidates.set(rank, row, candidates.of(*model));
            }
        }
    }
}

} // namespace warptally
