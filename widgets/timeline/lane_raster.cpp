#include "widgets/timeline/lane_raster.h"

#include "model/items/colors.h"

#include <cmath>

namespace warptally {
namespace {

constexpr unsigned dimmedStrength = 56;

} // namespace

void LaneRaster::draw(const Settings &settings, const Lane &lane, const Lane *marked, SliceStyles::Colors colors)
{
    m_settings = settings;
    m_pixels.assign(settings.width, settings.background);
    m_wide.clear();
    drawLayer(lane, colors, marked ? Tone::Dimmed : Tone::Plain);
    if (marked)
        drawLayer(*marked, colors, Tone::Lit);
}

void LaneRaster::collectRuns(const Lane &lane)
{
    const TimeRange view = m_settings.view;
    const double pixelsPerNs = double(m_settings.width) / double(view.length());
    // Pixels stay put on the time axis while the view slides, so that panning does not shimmer.
    const long double start = static_cast<long double>(view.start) * pixelsPerNs;
    const double phase = pixelsPerNs < 0.01 ? static_cast<double>(start - std::floor(start)) : 0;
    const int last = m_settings.width - 1;
    const auto getPixel = [=](Ns time) { return std::min(int(double(time - view.start) * pixelsPerNs + phase), last); };

    m_runs.clear();
    float heaviest = 0;
    lane.visit(view, static_cast<Ns>(m_settings.summaryWidth / pixelsPerNs), [&](const Lane::LodNode &piece) {
        const int left = getPixel(std::max(piece.span.start, view.start));
        const int right = getPixel(std::min(piece.span.end, view.end));
        const float filled = piece.sum * float(pixelsPerNs);
        if (!m_runs.empty() && right == m_runs.back().right && right - m_runs.back().left < 2) {
            Run &run = m_runs.back();
            run.filled += filled;
            run.row = filled > heaviest ? piece.row : run.row;
            heaviest = std::max(heaviest, filled);
        } else {
            m_runs.push_back({left, right, filled, piece.row, piece.sum >= float(piece.span.length())});
            heaviest = filled;
        }
    });
}

void LaneRaster::drawLayer(const Lane &lane, SliceStyles::Colors colors, Tone tone)
{
    constexpr int widePixels = 4;
    constexpr float faintest = 110;
    collectRuns(lane);
    // Colours lie all over memory. In a loop of their own, the waits for them overlap.
    for (Run &run : m_runs)
        run.color = colors(run.row);
    for (const Run &run : m_runs) {
        if (run.isOneSlice && run.right - run.left >= widePixels) {
            drawWide(run, tone);
            continue;
        }
        const float share = std::min(run.filled / float(std::max(run.right - run.left, 1)), 1.F);
        const auto strength = static_cast<unsigned>(faintest + (256 - faintest) * share);
        const QRgb fill = mix(m_settings.background, run.color,
                              tone == Tone::Lit      ? 256
                              : tone == Tone::Dimmed ? strength * dimmedStrength / 256
                                                     : strength);
        for (int x = run.left; x <= run.right; ++x)
            m_pixels[x] = fill;
    }
}

void LaneRaster::drawWide(const Run &run, Tone tone)
{
    const bool dimmed = tone == Tone::Dimmed;
    const QRgb fill = dimmed ? mix(m_settings.background, run.color, dimmedStrength) : run.color;
    std::fill(m_pixels.begin() + run.left, m_pixels.begin() + run.right + 1, fill);
    // An edge keeps neighbours of one colour apart.
    if (run.left > 0)
        m_pixels[run.left] = mix(fill, qRgb(0, 0, 0), dimmed ? 16 : 70);
    if (run.right - run.left < m_settings.minLabelWidth)
        return;
    const Wide wide{run.left, run.right, run.row, fill, dimmed};
    const auto under = tone == Tone::Lit ? std::ranges::find(m_wide, run.row, &Wide::row) : m_wide.end();
    if (under == m_wide.end())
        m_wide.push_back(wide);
    else
        *under = wide;
}

} // namespace warptally
