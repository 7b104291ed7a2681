#include "model/items/viewport.h"

namespace warptally {

void Viewport::reset()
{
    m_offsets.clear();
    m_view = m_document.trace().span;
    m_view.end = std::max(m_view.end, m_view.start + microsecond);
}

void Viewport::setView(TimeRange view)
{
    const TimeRange capture = m_document.trace().span;
    const Ns margin = std::clamp(capture.length() / 20, microsecond, 24 * hour);
    const TimeRange bounds{capture.start - margin, capture.end + margin};
    const Ns length = std::clamp(view.length(), minViewLength, bounds.length());
    const Ns start = std::clamp(view.start, bounds.start, bounds.end - length);
    if (TimeRange{start, start + length} == m_view)
        return;
    m_view = {start, start + length};
    Q_EMIT viewChanged();
}

void Viewport::zoomTo(TimeRange span)
{
    const Ns margin = std::max<Ns>(span.length() / 20, 10);
    setView({span.start - margin, span.end + margin});
}

void Viewport::setColorMode(ColorMode colorMode)
{
    m_colorMode = colorMode;
    Q_EMIT appearanceChanged();
}

void Viewport::setOffsets(IdVector<RankId, Ns> offsets)
{
    m_offsets = std::move(offsets);
    Q_EMIT appearanceChanged();
}

} // namespace warptally
