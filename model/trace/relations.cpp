#include "model/trace/relations.h"

#include "model/trace/slice_stack_sweep.h"

namespace warptally {

LaunchId findLaunchBehind(const Rank &rank, SliceRef slice)
{
    if (!isActivity(rank.type(slice).kind))
        return rank.getLaunch(slice);
    return rank.activities.launch[rank.getActivity(slice).value()];
}

std::vector<Row> getActivities(const Rank &rank, LaunchId launch, std::size_t maximum)
{
    std::vector<Row> rows;
    const std::vector<LaunchId> &launches = rank.activities.launch;
    for (auto index = std::ranges::find(launches, launch); index != launches.end() && rows.size() < maximum;
         index = std::find(index + 1, launches.end(), launch))
        rows.push_back(static_cast<Row>(index - launches.begin()));
    return rows;
}

std::vector<SliceRef> getPythonStack(const Rank &rank, SliceRef slice)
{
    std::vector<TrackId> tracks;
    for (const SliceKind kind : {SliceKind::Python, SliceKind::Module}) {
        if (const auto track = rank.findTrack(rank.tracks[slice.track].thread, kind))
            tracks.push_back(*track);
    }
    IdVector<ContextId, Context> chain{Context{}};
    std::vector<SliceRef> frames;
    for (ContextId id = SliceStackSweep(rank, tracks, chain).findEnclosingContext(rank.span(slice));
         id != ContextId::None; id = chain[id].parent) {
        if (chain[id].slice != slice)
            frames.push_back(chain[id].slice);
    }
    return frames;
}

} // namespace warptally
