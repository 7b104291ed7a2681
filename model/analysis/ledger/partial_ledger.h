#pragma once

#include "model/attribution/graphs.h"
#include "model/base/progress.h"
#include "model/steps/steady.h"
#include "model/table/gpu_time.h"

#include <set>

namespace warptally {

/// Some ranks' share of a ledger. Parts add up, in any order, to what those ranks give together. Its size follows the
/// number of units and steps, and hardly that of ranks.
struct PartialLedger {
    /// A pivot. Each key has one more value at its end: the signature table by which its unit's graph is numbered, or
    /// 0.
    struct Table {
        std::vector<std::string> by;
        RowsByKey keys;
        /// In a set that is still to be trimmed, one list for each step; in any other, one list. Each is in order of
        /// key.
        std::vector<std::vector<WindowedPivot::Entry>> steps;
    };

    /// The windows during which something happened. It counts if any of them is chosen, or if there are none.
    using WindowIdList = std::vector<WindowId>;

    struct Set {
        /// Holds every rank that is in the set.
        MarkerSummary markers;
        Table ledger;
        /// By the pivot's name.
        std::map<std::string, Table> pivots;
        /// By role. Idle time is no role's, and stands under an empty name.
        std::map<std::pair<std::string, WindowIdList>, GpuTime> times;
        /// Only where it is still to be trimmed: its steps, and those before which it cannot be.
        std::vector<StepMeasure> steps;
        std::set<std::size_t> nonSplittableSteps;
    };

    struct RankMetadata {
        int number = 0;
        std::optional<int> worldSize;
        bool isSummary = false;
        std::vector<TimeRange> captures;
        RankHealth health;
        /// An index in `signatureTables`.
        std::uint32_t signatureTable = 0;
    };

    /// The first has most activities, and of such ranks the lowest number.
    std::vector<RankMetadata> ranks;
    /// The ranks' files, notes and session start; it has no ranks and no span.
    Trace metadata;
    /// The window that holds every activity.
    TimeRange whole = TimeRange::empty();

    StringPool<LabelId> labels;
    UnitKeys unitKeys;
    std::vector<std::string> roles;
    /// The first is that of a rank with no graphs.
    std::vector<GraphSignatureTable> signatureTables{GraphSignatureTable()};
    /// Those that hold for every rank.
    std::vector<std::string> evidenceWarnings;

    /// The recipe's, and `measured`.
    std::map<std::string, Set> sets;
    /// All steps, by the name of their source, for each source that `steady` may be proposed from.
    std::map<std::string, Set> candidates;
    /// Where the busiest rank says that steps come from.
    std::optional<StepSource> stepSource;

    void add(const PartialLedger &other);
};

/// Sorts a step's entries by key, and adds up those of one key.
void compact(std::vector<WindowedPivot::Entry> &entries);

} // namespace warptally
