#pragma once

#include "model/attribution/evidence/wrapper.h"
#include "model/base/progress.h"

#include <filesystem>
#include <set>

namespace warptally {

/// Empty if there is no such file. Throws InputError if it cannot be read.
std::string readOptionalText(const std::filesystem::path &path);

/// The wrappers in a file, or in the `.py` files and `TORCH_TRACE` logs anywhere under a directory. Throws InputError
/// if there are none.
std::vector<Wrapper> readWrappers(const std::filesystem::path &path, const Progress &progress);

/// Whether `readWrappers` would find something; quick, and not certain.
bool looksLikeWrappers(const std::filesystem::path &path);

/// The wrappers in an Inductor cache that may use one of these kernels, given by the stems of their files.
std::vector<Wrapper> findInCache(const std::filesystem::path &cache, const std::set<std::string> &kernels);

} // namespace warptally
