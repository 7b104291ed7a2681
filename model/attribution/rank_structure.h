#pragma once

#include "model/attribution/launch_labels.h"
#include "model/attribution/structure/layer_inference.h"

#include <deque>

namespace warptally {

/// The layers that a rank's kernel sequences show. A backward kernel has the position of its forward operator.
class RankStructure
{
public:
    /// `positions` is empty for a rank without replays.
    RankStructure(const Rank &rank, const LaunchLabels &launches, const std::vector<GraphPosition> &positions,
                  Labeller &labeller);

    /// Its run is `None` for an activity outside any layer.
    [[nodiscard]] InferredLayers::Kernel find(Row activity) const
    {
        return m_layers.kernels.empty() ? InferredLayers::Kernel() : m_layers.kernels[activity];
    }
    [[nodiscard]] const InferredLayers::Run &getRun(LayerRunId id) const { return m_layers.runs[id]; }

    /// Whether the module or range encloses the launches of several layers, and so names no part of one.
    [[nodiscard]] bool spansLayers(ContextId scope);
    /// Whether nearly all main kernels lie directly under modules or ranges of this title.
    [[nodiscard]] bool isWholeModel(LabelId title) const { return title != LabelId{} && title == m_dominantTitle; }

private:
    class Builder;

    const Rank &m_rank;
    /// Positions point into these.
    std::deque<KernelTraits> m_traits;
    InferredLayers m_layers;
    /// When each run's first kernel was launched, in order.
    std::vector<Ns> m_runStarts;
    IdVector<ContextId, std::optional<bool>> m_spansLayers;
    LabelId m_dominantTitle{};
};

} // namespace warptally
