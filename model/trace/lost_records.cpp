#include "model/trace/lost_records.h"

#include "model/trace/names.h"

#include <utility>

namespace warptally {
namespace {

/// The index of the last span that starts at or before `time`, or 0.
std::size_t getSpanBefore(const std::vector<TimeRange> &spans, Ns time)
{
    return std::max<std::ptrdiff_t>(std::ranges::upper_bound(spans, time, {}, &TimeRange::start) - spans.begin(), 1) -
           1;
}

/// When the rank was capturing a graph, as sorted spans.
std::vector<TimeRange> findStreamCaptures(const Rank &rank)
{
    const auto roles = getCallRoles(rank);

    std::vector<TimeRange> spans;
    for (const Track &track : rank.tracks) {
        // An end with no begin closes a capture that was open when recording started.
        std::vector<Ns> open;
        bool mayHaveBegunEarlier = true;
        for (Row row = 0; track.kind == SliceKind::Call && row < track.size(); ++row) {
            const CallRole role = roles[track.type[row]];
            if (role == CallRole::BeginCapture) {
                open.push_back(track.start[row]);
                mayHaveBegunEarlier = false;
            } else if (role == CallRole::EndCapture && !open.empty()) {
                spans.push_back({open.back(), track.span(row).end});
                open.pop_back();
            } else if (role == CallRole::EndCapture && std::exchange(mayHaveBegunEarlier, false)) {
                spans.push_back({-maxTimestamp, track.span(row).end});
            }
        }
        if (!open.empty())
            spans.push_back({open.front(), maxTimestamp});
    }
    return mergeSpans(std::move(spans));
}

} // namespace

void countLostRecords(Rank &rank)
{
    if (rank.emptyLaunches.empty())
        return;
    constexpr Ns none = -maxTimestamp;
    std::vector<Ns> lastRecorded(rank.captures.size(), none);
    for (auto launch = rank.launches.begin() + 1; launch != rank.launches.end(); ++launch) {
        const Ns start = rank.span(launch->call).start;
        Ns &last = lastRecorded[rank.findCapture(start)];
        last = std::max(last, start);
    }
    const std::vector<TimeRange> capturing = findStreamCaptures(rank);
    rank.graphCaptures.resize(capturing.size());
    for (const SliceRef call : rank.emptyLaunches) {
        // A call that returned an error queued nothing.
        if (!rank.argument(call, "result").empty())
            continue;
        const Ns start = rank.span(call).start;
        if (const std::size_t index = getSpanBefore(capturing, start);
            !capturing.empty() && capturing[index].contains(start)) {
            if (capturing[index].start > -maxTimestamp && capturing[index].end < maxTimestamp)
                rank.graphCaptures[index].push_back({.call = call});
            continue;
        }
        const Ns last = lastRecorded[rank.findCapture(start)];
        if (start > last && (last != none || rank.activities.size() > 0))
            rank.queuedLaunches.push_back(start);
        else
            ++rank.health.launchesWithoutActivity;
    }
    std::erase_if(rank.graphCaptures, [](const std::vector<Launch> &launches) { return launches.empty(); });
    for (std::vector<Launch> &launches : rank.graphCaptures)
        std::ranges::sort(launches, [&](const Launch &a, const Launch &b) { return rank.precedes(a.call, b.call); });
}

} // namespace warptally
