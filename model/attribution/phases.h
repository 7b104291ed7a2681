#pragma once

#include "model/trace/rank.h"

namespace warptally {

enum class Phase : std::uint8_t { Unknown, Forward, Backward, Optimizer, Prefill, Decode, Mixed };

/// The values of `Dimension::Phase`, in the order of `Phase`.
inline constexpr std::array<std::string_view, 7> phaseNames{"",        "forward", "backward", "optimizer",
                                                            "prefill", "decode",  "mixed"};

/// `Unknown` for any text that is not in `phaseNames`.
Phase parsePhase(std::string_view name);

/// From autograd's operators, then a serving engine's step markers, then the names of ranges and modules.
IdVector<LaunchId, Phase> findLaunchPhases(const Rank &rank);

/// For each launch, the forward operator that it differentiates. A launch that recomputes a checkpointed forward pass
/// has none, although a backward operator encloses it.
class ForwardOps
{
public:
    explicit ForwardOps(const Rank &rank);

    [[nodiscard]] std::optional<SliceRef> find(const Launch &launch) const;

private:
    const Rank &m_rank;
    /// The innermost backward operator at or above each context; `None` below a recomputed operator.
    IdVector<ContextId, ContextId> m_backwardOps;
};

} // namespace warptally
