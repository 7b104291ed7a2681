#pragma once

#include <QIcon>

namespace warptally::gui {

enum class Theme { Light, Dark };

void applyTheme(Theme theme);
/// The user's last choice, or else what the desktop uses.
Theme getPreferredTheme();
void rememberTheme(Theme theme);

QIcon getApplicationIcon();

} // namespace warptally::gui
