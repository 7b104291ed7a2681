#pragma once

#include "model/analysis/analysis.h"
#include "model/analysis/navigation_target.h"

namespace warptally {

/// Something worth fixing, with what it was measured to cost.
struct PerformanceFinding {
    /// A fixed name for scripts, such as `straggler`.
    std::string kind;
    /// One sentence each.
    std::string what;
    std::string advice;
    /// In the set, as a mean for one GPU; and that as a share of the wall time.
    Ns cost = 0;
    double share = 0;
    /// The report that has the figures, and the worst instance.
    std::string report;
    NavigationTarget target;
};

struct PerformanceFindings {
    /// The few that cost most, costliest first. None costs less than 1% of the wall time. Costs can overlap.
    std::vector<PerformanceFinding> list;
    /// The share of the wall time that is idle for no known cause, and so gets no advice.
    double unknownIdleShare = 0;
};

PerformanceFindings findPerformanceFindings(const Analysis &analysis, const WindowSet &set, const Progress &progress);

} // namespace warptally
