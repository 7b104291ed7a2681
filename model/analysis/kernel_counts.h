#pragma once

#include "model/analysis/analysis.h"

namespace warptally {

struct CountAssertionResult {
    const CountAssertion *counter = nullptr;
    /// Over all ranks.
    std::int64_t found = 0;
    /// How many different names it matched.
    std::int64_t names = 0;

    [[nodiscard]] bool fails() const { return counter->expect && *counter->expect != found; }
};

std::vector<CountAssertionResult> evaluateCountAssertions(const Analysis &analysis, const WindowSet &windows,
                                                          std::span<const CountAssertion> counters);

/// Why counts from this trace may be too low, a sentence each; empty if they can be trusted.
std::vector<std::string> findMissingData(const Analysis &analysis);

/// What ran in `windows` without its kernels being recorded, a sentence each.
std::vector<std::string> findHiddenKernels(const Analysis &analysis, const WindowSet &windows);

/// Every reason why a count over `windows` proves nothing, a sentence each.
std::vector<std::string> findCheckObstacles(const Analysis &analysis, const WindowSet &windows);

} // namespace warptally
