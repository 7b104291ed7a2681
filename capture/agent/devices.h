#pragma once

// Asks the driver about GPUs. Not for use while it starts or inside its callbacks.

#include "capture/agent/wire.h"

#include <optional>
#include <vector>

namespace warptally::agent {

std::optional<wire::Device> describeDevice(int id);

/// The GPUs on which the program has a context.
std::vector<wire::Device> listUsedDevices();

} // namespace warptally::agent
