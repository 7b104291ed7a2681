#pragma once

#include "model/steps/windows.h"

namespace warptally {

/// Where a trace's steps come from, as its busiest rank tells.
struct StepSource {
    /// Every step. Spans are on the trace's clock.
    WindowSpec steps;
    /// "the step marker '...'"
    std::string name;
    /// How many of the first steps the trace itself shows to be warm-up, or to be incomplete.
    std::size_t warmUpCount = 0;

    /// `steps`, with spans that count from the origin of `trace`.
    [[nodiscard]] WindowSpec getSpec(const Trace &trace) const;
};

StepSource makeMarkerSource(std::string_view pattern);

/// A profiler's or a serving engine's step marker, else a range of the program's own that repeats around its work.
std::optional<StepSource> findStepMarker(const Rank &rank);

/// The iterations of the busiest stream's kernel sequence. Repeated layers are no iterations.
std::optional<StepSource> findKernelPeriod(const Rank &rank);

} // namespace warptally
