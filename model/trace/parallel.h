#pragma once

#include "model/trace/trace.h"

#include <tbb/parallel_for.h>

namespace warptally {

/// `make(id)` for each rank, computed side by side.
template <typename Make>
auto mapRanks(const Trace &trace, const Make &make)
{
    IdVector<RankId, decltype(make(RankId{}))> results(trace.ranks.size());
    tbb::parallel_for(std::size_t{0}, results.size(), [&](std::size_t index) {
        results[static_cast<RankId>(index)] = make(static_cast<RankId>(index));
    });
    return results;
}

} // namespace warptally
