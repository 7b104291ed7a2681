#pragma once

#include "model/attribution/launch_labels.h"

#include <set>

namespace warptally {

enum class CandidateId : std::uint32_t { None };

/// What one kind of evidence says of a rank's activities.
struct AttributionCandidates {
    IdVector<CandidateId, AttributionCandidate> all{AttributionCandidate{}};
    /// Empty if nothing was found.
    std::vector<CandidateId> ofActivity;
    /// The evidence that told something.
    std::set<std::filesystem::path> used;

    [[nodiscard]] CandidateId of(Row activity) const
    {
        return ofActivity.empty() ? CandidateId::None : ofActivity[activity];
    }

    void set(const Rank &rank, Row activity, CandidateId attribution)
    {
        if (attribution != CandidateId::None)
            ofActivity.resize(rank.activities.size());
        if (!ofActivity.empty())
            ofActivity[activity] = attribution;
    }
};

} // namespace warptally
