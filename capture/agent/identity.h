#pragma once

#include "capture/agent/wire.h"

namespace warptally::agent {

/// The part of the status that never changes: who this process is, and its settings.
wire::Status identify();

/// Whether an environment variable is set to anything but nothing or 0.
bool isSet(const char *variable);

} // namespace warptally::agent
