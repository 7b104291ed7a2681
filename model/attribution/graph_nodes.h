#pragma once

#include "model/attribution/launch_labels.h"

namespace warptally {

/// Charges replayed activities to what was open when their graph nodes were captured.
class GraphNodeLabels
{
public:
    GraphNodeLabels(const Rank &rank, Labeller &labeller);

    /// Nothing where the node's capture was not seen.
    [[nodiscard]] std::optional<OriginId> getOrigin(SliceRef activity) const;
    /// Its unit is empty where the origin names no piece of the model.
    [[nodiscard]] const AttributionCandidate &operator[](OriginId origin) const { return m_labels[origin]; }

private:
    const Rank &m_rank;
    IdVector<OriginId, AttributionCandidate> m_labels;
};

} // namespace warptally
