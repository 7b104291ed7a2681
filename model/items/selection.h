#pragma once

#include "model/items/viewport.h"
#include "model/table/activity_filter.h"
#include "model/timeline/area.h"
#include "model/timeline/highlights.h"

namespace warptally {

/// What the user has chosen: a tile, and a slice or an area. Also what the timeline highlights.
class Selection : public QObject
{
    Q_OBJECT

public:
    /// The timeline shows the first that has a highlight.
    enum class HighlightSource { Search, Tile, CriticalPath };

    Selection(Document &document, const Viewport &viewport) : m_document(document), m_viewport(viewport) {}

    /// Empty if no tile is chosen.
    [[nodiscard]] const TilePath &tile() const { return m_tile; }
    [[nodiscard]] const std::optional<EventRef> &slice() const { return m_event; }
    [[nodiscard]] const std::optional<Area> &area() const { return m_area; }
    [[nodiscard]] bool hasActivity() const;
    /// Null if nothing is highlighted.
    [[nodiscard]] const std::shared_ptr<const HighlightSet> &highlights() const;

    void setTile(TilePath tile);
    void setSlice(std::optional<EventRef> event);
    void setArea(std::optional<Area> area);
    void setHighlight(HighlightSource source, std::shared_ptr<const HighlightSet> highlights);
    /// Drops the slice or area, or else the tile.
    void clear();

    /// Neither emits a signal: they are for changes after which all views refresh.
    void reset();
    void discardTile() { m_tile.clear(); }

Q_SIGNALS:
    void tileChanged();
    /// The slice or the area.
    void sliceChanged();
    void highlightChanged();

private:
    Document &m_document;
    const Viewport &m_viewport;
    TilePath m_tile;
    std::optional<EventRef> m_event;
    std::optional<Area> m_area;
    std::array<std::shared_ptr<const HighlightSet>, indexOf(HighlightSource::CriticalPath) + 1> m_highlights;
};

} // namespace warptally
