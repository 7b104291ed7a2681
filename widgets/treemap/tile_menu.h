#pragma once

#include "model/items/view_state.h"

class QMenu;

namespace warptally {

/// Adds Focus, Hide and Copy for a tile or a node of the model tree. `text` is what Copy copies.
void addTileActions(QMenu &menu, ViewState &state, const TilePath &path, const QString &text);

/// Adds Show All, if any tile is focused on or hidden.
void addShowAllAction(QMenu &menu, ViewState &state);

} // namespace warptally
