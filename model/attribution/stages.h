#pragma once

#include "model/base/pattern.h"
#include "model/trace/rank.h"

namespace warptally {

/// For each of the rank's types, whether it is a range, on the host or the GPU, that marks a stage. With no pattern
/// those are the ones starting `STAGE `, or else all but step markers.
IdVector<TypeId, bool> findStageTypes(const Rank &rank, const std::optional<Pattern> &pattern);

/// The host ranges of those types, outermost first where they begin together.
std::vector<SliceRef> findStageRanges(const Rank &rank, const IdVector<TypeId, bool> &types);

/// Finds the innermost of some spans at a time: the latest to start. Asking in order of time is fastest.
class InnermostSpan
{
public:
    static constexpr std::size_t none = ~std::size_t{0};

    /// `spans` are in order of start.
    explicit InnermostSpan(const std::vector<TimeRange> &spans);

    /// An index in `spans`, or `none`.
    std::size_t at(Ns time);

private:
    /// From each time on, until the next.
    std::vector<std::pair<Ns, std::size_t>> m_changes;
    std::size_t m_cursor = 0;
};

} // namespace warptally
