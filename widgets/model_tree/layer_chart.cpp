#include "widgets/model_tree/layer_chart.h"

#include "model/analysis/step_summary.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace warptally {

LayerChart::LayerChart(QWidget *parent) : QWidget(parent)
{
    setAccessibleName(tr("Time by layer"));
    setFixedHeight(6 * fontMetrics().height());
}

void LayerChart::setTimes(const QString &subject, const std::map<std::int64_t, Ns> &timeByLayer, std::int64_t divisor)
{
    m_times.clear();
    for (const auto &[layer, time] : timeByLayer)
        m_times.emplace_back(layer, divideTime(time, divisor));
    const auto times = m_times | std::views::values;
    const Percentiles percentiles(times | std::ranges::to<std::vector>());
    m_median = percentiles.median;
    m_maximum = std::max<Ns>(percentiles.maximum, 1);
    // Beyond five median deviations, and a tenth above the median.
    const auto deviations = times | std::views::transform([this](Ns time) { return std::abs(time - m_median); });
    m_outlierThreshold =
        m_median + std::max(5 * Percentiles(deviations | std::ranges::to<std::vector>()).median, m_median / 10);

    QString caption = tr("%1 by layer: median %2").arg(subject, toQt(formatShortTime(m_median)));
    if (isOutlier(percentiles.maximum)) {
        const auto slowest = std::ranges::max_element(m_times, {}, &std::pair<std::int64_t, Ns>::second);
        caption += tr("; layer %1 takes %2").arg(slowest->first).arg(toQt(formatShortTime(slowest->second)));
    }
    setAccessibleDescription(caption);
    update();
}

QRectF LayerChart::getPlotRect() const
{
    const int textHeight = fontMetrics().height();
    return rect().adjusted(4, textHeight + 5, -4, -textHeight);
}

QRectF LayerChart::getColumnRect(std::size_t column) const
{
    const QRectF plot = getPlotRect();
    const double columnWidth = plot.width() / double(m_times.size());
    const double columnHeight = std::max(plot.height() * double(m_times[column].second) / double(m_maximum), 1.0);
    return {plot.left() + double(column) * columnWidth, plot.bottom() - columnHeight, columnWidth, columnHeight};
}

std::optional<std::size_t> LayerChart::findColumn(QPoint point) const
{
    const double fraction = (point.x() - getPlotRect().left()) / getPlotRect().width();
    return fraction < 0 || fraction >= 1 || m_times.empty()
               ? std::nullopt
               : std::optional(std::size_t(fraction * double(m_times.size())));
}

void LayerChart::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.fillRect(rect(), palette().color(QPalette::Base));
    const QRectF plot = getPlotRect();
    const int textHeight = fontMetrics().height();
    painter.setPen(palette().color(QPalette::Text));
    painter.drawText(QRect(4, 2, width() - 8, textHeight), Qt::AlignVCenter,
                     fontMetrics().elidedText(accessibleDescription(), Qt::ElideLeft, width() - 8));
    double labelEnd = 0;
    for (std::size_t column = 0; column < m_times.size(); ++column) {
        const QRectF box = getColumnRect(column);
        painter.fillRect(box.adjusted(0, 0, box.width() > 3 ? -1 : 0, 0),
                         getCategoryColor(isOutlier(m_times[column].second) ? "memory" : "compute"));
        const QString label = QString::number(m_times[column].first);
        const int labelWidth = fontMetrics().horizontalAdvance(label);
        if (const double left = box.center().x() - labelWidth / 2.0; left >= labelEnd && left + labelWidth <= width()) {
            painter.drawText(QRectF(left, plot.bottom(), labelWidth, textHeight), Qt::AlignCenter, label);
            labelEnd = left + labelWidth + textHeight;
        }
    }
    const double medianY = plot.bottom() - plot.height() * double(m_median) / double(m_maximum);
    painter.setPen(QPen(palette().color(QPalette::Text), 1, Qt::DotLine));
    painter.drawLine(QPointF(plot.left(), medianY), QPointF(plot.right(), medianY));
}

bool LayerChart::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    const auto column = findColumn(help->pos());
    QToolTip::showText(
        help->globalPos(),
        column ? tr("Layer %1: %2 sum").arg(m_times[*column].first).arg(toQt(formatShortTime(m_times[*column].second)))
               : QString(),
        this);
    return true;
}

void LayerChart::mousePressEvent(QMouseEvent *event)
{
    if (const auto column = findColumn(event->pos()))
        Q_EMIT layerClicked(m_times[*column].first);
}

} // namespace warptally
