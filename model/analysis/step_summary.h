#pragma once

#include "model/analysis/step_times.h"
#include "model/analysis/time_split.h"

namespace warptally {

/// By nearest rank, so that each is a value that was measured.
struct Percentiles {
    explicit Percentiles(std::vector<Ns> values);

    Ns minimum = 0;
    Ns median = 0;
    Ns p90 = 0;
    Ns p99 = 0;
    Ns maximum = 0;
    Ns mean = 0;
};

struct StepSummary {
    struct Step {
        WindowId window{};
        /// Its marker's name, if it has one.
        std::string name;
        /// One value for each of `dimensions`: empty if none of its work has one, "mixed" if they differ.
        std::vector<std::string> values;
        /// Over the ranks.
        StepTime mean;
        std::size_t group = 0;
    };
    /// Steps with the same values.
    struct Group {
        /// Indices in `steps` of those that enter the statistics: the comparable ones, if there are any.
        std::vector<std::size_t> steps;
        std::size_t median = 0;
    };

    std::shared_ptr<const WindowSet> windows;
    StepTimes times;
    std::vector<std::string> dimensions;
    /// Those that have GPU work.
    std::vector<Step> steps;
    std::vector<Group> groups;

    [[nodiscard]] Percentiles percentiles(const Group &group, Ns StepTime::*figure) const;
    /// How much longer a step took than its group's median.
    [[nodiscard]] Ns excess(const Step &step) const;
    /// The comparable step with the greatest excess; null unless there are several.
    [[nodiscard]] const Step *slowest() const;
};

/// With no `by`, steps are grouped by those of the recipe's fields that have one value in each step and recur; with no
/// such field, by the phase and batch size that a serving engine's markers state.
StepSummary summariseSteps(const Analysis &analysis, const WindowSet &set, const std::vector<std::string> &by);

/// One step against another. Times are means for a rank.
struct StepComparison {
    struct Change {
        std::string name;
        Ns time = 0;
        Ns usual = 0;
        /// For a host call site, its longest gap.
        RankId rank{};
        TimeRange gap = TimeRange::empty();

        [[nodiscard]] Ns delta() const { return time - usual; }
    };

    /// The parts of the step time, such as compute and each cause of idle. All three have the greatest rise first.
    std::vector<Change> parts;
    /// Sums of all activities.
    std::vector<Change> units;
    /// Idle time, by where the host was.
    std::vector<Change> sites;
};

StepComparison compareSteps(const ActivityTable &activityTable, const Collectives &collectives,
                            const StepSummary &summary, WindowId step, WindowId usual);

} // namespace warptally
