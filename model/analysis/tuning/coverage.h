#pragma once

#include "model/analysis/analysis.h"
#include "model/table/pivot.h"

namespace warptally {

/// How much of a set's kernel time has a shape, and a profile.
struct Coverage {
    /// By `ncuProfileStatuses`.
    using Split = std::array<Total, ncuProfileStatuses.size()>;

    struct Uncovered {
        std::string role;
        std::string unit;
        std::string kernel;
        std::string family;
        Total total;
        bool hasRepresentative = false;
    };

    Total total;
    Total withShape;
    Total withInferredShape;
    Split split;
    /// Those that ran any kernel, in the recipe's order.
    std::vector<std::pair<std::string, Split>> roles;
    /// What has no exact profile, longest first.
    std::vector<Uncovered> uncovered;
    /// Pairs of unit and kernel, in graphs or compiled code, that have a shape.
    std::int64_t positionsWithShape = 0;
    /// By role: modules that have a shape, or where a kernel is in no module, units.
    std::map<std::string, std::int64_t> modulesWithShape;
};

Coverage measureCoverage(const Analysis &analysis, const WindowSet &windows);

Total computeSum(const Coverage::Split &split);

/// A shell command that collects one profile for each launch configuration of a kernel; YOUR_COMMAND is left to fill
/// in.
std::string makeNcuCommand(std::string_view kernel, std::string_view outputStem);

/// Why the command may not serve as it stands; usually empty.
std::string_view getNcuCaveat(const Trace &trace, std::string_view family);

} // namespace warptally
