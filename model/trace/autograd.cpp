#include "model/trace/autograd.h"

#include "model/trace/flows.h"

namespace warptally {

absl::flat_hash_map<SliceRef, SliceRef> matchForwardOps(const RankBuilder &builder)
{
    const Rank &rank = builder.rank;
    absl::flat_hash_map<SliceRef, SliceRef> forwardOps;
    for (const Flow &flow : bindFlows(builder, builder.autogradFlows, SliceKind::Operator, SliceKind::Operator))
        forwardOps.emplace(flow.to, flow.from);

    struct Numbered {
        CorrelationId correlation;
        Ns start;
        SliceRef slice;
    };
    std::vector<Numbered> forward;
    std::vector<Numbered> backward;
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        for (Row row = 0; track.kind == SliceKind::Operator && row < track.size(); ++row) {
            const CorrelationId correlation = builder.correlations[id][row];
            if (correlation != CorrelationId::None)
                (indexOf(correlation) % 2 == 0 ? forward : backward)
                    .push_back({correlation, track.start[row], {id, row}});
        }
    }
    const auto order = [](const Numbered &op) { return std::pair(indexOf(op.correlation) / 2, op.start); };
    if (!std::ranges::is_sorted(forward, {}, order))
        std::ranges::stable_sort(forward, {}, order);

    // Every operator shows the next free number, so the last to show one is the one that took it.
    for (const Numbered &op : backward) {
        const auto after = std::ranges::upper_bound(forward, order(op), {}, order);
        if (after != forward.begin() && order(*std::prev(after)).first == order(op).first)
            forwardOps.try_emplace(op.slice, std::prev(after)->slice);
    }
    return forwardOps;
}

} // namespace warptally
