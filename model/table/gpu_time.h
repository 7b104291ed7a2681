#pragma once

#include "model/table/pivot.h"

namespace warptally {

/// The GPUs that ran a rank's activities.
struct Gpus {
    explicit Gpus(const Rank &rank);

    /// Their `pid`s.
    std::vector<std::string_view> devices;
    /// For each stream, its GPU's index in `devices`.
    IdVector<TrackId, std::uint32_t> ofTrack;
};

/// The length of `span` without the time between the rank's captures.
Ns getRecordedTime(const Rank &rank, TimeRange span);

/// How busy a rank's GPUs were during some spans, which may overlap. Figures are taken for each GPU and then added.
class BusyProfile
{
public:
    /// Counts the activities in `rows`, which are in order; all of them if it is null.
    BusyProfile(const Rank &rank, std::span<const TimeRange> requestedSpans, const std::vector<Row> *rows = nullptr);

    /// Both ends of `span` must be ends of spans that were asked for.
    [[nodiscard]] Ns busy(TimeRange span) const;
    /// The time between captures does not count.
    [[nodiscard]] Ns idle(TimeRange span) const;
    [[nodiscard]] int gpuCount() const { return m_gpuCount; }

private:
    const Rank &m_rank;
    int m_gpuCount = 0;
    std::vector<Ns> m_times;
    std::vector<Ns> m_busyBefore;
};

/// Each figure is taken for each GPU and then added.
struct GpuTime {
    /// The union of the selected activities. For steps, of all that pass the filters and run during them.
    Ns busy = 0;
    /// Time inside the windows when the GPU ran nothing at all, selected or not.
    Ns idle = 0;
    /// Selected kernels that end after their window.
    std::int64_t crossingKernels = 0;

    GpuTime &operator+=(const GpuTime &other);
};

/// For each of a rank's windows in a set that `isSteps`.
IdVector<WindowId, GpuTime> measureStepGpuTimes(const ActivityTable &activityTable, const WindowSet &steps, RankId rank,
                                                const std::vector<DimensionFilter> &where);

GpuTime measureGpuTime(const ActivityTable &activityTable, const WindowSet &windows,
                       const std::vector<DimensionFilter> &where);

} // namespace warptally
