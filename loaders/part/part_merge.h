#pragma once

#include "loaders/part/part_file.h"
#include "model/base/paths.h"

namespace warptally {

/// Adds up parts, and directories of parts, one after another. Throws InputError for one that cannot be read, and
/// UsageError for one that repeats a rank or is of another recipe, program or run. Each error names the files.
PartFile mergeParts(const Paths &paths, const std::filesystem::path &output);

/// Reads a list such as "0-7,16". Throws UsageError.
std::vector<std::pair<int, int>> parseRanks(std::string_view text);

/// Throws UsageError, naming them, if ranks are missing or are more than `expected`. With none expected, all of the
/// world are, or else all up to the highest. Returns whether the highest that should be there is known.
bool requireRanks(const PartialLedger &part, std::vector<std::pair<int, int>> expected);

} // namespace warptally
