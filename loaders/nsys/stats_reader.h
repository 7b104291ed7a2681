#pragma once

#include "loaders/io/byte_stream.h"
#include "loaders/io/importer.h"

namespace warptally::nsys {

/// Reads the CSV of `nsys stats`: a list of activities, or their totals by name. Gives nothing if the text has no
/// table of Nsight's; throws NotATrace for one that holds no GPU time, or holds some of it twice.
std::optional<ParsedProcess> readStats(ByteStream &stream);

} // namespace warptally::nsys
