// What the mouse does in the timeline.
#include "widgets/timeline/timeline_view.h"

#include "model/base/demangle.h"
#include "model/items/qt_text.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>
#include <QMouseEvent>
#include <QScrollBar>
#include <QToolTip>

#include <format>

namespace warptally {
namespace {

constexpr int reachPixels = 3;

} // namespace

std::optional<TimelineLayout::Slot> TimelineView::slotAt(int y) const
{
    const auto found = m_layout.slotsIn(y, y + 1, scroll());
    return found.empty() ? std::nullopt : std::optional(found.back());
}

std::optional<EventRef> TimelineView::sliceAt(QPoint point) const
{
    const auto slot = slotAt(point.y());
    if (!slot || slot->laneCount == 0 || point.x() < gutterWidth)
        return std::nullopt;
    const TimelineTrack &timelineTrack = m_document.index()->timelineTracks[slot->timelineTrack];
    const int lane = std::min((point.y() - slot->top) / slot->laneHeight, slot->laneCount - 1);
    const auto row = timelineTrack.lanes[lane].sliceAt(scale().timeAt(point.x() + 0.5) +
                                                           m_state.viewport.getOffset(timelineTrack.rank),
                                                       std::llround(reachPixels * scale().nsPerPixel()));
    return row ? std::optional(m_document.index()->getEvent(timelineTrack, *row)) : std::nullopt;
}

const LayerInterval *TimelineView::findLayerAt(QPoint point) const
{
    const auto slot = slotAt(point.y());
    if (!slot || point.x() < gutterWidth)
        return nullptr;
    const TimelineTrack &timelineTrack = m_document.index()->timelineTracks[slot->timelineTrack];
    const Ns time = scale().timeAt(point.x()) + m_state.viewport.getOffset(timelineTrack.rank);
    const auto interval = timelineTrack.layers.findFrom(time);
    return interval != timelineTrack.layers.intervals.end() && interval->span.contains(time) ? &*interval : nullptr;
}

std::optional<Ns> TimelineView::areaEdgeOpposite(QPoint point) const
{
    if (!m_state.selection.area() || point.x() < gutterWidth)
        return std::nullopt;
    const TimeRange span = m_state.selection.area()->span;
    if (std::abs(scale().getX(span.end) - point.x()) <= reachPixels)
        return span.start;
    return std::abs(scale().getX(span.start) - point.x()) <= reachPixels ? std::optional(span.end) : std::nullopt;
}

QString TimelineView::tooltipAt(QPoint point) const
{
    if (const auto event = sliceAt(point)) {
        const Rank &rank = m_document.trace().ranks[event->rank];
        const SliceType &type = rank.type(event->slice);
        std::string head = std::format("{} {}, rank {}", formatExactTime(rank.span(event->slice).length()),
                                       getKindName(type.kind), rank.number);
        if (const auto row = isActivity(type.kind) ? rank.getActivity(event->slice) : std::nullopt) {
            const ActivityTable &activityTable = *m_document.analysis().activityTable;
            head += std::format("\n{} · {}", activityTable.getText(event->rank, Dimension::Family, *row),
                                activityTable.getText(event->rank, Dimension::Unit, *row));
        }
        return makePlainTooltip(toQt(head + '\n' + demangle(type.name)));
    }
    const auto slot = slotAt(point.y());
    if (!slot)
        return {};
    const TimelineTrack &timelineTrack = m_document.index()->timelineTracks[slot->timelineTrack];
    if (point.x() < gutterWidth)
        return makePlainTooltip(toQt(timelineTrack.title));
    if (const LayerInterval *interval = findLayerAt(point))
        return makePlainTooltip(
            toQt(std::format("{}{}\n{} from its first kernel to its last", timelineTrack.layers.formatTitle(*interval),
                             interval->isInferred ? ", inferred" : "", formatShortTime(interval->span.length()))));
    const TimeRange under{scale().timeAt(point.x()), scale().timeAt(point.x() + 1)};
    const auto value = timelineTrack.type == TimelineTrack::Type::Series
                           ? timelineTrack.series.peak(under.shifted(m_state.viewport.getOffset(timelineTrack.rank)))
                           : std::nullopt;
    return value ? toQt(timelineTrack.series.text(*value)) : QString();
}

bool TimelineView::viewportEvent(QEvent *event)
{
    if (event->type() == QEvent::ToolTip && m_document.isOpen()) {
        const auto *help = static_cast<QHelpEvent *>(event);
        QToolTip::showText(help->globalPos(), tooltipAt(help->pos()), viewport());
        return true;
    }
    if (event->type() == QEvent::Leave) {
        m_pointer.reset();
        m_hovered.reset();
        viewport()->update();
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void TimelineView::wheelEvent(QWheelEvent *event)
{
    constexpr double notch = 120;
    const QPoint turn = event->angleDelta();
    if (event->modifiers().testFlag(Qt::ControlModifier))
        zoomAbout(std::max<double>(event->position().x(), gutterWidth), std::pow(1.4, turn.y() / notch));
    else if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y()))
        pan(-0.08 * (turn.x() + turn.y()) / notch);
    else
        QAbstractScrollArea::wheelEvent(event);
}

void TimelineView::mousePressEvent(QMouseEvent *event)
{
    const QPoint point = event->pos();
    const bool isLeft = event->button() == Qt::LeftButton;
    if (isLeft && point.x() < gutterWidth) {
        if (const auto slot = slotAt(point.y()); slot && m_layout.canFold(slot->timelineTrack)) {
            m_layout.state(slot->timelineTrack).folded = !m_layout.state(slot->timelineTrack).folded;
            arrange();
            const int page = verticalScrollBar()->pageStep();
            if (const auto heading = m_layout.scrollToHeading(slot->timelineTrack);
                heading && *heading > scroll() + page * 3 / 4)
                verticalScrollBar()->setValue(*heading - page / 4);
        }
    } else if (event->button() == Qt::MiddleButton || (isLeft && event->modifiers().testFlag(Qt::ShiftModifier))) {
        m_drag = {Drag::Kind::Pan, point, scale().timeAt(point.x()), scroll()};
    } else if (isLeft) {
        const auto edge = areaEdgeOpposite(point);
        m_drag = {edge ? Drag::Kind::AreaEdge : Drag::Kind::Undecided, point, edge.value_or(scale().timeAt(point.x())),
                  scroll()};
    }
}

void TimelineView::mouseMoveEvent(QMouseEvent *event)
{
    m_pointer = event->pos();
    if (m_drag)
        return dragTo(event->pos());
    viewport()->setCursor(areaEdgeOpposite(event->pos()) ? Qt::SizeHorCursor : Qt::ArrowCursor);
    if (const auto hovered = sliceAt(event->pos()); hovered != m_hovered) {
        m_hovered = hovered;
        QToolTip::showText(event->globalPosition().toPoint(), hovered ? tooltipAt(event->pos()) : QString(),
                           viewport());
        viewport()->update();
    }
}

void TimelineView::dragTo(QPoint point)
{
    if (m_drag->kind == Drag::Kind::Pan) {
        m_state.viewport.setView(m_state.viewport.view().shifted(m_drag->anchor - scale().timeAt(point.x())));
        verticalScrollBar()->setValue(m_drag->scroll + m_drag->from.y() - point.y());
        return;
    }
    if (m_drag->kind == Drag::Kind::Undecided && (point - m_drag->from).manhattanLength() <= reachPixels)
        return;
    const Ns time = scale().timeAt(std::max(point.x(), gutterWidth));
    Area area{{std::min(time, m_drag->anchor), std::max(time, m_drag->anchor)}};
    if (m_drag->kind == Drag::Kind::AreaEdge && m_state.selection.area()) {
        area.timelineTracks = m_state.selection.area()->timelineTracks;
    } else {
        m_drag->kind = Drag::Kind::Area;
        // A drag along the ruler takes all that is in view.
        const bool onRuler = m_drag->from.y() < TimelineLayout::rulerHeight;
        const int top = onRuler ? 0 : std::min(point.y(), m_drag->from.y());
        const int bottom = onRuler ? viewport()->height() : std::max(point.y(), m_drag->from.y()) + 1;
        for (const TimelineLayout::Slot &slot : m_layout.slotsIn(top, bottom, scroll())) {
            if (slot.laneCount > 0)
                area.timelineTracks.push_back(slot.timelineTrack);
        }
    }
    m_state.selection.setArea(std::move(area));
}

void TimelineView::mouseReleaseEvent(QMouseEvent *event)
{
    if (const auto drag = std::exchange(m_drag, std::nullopt); drag && drag->kind == Drag::Kind::Undecided)
        m_state.selection.setSlice(sliceAt(event->pos()));
}

void TimelineView::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (const auto slice = sliceAt(event->pos()))
        m_state.viewport.zoomTo(m_state.viewport.shownSpan(*slice));
    else if (const LayerInterval *interval = findLayerAt(event->pos()))
        m_state.zoomToInterval(m_document.index()->timelineTracks[slotAt(event->pos().y())->timelineTrack].rank,
                               interval->span);
    else
        mousePressEvent(event);
}

