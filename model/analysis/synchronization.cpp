#include "model/analysis/synchronization.h"

#include "model/base/pattern.h"
#include "model/base/text.h"
#include "model/trace/names.h"

namespace warptally {
namespace {

enum class Waiting : std::uint8_t { No, Blocks, QueuesStreamWait, PageableCopy };

IdVector<TypeId, Waiting> groupWaitingByType(const Rank &rank)
{
    static const Pattern blocks(
        R"((?i)Synchronize|^(cuda|hip|cuMem)Free(Host)?(_|$)|Memcpy(\w?to\w|[23]D|Peer|WithStream)?(_|$))");
    static const Pattern streamWait("StreamWaitEvent");
    IdVector<TypeId, Waiting> kinds;
    for (const SliceType &type : rank.types) {
        const bool isCall = type.kind == SliceKind::Call;
        kinds.add(type.kind == SliceKind::Copy && type.name.contains("Pageable") ? Waiting::PageableCopy
                  : isCall && blocks.matches(type.name)                          ? Waiting::Blocks
                  : isCall && streamWait.matches(type.name)                      ? Waiting::QueuesStreamWait
                                                                                 : Waiting::No);
    }
    return kinds;
}

std::int64_t getNumber(const Rank &rank, SliceRef slice, std::string_view key)
{
    return parseInteger(stripZeroFraction(rank.argument(slice, key))).value_or(-1);
}

/// The first of a stream's activities that was queued after the call with this correlation id.
Row findFirstQueuedAfter(const Rank &rank, TrackId stream, std::int64_t correlation)
{
    const std::vector<Ns> &starts = rank.tracks[stream].start;
    return std::ranges::partition_point(starts,
                                        [&](const Ns &start) {
                                            const auto row = static_cast<Row>(&start - starts.data());
                                            return getNumber(rank, {stream, row}, "correlation") < correlation;
                                        }) -
           starts.begin();
}

} // namespace

SynchronizationIndex::SynchronizationIndex(const Rank &rank)
    : m_blocking(rank.threads.size()), m_streamWaits(rank.threads.size())
{
    const auto waiting = groupWaitingByType(rank);
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        if (track.kind == SliceKind::GpuOther)
            readEvents(rank, id);
        for (Row row = 0; track.kind == SliceKind::Call && row < track.size(); ++row) {
            if (waiting[track.type[row]] == Waiting::Blocks)
                m_blocking[track.thread].push_back({track.span(row), {id, row}});
            else if (waiting[track.type[row]] == Waiting::QueuesStreamWait)
                m_streamWaits[track.thread].push_back(track.start[row]);
        }
    }

    // A copy that is called asynchronous blocks all the same unless the host's memory is pinned.
    constexpr Ns longerThanALaunch = 50 * microsecond;
    const Activities &activities = rank.activities;
    for (Row row = 0; row < activities.size(); ++row) {
        if (activities.launch[row] == LaunchId::None || rank.type(activities.slice[row]).kind != SliceKind::Copy)
            continue;
        const SliceRef call = rank.launches[activities.launch[row]].call;
        const TimeRange span = rank.span(call);
        const bool sawItEnd = span.end >= activities.span(row).end && span.length() > longerThanALaunch &&
                              rank.type(call).name.contains("Memcpy");
        if (sawItEnd || waiting[rank.typeId(call)] == Waiting::Blocks ||
            waiting[rank.typeId(activities.slice[row])] == Waiting::PageableCopy)
            m_blocking[rank.tracks[call.track].thread].push_back({span, call, row});
    }
    for (std::vector<Blocking> &calls : m_blocking) {
        std::ranges::sort(calls, {}, [](const Blocking &one) {
            return std::tuple(one.span.start, -one.span.end, !one.copy, one.call);
        });
        const auto isInside = [](const Blocking &outer, const Blocking &inner) {
            return inner.span.start < outer.span.end || inner.call == outer.call;
        };
        calls.erase(std::unique(calls.begin(), calls.end(), isInside), calls.end());
    }
}

void SynchronizationIndex::readEvents(const Rank &rank, TrackId syncs)
{
    const ThreadId thread = rank.tracks[syncs].thread;
    const auto waiter = rank.findTrack(thread, SliceKind::Kernel);
    std::map<std::int64_t, std::optional<TrackId>> streams;
    for (SliceRef sync{syncs, 0}; waiter && sync.row < rank.tracks[syncs].size(); ++sync.row) {
        const std::int64_t record = getNumber(rank, sync, "wait_on_cuda_event_record_corr_id");
        const std::int64_t number = getNumber(rank, sync, "wait_on_stream");
        const auto &other = getOrCompute(streams, number, [&]() -> std::optional<TrackId> {
            const auto found = std::ranges::find_if(rank.threads, [&](const Thread &stream) {
                return stream.pid == rank.threads[thread].pid && stream.tid == std::to_string(number);
            });
            return rank.findTrack(static_cast<ThreadId>(found - rank.threads.begin()), SliceKind::Kernel);
        });
        if (record < 0 || !other || other == waiter)
            continue;
        const Row waiting = findFirstQueuedAfter(rank, *waiter, getNumber(rank, sync, "correlation"));
        const Row afterEvent = findFirstQueuedAfter(rank, *other, record);
        if (waiting == rank.tracks[*waiter].size() || afterEvent == 0)
            continue;
        const Row awaited = rank.getActivity({*other, afterEvent - 1}).value();
        Row &known = m_awaited.try_emplace(rank.getActivity({*waiter, waiting}).value(), awaited).first->second;
        known = rank.activities.span(awaited).end > rank.activities.span(known).end ? awaited : known;
    }
}

std::span<const SynchronizationIndex::Blocking> SynchronizationIndex::findBlockingCalls(ThreadId thread,
                                                                                        TimeRange span) const
{
    const std::vector<Blocking> &calls = m_blocking[thread];
    const auto first =
        std::ranges::partition_point(calls, [&](const Blocking &one) { return one.span.end <= span.start; });
    return {first,
            std::partition_point(first, calls.end(), [&](const Blocking &one) { return one.span.start < span.end; })};
}

bool SynchronizationIndex::findQueuedStreamWait(ThreadId thread, TimeRange span) const
{
    const auto next = std::ranges::lower_bound(m_streamWaits[thread], span.start);
    return next != m_streamWaits[thread].end() && *next <= span.end;
}

std::optional<Row> SynchronizationIndex::findAwaited(Row activity) const
{
    const auto found = m_awaited.find(activity);
    return found == m_awaited.end() ? std::nullopt : std::optional(found->second);
}

} // namespace warptally
