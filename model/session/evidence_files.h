#pragma once

#include "model/base/progress.h"
#include "model/config/recipe.h"
#include "model/trace/trace.h"

namespace warptally {

/// Reads the files that `recipe.evidenceFiles` names into `recipe.evidence`, keeping those that are there already.
/// Throws UsageError, naming the file and the cause, if one cannot be read.
void loadEvidence(Recipe &recipe, const Progress &progress);

/// Adds to `recipe.evidence` the wrappers in the Inductor caches that the trace's `kernel_file` arguments point to,
/// and the traces of graph capture that lay among its inputs.
void findEvidence(Recipe &recipe, const Trace &trace);

/// Which of the recipe's lists a file or directory belongs in, by its content; `eager` for anything else.
std::vector<std::filesystem::path> EvidenceFiles::*selectEvidenceList(const std::filesystem::path &path);

} // namespace warptally
