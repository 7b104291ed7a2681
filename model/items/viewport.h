#pragma once

#include "model/items/document.h"

namespace warptally {

/// The time range that the timeline shows, and how it draws slices there.
class Viewport : public QObject
{
    Q_OBJECT

public:
    enum class ColorMode { Family, Unit, Stream };

    static constexpr Ns minViewLength = 20;

    explicit Viewport(Document &document) : m_document(document) {}

    [[nodiscard]] TimeRange view() const { return m_view; }
    [[nodiscard]] ColorMode colorMode() const { return m_colorMode; }
    /// What the timeline subtracts from each rank's times; empty if it subtracts nothing.
    [[nodiscard]] const IdVector<RankId, Ns> &offsets() const { return m_offsets; }
    [[nodiscard]] Ns getOffset(RankId rank) const { return m_offsets.empty() ? 0 : m_offsets[rank]; }
    /// Where the timeline draws a slice.
    [[nodiscard]] TimeRange shownSpan(EventRef event) const
    {
        return m_document.index()->getSliceSpan(event).shifted(-getOffset(event.rank));
    }

    /// Kept near the capture, and no narrower than a few nanoseconds.
    void setView(TimeRange view);
    /// Shows `span` with a margin.
    void zoomTo(TimeRange span);
    void setColorMode(ColorMode colorMode);
    void setOffsets(IdVector<RankId, Ns> offsets);

    /// For another trace.
    void reset();

Q_SIGNALS:
    void viewChanged();
    /// The colours or the offsets.
    void appearanceChanged();

private:
    Document &m_document;
    TimeRange m_view;
    ColorMode m_colorMode = ColorMode::Family;
    IdVector<RankId, Ns> m_offsets;
};

} // namespace warptally
