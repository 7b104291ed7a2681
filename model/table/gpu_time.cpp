#include "model/table/gpu_time.h"

#include <numeric>

namespace warptally {

Gpus::Gpus(const Rank &rank) : ofTrack(rank.tracks.size())
{
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        if (track.kind != SliceKind::Kernel || track.size() == 0)
            continue;
        const std::string_view device = rank.threads[track.thread].pid;
        ofTrack[id] = std::ranges::find(devices, device) - devices.begin();
        if (ofTrack[id] == devices.size())
            devices.push_back(device);
    }
}

Ns getRecordedTime(const Rank &rank, TimeRange span)
{
    Ns recorded = 0;
    for (const TimeRange capture : rank.captures)
        recorded += span.clippedTo(capture).length();
    return recorded;
}

BusyProfile::BusyProfile(const Rank &rank, std::span<const TimeRange> requestedSpans, const std::vector<Row> *rows)
    : m_rank(rank), m_times{-maxTimestamp, maxTimestamp}
{
    for (const TimeRange span : requestedSpans)
        m_times.insert(m_times.end(), {span.start, span.end});
    std::ranges::sort(m_times);
    m_times.erase(std::unique(m_times.begin(), m_times.end()), m_times.end());
    m_busyBefore.resize(m_times.size());

    struct Sweep {
        Ns reached = -maxTimestamp;
        std::size_t next = 0;
    };
    const Gpus gpus(rank);
    m_gpuCount = static_cast<int>(gpus.devices.size());
    std::vector<Sweep> sweeps(gpus.devices.size());
    for (std::size_t index = 0; index < (rows ? rows->size() : rank.activities.size()); ++index) {
        const Row row = rows ? (*rows)[index] : Row(index);
        Sweep &sweep = sweeps[gpus.ofTrack[rank.activities.slice[row].track]];
        const TimeRange span = rank.activities.span(row).clippedTo({sweep.reached, maxTimestamp});
        for (Ns from = span.start; from < span.end; from = sweep.reached) {
            while (m_times[sweep.next] <= from)
                ++sweep.next;
            sweep.reached = std::min(span.end, m_times[sweep.next]);
            m_busyBefore[sweep.next] += sweep.reached - from;
        }
    }
    std::partial_sum(m_busyBefore.begin(), m_busyBefore.end(), m_busyBefore.begin());
}

Ns BusyProfile::busy(TimeRange span) const
{
    const auto before = [&](Ns time) {
        return m_busyBefore[std::ranges::lower_bound(m_times, time) - m_times.begin()];
    };
    return span.isEmpty() ? 0 : before(span.end) - before(span.start);
}

Ns BusyProfile::idle(TimeRange span) const
{
    const Ns recorded = getRecordedTime(m_rank, span);
    // One stray time stamp can make a capture last a century.
    return recorded > maxTimestamp / std::max(m_gpuCount, 1) ? maxTimestamp : recorded * m_gpuCount - busy(span);
}

GpuTime &GpuTime::operator+=(const GpuTime &other)
{
    busy += other.busy;
    idle += std::min(other.idle, maxTimestamp - idle);
    crossingKernels += other.crossingKernels;
    return *this;
}

IdVector<WindowId, GpuTime> measureStepGpuTimes(const ActivityTable &activityTable, const WindowSet &steps, RankId id,
                                                const std::vector<DimensionFilter> &where)
{
    const Rank &rank = activityTable.trace->ranks[id];
    const RankWindows &windows = steps.ranks[id];
    const BusyProfile profile(rank, windows.spans);
    std::optional<BusyProfile> filteredProfile;
    if (!where.empty() || steps.selected) {
        // Steps that overlap run parts of each other's work, so this selection ignores the windows.
        WindowSet everything{.spans = {TimeRange()}};
        everything.ranks.resize(indexOf(id) + 1);
        everything.ranks[id].windowByActivity.resize(rank.activities.size());
        const auto rows =
            selectActivities(activityTable, applySelection(std::move(everything), steps.selected), id, where);
        filteredProfile.emplace(rank, windows.spans, &rows);
    }
    IdVector<WindowId, GpuTime> times;
    for (const TimeRange span : windows.spans)
        times.add({.busy = (filteredProfile ? *filteredProfile : profile).busy(span), .idle = profile.idle(span)});
    for (const Row row : selectActivities(activityTable, steps, id, where)) {
        if (const WindowId step = windows.windowByActivity[row];
            rank.activities.span(row).end > windows.spans[step].end)
            times[step].crossingKernels += rank.type(rank.activities.slice[row]).kind == SliceKind::Kernel;
    }
    return times;
}

GpuTime measureGpuTime(const ActivityTable &activityTable, const WindowSet &windows,
                       const std::vector<DimensionFilter> &where)
{
    GpuTime time;
    for (const RankId id : activityTable.ranks.ids()) {
        if (windows.selected && !windows.ranks[id].hasActivities())
            continue;
        if (windows.spec.isSteps) {
            for (const GpuTime &step : measureStepGpuTimes(activityTable, windows, id, where))
                time += step;
            continue;
        }
        const Rank &rank = activityTable.trace->ranks[id];
        const Activities &activities = rank.activities;
        const RankWindows &rankWindows = windows.ranks[id];

        const Gpus gpus(rank);
        std::vector<BusyTime> busy(gpus.devices.size());
        for (const Row row : selectActivities(activityTable, windows, id, where)) {
            busy[gpus.ofTrack[activities.slice[row].track]].add(activities.span(row));
            if (activities.span(row).end > rankWindows.spans[rankWindows.windowByActivity[row]].end)
                time.crossingKernels += rank.type(activities.slice[row]).kind == SliceKind::Kernel;
        }
        for (const BusyTime &gpu : busy)
            time.busy += gpu.total();

        const std::vector<TimeRange> parts = mergeSpans(rankWindows.spans);
        const BusyProfile profile(rank, parts);
        for (const TimeRange part : parts)
            time += {.idle = profile.idle(part)};
    }
    return time;
}

} // namespace warptally
