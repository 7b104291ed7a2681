#include "widgets/overview/overview_view.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "widgets/charts/plot.h"

#include <QMenu>
#include <QToolTip>

#include <ranges>

namespace warptally {
namespace {

constexpr int axisHeight = 20;
constexpr int chartHeight = 46;
constexpr int rightMargin = 14;
constexpr std::size_t binCount = 480;
const char *const windowLayer = "overlay";

} // namespace

/// Time windows lie on a buffered layer, so that a drag repaints them alone.
class OverviewView::Layer : public QCPLayerable
{
public:
    explicit Layer(const OverviewView &view) : QCPLayerable(view.m_plot, QLatin1String(windowLayer)), m_view(view) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter *painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter *painter) override
    {
        if (m_view.m_document.isOpen())
            m_view.paintWindows(*painter);
    }

private:
    const OverviewView &m_view;
};

OverviewView::OverviewView(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_editor(document, state), m_plot(new Plot)
{
    setAccessibleName(tr("Overview and time windows"));
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_plot);
    m_plot->axisRect()->setAutoMargins(QCP::msNone);
    m_plot->xAxis->setVisible(false);
    m_plot->yAxis->setVisible(false);
    m_plot->xAxis2->setVisible(true);
    m_plot->xAxis2->setTicker(timeTicker(false));
    m_plot->xAxis2->setTickLabelPadding(1);
    m_plot->xAxis2->setTickLength(0, 3);
    m_plot->setNotAntialiasedElements(QCP::aeAll);
    m_plot->installEventFilter(this);
    new Layer(*this);

    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        m_editor.abandon();
        m_range = m_state.viewport.view();
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, &OverviewView::followAnalysis);
    connect(&state.viewport, &Viewport::viewChanged, this, &OverviewView::repaintWindows);
}

QWidget *OverviewView::canvas() const
{
    return m_plot;
}

TimeScale OverviewView::scale() const
{
    return {m_range, gutterWidth, double(std::max(m_plot->width() - gutterWidth - rightMargin, 1))};
}

QRect OverviewView::laneRect(std::size_t lane) const
{
    const int height = fontMetrics().height() + 4;
    return {0, axisHeight + chartHeight + 3 + static_cast<int>(lane) * height, m_plot->width(), height};
}

void OverviewView::followAnalysis()
{
    if (const std::size_t count = m_document.analysis().sets.size() + 1;
        count != m_laneCount && !m_editor.isDragging()) {
        m_laneCount = count;
        const int height = laneRect(count).top() + 1;
        m_plot->axisRect()->setMargins({gutterWidth, axisHeight, rightMargin, height - axisHeight - chartHeight});
        setFixedHeight(height);
        m_plot->replot(QCustomPlot::rpQueuedReplot);
    }
    if (m_shownFacts != m_document.analysis().activityTable)
        setRange(m_range);
    repaintWindows();
}

void OverviewView::setRange(TimeRange range)
{
    m_range = range;
    m_shownFacts = m_document.analysis().activityTable;
    const TimeRange relative = range.shifted(-m_document.trace().origin());
    m_plot->xAxis2->setRange(double(relative.start), double(relative.end));
    m_plot->replot(QCustomPlot::rpQueuedReplot);
    m_job.start([activityTable = m_shownFacts,
                 range](const Progress &) { return buildOverview(*activityTable, range, binCount); },
                [this](const Overview &overview) { showBars(overview); });
}

