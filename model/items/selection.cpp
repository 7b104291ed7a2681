#include "model/items/selection.h"

namespace warptally {

void Selection::reset()
{
    m_tile.clear();
    m_event.reset();
    m_area.reset();
    m_highlights = {};
}

const std::shared_ptr<const HighlightSet> &Selection::highlights() const
{
    return *std::find_if(m_highlights.begin(), m_highlights.end() - 1,
                         [](const auto &highlights) { return highlights != nullptr; });
}

void Selection::setHighlight(HighlightSource source, std::shared_ptr<const HighlightSet> highlights)
{
    std::swap(m_highlights[indexOf(source)], highlights);
    if (m_highlights[indexOf(source)] != highlights)
        Q_EMIT highlightChanged();
}

bool Selection::hasActivity() const
{
    return m_event && isActivity(m_document.trace().ranks[m_event->rank].type(m_event->slice).kind);
}

void Selection::setTile(TilePath tile)
{
    if (tile == m_tile)
        return;
    m_tile = std::move(tile);
    Q_EMIT tileChanged();
}

void Selection::setSlice(std::optional<EventRef> event)
{
    if (event == m_event && !m_area)
        return;
    m_event = event;
    m_area.reset();
    Q_EMIT sliceChanged();
}

void Selection::setArea(std::optional<Area> area)
{
    if (area)
        area->offsets = m_viewport.offsets();
    if (area == m_area && !m_event)
        return;
    m_area = std::move(area);
    m_event.reset();
    Q_EMIT sliceChanged();
}

void Selection::clear()
{
    if (m_event || m_area)
        setSlice(std::nullopt);
    else
        setTile({});
}

} // namespace warptally
