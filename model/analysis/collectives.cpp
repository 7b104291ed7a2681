#include "model/analysis/collectives.h"

#include "model/analysis/call_pairing.h"
#include "model/trace/parallel.h"

#include <list>

namespace warptally {
namespace {

/// Some calls of one rank that keep their order in every rank that takes part in them.
struct Channel {
    RankId rank{};
    /// Indices in the rank's calls.
    std::vector<std::uint32_t> calls;
    std::vector<TimedCall> timed;
};

/// Channels that may be of one group: those that state the same group, or else run the same kernel.
struct PoolKey {
    std::string_view group;
    std::string_view groupRanks;
    std::optional<std::pair<int, int>> peers;
    bool isPointToPoint = false;
    std::string_view kernel;

    /// A group's sends and receives are stated to be the same calls only if they name their peers.
    [[nodiscard]] bool statesGroup() const { return kernel.empty() && (peers || !isPointToPoint); }
    friend auto operator<=>(const PoolKey &, const PoolKey &) = default;
};
using Pools = std::map<PoolKey, std::vector<Channel>>;

bool mayHaveTwoRanks(CommOp op)
{
    return op == CommOp::PointToPoint || op == CommOp::SendRecv;
}

TimedCall makeTimedCall(const CommCall &call, const CommShape &shape)
{
    // An all-to-all, a gather or a batch of sends may move another amount in each rank.
    const bool isEven = shape.op <= CommOp::ReduceScatter || shape.op == CommOp::Broadcast || shape.peers;
    const CommOp op = mayHaveTwoRanks(shape.op) ? CommOp::SendRecv : shape.op;
    return {call.span, std::to_underlying(op), isEven ? shape.bytes.value_or(0) : 0, call.sequence,
            waitsForAll(shape.op)};
}

Pools getChannels(const ActivityTable &activityTable, RankId id, const RankCommCalls &own)
{
    const Rank &rank = activityTable.trace->ranks[id];
    std::vector<bool> isReplayed(own.calls.empty() ? 0 : rank.activities.size());
    for (auto replay = rank.replays.begin(); !own.calls.empty() && replay != rank.replays.end(); ++replay) {
        for (const Row row : replay->activities)
            isReplayed[row] = true;
    }

    std::map<std::pair<PoolKey, std::optional<TrackId>>, Channel> channels;
    absl::flat_hash_map<std::tuple<std::uint32_t, TrackId, bool>, Channel *> known;
    for (std::uint32_t index = 0; index < own.calls.size(); ++index) {
        const CommCall &call = own.calls[index];
        const CommShape &shape = own.shapes[call.shape];
        const TrackId stream = rank.activities.slice[call.activity].track;
        Channel &channel = *getOrCompute(known, {call.shape, stream, isReplayed[call.activity]}, [&] {
            PoolKey key{shape.group, shape.groupRanks, shape.peers, mayHaveTwoRanks(shape.op)};
            if (!shape.statesGroup() && !shape.peers)
                key.kernel = activityTable.labels[shape.kernel];
            // A communicator has its own stream, but a graph runs its kernels on any.
            const bool byStream = !key.statesGroup() && !isReplayed[call.activity];
            return &channels[{key, byStream ? std::optional(stream) : std::nullopt}];
        });
        channel.calls.push_back(index);
        channel.timed.push_back(makeTimedCall(call, shape));
    }
    Pools pools;
    for (auto &[key, channel] : channels) {
        channel.rank = id;
        pools[key.first].push_back(std::move(channel));
    }
    return pools;
}

class Matcher
{
public:
    Matcher(const Trace &trace, Collectives &result, const Progress &progress)
        : m_trace(trace), m_result(result), m_progress(progress), m_parent(result.ranks.size()),
          m_ahead(result.ranks.size())
    {
        for (const RankId id : m_parent.ids())
            m_parent[id] = id;
    }

