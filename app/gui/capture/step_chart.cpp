#include "app/gui/capture/step_chart.h"

#include "model/items/qt_text.h"

#include <QPainter>

namespace warptally::gui {
namespace {

constexpr int stepBarPitch = 2;
constexpr int stepPlotWidth = stepBarPitch * static_cast<int>(capture::StepMonitor::historyLength);

} // namespace

StepChart::StepChart()
{
    setAccessibleName(tr("Live step times"));
    setToolTip(tr("The latest steps of the lowest rank. A red bar under a triangle holds a trigger."));
    setFixedSize(stepPlotWidth + fontMetrics().horizontalAdvance(tr("step %1").arg(u"000.00 ms")) + 8,
                 2 * fontMetrics().height());
}

void StepChart::setSteps(std::span<const capture::RingReply::Step> steps)
{
    m_steps.assign(steps.begin(), steps.end());
    update();
}

void StepChart::paintEvent(QPaintEvent * /*event*/)
{
    constexpr double markerSize = 5;
    QPainter painter(this);
    painter.fillRect(0, 0, stepPlotWidth, height(), palette().base());
    if (m_steps.empty())
        return painter.drawText(QRect(0, 0, stepPlotWidth, height()), Qt::AlignCenter, tr("No steps yet"));
    painter.drawText(rect().adjusted(stepPlotWidth + 6, 0, 0, 0), Qt::AlignVCenter,
                     tr("step %1").arg(toQt(formatShortTime(m_steps.back().duration))));

    const Ns longest = std::ranges::max(m_steps, {}, &capture::RingReply::Step::duration).duration;
    const QColor triggerColor(0xd6, 0x2f, 0x2f);
    painter.setPen(Qt::NoPen);
    painter.setBrush(triggerColor);
    double x = stepPlotWidth - stepBarPitch * double(m_steps.size());
    for (const auto &[duration, hasTrigger] : m_steps) {
        const double barHeight =
            std::max(1.0, (height() - markerSize - 1) * double(duration) / double(std::max<Ns>(longest, 1)));
        painter.fillRect(QRectF(x, height() - barHeight, stepBarPitch, barHeight),
                         hasTrigger ? triggerColor : palette().highlight().color());
        x += stepBarPitch;
        if (hasTrigger)
            painter.drawPolygon(QPolygonF({{x - 1 - markerSize, 0}, {x - 1 + markerSize, 0}, {x - 1, markerSize}}));
    }
}

} // namespace warptally::gui
