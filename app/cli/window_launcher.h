#pragma once

#include <span>

namespace warptally::cli {

/// Replaces this process with `warptally-gui` from beside it, or throws UsageError to say why that cannot work.
[[noreturn]] void launchWindow(std::span<char *> arguments);

} // namespace warptally::cli
