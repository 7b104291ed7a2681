#pragma once

#include "model/base/progress.h"
#include "model/config/recipe.h"
#include "model/table/activity_table.h"

#include <span>

namespace warptally {

/// Gives every activity its unit, family and other labels.
ActivityTable attribute(std::shared_ptr<const Trace> trace, const Recipe &recipe,
                        std::span<const FamilyRule> builtInFamilies, const Progress &progress);

/// The built-in dimensions, and then the fields of the rules. A dimension whose name a field takes is `builtin_NAME`.
IdVector<Dimension, std::string> listDimensionNames(const Rules &rules);

/// Throws UsageError unless the rule's groups can become dimensions.
void checkField(const FieldRule &rule);

} // namespace warptally
