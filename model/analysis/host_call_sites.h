#pragma once

#include "model/trace/rank.h"

#include <span>

namespace warptally {

struct ThreadSpan {
    ThreadId thread{};
    TimeRange span;
};

/// What a thread was in during an interval of time: of each kind, the innermost slice that covers at least half of it.
struct HostCallSite {
    std::optional<SliceRef> call;
    std::optional<SliceRef> op;
    /// A range or a module.
    std::optional<SliceRef> range;
    /// A frame with a file and a line.
    std::optional<SliceRef> python;

    /// The slice that says most.
    [[nodiscard]] std::optional<SliceRef> innermost(const Rank &rank) const;
};

/// One call site for each interval. A thread that is in nothing, as autograd's is until `backward` is called, takes the
/// call site of the thread that holds the program's ranges and frames.
std::vector<HostCallSite> findHostCallSites(const Rank &rank, std::span<const ThreadSpan> intervals);

/// A call site by name, so that it is the same in every step and rank.
struct HostCallSiteName {
    HostCallSiteName() = default;
    HostCallSiteName(const Rank &rank, const HostCallSite &site);

    std::string call;
    std::string op;
    std::string range;
    std::string python;

    /// "cudaMalloc in aten::empty in forward, at model.py(12): run"; empty if nothing is known.
    [[nodiscard]] std::string text() const;
    friend auto operator<=>(const HostCallSiteName &, const HostCallSiteName &) = default;
};

} // namespace warptally