void TimelineView::contextMenuEvent(QContextMenuEvent *event)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const auto slice = sliceAt(event->pos())) {
        m_state.selection.setSlice(slice);
        Q_EMIT sliceMenuRequested(menu, *slice);
        menu->addAction(tr("Zoom to Slice"), this,
                        [this, span = m_state.viewport.shownSpan(*slice)] { m_state.viewport.zoomTo(span); });
        menu->addAction(tr("Copy Name"), this,
                        [name = toQt(demangle(m_document.trace().ranks[slice->rank].type(slice->slice).name))] {
                            QApplication::clipboard()->setText(name);
                        });
        menu->addSeparator();
    }
    if (const auto slot = slotAt(event->pos().y()))
        addTrackActions(*menu, slot->timelineTrack);
    menu->addAction(tr("Show All Tracks"), this, &TimelineView::showAllTracks);
    const auto addSwitch = [&](ViewState::Switch which, const QString &text) {
        QAction *action = menu->addAction(text, this, [this, which](bool on) { m_state.setSwitch(which, on); });
        action->setCheckable(true);
        action->setChecked(m_state.isOn(which));
    };
    if (m_document.trace().hasTimeline())
        addSwitch(ViewState::Switch::HighlightCriticalPath, tr("Highlight the Critical Path"));
    if (m_document.trace().hasTimeline() && m_document.trace().ranks.size() > 1)
        addSwitch(ViewState::Switch::AlignClocks, tr("Align the Ranks' Clocks"));
    menu->popup(event->globalPos());
}

void TimelineView::addTrackActions(QMenu &menu, TimelineTrackId timelineTrack)
{
    using State = TimelineLayout::TimelineTrackState;
    const QString what =
        m_document.index()->timelineTracks[timelineTrack].type == TimelineTrack::Type::Strip ? tr("Rank") : tr("Track");
    const auto addToggle = [&](bool State::*flag, const QString &on, const QString &off) {
        menu.addAction((m_layout.state(timelineTrack).*flag ? off : on).arg(what), this, [this, timelineTrack, flag] {
            State &state = m_layout.state(timelineTrack);
            state.*flag = !(state.*flag);
            state.pinned = state.pinned && !state.hidden;
            arrange();
        });
    };
    addToggle(&State::pinned, tr("Pin %1"), tr("Unpin %1"));
    if (m_layout.canFold(timelineTrack))
        addToggle(&State::folded, tr("Fold %1"), tr("Unfold %1"));
    addToggle(&State::hidden, tr("Hide %1"), tr("Show %1"));
}

} // namespace warptally