    void matchPool(const PoolKey &key, const std::vector<Channel> &channels)
    {
        const bool sendsAndReceives = !key.statesGroup() && (key.isPointToPoint || key.kernel.contains("SendRecv"));
        // Parallel pipelines send at the same pace, so at some offset any sender fits any receiver.
        const MatchBasis basis = key.statesGroup()  ? MatchBasis::Group
                                 : sendsAndReceives ? MatchBasis::SameTime
                                                    : MatchBasis::Timing;
        std::list<Group> groups;
        for (const Channel &channel : channels) {
            m_progress.throwIfCancelled();
            auto group = groups.begin();
            std::size_t tried = 0;
            while (group != groups.end() && tried < maxGroupsTried && !join(*group, channel, basis))
                ++group, ++tried;
            if (group == groups.end() || tried == maxGroupsTried)
                groups.push_front({&channel});
            else
                groups.splice(groups.begin(), groups, group);
        }
        if (sendsAndReceives)
            joinUniquePartners(groups);
        for (const Group &group : groups) {
            collect(group);
            if (sendsAndReceives && group.others.size() < 2)
                m_loose.push_back(group.anchor);
            if (sendsAndReceives && group.others.size() == 1)
                m_loose.push_back(group.others.front().first);
        }
    }

    /// Sends and receives with several peers share a stream, so order cannot pair them. Once the clocks are known,
    /// two such kernels are a pair if they end together and no third does.
    void matchLoneEnds()
    {
        struct Lone {
            TimeRange span;
            Participant participant;
        };
        std::vector<Lone> lone;
        for (const Channel *channel : m_loose) {
            for (const std::uint32_t call : channel->calls) {
                const Participant one{channel->rank, call};
                if (m_result.ranks[one.rank].collective[call] == CollectiveId::None)
                    lone.push_back({m_result.getCall(one).span.shifted(-m_result.clocks[one.rank].offset), one});
            }
        }
        std::ranges::stable_sort(lone, {}, [](const Lone &one) { return one.span.end; });
        const auto endsWithNext = [&](std::size_t index, Ns margin) {
            return index + 1 < lone.size() &&
                   lone[index + 1].span.end - lone[index].span.end <=
                       margin * (10 * microsecond +
                                 std::min(lone[index].span.length(), lone[index + 1].span.length()) / 100);
        };
        constexpr Ns clearOfOthers = 3;
        for (std::size_t index = 0; index < lone.size(); ++index) {
            if (!endsWithNext(index, 1) || endsWithNext(index + 1, clearOfOthers) ||
                (index > 0 && endsWithNext(index - 1, clearOfOthers)))
                continue;
            std::array pair{lone[index].participant, lone[index + 1].participant};
            std::ranges::sort(pair, {}, &Participant::rank);
            const CommShape &one = m_result.getShape(pair[0]);
            const CommShape &other = m_result.getShape(pair[1]);
            if (pair[0].rank != pair[1].rank && one.kernel == other.kernel && one.group == other.group)
                add(pair);
        }
    }

    ClockSamples samples;

private:
    /// A rank's group is nearly always one that a recent rank joined; the limit keeps the search linear.
    static constexpr std::size_t maxGroupsTried = 128;

    /// What shows that two channels hold the same calls: a stated process group, equal timing at any clock offset, or
    /// equal timing at the offset that is known already.
    enum class MatchBasis { Group, Timing, SameTime };

    /// Channels of different ranks that hold the same calls.
    struct Group {
        const Channel *anchor;
        std::vector<std::pair<const Channel *, Pairing>> others;
    };

    /// The rank that `rank` is tied to so far, and how far its clock is ahead of that one's.
    [[nodiscard]] std::pair<RankId, Ns> getRoot(RankId rank) const
    {
        Ns ahead = 0;
        for (; m_parent[rank] != rank; rank = m_parent[rank])
            ahead += m_ahead[rank];
        return {rank, ahead};
    }

