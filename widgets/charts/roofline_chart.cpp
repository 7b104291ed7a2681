#include "widgets/charts/roofline_chart.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "model/reports/report.h"
#include "widgets/charts/plot.h"

#include <set>

namespace warptally {
namespace {

constexpr double tera = 1e12;
/// Beyond these the dots would only hide each other; the table has them all.
constexpr std::size_t maxDots = 400;

std::optional<QPointF> getCoordinates(const RooflinePoint &point)
{
    if (point.intensity().value_or(0) <= 0 || !point.flopsPerSecond())
        return std::nullopt;
    return QPointF(*point.intensity(), *point.flopsPerSecond() / tera);
}

} // namespace

RooflineChart::RooflineChart(QWidget *parent) : QWidget(parent), m_plot(new Plot)
{
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_plot);
    setMinimumWidth(200);
    for (QCPAxis *axis : {m_plot->xAxis, m_plot->yAxis}) {
        axis->setScaleType(QCPAxis::stLogarithmic);
        axis->setTicker(QSharedPointer<QCPAxisTickerLog>::create());
        axis->setNumberFormat(QStringLiteral("g"));
    }
    m_plot->xAxis->setLabel(tr("FLOPs a byte"));
    m_plot->yAxis->setLabel(tr("TFLOP/s"));
    connect(m_plot, &QCustomPlot::mousePress, this, [this](const QMouseEvent *event) {
        if (const auto point = pointAt(event->position()))
            Q_EMIT pointChosen(*point);
    });
}

void RooflineChart::setPoints(std::vector<RooflinePoint> points)
{
    m_points = std::move(points);
    m_points.resize(std::min(m_points.size(), maxDots));
    m_marked.reset();
    setVisible(
        std::ranges::any_of(m_points, [](const RooflinePoint &point) { return getCoordinates(point).has_value(); }));
    draw();
}

void RooflineChart::markPoint(std::size_t point)
{
    m_marked = point;
    draw();
}

void RooflineChart::draw()
{
    m_plot->clearGraphs();
    m_plot->clearItems();
    QCPRange across(1, 1000);
    std::optional<QCPRange> up;
    Ns longest = 1;
    for (const RooflinePoint &point : m_points)
        longest = std::max(longest, getCoordinates(point) ? point.total.ns : 0);
    for (const RooflinePoint &point : m_points) {
        // A speck far below the roof would squeeze all that matters into a corner.
        constexpr Ns minPart = 200;
        const auto position = getCoordinates(point);
        if (!position || (point.total.ns < longest / minPart && std::size_t(&point - m_points.data()) != m_marked))
            continue;
        across.expand(position->x());
        up = up.value_or(QCPRange(position->y(), position->y()))
                 .expanded(
                     QCPRange(position->y(), std::max(position->y(), point.peak.flopsPerSecond.value_or(0) / tera)));
    }
    m_plot->xAxis->setRange(across.lower / 2, across.upper * 4);
    m_plot->yAxis->setRange(up ? QCPRange(up->lower / 2, up->upper * 4) : QCPRange(1, 10));
    drawRoofs();
    for (std::size_t index = 0; index < m_points.size(); ++index) {
        const auto position = getCoordinates(m_points[index]);
        if (!position)
            continue;
        QColor fill = getCategoryColor(m_points[index].family);
        fill.setAlpha(190);
        const QPen rim =
            index == m_marked ? QPen(palette().color(QPalette::Text), 2) : QPen(palette().color(QPalette::Base), 0.5);
        QCPGraph *dot = m_plot->addGraph();
        dot->setScatterStyle({QCPScatterStyle::ssCircle, rim, fill,
                              5 + 17 * std::sqrt(double(m_points[index].total.ns) / double(longest))});
        dot->addData(position->x(), position->y());
    }
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

void RooflineChart::drawRoofs()
{
    const QColor ink = palette().color(QPalette::PlaceholderText);
    const QCPRange across = m_plot->xAxis->range();
    std::set<std::pair<double, double>> drawn;
    for (const RooflinePoint &point : m_points) {
        const Peak &peak = point.peak;
        if (!getCoordinates(point) || !peak.flopsPerSecond || !peak.bytesPerSecond ||
            !drawn.emplace(*peak.flopsPerSecond, *peak.bytesPerSecond).second)
            continue;
        const double roof = *peak.flopsPerSecond / tera;
        const double slope = *peak.bytesPerSecond / tera;
        QCPGraph *line = m_plot->addGraph();
        line->setPen(QPen(ink, 1.2));
        line->setData({across.lower, roof / slope, std::max(across.upper, roof / slope)},
                      {across.lower * slope, roof, roof});
        auto *label = new QCPItemText(m_plot);
        label->setText(toQt(point.cost.type + ' ' + formatRounded(cell::Number{roof})));
        label->setColor(ink);
        label->setFont(m_plot->xAxis->tickLabelFont());
        label->setPositionAlignment(Qt::AlignRight | Qt::AlignBottom);
        label->position->setCoords(roof / slope, roof);
    }
}

std::optional<QPointF> RooflineChart::getPointPosition(std::size_t point) const
{
    const auto index = point < m_points.size() ? getCoordinates(m_points[point]) : std::nullopt;
    return index ? std::optional(
                       QPointF(m_plot->xAxis->coordToPixel(index->x()), m_plot->yAxis->coordToPixel(index->y())))
                 : std::nullopt;
}

std::optional<std::size_t> RooflineChart::pointAt(QPointF position) const
{
    std::optional<std::size_t> nearest;
    double minimum = 14;
    for (std::size_t point = 0; point < m_points.size(); ++point) {
        if (const auto index = getPointPosition(point); index && QLineF(*index, position).length() < minimum) {
            minimum = QLineF(*index, position).length();
            nearest = point;
        }
    }
    return nearest;
}

bool RooflineChart::event(QEvent *event)
{
    if (event->type() == QEvent::PaletteChange)
        draw();
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    const auto point = pointAt(help->pos());
    QToolTip::showText(
        help->globalPos(),
        point ? makePlainTooltip(toQt(escapeControlCharacters(m_points[*point].op + ' ' + m_points[*point].shape) +
                                      '\n' + formatShortTime(m_points[*point].total.ns) + " sum"))
              : QString(),
        this);
    return true;
}

} // namespace warptally
