#pragma once

#include "app/cli/commands.h"

namespace warptally::gui {

/// Needs a QApplication, but no display.
void addRenderCommand(CLI::App &app, int &status);

} // namespace warptally::gui