void OverviewView::showBars(const Overview &overview)
{
    const double width = double(overview.span.length()) / binCount;
    QVector<double> binStarts;
    for (std::size_t bin = 0; bin <= binCount; ++bin)
        binStarts.append(double(overview.span.start - m_document.trace().origin()) + double(bin) * width);

    // Each family is drawn as the running total up to it, the tallest first, which stacks them. It is one polygon,
    // since rounding separate bars to pixels opens gaps that look like idle time.
    m_plot->clearPlottables();
    QVector<double> heights(binCount + 1);
    for (const Overview::Family &family : overview.families)
        std::ranges::transform(heights, family.load, heights.begin(), std::plus());
    m_plot->yAxis->setRange(0, std::max(std::ranges::max(heights), 1e-3) * 1.06);
    for (const Overview::Family &family : overview.families | std::views::reverse) {
        QCPGraph *graph = m_plot->addGraph(m_plot->xAxis2, m_plot->yAxis);
        graph->setLineStyle(QCPGraph::lsStepLeft);
        graph->setAdaptiveSampling(false);
        graph->setPen(Qt::NoPen);
        graph->setBrush(getCategoryColor(family.name));
        graph->setData(binStarts, heights, true);
        std::ranges::transform(heights, family.load, heights.begin(), std::minus());
    }
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

void OverviewView::repaintWindows()
{
    if (isVisible())
        m_plot->layer(QLatin1String(windowLayer))->replot();
}

void OverviewView::paintWindows(QPainter &painter) const
{
    const TimeScale times = scale();
    const QRectF chart(times.left, axisHeight, times.width, chartHeight);
    const auto across = [&](TimeRange span, const QRectF &row) {
        return QRectF(QPointF(times.getX(span.start), row.top()),
                      QPointF(std::max(times.getX(span.end), times.getX(span.start) + 1), row.bottom()));
    };
    const auto faded = [this](QPalette::ColorRole role, int alpha) {
        QColor color = palette().color(role);
        color.setAlpha(alpha);
        return color;
    };
    painter.setFont(font());
    painter.fillRect(0, 0, gutterWidth - 6, m_plot->height(), palette().color(QPalette::Window));
    painter.setPen(faded(QPalette::Text, 170));
    painter.drawText(QRectF(8, 0, gutterWidth - 16, chart.bottom()), Qt::AlignVCenter | Qt::TextWordWrap,
                     tr("GPU time by family, all ranks"));

    const std::vector<TimeWindowEditor::Lane> lanes = m_editor.lanes();
    for (std::size_t lane = 0; lane <= lanes.size(); ++lane) {
        const QRect row = laneRect(lane);
        const bool isChosen = lane < lanes.size() && lanes[lane].name == m_state.filter.activityFilter().windowSet;
        QFont weighted = font();
        weighted.setBold(isChosen);
        painter.setFont(weighted);
        painter.setClipping(false);
        painter.setPen(faded(QPalette::Text, lane < lanes.size() ? 255 : 130));
        const QString name = lane < lanes.size() ? toQt(lanes[lane].name) : tr("+ new set");
        painter.drawText(row.adjusted(8, 0, 0, 0), Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(name, Qt::ElideRight, gutterWidth - 20));
        painter.setClipRect(QRectF(times.left - 2, 0, times.width + 4, m_plot->height()));
        if (lane == lanes.size()) {
            painter.drawText(row.adjusted(gutterWidth, 0, 0, 0), Qt::AlignVCenter,
                             tr("drag here to add a time window"));
            break;
        }
        double veiledUpTo = chart.left();
        double drawnUpTo = -1;
        for (const TimeRange span : lanes[lane].spans) {
            const QRectF box = across(span, row.adjusted(0, 2, 0, -2));
            if (!span.intersects(times.view) || (box.width() < 2 && std::abs(box.right() - drawnUpTo) < 1))
                continue;
            drawnUpTo = box.right();
            const QColor edge = isChosen ? faded(QPalette::Highlight, 255) : faded(QPalette::Text, 120);
            painter.fillRect(box, isChosen ? faded(QPalette::Highlight, 95) : faded(QPalette::Text, 30));
            painter.fillRect(QRectF(box.topLeft(), QSizeF(std::min(2.0, box.width()), box.height())), edge);
            painter.fillRect(QRectF(box.topRight(), QSizeF(-std::min(2.0, box.width()), box.height())), edge);
        }
        // What the chosen set leaves out is veiled in the chart.
        for (const TimeRange span : isChosen ? mergeSpans(lanes[lane].spans) : std::vector<TimeRange>()) {
            if (const double left = times.getX(span.start); left >= veiledUpTo + 1)
                painter.fillRect(QRectF(veiledUpTo, chart.top() + 1, left - veiledUpTo, chartHeight),
                                 faded(QPalette::Base, 160));
            veiledUpTo = std::max(veiledUpTo, times.getX(span.end));
        }
        if (isChosen && veiledUpTo < chart.right())
            painter.fillRect(QRectF(veiledUpTo, chart.top() + 1, chart.right() - veiledUpTo + 1, chartHeight),
                             faded(QPalette::Base, 160));
    }

    if (const TimeRange view = m_state.viewport.view(); view.start > m_range.start || view.end < m_range.end) {
        painter.setPen(QPen(palette().color(QPalette::Text), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(across(view, chart));
    }
}

std::optional<TimeWindowEditor::DragHandle> OverviewView::findDragHandle(QPointF point) const
{
    if (point.y() < laneRect(0).top())
        return std::nullopt;
    const auto lane = static_cast<std::size_t>((point.y() - laneRect(0).top()) / laneRect(0).height());
    return point.x() < gutterWidth - 6 ? TimeWindowEditor::DragHandle{lane}
                                       : m_editor.findDragHandle(lane, point.x(), scale());
}

QString OverviewView::tooltipAt(QPointF point) const
{
    const auto dragHandle = findDragHandle(point);
    if (!dragHandle)
        return tr("Drag to show that time in the timeline. Ctrl+wheel zooms the overview.");
    const auto lanes = m_editor.lanes();
    const WindowSet *windows =
        dragHandle->lane < lanes.size() ? m_document.analysis().findSet(lanes[dragHandle->lane].name) : nullptr;
    if (!windows)
        return {};
    QString text = toQt(windows->spec.name + ": " + windows->how);
    if (dragHandle->part != TimeWindowEditor::Part::Empty) {
        const TimeRange span = lanes[dragHandle->lane].spans[dragHandle->window].shifted(-m_document.trace().origin());
        text += tr("\nWindow %1: %2 to %3, %4 wall")
                    .arg(dragHandle->window)
                    .arg(toQt(formatExactTime(span.start)), toQt(formatExactTime(span.end)),
                         toQt(formatShortTime(span.length())));
    }
    return makePlainTooltip(text);
}

bool OverviewView::eventFilter(QObject *, QEvent *event)
{
    if (!m_document.isOpen())
        return false;
    switch (event->type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonDblClick:
        press(*static_cast<QMouseEvent *>(event));
        return true;
    case QEvent::MouseMove:
        move(*static_cast<QMouseEvent *>(event));
        return true;
    case QEvent::MouseButtonRelease:
        release(*static_cast<QMouseEvent *>(event));
        return true;
    case QEvent::Wheel:
        zoom(*static_cast<QWheelEvent *>(event));
        return true;
    case QEvent::ContextMenu:
        showMenu(*static_cast<QContextMenuEvent *>(event));
        return true;
    case QEvent::ToolTip:
        QToolTip::showText(static_cast<QHelpEvent *>(event)->globalPos(),
                           tooltipAt(static_cast<QHelpEvent *>(event)->pos()), m_plot);
        return true;
    default:
        return false;
    }
}

void OverviewView::press(const QMouseEvent &event)
{
    if (event.button() != Qt::LeftButton)
        return;
    const auto dragHandle = findDragHandle(event.position());
    const auto lanes = m_editor.lanes();
    const bool isDouble = event.type() == QEvent::MouseButtonDblClick;
    const bool onName = event.position().x() < gutterWidth - 6;
    if (!dragHandle && isDouble) {
        m_state.viewport.setView(m_document.trace().span);
        setRange(m_state.viewport.view());
    } else if (!dragHandle) {
        m_sweepFrom = std::max<double>(event.position().x(), gutterWidth);
    } else if (dragHandle->lane >= lanes.size() && (onName || isDouble)) {
        Q_EMIT editRequested({});
    } else if (isDouble) {
        Q_EMIT editRequested(toQt(lanes[dragHandle->lane].name));
    } else if (onName) {
        m_state.filter.setWindowSet(lanes[dragHandle->lane].name);
    } else {
        m_editor.begin(*dragHandle, event.position().x(), scale());
    }
}

void OverviewView::move(const QMouseEvent &event)
{
    using Part = TimeWindowEditor::Part;
    const double x = event.position().x();
    if (m_editor.isDragging()) {
        m_editor.moveTo(x, scale(), !event.modifiers().testFlag(Qt::AltModifier));
        repaintWindows();
    } else if (m_sweepFrom && std::abs(x - *m_sweepFrom) > 2) {
        m_state.viewport.setView(
            {scale().timeAt(std::min(x, *m_sweepFrom)), scale().timeAt(std::max(x, *m_sweepFrom))});
    } else {
        const auto dragHandle = findDragHandle(event.position());
        m_plot->setCursor(x < gutterWidth - 6                              ? Qt::ArrowCursor
                          : !dragHandle || dragHandle->part == Part::Empty ? Qt::CrossCursor
                          : dragHandle->part == Part::Body                 ? Qt::OpenHandCursor
                                                                           : Qt::SizeHorCursor);
    }
}

void OverviewView::release(const QMouseEvent &event)
{
    // A plain click on the chart moves the timeline there.
    if (const auto from = std::exchange(m_sweepFrom, std::nullopt);
        from && std::abs(event.position().x() - *from) <= 2) {
        const TimeRange view = m_state.viewport.view();
        m_state.viewport.setView(view.shifted(scale().timeAt(*from) - std::midpoint(view.start, view.end)));
    }
    m_editor.finish();
    followAnalysis();
}

void OverviewView::zoom(const QWheelEvent &event)
{
    const TimeRange capture = m_document.trace().span;
    const bool zooms = event.modifiers().testFlag(Qt::ControlModifier);
    const double notches = (event.angleDelta().x() + event.angleDelta().y()) / 120.0;
    const double factor = zooms ? std::pow(1.4, -notches) : 1;
    const Ns anchor = scale().timeAt(event.position().x());
    const Ns length = std::clamp<Ns>(std::llround(double(m_range.length()) * factor), microsecond,
                                     std::max(capture.length(), microsecond));
    const Ns requested =
        anchor - std::llround(double(anchor - m_range.start) * factor + (zooms ? 0 : 0.1 * notches * double(length)));
    const Ns start = std::clamp(requested, capture.start, std::max(capture.end - length, capture.start));
    setRange({start, start + length});
}

void OverviewView::showMenu(const QContextMenuEvent &event)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const auto lanes = m_editor.lanes();
    if (const auto dragHandle = findDragHandle(event.pos()); dragHandle && dragHandle->lane < lanes.size()) {
        const std::string &name = lanes[dragHandle->lane].name;
        const bool isWholeCapture = name == measuredSet && !m_document.recipe().findWindows(name);
        if (dragHandle->part != TimeWindowEditor::Part::Empty) {
            menu->addAction(
                tr("Zoom to Window"), this,
                [this, span = lanes[dragHandle->lane].spans[dragHandle->window]] { m_state.viewport.zoomTo(span); });
            menu->addAction(tr("Delete Window"), this, [this, dragHandle] { m_editor.removeWindow(*dragHandle); })
                ->setEnabled(!isWholeCapture);
        }
        menu->addAction(tr("Rename or Type Bounds…"), this, [this, name] { Q_EMIT editRequested(toQt(name)); });
        menu->addAction(name == measuredSet ? tr("Reset to the Whole Capture") : tr("Delete Set"), this,
                        [this, name] { m_document.removeWindows(name); })
            ->setEnabled(!isWholeCapture);
        menu->addSeparator();
    }
    menu->addAction(tr("New Window Set…"), this, [this] { Q_EMIT editRequested({}); });
    menu->popup(event.globalPos());
}

} // namespace warptally
