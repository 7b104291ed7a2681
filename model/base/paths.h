#pragma once

#include <filesystem>
#include <vector>

namespace warptally {

using Paths = std::vector<std::filesystem::path>;

/// One absolute spelling for a path, so that reports and recipes do not depend on the working directory.
std::filesystem::path normalizePath(const std::filesystem::path &parsedOptions);

} // namespace warptally
