#pragma once

#include "model/analysis/clocks.h"
#include "model/analysis/comm_calls.h"
#include "model/base/progress.h"

#include <span>

namespace warptally {

enum class CollectiveId : std::uint32_t { None = ~0U };

/// One rank's kernel in a collective.
struct Participant {
    RankId rank{};
    /// An index into the rank's calls.
    std::uint32_t call = 0;
    /// The first part of the kernel, until the last rank arrived. The rest is transfer.
    Ns wait = 0;
};

/// One call, matched across ranks.
struct Collective {
    /// Its subrange of `Collectives::participants`, which is in order of rank.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    /// The participant that arrived last, on aligned clocks.
    std::uint32_t last = 0;
    /// Added over its ranks.
    Ns wait = 0;
    /// The last rank's kernel, which waited for nobody in the trace.
    Ns transfer = 0;
};

/// A trace's communication kernels, matched where the evidence allows, and the clocks that follow from them.
struct Collectives {
    struct RankCalls : RankCommCalls {
        /// Both parallel to `calls`.
        std::vector<CollectiveId> collective;
        std::vector<Ns> wait;

        /// The index in `calls` of an activity that is a communication kernel.
        [[nodiscard]] std::optional<std::uint32_t> find(Row activity) const;
    };

    IdVector<RankId, RankCalls> ranks;
    /// In order of the last arrival.
    IdVector<CollectiveId, Collective> matched;
    std::vector<Participant> participants;
    Clocks clocks;

    [[nodiscard]] std::span<const Participant> getParticipants(const Collective &collective) const
    {
        return std::span(participants).subspan(collective.first, collective.count);
    }
    [[nodiscard]] const CommCall &getCall(const Participant &one) const { return ranks[one.rank].calls[one.call]; }
    [[nodiscard]] const CommShape &getShape(const Participant &one) const
    {
        return ranks[one.rank].shapes[getCall(one).shape];
    }
    /// How much of an activity was spent waiting for another rank; nothing unless it is a matched kernel.
    [[nodiscard]] std::optional<Ns> getWait(RankId rank, Row activity) const;
};

Collectives matchCollectives(const ActivityTable &activityTable, const Progress &progress);

} // namespace warptally
