#pragma once

#include "loaders/io/importer.h"

namespace warptally {

/// A builder for each process that launched work, where a script has merged their traces into one file; otherwise the
/// file's own. Each process counts its correlation ids from 1, and GPU events do not say whose they are.
std::vector<ParsedProcess> splitProcesses(ParsedProcess file);

} // namespace warptally
