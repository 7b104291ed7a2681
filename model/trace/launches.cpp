#include "model/trace/launches.h"

#include "model/base/text.h"
#include "model/trace/flows.h"
#include "model/trace/lost_records.h"
#include "model/trace/names.h"

#include <numeric>
#include <queue>

namespace warptally {
namespace {

/// Activities that share a correlation id, and the calls that have it too.
enum class GroupId : std::uint32_t {};

/// Where a producer writes no correlation ids, its flows stand in for them.
void linkByFlows(RankBuilder &builder)
{
    // Above any id that the calls of such a file have themselves.
    auto next = std::int64_t{1} << 62;
    for (const Flow &flow : bindFlows(builder, builder.launchFlows, SliceKind::Call, SliceKind::Kernel)) {
        CorrelationId &call = builder.correlations[flow.from.track][flow.from.row];
        if (call == CorrelationId::None)
            call = static_cast<CorrelationId>(next++);
        builder.correlations[flow.to.track][flow.to.row] = call;
    }
}

void collectActivities(Rank &rank)
{
    using Head = std::pair<Ns, SliceRef>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    std::size_t count = 0;
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        if (track.kind == SliceKind::Kernel && track.size() > 0) {
            heads.push({track.start.front(), {id, 0}});
            count += track.size();
        }
    }
    Activities &activities = rank.activities;
    activities.start.reserve(count);
    activities.duration.reserve(count);
    activities.slice.reserve(count);
    activities.launch.resize(count);
    while (!heads.empty()) {
        SliceRef slice = heads.top().second;
        heads.pop();
        const Track &track = rank.tracks[slice.track];
        do {
            activities.start.push_back(track.start[slice.row]);
            activities.duration.push_back(track.duration[slice.row]);
            activities.slice.push_back(slice);
            ++slice.row;
        } while (slice.row < track.size() && (heads.empty() || track.start[slice.row] < heads.top().first));
        if (slice.row < track.size())
            heads.push({track.start[slice.row], slice});
    }
}

class Join
{
public:
    explicit Join(RankBuilder &builder) : m_builder(builder), m_rank(builder.rank), m_roles(getCallRoles(builder.rank))
    {
    }

    void run()
    {
        groupActivities();
        collectCalls();
        assignLaunches();
        collectReplays();
    }

private:
    struct Call {
        SliceRef slice;
        GroupId group;
    };

    [[nodiscard]] CorrelationId getLink(SliceRef slice) const { return m_builder.correlations[slice.track][slice.row]; }
    [[nodiscard]] TimeRange getSliceSpan(Row call) const { return m_rank.span(m_calls[call].slice); }

    GroupId groupFor(CorrelationId correlation)
    {
        return m_groups.try_emplace(correlation, static_cast<GroupId>(m_groups.size())).first->second;
    }

    void groupActivities()
    {
        groupFor(CorrelationId::None);
        m_groups.reserve(m_rank.activities.size());
        m_activityGroups.reserve(m_rank.activities.size());
        for (const SliceRef slice : m_rank.activities.slice)
            m_activityGroups.push_back(groupFor(getLink(slice)));
        for (const CorrelationId correlation : m_builder.untimedActivities)
            groupFor(correlation);
    }

    void collectCalls()
    {
        m_calls.reserve(m_groups.size());
        CorrelationId lastEmpty = CorrelationId::None;
        for (const TrackId id : m_rank.tracks.ids()) {
            const Track &track = m_rank.tracks[id];
            for (Row row = 0; track.kind == SliceKind::Call && row < track.size(); ++row) {
                const CorrelationId correlation = getLink({id, row});
                const CallRole role = m_roles[track.type[row]];
                if (const auto found = m_groups.find(correlation);
                    found != m_groups.end() && correlation != CorrelationId::None) {
                    m_calls.push_back({{id, row}, found->second});
                } else if (role == CallRole::KernelLaunch || role == CallRole::GraphLaunch) {
                    // A driver call inside a runtime call is the same launch.
                    if (correlation != lastEmpty && correlation != CorrelationId::None)
                        m_rank.emptyLaunches.push_back({id, row});
                    lastEmpty = correlation;
                }
            }
        }

        m_groupStarts.assign(m_groups.size() + 2, 0);
        for (const Call &call : m_calls)
            ++m_groupStarts[indexOf(call.group) + 2];
        std::partial_sum(m_groupStarts.begin(), m_groupStarts.end(), m_groupStarts.begin());
        m_callsByGroup.resize(m_calls.size());
        for (Row call = 0; call < m_calls.size(); ++call)
            m_callsByGroup[m_groupStarts[indexOf(m_calls[call].group) + 1]++] = call;
        for (std::size_t group = 0; group < m_groups.size(); ++group) {
            if (const auto calls = getCalls(static_cast<GroupId>(group)); calls.size() > 1)
                std::ranges::sort(calls,
                                  [&](Row a, Row b) { return m_rank.precedes(m_calls[a].slice, m_calls[b].slice); });
        }
    }

