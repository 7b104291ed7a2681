#include "widgets/overview/time_window_editor.h"

#include "model/items/qt_text.h"

namespace warptally {
namespace {

constexpr double gripPixels = 5;
constexpr double snapPixels = 6;

} // namespace

std::vector<TimeWindowEditor::Lane> TimeWindowEditor::lanes() const
{
    if (m_drag)
        return m_drag->lanes;
    std::vector<Lane> all;
    for (const auto &windows : m_document.analysis().sets) {
        // An edit that is still being computed shows at once, so that a dropped window does not jump back.
        Lane &lane = all.emplace_back(Lane{windows->spec.name, windows->spans});
        if (const WindowSpec *spec = m_document.recipe().findWindows(lane.name);
            spec && !spec->marker && *spec != windows->spec) {
            lane.spans.clear();
            for (const TimeRange span : spec->spans)
                lane.spans.push_back(span.shifted(m_document.trace().origin()));
        }
    }
    return all;
}

TimeWindowEditor::DragHandle TimeWindowEditor::findDragHandle(std::size_t lane, double x, const TimeScale &scale) const
{
    DragHandle best{lane};
    const std::vector<Lane> all = lanes();
    double minimum = gripPixels;
    for (std::size_t index = 0; lane < all.size() && index < all[lane].spans.size(); ++index) {
        const double left = scale.getX(all[lane].spans[index].start);
        const double right = scale.getX(all[lane].spans[index].end);
        const bool isInside = left <= x && x <= right;
        if (isInside && best.part == Part::Empty)
            best = {lane, index, Part::Body};
        for (const auto &[edge, part] : {std::pair(left, Part::Start), {right, Part::End}}) {
            // Of two edges that meet, the one whose window is under the pointer.
            if (const double distance = std::abs(edge - x) - (isInside ? 0.5 : 0); distance < minimum) {
                minimum = distance;
                best = {lane, index, part};
            }
        }
    }
    return best;
}

void TimeWindowEditor::begin(DragHandle dragHandle, double x, const TimeScale &scale)
{
    Drag drag{dragHandle, lanes(), x};
    if (dragHandle.lane < drag.lanes.size())
        m_state.filter.setWindowSet(drag.lanes[dragHandle.lane].name);
    drag.original = dragHandle.part == Part::Empty ? TimeRange{scale.timeAt(x), scale.timeAt(x)}
                                                   : drag.lanes[dragHandle.lane].spans[dragHandle.window];
    m_drag = std::move(drag);
}

void TimeWindowEditor::moveTo(double x, const TimeScale &scale, bool snaps)
{
    constexpr double minMove = 3;
    Drag &drag = *m_drag;
    if (!drag.hasMoved && std::abs(x - drag.fromX) < minMove)
        return;
    const auto snapped = [&](Ns time) { return snaps ? edgeNear(time, scale).value_or(time) : time; };
    if (!std::exchange(drag.hasMoved, true) && drag.dragHandle.part == Part::Empty) {
        drag.original.start = snapped(drag.original.start);
        if (drag.dragHandle.lane >= drag.lanes.size()) {
            drag.dragHandle.lane = drag.lanes.size();
            drag.lanes.push_back({m_document.unusedSetName(
                m_document.analysis().findSet(steadySet) ? "window" : std::string(steadySet))});
        }
        drag.dragHandle.window = drag.lanes[drag.dragHandle.lane].spans.size();
        drag.lanes[drag.dragHandle.lane].spans.push_back(drag.original);
    }

    const TimeRange capture = m_document.trace().span;
    TimeRange &span = drag.lanes[drag.dragHandle.lane].spans[drag.dragHandle.window];
    if (drag.dragHandle.part == Part::Body) {
        const Ns room = std::max(capture.end - drag.original.length(), capture.start);
        const Ns start =
            std::clamp(drag.original.start + scale.timeAt(x) - scale.timeAt(drag.fromX), capture.start, room);
        span = {start, start + drag.original.length()};
        span = span.shifted(snapped(span.start) != span.start ? snapped(span.start) - span.start
                                                              : snapped(span.end) - span.end);
    } else {
        const Ns fixed = drag.dragHandle.part == Part::Start ? drag.original.end : drag.original.start;
        const Ns moved = snapped(std::clamp(scale.timeAt(x), capture.start, capture.end));
        span = {std::min(fixed, moved), std::max(fixed, moved)};
    }
    span.end = std::max(span.end, span.start + 1);

    Recipe recipe = m_document.recipe();
    recipe.setWindows(draggedSpec());
    m_document.preview(recipe);
    m_state.filter.setWindowSet(drag.lanes[drag.dragHandle.lane].name);
}

WindowSpec TimeWindowEditor::draggedSpec() const
{
    Lane lane = m_drag->lanes[m_drag->dragHandle.lane];
    for (TimeRange &span : lane.spans)
        span.end = std::max(span.end, span.start + 1);
    std::ranges::sort(lane.spans);
    return makeTimeWindows(m_document.trace(), lane.name, lane.spans);
}

void TimeWindowEditor::finish()
{
    if (m_drag && m_drag->hasMoved) {
        const QString what = m_drag->dragHandle.part == Part::Empty  ? Document::tr("Add Window to %1")
                             : m_drag->dragHandle.part == Part::Body ? Document::tr("Move Window of %1")
                                                                     : Document::tr("Resize Window of %1");
        m_document.setWindows(draggedSpec(), what.arg(toQt(m_drag->lanes[m_drag->dragHandle.lane].name)));
    }
    m_drag.reset();
}

void TimeWindowEditor::abandon()
{
    if (std::exchange(m_drag, std::nullopt))
        m_document.preview(m_document.recipe());
}

void TimeWindowEditor::removeWindow(DragHandle dragHandle)
{
    Lane lane = lanes().at(dragHandle.lane);
    if (lane.spans.size() == 1)
        return m_document.removeWindows(lane.name);
    WindowSpec spec = m_document.analysis().set(lane.name).spec;
    if (spec.marker && (dragHandle.window == 0 || dragHandle.window + 1 == lane.spans.size())) {
        // Marker windows stay so if they lose only their first or last.
        spec.skip += dragHandle.window == 0 ? 1 : 0;
        spec.take = lane.spans.size() - 1;
    } else {
        lane.spans.erase(lane.spans.begin() + std::ptrdiff_t(dragHandle.window));
        spec = makeTimeWindows(m_document.trace(), lane.name, lane.spans);
    }
    m_document.setWindows(std::move(spec), Document::tr("Delete Window of %1").arg(toQt(lane.name)));
}

std::optional<Ns> TimeWindowEditor::edgeNear(Ns time, const TimeScale &scale) const
{
    const Ns reach = std::llround(snapPixels * scale.nsPerPixel());
    std::optional<Ns> nearest;
    const auto offer = [&](TimeRange span) {
        for (const Ns edge : {span.start, span.end}) {
            if (std::abs(edge - time) <= (nearest ? std::abs(*nearest - time) : reach))
                nearest = edge;
        }
    };
    const Analysis &analysis = m_document.analysis();
    if (analysis.detectedSteps && analysis.detectedSteps->all)
        std::ranges::for_each(analysis.detectedSteps->all->spans, offer);
    for (std::size_t lane = 0; lane < m_drag->lanes.size(); ++lane) {
        for (std::size_t index = 0; index < m_drag->lanes[lane].spans.size(); ++index) {
            if (lane != m_drag->dragHandle.lane || index != m_drag->dragHandle.window)
                offer(m_drag->lanes[lane].spans[index]);
        }
    }
    if (nearest)
        return nearest;

    // Ranges too narrow to see would make every pixel a snapping point.
    const Ns minWidth = 3 * reach;
    for (const TimelineTrack &timelineTrack : m_document.index()->timelineTracks) {
        if (timelineTrack.rank != RankId{})
            break;
        for (std::size_t lane = 0;
             (timelineTrack.kind == SliceKind::Range || timelineTrack.kind == SliceKind::GpuRange) &&
             lane < timelineTrack.lanes.size();
             ++lane) {
            timelineTrack.lanes[lane].visit({time - reach, time + reach}, minWidth,
                                            [&](const warptally::Lane::LodNode &piece) {
                                                if (piece.span.length() > minWidth)
                                                    offer(piece.span);
                                            });
        }
    }
    return nearest;
}

} // namespace warptally
