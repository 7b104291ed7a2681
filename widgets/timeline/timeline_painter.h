#pragma once

#include "widgets/time_scale.h"
#include "widgets/timeline/lane_raster.h"
#include "widgets/timeline/timeline_layout.h"

#include <QPalette>

namespace warptally {

/// Draws the timeline's ruler, names and lanes, onto the screen's image or into a picture file.
class TimelinePainter
{
public:
    struct Frame {
        const Analysis &analysis;
        const ViewState &state;
        const TimelineLayout &layout;
        QSize size;
        int scroll;
        QPalette palette;
        QFont font;

        [[nodiscard]] TimeScale scale() const
        {
            return {state.viewport.view(), gutterWidth, double(std::max(size.width() - gutterWidth, 1))};
        }

        /// On the clock of the track's rank.
        [[nodiscard]] TimeScale scale(TimelineTrackId timelineTrack) const
        {
            TimeScale own = scale();
            own.view = own.view.shifted(state.viewport.getOffset(layout.index().timelineTracks[timelineTrack].rank));
            return own;
        }
    };

    void paint(QPainter &painter, const Frame &frame);

private:
    /// A lane or a series that is in view, computed but not yet painted.
    struct Line {
        const TimelineLayout::Slot *slot;
        int lane;
        SliceStyles::Colors colors;
    };

    /// Works out all lines side by side.
    void prepareLines(const Frame &frame, const std::vector<TimelineLayout::Slot> &visible, int deviceWidth);
    void paintLane(QPainter &painter, const Frame &frame, std::size_t line, int top, int bottom);
    void paintPixels(QPainter &painter, const LaneRaster &raster, int top, int bottom) const;

    SliceStyles m_styles;
    std::vector<Line> m_lines;
    /// Both parallel to the lines, and kept from frame to frame for their memory.
    std::vector<LaneRaster> m_rasters;
    std::vector<std::vector<int>> m_seriesHeights;
    /// The painter's device, if its pixels can be written directly.
    QImage *m_image = nullptr;
    double m_ratio = 1;
};

} // namespace warptally