    [[nodiscard]] std::optional<Pairing> findPairing(const Group &group, const Channel &channel, MatchBasis basis) const
    {
        // Ranks of one host share a clock, and the calls matched so far may have shown the offset.
        constexpr Ns maxClockError = 100 * microsecond;
        const CommShape &shape = m_result.getShape({channel.rank, channel.calls.front()});
        const Channel &latest = group.others.empty() ? *group.anchor : *group.others.back().first;
        if (latest.rank == channel.rank || (shape.op == CommOp::PointToPoint && !group.others.empty()))
            return std::nullopt;
        const auto [ourRoot, ours] = getRoot(group.anchor->rank);
        const auto [theirRoot, theirs] = getRoot(channel.rank);
        const std::string &host = m_trace.ranks[channel.rank].host;
        const bool isOffsetKnown =
            ourRoot == theirRoot || (!host.empty() && host == m_trace.ranks[group.anchor->rank].host);
        const Ns maxDeviation = basis == MatchBasis::SameTime                  ? 0
                                : basis == MatchBasis::Timing && isOffsetKnown ? maxClockError
                                                                               : maxTimestamp;
        return pairCalls(group.anchor->timed, channel.timed, {theirs - ours, basis == MatchBasis::Group, maxDeviation});
    }

    /// Two channels that are still alone are partners on clocks that differ, if neither fits any other.
    void joinUniquePartners(std::list<Group> &groups)
    {
        std::vector<Group *> single;
        for (Group &group : groups) {
            if (group.others.empty())
                single.push_back(&group);
        }
        if (single.size() > maxGroupsTried)
            return;
        std::ranges::stable_sort(single, {}, [](const Group *group) { return group->anchor->rank; });
        std::vector<std::vector<std::size_t>> partners(single.size());
        for (std::size_t one = 0; one < single.size(); ++one) {
            for (std::size_t other = one + 1; other < single.size(); ++other) {
                if (findPairing(*single[one], *single[other]->anchor, MatchBasis::Timing)) {
                    partners[one].push_back(other);
                    partners[other].push_back(one);
                }
            }
        }
        for (std::size_t one = 0; one < single.size(); ++one) {
            const std::size_t other = partners[one].size() == 1 ? partners[one].front() : one;
            if (other > one && partners[other].size() == 1 &&
                join(*single[one], *single[other]->anchor, MatchBasis::Timing))
                single[other]->anchor = nullptr;
        }
        groups.remove_if([](const Group &group) { return !group.anchor; });
    }

    bool join(Group &group, const Channel &channel, MatchBasis basis)
    {
        auto pairing = findPairing(group, channel, basis);
        if (!pairing)
            return false;
        const auto [ourRoot, ours] = getRoot(group.anchor->rank);
        const auto [theirRoot, theirs] = getRoot(channel.rank);
        if (ourRoot != theirRoot && std::ranges::any_of(channel.timed, &TimedCall::waitsForAll)) {
            m_parent[theirRoot] = ourRoot;
            m_ahead[theirRoot] = ours + pairing->offset - theirs;
        }
        group.others.emplace_back(&channel, std::move(*pairing));
        return true;
    }

    /// A call that one of the group's ranks lacks stays unmatched, since that rank may have been the last.
    void collect(const Group &group)
    {
        std::vector<std::size_t> next(group.others.size());
        std::vector<Participant> found;
        for (std::uint32_t index = 0; !group.others.empty() && index < group.anchor->calls.size(); ++index) {
            found = {{group.anchor->rank, group.anchor->calls[index]}};
            for (std::size_t other = 0; other < next.size(); ++other) {
                const auto &[channel, pairing] = group.others[other];
                if (next[other] < pairing.pairs.size() && pairing.pairs[next[other]].first == index)
                    found.push_back({channel->rank, channel->calls[pairing.pairs[next[other]++].second]});
            }
            if (found.size() > next.size())
                add(found);
            sample(found);
        }
    }

    void sample(std::span<const Participant> found)
    {
        const TimeRange ours = m_result.getCall(found.front()).span;
        const CommOp op = m_result.getShape(found.front()).op;
        for (const Participant &other : found.subspan(1)) {
            const TimeRange theirs = m_result.getCall(other).span;
            // A send that fits the receiver's buffer returns at once; a long one has waited for its end.
            constexpr Ns longSend = 100 * microsecond;
            const Ns transfer = std::min(ours.length(), theirs.length());
            if (waitsForAll(op) || (op == CommOp::PointToPoint && transfer >= longSend))
                samples[{found.front().rank, other.rank}].push_back({theirs.end - ours.end, transfer});
        }
    }

