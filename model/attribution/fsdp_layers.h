#pragma once

#include "model/attribution/labeller.h"
#include "model/trace/rank.h"

namespace warptally {

/// FSDP's hooks run before and after each layer, and state its path. The work between two hooks is of that layer.
class FsdpLayers
{
public:
    FsdpLayers(const Rank &rank, Labeller &labeller);

    /// The attribute path, such as `layers.3`, of the layer that runs at `time`; else empty.
    [[nodiscard]] LabelId find(Ns time) const;

private:
    /// From each time until the next.
    std::vector<std::pair<Ns, LabelId>> m_changes;
};

} // namespace warptally
