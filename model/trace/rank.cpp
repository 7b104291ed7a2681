#include "model/trace/rank.h"

#include <array>

namespace warptally {

std::string_view getKindName(SliceKind kind)
{
    constexpr std::array<std::string_view, indexOf(SliceKind::Counter) + 1> names{
        "kernel", "copy",     "memset",   "graph",        "collective", "GPU range", "GPU event", "range",
        "module", "operator", "API call", "Python frame", "slice",      "instant",   "counter"};
    return names[indexOf(kind)];
}

RankHealth &RankHealth::operator+=(const RankHealth &other)
{
    using H = RankHealth;
    for (const auto field :
         {&H::repaired, &H::unreadable, &H::untimed, &H::unclosed, &H::unopened, &H::kernelsWithoutLaunch,
          &H::launchesWithoutActivity, &H::droppedRecords, &H::activities, &H::graphRows, &H::graphTime, &H::overlaps,
          &H::stretched, &H::stretchedTime, &H::incompleteReplays, &H::incompleteReplayTime})
        this->*field += other.*field;
    return *this;
}

std::vector<Argument> Rank::getArguments(SliceRef slice) const
{
    const Track &track = tracks[slice.track];
    return arguments.list(track.argumentTemplate[slice.row], track.argumentOffset[slice.row]);
}

std::string_view Rank::argument(SliceRef slice, std::string_view key) const
{
    const Track &track = tracks[slice.track];
    return arguments.find(track.argumentTemplate[slice.row], track.argumentOffset[slice.row], key);
}

bool Rank::precedes(SliceRef a, SliceRef b) const
{
    const auto order = [this](SliceRef slice) {
        const Track &track = tracks[slice.track];
        return std::tuple(track.start[slice.row], -track.duration[slice.row], track.argumentOffset[slice.row]);
    };
    return order(a) < order(b);
}

std::optional<Row> Rank::getActivity(SliceRef slice) const
{
    const Ns start = span(slice).start;
    for (Row row = activities.findFirstFrom(start); row < activities.size() && activities.start[row] == start; ++row) {
        if (activities.slice[row] == slice)
            return row;
    }
    return std::nullopt;
}

LaunchId Rank::getLaunch(SliceRef call) const
{
    const auto found = std::ranges::lower_bound(launches.begin() + 1, launches.end(), call, {}, &Launch::call);
    const bool isLaunch = found != launches.end() && found->call == call;
    return isLaunch ? static_cast<LaunchId>(found - launches.begin()) : LaunchId::None;
}

std::optional<SliceRef> Rank::getForwardOp(ContextId op) const
{
    for (; op != ContextId::None; op = contexts[op].parent) {
        if (const auto found = forwardOps.find(contexts[op].slice); found != forwardOps.end())
            return found->second;
    }
    return std::nullopt;
}

std::string_view Rank::deviceName(const std::string &pid) const
{
    if (const auto found = deviceNames.find(pid); found != deviceNames.end())
        return found->second;
    // ROCm numbers its GPUs after its CPUs in events, but from 0 in the list of devices.
    const auto isLikeFirst = [&](const auto &entry) { return entry.second == deviceNames.begin()->second; };
    const bool areAlike = !deviceNames.empty() && std::ranges::all_of(deviceNames, isLikeFirst);
    return areAlike ? std::string_view(deviceNames.begin()->second) : std::string_view();
}

std::size_t Rank::findCapture(Ns time) const
{
    const auto next = std::ranges::upper_bound(captures, time, {}, &TimeRange::start);
    return std::max<std::ptrdiff_t>(next - captures.begin(), 1) - 1;
}

TrackId Rank::findBusiestStream() const
{
    const auto countActivities = [](const Track &track) { return track.kind == SliceKind::Kernel ? track.size() : 0; };
    return static_cast<TrackId>(std::ranges::max_element(tracks, {}, countActivities) - tracks.begin());
}

std::optional<TrackId> Rank::findTrack(ThreadId thread, SliceKind kind) const
{
    for (const TrackId id : tracks.ids()) {
        if (tracks[id].thread == thread && tracks[id].kind == kind)
            return id;
    }
    return std::nullopt;
}

} // namespace warptally
