#include "model/trace/streams.h"

#include "model/base/errors.h"

namespace warptally {

namespace {

/// CUPTI may record only the first pass of a graph's WHILE node. The rest then looks like idle time inside or after the
/// replay, in most replays, although the next activity was queued before that time began.
void countIncompleteReplays(Rank &rank)
{
    constexpr Ns minHiddenTime = millisecond / 2;
    const Activities &activities = rank.activities;
    std::int64_t count = 0;
    Ns total = 0;
    for (const Replay &replay : rank.replays) {
        Ns hiddenTime = 0;
        Ns reached = -maxTimestamp;
        for (const Row row : replay.activities) {
            reached = std::max(reached, activities.span(row).end);
            const Row next = row + 1;
            if (next == activities.size() || activities.start[next] - reached < minHiddenTime ||
                activities.launch[next] == LaunchId::None ||
                activities.slice[next].track != activities.slice[row].track)
                continue;
            const TimeRange gap{reached, activities.start[next]};
            const auto isRunning = [&](const Track &track) {
                const Row later = track.kind == SliceKind::Kernel ? track.findFirstFrom(gap.end) : 0;
                return later > 0 && track.span(later - 1).end > gap.start;
            };
            if (rank.span(rank.launches[activities.launch[next]].call).end <= gap.start &&
                std::ranges::none_of(rank.tracks, isRunning))
                hiddenTime += gap.length();
        }
        count += hiddenTime > 0;
        total += hiddenTime;
    }
    // Another process on the GPU delays any kernel now and then, not most replays.
    if (count > 0 && 4 * count >= std::ssize(rank.replays)) {
        rank.health.incompleteReplays = count;
        rank.health.incompleteReplayTime = total;
    }
}

} // namespace

Ns getStretchedTime(const Rank &rank, SliceRef activity)
{
    // A dependent launch overlaps its next kernel or two. No kernel of a stream outlasts this many.
    constexpr Row manySuccessors = 8;
    const Track &track = rank.tracks[activity.track];
    const Row far = activity.row + manySuccessors;
    const Ns end = track.span(activity.row).end;
    const bool isStretched =
        far < track.size() && end > track.span(far).end && rank.type(activity).kind == SliceKind::Kernel;
    return isStretched ? end - track.start[activity.row + 1] : 0;
}

void inspectStreams(Rank &rank)
{
    countIncompleteReplays(rank);
    // Far above any real capture, and low enough that the sums of hundreds of such ranks fit.
    constexpr Ns year = hour * 24 * 365;
    Ns sum = 0;
    RankHealth &health = rank.health;
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        for (Row row = 0; track.kind == SliceKind::Kernel && row < track.size(); ++row) {
            const SliceKind kind = rank.types[track.type[row]].kind;
            const Ns end = track.span(row).end;
            ++health.activities;
            sum += track.duration[row];
            if (sum > year)
                throw InputError("The activities of one rank add up to more than the limit of a year.");
            if (kind == SliceKind::Graph) {
                ++health.graphRows;
                health.graphTime += track.duration[row];
            }
            if (row + 1 == track.size() || end <= track.start[row + 1])
                continue;
            ++health.overlaps;
            if (const Ns time = getStretchedTime(rank, {id, row}); time > 0) {
                ++health.stretched;
                health.stretchedTime += time;
            }
        }
    }
}

} // namespace warptally
