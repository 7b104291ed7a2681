#pragma once

#include "model/analysis/breakdown.h"
#include "model/base/paths.h"

#include <map>

namespace warptally {

struct SourceLocation {
    std::string file;
    int line = 0;
};

/// Reads a value of `Dimension::Source`. The line is 0 if it has none.
SourceLocation parseSourceLocation(std::string_view source);

/// Where `file` is on this machine: at its own path, or under one of `roots` with as much of its path as matches.
std::optional<std::filesystem::path> findSourceFile(const std::filesystem::path &file, const Paths &roots);

/// The filtered activities of each line of `file`.
std::map<int, Total> sumBySourceLine(const ResolvedFilter &filter, const std::string &file);

} // namespace warptally
