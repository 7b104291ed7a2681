#pragma once

#include "model/timeline/lane.h"
#include "widgets/timeline/slice_styles.h"

namespace warptally {

/// One lane as a line of device pixels. A pixel that holds many slices takes the colour of the longest, paler the
/// less of it they fill, so that a sparse lane does not look busy.
class LaneRaster
{
public:
    /// A slice with room for a label.
    struct Wide {
        int left;
        int right;
        Row row;
        QRgb fill;
        bool dimmed;
    };

    struct Settings {
        TimeRange view;
        int width = 0;
        int minLabelWidth = 0;
        /// A run of slices no wider than this is drawn as one.
        double summaryWidth = 0;
        QRgb background = 0;
    };

    /// With `marked`, that lane is drawn in full and the rest dimmed.
    void draw(const Settings &settings, const Lane &lane, const Lane *marked, SliceStyles::Colors colors);

    [[nodiscard]] const std::vector<QRgb> &pixels() const { return m_pixels; }
    [[nodiscard]] QRgb background() const { return m_settings.background; }
    [[nodiscard]] const std::vector<Wide> &wideSlices() const { return m_wide; }

private:
    enum class Tone { Plain, Dimmed, Lit };
    /// Pixels from `left` to `right`, and the slice that gives them their colour.
    struct Run {
        int left;
        int right;
        /// How many pixels' worth of slices it holds.
        float filled;
        Row row;
        bool isOneSlice;
        QRgb color;
    };

    void collectRuns(const Lane &lane);
    void drawLayer(const Lane &lane, SliceStyles::Colors colors, Tone tone);
    void drawWide(const Run &run, Tone tone);

    Settings m_settings;
    std::vector<Run> m_runs;
    std::vector<QRgb> m_pixels;
    std::vector<Wide> m_wide;
};

} // namespace warptally
