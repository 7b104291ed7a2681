#pragma once

#include "loaders/io/byte_stream.h"
#include "loaders/io/importer.h"

namespace warptally {

/// Small enough that a block and its index stay in a core's own cache.
inline constexpr std::size_t defaultBlockBytes = 256 << 10;

/// Reads trace-event JSON on all cores. Damage is repaired or passed over, and what was lost is noted in the source.
/// Throws InputError if no event can be read.
ParsedProcess readTraceEvents(ByteStream &stream, const Progress &progress, std::size_t blockBytes = defaultBlockBytes);

} // namespace warptally
