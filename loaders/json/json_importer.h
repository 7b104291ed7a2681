#pragma once

#include "loaders/io/importer.h"

namespace warptally {

/// Trace-event JSON, in the dialect of any producer.
extern const Importer traceJsonImporter;

} // namespace warptally