    void add(std::span<const Participant> found)
    {
        const CollectiveId id = m_result.matched.add(
            {static_cast<std::uint32_t>(m_result.participants.size()), static_cast<std::uint32_t>(found.size())});
        for (const Participant &one : found) {
            m_result.participants.push_back(one);
            m_result.ranks[one.rank].collective[one.call] = id;
        }
    }

    const Trace &m_trace;
    Collectives &m_result;
    const Progress &m_progress;
    /// Channels that may talk to several peers, one at a time.
    std::vector<const Channel *> m_loose;
    IdVector<RankId, RankId> m_parent;
    IdVector<RankId, Ns> m_ahead;
};

void splitIntoWaitAndTransfer(Collectives &result)
{
    const auto aligned = [&](const Participant &one) {
        return result.getCall(one).span.shifted(-result.clocks[one.rank].offset);
    };
    for (Collective &collective : result.matched) {
        const auto all = std::span(result.participants).subspan(collective.first, collective.count);
        const auto last = std::ranges::max_element(all, {}, [&](const Participant &one) { return aligned(one).start; });
        const Ns arrival = aligned(*last).start;
        collective.last = collective.first + std::uint32_t(last - all.begin());
        collective.transfer = aligned(*last).length();
        for (Participant &one : all) {
            const TimeRange span = aligned(one);
            const bool leftEarly = span.end < arrival && !waitsForAll(result.getShape(one).op);
            one.wait = leftEarly ? 0 : std::min(arrival - span.start, span.length());
            collective.wait += one.wait;
        }
    }
    std::ranges::stable_sort(result.matched, {}, [&](const Collective &collective) {
        return aligned(result.participants[collective.last]).start;
    });
    for (const CollectiveId id : result.matched.ids()) {
        for (const Participant &one : result.getParticipants(result.matched[id])) {
            result.ranks[one.rank].collective[one.call] = id;
            result.ranks[one.rank].wait[one.call] = one.wait;
        }
    }
}

} // namespace

std::optional<std::uint32_t> Collectives::RankCalls::find(Row activity) const
{
    const auto found = std::ranges::lower_bound(calls, activity, {}, &CommCall::activity);
    return found != calls.end() && found->activity == activity ? std::optional<std::uint32_t>(found - calls.begin())
                                                               : std::nullopt;
}

std::optional<Ns> Collectives::getWait(RankId rank, Row activity) const
{
    const auto call = ranks[rank].find(activity);
    return call && ranks[rank].collective[*call] != CollectiveId::None ? std::optional(ranks[rank].wait[*call])
                                                                       : std::nullopt;
}

Collectives matchCollectives(const ActivityTable &activityTable, const Progress &progress)
{
    const Trace &trace = *activityTable.trace;
    Collectives result{.ranks = mapRanks(trace, [&](RankId id) {
                           Collectives::RankCalls own{trace.hasTimeline() ? readCommCalls(activityTable, id)
                                                                          : RankCommCalls()};
                           own.collective.assign(own.calls.size(), CollectiveId::None);
                           own.wait.resize(own.calls.size());
                           return own;
                       })};
    Pools pools;
    for (Pools &own : mapRanks(trace, [&](RankId id) { return getChannels(activityTable, id, result.ranks[id]); })) {
        for (auto &[key, channels] : own)
            std::ranges::move(channels, std::back_inserter(pools[key]));
    }
    // The best evidence first, so that the offsets it shows help with the rest.
    std::vector<const Pools::value_type *> order;
    for (const auto &pool : pools)
        order.push_back(&pool);
    std::ranges::stable_sort(order, std::greater(), [](const Pools::value_type *pool) {
        const Channel &channel = pool->second.front();
        return std::pair(std::ranges::count_if(channel.timed, &TimedCall::waitsForAll), channel.calls.size());
    });

    Matcher matcher(trace, result, progress);
    for (const auto *pool : order)
        matcher.matchPool(pool->first, pool->second);
    result.clocks = estimateClocks(trace.ranks.size(), matcher.samples);
    matcher.matchLoneEnds();
    splitIntoWaitAndTransfer(result);
    return result;
}

} // namespace warptally
