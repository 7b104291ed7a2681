#pragma once

#include "model/attribution/evidence/ncu_profile.h"
#include "model/base/progress.h"

namespace warptally {

/// The launches in Nsight Compute's CSV, from the details page or the raw page; in a `.ncu-rep`, through `ncu`; or in
/// all such files of a directory. Throws InputError if there are none.
std::vector<NcuKernelProfile> readNcuProfiles(const std::filesystem::path &path, const Progress &progress);

/// Whether a file, or one in a directory, begins as those do.
bool looksLikeNcuProfiles(const std::filesystem::path &path);

} // namespace warptally
