#include "widgets/timeline/timeline_painter.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"

#include <tbb/parallel_for.h>

#include <format>

namespace warptally {
namespace {

using Frame = TimelinePainter::Frame;
using Slot = TimelineLayout::Slot;

QColor blend(const Frame &frame, QPalette::ColorRole role, unsigned share)
{
    return mix(frame.palette.color(QPalette::Base).rgb(), frame.palette.color(role).rgb(), share);
}

void paintFoldMark(QPainter &painter, QPointF centre, bool folded, const QColor &color)
{
    const QPolygonF mark = folded ? QPolygonF({{-2, -4}, {3, 0}, {-2, 4}}) : QPolygonF({{-4, -2}, {4, -2}, {0, 3}});
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawPolygon(mark.translated(centre));
    painter.restore();
}

void paintTitle(QPainter &painter, const Frame &frame, const Slot &slot)
{
    const TimelineTrack &timelineTrack = frame.layout.index().timelineTracks[slot.timelineTrack];
    const Rank &rank = frame.analysis.trace->ranks[timelineTrack.rank];
    const bool isRank = timelineTrack.type == TimelineTrack::Type::Strip;
    const int textHeight = painter.fontMetrics().height();
    const int indent = isRank ? 18 : 28;
    QRect box(indent, slot.top, gutterWidth - indent - 4,
              std::min(slot.height, std::max(slot.laneHeight, textHeight + 1)));
    if (box.height() < textHeight) {
        // Thin strips share a label.
        if (indexOf(timelineTrack.rank) % ((textHeight + slot.height - 1) / slot.height) != 0)
            return;
        box.setHeight(textHeight);
    } else if (frame.layout.canFold(slot.timelineTrack)) {
        paintFoldMark(painter, {indent - 9.0, box.center().y() + 1.0}, frame.layout.state(slot.timelineTrack).folded,
                      blend(frame, QPalette::Text, 150));
    }
    const std::string title = escapeControlCharacters(
        slot.pinned && !isRank ? std::format("Rank {} · {}", rank.number, timelineTrack.title) : timelineTrack.title);
    painter.setPen(blend(frame, QPalette::Text, isRank ? 256 : 200));
    painter.drawText(box, Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(toQt(title), Qt::ElideMiddle, box.width()));

    if (isRank && slot.laneCount == 0) {
        std::string about = formatCount(rank.activities.size(), "GPU activity");
        if (rank.activities.size() > 0) {
            const std::string &device = rank.thread(rank.activities.slice.front()).pid;
            const std::string name(rank.deviceName(device));
            about = std::format("{} · {}", name.empty() ? "GPU " + device : name, about);
        }
        if (const Ns offset = frame.state.viewport.getOffset(timelineTrack.rank); offset != 0)
            about += std::format(" · drawn {} {}", formatShortTime(std::abs(offset)), offset > 0 ? "earlier" : "later");
        painter.setPen(blend(frame, QPalette::Text, 160));
        painter.drawText(QRect(gutterWidth + 6, slot.top, frame.size.width(), slot.height), Qt::AlignVCenter,
                         toQt(escapeControlCharacters(about)));
    }
}

constexpr int seriesColumn = 4;
constexpr int seriesMargin = 2;

void measureSeries(const Frame &frame, const Slot &slot, std::vector<int> &heights)
{
    const Series &series = frame.layout.index().timelineTracks[slot.timelineTrack].series;
    const TimeScale scale = frame.scale(slot.timelineTrack);
    const double range = std::max(series.maximum() - series.minimum(), 1e-9);
    heights.clear();
    for (int x = gutterWidth; x < frame.size.width() && scale.timeAt(x) <= frame.analysis.trace->span.end;
         x += seriesColumn) {
        const auto peak = series.peak({scale.timeAt(x), scale.timeAt(x + seriesColumn)});
        heights.push_back(peak ? std::max(1, int((slot.height - 2 * seriesMargin) * (*peak - series.minimum()) / range))
                               : 0);
    }
}

void paintSeries(QPainter &painter, const Frame &frame, const Slot &slot, const std::vector<int> &heights)
{
    const Series &series = frame.layout.index().timelineTracks[slot.timelineTrack].series;
    const QColor fill = blend(frame, QPalette::Highlight, 130);
    for (auto run = heights.begin(); run != heights.end();) {
        const auto end = std::find_if(run, heights.end(), [&](int height) { return height != *run; });
        painter.fillRect(gutterWidth + seriesColumn * int(run - heights.begin()),
                         slot.top + slot.height - seriesMargin - *run, seriesColumn * int(end - run), *run, fill);
        run = end;
    }
    painter.setPen(blend(frame, QPalette::Text, 140));
    painter.drawText(QRect(28, slot.top, gutterWidth, slot.height - 2), Qt::AlignBottom,
                     QObject::tr("peak %1").arg(toQt(series.text(series.maximum()))));
}

void paintLayers(QPainter &painter, const Frame &frame, const Slot &slot)
{
    constexpr int minWidth = 3;
    const LayerIntervals &layers = frame.layout.index().timelineTracks[slot.timelineTrack].layers;
    const TimeScale scale = frame.scale(slot.timelineTrack);
    const QFontMetrics metrics = painter.fontMetrics();
    const auto getX = [&](Ns time) {
        return int(std::clamp<double>(scale.getX(time), gutterWidth, frame.size.width()));
    };
    painter.setPen(frame.palette.color(QPalette::Text));
    for (auto interval = layers.findFrom(scale.view.start);
         interval != layers.intervals.end() && interval->span.start < scale.view.end;) {
        const int left = getX(interval->span.start);
        const int width = getX(interval->span.end) - left;
        const QRect box(left, slot.top, width > minWidth ? width - 1 : minWidth, slot.height - 3);
        painter.fillRect(box, blend(frame, interval->isBackward ? QPalette::Text : QPalette::Highlight,
                                    interval->layer % 2 == 0 ? 95 : 60));
        if (width > metrics.height()) {
            const QString title = toQt(escapeControlCharacters(layers.formatTitle(*interval)));
            const QString label =
                metrics.horizontalAdvance(title) < width - 4 ? title : QString::number(interval->layer);
            painter.drawText(box, Qt::AlignCenter, label);
        }
        // Narrow layers share a box, so that a frame costs pixels.
        interval = std::max(interval + 1, layers.findFrom(scale.timeAt(box.right() + 1)));
    }
}

void paintRuler(QPainter &painter, const Frame &frame)
{
    constexpr int height = TimelineLayout::rulerHeight;
    const TimeScale scale = frame.scale();
    painter.fillRect(0, 0, frame.size.width(), height, frame.palette.color(QPalette::Window));

    // The chosen set's windows run along the ruler's foot.
    int reached = gutterWidth;
    for (const TimeRange window : frame.state.filter.windowSet().spans) {
        const int left = std::max(int(scale.getX(window.start)) + 1, gutterWidth);
        const int right = std::min(int(scale.getX(window.end)), frame.size.width());
        if (window.intersects(scale.view) && (right - left > 1 || right != reached))
            painter.fillRect(left, height - 4, std::max(right - left, 1), 3, frame.palette.color(QPalette::Highlight));
        reached = right;
    }

    // Deep in a zoom, ticks count from a round time that stands on the left, or their labels would not fit.
    const Ns step = roundStep(110 * scale.nsPerPixel());
    const Ns first = scale.view.start - frame.analysis.trace->origin();
    const Ns coarse = roundStep(100.0 * double(step));
    const Ns base = first / 100 > coarse ? first / coarse * coarse : 0;
    painter.setPen(blend(frame, QPalette::Text, 190));
    for (Ns tick = (first / step - 1) * step; tick <= first + scale.view.length(); tick += step) {
        const int x = int(scale.getX(tick + frame.analysis.trace->origin()));
        if (x < gutterWidth)
            continue;
        painter.fillRect(x, 4, 1, height - 8, blend(frame, QPalette::Text, 90));
        // Cut short by the edge, a label would read as another time.
        const QString label = toQt((base ? "+" : "") + (tick == 0 ? "0" : formatExactTime(tick - base)));
        const QRect room(x + 4, 0, frame.size.width() - x - 4, height - 3);
        if (painter.fontMetrics().horizontalAdvance(label) <= room.width())
            painter.drawText(room, Qt::AlignVCenter, label);
    }
    if (base != 0)
        painter.drawText(QRect(0, 0, gutterWidth - 8, height - 3), Qt::AlignVCenter | Qt::AlignRight,
                         toQt(formatExactTime(base)));
    painter.fillRect(0, height - 1, frame.size.width(), 1, blend(frame, QPalette::Text, 50));
}

} // namespace

void TimelinePainter::paint(QPainter &painter, const Frame &frame)
{
    m_image = dynamic_cast<QImage *>(painter.device());
    m_ratio = m_image ? m_image->devicePixelRatio() : 1;
    const int deviceWidth = (m_image ? m_image->width() : frame.size.width()) - int(gutterWidth * m_ratio);
    if (deviceWidth <= 0)
        return;
    m_styles.update(frame.analysis, frame.state.viewport.colorMode(), frame.font);
    painter.setFont(frame.font);

    const std::vector<Slot> visible = frame.layout.slotsIn(0, frame.size.height(), frame.scroll);
    prepareLines(frame, visible, deviceWidth);
    std::size_t line = 0;
    for (const bool pinned : {false, true}) {
        const int top = pinned ? TimelineLayout::rulerHeight : frame.layout.scrollTop();
        const int bottom = pinned ? frame.layout.scrollTop() : frame.size.height();
        painter.fillRect(0, top, gutterWidth, bottom - top, frame.palette.color(QPalette::Window));
        painter.fillRect(gutterWidth, top, frame.size.width() - gutterWidth, bottom - top,
                         frame.palette.color(QPalette::Base));
        for (const Slot &slot : visible) {
            const TimelineTrack::Type type = frame.layout.index().timelineTracks[slot.timelineTrack].type;
            if (slot.pinned != pinned)
                continue;
            if (type == TimelineTrack::Type::Series)
                paintSeries(painter, frame, slot, m_seriesHeights[line++]);
            else if (type == TimelineTrack::Type::Layers)
                paintLayers(painter, frame, slot);
            else if (slot.laneCount == 0)
                painter.fillRect(0, slot.top, frame.size.width(), slot.height - 1, blend(frame, QPalette::Text, 30));
            for (; line < m_lines.size() && m_lines[line].slot == &slot; ++line)
                paintLane(painter, frame, line, top, std::min(bottom, slot.top + slot.height));
            if (type != TimelineTrack::Type::Strip)
                painter.fillRect(0, slot.top + slot.height - 2, frame.size.width(), 1,
                                 blend(frame, QPalette::Text, 24));
            paintTitle(painter, frame, slot);
        }
        if (pinned && bottom > top)
            painter.fillRect(0, bottom - 2, frame.size.width(), 2, blend(frame, QPalette::Text, 110));
    }
    paintRuler(painter, frame);
}

void TimelinePainter::prepareLines(const Frame &frame, const std::vector<Slot> &visible, int deviceWidth)
{
    constexpr int minLabelWidth = 30;
    // A dense host lane is only texture, so it can do with coarser summaries than the GPU's.
    constexpr double gpuSummaryWidth = 3;
    constexpr double hostSummaryWidth = 12;
    const auto &timelineTracks = frame.layout.index().timelineTracks;
    m_lines.clear();
    for (const Slot &slot : visible) {
        if (timelineTracks[slot.timelineTrack].type == TimelineTrack::Type::Series)
            m_lines.push_back({&slot});
        const int top = slot.pinned ? slot.top : frame.layout.scrollTop();
        const int bottom = std::min(frame.size.height(), slot.top + slot.height);
        for (int lane = 0; lane < slot.laneCount && slot.top + lane * slot.laneHeight < bottom; ++lane) {
            if (slot.top + (lane + 1) * slot.laneHeight > top)
                m_lines.push_back({&slot, lane, m_styles.getColors(timelineTracks[slot.timelineTrack])});
        }
    }
    m_rasters.resize(std::max(m_rasters.size(), m_lines.size()));
    m_seriesHeights.resize(m_rasters.size());

    static const Lane unmarked;
    const HighlightSet *highlights = frame.state.selection.highlights().get();
    const QRgb background = frame.palette.color(QPalette::Base).rgb();
    tbb::parallel_for(std::size_t{0}, m_lines.size(), [&](std::size_t index) {
        const Line &line = m_lines[index];
        const TimelineTrackId id = line.slot->timelineTrack;
        if (timelineTracks[id].type == TimelineTrack::Type::Series)
            return measureSeries(frame, *line.slot, m_seriesHeights[index]);
        const bool isGpu = timelineTracks[id].kind == SliceKind::Kernel;
        const bool dims = highlights && (isGpu || !highlights->onlyOnGpu);
        const Lane *marked = !dims                           ? nullptr
                             : highlights->lanes[id].empty() ? &unmarked
                                                             : &highlights->lanes[id][line.lane];
        m_rasters[index].draw({frame.scale(id).view, deviceWidth, int(minLabelWidth * m_ratio),
                               m_ratio * (isGpu ? gpuSummaryWidth : hostSummaryWidth), background},
                              timelineTracks[id].lanes[line.lane], marked, line.colors);
    });
}

void TimelinePainter::paintLane(QPainter &painter, const Frame &frame, std::size_t line, int top, int bottom)
{
    const Slot &slot = *m_lines[line].slot;
    const int y = slot.top + m_lines[line].lane * slot.laneHeight;
    paintPixels(painter, m_rasters[line], std::max(y, top), std::min(y + slot.laneHeight - 1, bottom));
    if (slot.laneHeight < painter.fontMetrics().height())
        return;
    for (const LaneRaster::Wide &wide : m_rasters[line].wideSlices()) {
        const QColor color = wide.dimmed ? blend(frame, QPalette::Text, 130) : getTextColorOn(wide.fill);
        if (painter.pen().color() != color)
            painter.setPen(color);
        const QRectF box(gutterWidth + wide.left / m_ratio + 3, y, (wide.right - wide.left) / m_ratio - 5,
                         slot.laneHeight - 1);
        m_styles.getLabel(frame.layout.index().timelineTracks[slot.timelineTrack], wide.row)
            .draw(painter, box, m_image != nullptr);
    }
}

void TimelinePainter::paintPixels(QPainter &painter, const LaneRaster &raster, int top, int bottom) const
{
    const std::vector<QRgb> &pixels = raster.pixels();
    if (m_image) {
        const int end = std::min(int(bottom * m_ratio), m_image->height());
        for (int y = int(top * m_ratio); y < end; ++y)
            std::ranges::copy(pixels,
                              reinterpret_cast<QRgb *>(m_image->scanLine(y)) + m_image->width() - pixels.size());
        return;
    }
    for (auto run = pixels.begin(); run != pixels.end() && bottom > top;) {
        const auto end = std::find_if(run, pixels.end(), [&](QRgb pixel) { return pixel != *run; });
        if (*run != raster.background())
            painter.fillRect(gutterWidth + int(run - pixels.begin()), top, int(end - run), bottom - top, QColor(*run));
        run = end;
    }
}

} // namespace warptally
