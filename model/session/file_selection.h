#pragma once

#include "model/session/runs.h"

namespace warptally {

/// The indices of the files in `fileMetadata` that count, in order. Copies, merges of other files, less detailed tables
/// and traces of graph capture are left out, with a note in `metadata`. `bases` is parallel to `fileMetadata`.
std::vector<std::size_t> selectFiles(const std::vector<FileMetadata> &fileMetadata, const std::vector<Ns> &bases,
                                     Trace &metadata);

} // namespace warptally
