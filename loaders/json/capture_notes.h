#pragma once

// The top-level object in which `warptally capture` keeps what trace-event JSON has no field for.

#include "loaders/io/importer.h"

#include <nlohmann/json_fwd.hpp>

namespace warptally {

inline constexpr const char *captureNotesKey = "warptally";

/// The object's members that hold the lineage.
nlohmann::ordered_json makeLineageJson(const GraphLineage &lineage);

/// Takes the lineage, the losses, and whether the window is complete.
void readCaptureNotes(const nlohmann::json &notes, ParsedProcess &file);

} // namespace warptally
