#include "model/analysis/collective_summary.h"

#include "model/base/text.h"

#include <format>

namespace warptally {

Bandwidth::Bandwidth(const CommShape &shape, std::optional<int> groupSize, Total transfers)
{
    if (!shape.bytes || transfers.ns <= 0)
        return;
    algorithm = double(*shape.bytes) * double(transfers.count) / double(transfers.ns);
    if (const auto factor = groupSize ? getBusFactor(shape.op, *groupSize) : std::nullopt)
        bus = *algorithm * *factor;
}

CollectiveSummary summariseCollectives(const Trace &trace, const Collectives &collectives, const WindowSet &set,
                                       Ns startupEnd)
{
    const bool hasAllRanks = std::ranges::all_of(
        trace.ranks, [&](const Rank &rank) { return rank.worldSize.value_or(0) <= std::ssize(trace.ranks); });
    const auto isInSet = [&](RankId rank, const CommCall &call) {
        return set.ranks[rank].windowByActivity[call.activity] != WindowId::None;
    };
    std::map<std::pair<CommShape, std::optional<int>>, CollectiveSummary::Kind> kinds;
    absl::flat_hash_map<std::pair<const CommShape *, int>, CollectiveSummary::Kind *> known;
    const auto getKind = [&](const Participant &one, std::optional<int> groupSize) -> CollectiveSummary::Kind & {
        return *getOrCompute(known, {&collectives.getShape(one), groupSize.value_or(0)}, [&] {
            CommShape shape = collectives.getShape(one);
            shape.peers.reset();
            const CollectiveSummary::Kind kind{
                .shape = shape, .groupSize = groupSize, .example = {one.rank, collectives.getCall(one).activity}};
            return &kinds.try_emplace({shape, groupSize}, kind).first->second;
        });
    };

    CollectiveSummary summary;
    IdVector<RankId, std::optional<CollectiveSummary::Straggler>> ranks(trace.ranks.size());
    for (const Collective &collective : collectives.matched) {
        const Participant &last = collectives.participants[collective.last];
        if (!isInSet(last.rank, collectives.getCall(last)) ||
            collectives.getCall(last).span.start - collectives.clocks[last.rank].offset <= startupEnd)
            continue;
        const CommShape &shape = collectives.getShape(last);
        const auto count = static_cast<int>(collective.count);
        CollectiveSummary::Call call{&collective, &last, shape.groupSize};
        if (shape.op == CommOp::PointToPoint || (!call.groupSize && hasAllRanks))
            call.groupSize = count;
        call.isComplete = call.groupSize && count >= *call.groupSize;
        for (const Participant &one : collectives.getParticipants(collective)) {
            ranks[one.rank] = ranks[one.rank].value_or(CollectiveSummary::Straggler{one.rank});
            ranks[one.rank]->waited += one.wait;
            call.longestWait = std::max(call.longestWait, one.wait);
            summary.matchedKernels += {1, collectives.getCall(one).span.length()};
        }
        CollectiveSummary::Straggler &late = *ranks[last.rank];
        late.caused += collective.wait;
        late.timesLast += collective.wait > 0;
        late.worst = !late.worst || collective.wait > late.worst->wait ? &collective : late.worst;
        CollectiveSummary::Kind &kind = getKind(last, call.groupSize);
        kind.transfers += {1, collective.transfer};
        kind.wait += collective.wait;
        summary.wait += collective.wait;
        summary.calls.push_back(call);
    }

    for (const RankId id : trace.ranks.ids()) {
        const Collectives::RankCalls &own = collectives.ranks[id];
        for (std::uint32_t index = 0; index < own.calls.size(); ++index) {
            if (own.collective[index] != CollectiveId::None || !isInSet(id, own.calls[index]))
                continue;
            const Total kernel{1, own.calls[index].span.length()};
            getKind({id, index}, own.shapes[own.calls[index].shape].groupSize).unmatched += kernel;
            summary.unmatchedKernels += kernel;
        }
        if (ranks[id])
            summary.stragglers.push_back(*ranks[id]);
    }
    std::ranges::stable_sort(summary.stragglers, std::greater(), &CollectiveSummary::Straggler::caused);
    for (auto &[key, kind] : kinds)
        summary.kinds.push_back(std::move(kind));
    // Labels are numbered as threads come to them, so their order must not show.
    std::ranges::sort(summary.kinds, {}, [](const CollectiveSummary::Kind &kind) {
        return std::pair(-kind.transfers.ns - kind.wait - kind.unmatched.ns, kind.example);
    });
    return summary;
}

std::string describeStragglers(const Trace &trace, std::span<const CollectiveSummary::Straggler> stragglers)
{
    constexpr std::size_t maxNamedCount = 5;
    double total = 0;
    for (const CollectiveSummary::Straggler &straggler : stragglers)
        total += double(straggler.caused);
    // Some rank is last in every call, so only a share well above an even one singles a rank out.
    const double minShare = std::clamp(1.5 / double(stragglers.size()), 0.1, 0.35);
    std::vector<std::string> parts;
    for (const CollectiveSummary::Straggler &straggler : stragglers.first(std::min(stragglers.size(), maxNamedCount))) {
        const double share = double(straggler.caused) / total;
        const int number = trace.ranks[straggler.rank].number;
        if (parts.empty())
            parts.push_back(std::format("rank {} causes {} of it", number, formatPercent(share)));
        else if (share >= minShare)
            parts.push_back(std::format("rank {} {}", number, formatPercent(share)));
    }
    if (parts.size() > 1)
        parts.back().insert(0, "and ");
    return joinText(parts, ", ");
}

WaitMap mapWaits(const Trace &trace, const Collectives &collectives, const CollectiveSummary &summary,
                 const WindowSet &steps)
{
    WaitMap map;
    for (const Rank &rank : trace.ranks) {
        map.rankNumbers.push_back(rank.number);
        map.cells.emplace_back(steps.spans.size());
    }
    for (const CollectiveSummary::Call &call : summary.calls) {
        const RankId rank = call.last->rank;
        const Row activity = collectives.getCall(*call.last).activity;
        const WindowId step = steps.ranks[rank].windowByActivity[activity];
        if (step == WindowId::None)
            continue;
        WaitMap::Cell &cell = map.cells[rank][step];
        cell.caused += call.collective->wait;
        if (call.collective->wait > cell.maximum) {
            cell.worst = trace.ranks[rank].activities.slice[activity];
            cell.maximum = call.collective->wait;
        }
    }
    return map;
}

} // namespace warptally
