#pragma once

#include "loaders/io/importer.h"

namespace warptally {

/// Takes what matters from one top-level value of a trace: the rank, the clock's base, the devices.
void readMetadata(std::string_view key, std::string_view text, ParsedProcess &file);

} // namespace warptally
