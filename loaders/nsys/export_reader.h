#pragma once

#include "loaders/io/importer.h"

namespace warptally::nsys {

/// Reads an SQLite export of Nsight Systems on all cores: a builder for each process, by pid. Throws InputError.
std::vector<ParsedProcess> readExport(const std::filesystem::path &path, const Progress &progress);

/// Reads a `.nsys-rep` through `nsys export`. `shownPath` is for the command that the user is given if there is no
/// such program.
std::vector<ParsedProcess> readReport(const std::filesystem::path &path, const std::filesystem::path &shownPath,
                                      const Progress &progress);

} // namespace warptally::nsys
