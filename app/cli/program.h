#pragma once

#include "app/cli/commands.h"

#include <functional>
#include <optional>

namespace warptally::cli {

/// Parses, and runs the chosen command's callback. Returns an exit status if help or a usage error was printed instead.
std::optional<int> parseOptions(CLI::App &app, int argc, char **argv);

/// Runs `program`, and turns a failure into a message and an exit status.
int reportingFailure(const std::function<int()> &program);

} // namespace warptally::cli
