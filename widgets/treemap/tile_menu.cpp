#include "widgets/treemap/tile_menu.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>

namespace warptally {

void addTileActions(QMenu &menu, ViewState &state, const TilePath &path, const QString &text)
{
    menu.addAction(QMenu::tr("Focus"), &state, [&state, path] {
        ActivityFilter activityFilter = state.filter.activityFilter();
        activityFilter.focusedTile = path;
        state.filter.setActivityFilter(std::move(activityFilter));
    });
    menu.addAction(QMenu::tr("Hide"), &state, [&state, path] {
        ActivityFilter activityFilter = state.filter.activityFilter();
        activityFilter.hiddenTiles.push_back(path);
        state.selection.discardTile();
        state.filter.setActivityFilter(std::move(activityFilter));
    });
    menu.addAction(QMenu::tr("Copy"), &state, [text] { QGuiApplication::clipboard()->setText(text); });
}

void addShowAllAction(QMenu &menu, ViewState &state)
{
    ActivityFilter all = state.filter.activityFilter();
    all.focusedTile.clear();
    all.hiddenTiles.clear();
    if (all != state.filter.activityFilter())
        menu.addAction(QMenu::tr("Show All"), &state, [&state, all] { state.filter.setActivityFilter(all); });
}

} // namespace warptally