    std::span<Row> getCalls(GroupId group)
    {
        const Row first = m_groupStarts[indexOf(group)];
        return std::span(m_callsByGroup).subspan(first, m_groupStarts[indexOf(group) + 1] - first);
    }

    /// An id repeats in nested calls, and where one file holds several processes. An activity follows its launch.
    [[nodiscard]] Row chooseCall(std::span<const Row> calls, Ns activityStart) const
    {
        if (calls.size() == 1)
            return calls.front();
        auto chosen =
            std::ranges::upper_bound(calls, activityStart, {}, [&](Row call) { return getSliceSpan(call).start; });
        // GPU clocks are interpolated, so an activity can seem to precede its launch by a little.
        constexpr Ns muchCloser = 1000;
        const auto distance = [&](Row call) { return std::abs(getSliceSpan(call).start - activityStart); };
        if (chosen == calls.end() || (chosen != calls.begin() && distance(*chosen) > distance(chosen[-1]) / muchCloser))
            --chosen;
        const auto isInside = [&](Row inner, Row outer) {
            return m_calls[inner].slice.track == m_calls[outer].slice.track &&
                   getSliceSpan(inner).end <= getSliceSpan(outer).end;
        };
        while (std::next(chosen) != calls.end() && isInside(chosen[1], *chosen))
            ++chosen;
        return *chosen;
    }

    void assignLaunches()
    {
        Activities &activities = m_rank.activities;
        constexpr Row noCall = ~Row{0};
        std::vector<Row> callOfActivity(activities.size(), noCall);
        std::vector<bool> isLaunch(m_calls.size());
        for (Row row = 0; row < activities.size(); ++row) {
            if (const auto calls = getCalls(m_activityGroups[row]); !calls.empty()) {
                callOfActivity[row] = chooseCall(calls, activities.start[row]);
                isLaunch[callOfActivity[row]] = true;
            } else if (m_rank.type(activities.slice[row]).kind == SliceKind::Kernel && !m_rank.isSummary) {
                ++m_rank.health.kernelsWithoutLaunch;
            }
        }
        std::vector<LaunchId> launchOfCall(m_calls.size());
        m_rank.launches.reserve(m_calls.size() + 1);
        for (Row call = 0; call < m_calls.size(); ++call) {
            if (isLaunch[call])
                launchOfCall[call] = m_rank.launches.add({.call = m_calls[call].slice});
        }
        for (Row row = 0; row < activities.size(); ++row)
            activities.launch[row] = callOfActivity[row] == noCall ? LaunchId::None : launchOfCall[callOfActivity[row]];
    }

    /// A replay launched before recording began has no launch, but its activities still share an id.
    void collectReplays()
    {
        const Activities &activities = m_rank.activities;
        absl::flat_hash_map<std::pair<LaunchId, GroupId>, std::size_t> replayIndex;
        for (Row row = 0; row < activities.size(); ++row) {
            const LaunchId launch = activities.launch[row];
            const bool mayBeReplay = launch == LaunchId::None ? getLink(activities.slice[row]) > CorrelationId{0}
                                                              : m_roles[m_rank.typeId(m_rank.launches[launch].call)] ==
                                                                    CallRole::GraphLaunch;
            if (!mayBeReplay)
                continue;
            const auto [found, isNew] = replayIndex.try_emplace({launch, m_activityGroups[row]}, m_rank.replays.size());
            if (isNew)
                m_rank.replays.emplace_back();
            m_rank.replays[found->second].activities.push_back(row);
        }
        std::erase_if(m_rank.replays, [&](const Replay &replay) { return !isGraph(replay); });
    }

    [[nodiscard]] bool isGraph(const Replay &replay) const
    {
        const Activities &activities = m_rank.activities;
        const Row first = replay.activities.front();
        const std::string_view graphId = m_rank.argument(activities.slice[first], "graph id");
        if (activities.launch[first] != LaunchId::None || (!graphId.empty() && stripZeroFraction(graphId) != "0"))
            return true;
        // One id on two GPUs is two processes' kernels, not a graph.
        const std::string &device = m_rank.thread(activities.slice[first]).pid;
        return replay.activities.size() > 1 && std::ranges::all_of(replay.activities, [&](Row row) {
                   return m_rank.thread(activities.slice[row]).pid == device;
               });
    }

    RankBuilder &m_builder;
    Rank &m_rank;
    IdVector<TypeId, CallRole> m_roles;
    absl::flat_hash_map<CorrelationId, GroupId> m_groups;
    std::vector<GroupId> m_activityGroups;
    /// In track order.
    std::vector<Call> m_calls;
    std::vector<Row> m_groupStarts;
    std::vector<Row> m_callsByGroup;
};

} // namespace

void joinLaunches(RankBuilder &builder)
{
    linkByFlows(builder);
    collectActivities(builder.rank);
    Join(builder).run();
    if (!builder.countersOnly)
        countLostRecords(builder.rank);
}

} // namespace warptally
