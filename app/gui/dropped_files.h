#pragma once

#include <filesystem>
#include <functional>
#include <vector>

class QWidget;

namespace warptally::gui {

/// Decides whether files dropped on an open trace replace it or are evidence for it. A trace could be either where
/// some replays have no names yet, and then the user is asked.
void routeDroppedFiles(QWidget *parent, bool hasUnnamedReplays, const std::vector<std::filesystem::path> &paths,
                       const std::function<void()> &openThem, const std::function<void()> &addThem);

} // namespace warptally::gui
