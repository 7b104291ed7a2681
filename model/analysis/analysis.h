#pragma once

#include "model/base/progress.h"
#include "model/steps/steady.h"
#include "model/table/activity_table.h"
#include "model/trace/health.h"

#include <span>

namespace warptally {

struct Collectives;
struct CriticalPath;

/// A recipe computed on a trace: all that reports and views read. Immutable, and cheap to copy.
struct Analysis {
    std::shared_ptr<const Trace> trace;
    /// Its time windows count from the trace's origin.
    Recipe recipe;
    std::shared_ptr<const ActivityTable> activityTable;
    /// `measured` first, `steady` next if there is one, then the others by name.
    std::vector<std::shared_ptr<const WindowSet>> sets;
    /// Nothing if none were looked for.
    std::optional<DetectedSteps> detectedSteps;
    /// What `filterAnalysis` has applied to every set, and the activities that pass; null without filters.
    std::vector<LabelFilter> filters;
    bool isCriticalPathOnly = false;
    std::vector<std::string> tileFilters;
    std::shared_ptr<const ActivityFlags> selected;
    /// Shared by the analyses that have the same `activityTable`.
    struct Cache;
    std::shared_ptr<Cache> cache;

    [[nodiscard]] const WindowSet *findSet(std::string_view name) const;
    /// Throws UsageError, listing the choices, for an unknown name.
    [[nodiscard]] const WindowSet &set(std::string_view name) const;
    [[nodiscard]] std::string label() const;
    /// The trace's health, with the warnings of the recipe added.
    [[nodiscard]] Health health() const;
    /// Both are computed at the first call, from any thread. `windows` is one of `sets`.
    [[nodiscard]] const Collectives &getCollectives(const Progress &progress) const;
    [[nodiscard]] std::shared_ptr<const CriticalPath> getCriticalPath(const WindowSet &windows,
                                                                      const Progress &progress) const;
};

/// Redoes only what differs from `previous`, which is of the same trace or null. Throws UsageError if the recipe does
/// not fit the trace.
Analysis analyse(std::shared_ptr<const Trace> trace, Recipe recipe, std::span<const FamilyRule> builtInFamilies,
                 const Progress &progress, const Analysis *previous = nullptr);

/// The tiles that the window focuses on or hides.
struct TileFilter {
    /// Null if there are none.
    std::shared_ptr<const ActivityFlags> shown;
    /// "without family nccl"
    std::vector<std::string> descriptions;
};

/// `analysis` with only those activities in its window sets that pass every filter, and that are on `criticalPath`
/// unless it is null. Windows keep their bounds. The dimension `window` counts in the set called `setName`. Throws
/// UsageError for an unknown dimension.
Analysis filterAnalysis(Analysis analysis, std::vector<LabelFilter> filters, std::string_view setName,
                        std::shared_ptr<const ActivityFlags> criticalPath = nullptr, TileFilter tiles = {});

} // namespace warptally
