#pragma once

#include "model/analysis/analysis.h"

#include <variant>

namespace warptally {

/// Any one entry of a recipe that the window edits.
using Rule = std::variant<WindowSpec, RoleRule, FieldRule, RenameRule, FamilyRule, CountAssertion>;

/// What the rule matches in the trace, on its own: "2 names, 96 kernels, 1.20 ms sum". Throws UsageError if the rule
/// could not be used.
std::string describeMatches(const Analysis &analysis, const Rule &rule);

} // namespace warptally
