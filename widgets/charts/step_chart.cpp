#include "widgets/charts/step_chart.h"

#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "widgets/charts/plot.h"

namespace warptally {

StepChart::StepChart(QWidget *parent)
    : QWidget(parent), m_plot(new Plot), m_busy(new QCPBars(m_plot->xAxis, m_plot->yAxis)),
      m_idle(new QCPBars(m_plot->xAxis, m_plot->yAxis)), m_median(m_plot->addGraph()), m_explained(m_plot->addGraph())
{
    setAccessibleName(tr("Step times"));
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_plot);
    for (const auto &[bars, color] : {std::pair(m_busy, "compute"), {m_idle, "idle"}}) {
        bars->setPen(Qt::NoPen);
        bars->setBrush(getCategoryColor(color));
    }
    m_idle->moveAbove(m_busy);
    m_idle->setStackingGap(0);
    m_median->setLineStyle(QCPGraph::lsStepCenter);
    m_explained->setLineStyle(QCPGraph::lsNone);
    m_explained->setScatterStyle({QCPScatterStyle::ssDisc, getCategoryColor("nccl"), 7});
    const auto wholeNumbers = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeNumbers->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    m_plot->xAxis->setTicker(wholeNumbers);
    m_plot->xAxis->setLabel(tr("step (busy, then idle)"));
    m_plot->yAxis->setTicker(timeTicker(false));

    connect(m_plot, &QCustomPlot::mousePress, this, [this](const QMouseEvent *event) {
        if (const auto row = rowAt(event->position().x()))
            Q_EMIT stepChosen(*row, m_steps[*row].number);
    });
    connect(m_plot, &QCustomPlot::mouseMove, this, [this](const QMouseEvent *event) {
        const auto row = rowAt(event->position().x());
        m_plot->setToolTip(
            !row ? QString()
                 : tr("Step %1: %2 busy, %3 idle. Click to compare it.")
                       .arg(m_steps[*row].number)
                       .arg(toQt(formatShortTime(m_steps[*row].busy)), toQt(formatShortTime(m_steps[*row].idle))));
    });
}

void StepChart::setSteps(std::vector<StepBar> steps)
{
    m_steps = std::move(steps);
    draw();
}

void StepChart::changeEvent(QEvent *event)
{
    if (event->type() == QEvent::PaletteChange)
        draw();
}

void StepChart::draw()
{
    constexpr std::size_t maxBarsApart = 60;
    QVector<double> numbers;
    QVector<double> busy;
    QVector<double> idle;
    QVector<double> medians;
    double longest = 1;
    for (const StepBar &step : m_steps)
        longest = std::max(longest, double(step.busy + step.idle));
    m_explained->data()->clear();
    for (const StepBar &step : m_steps) {
        numbers.append(double(step.number));
        busy.append(double(step.busy));
        idle.append(double(step.idle));
        medians.append(double(step.median));
        if (step.isExplained)
            m_explained->addData(numbers.back(), busy.back() + idle.back() + 0.04 * longest);
    }
    m_busy->setData(numbers, busy, true);
    m_idle->setData(numbers, idle, true);
    m_median->setData(numbers, medians, true);
    m_median->setPen(QPen(palette().text(), 1, Qt::DashLine));
    for (QCPBars *bars : {m_busy, m_idle})
        bars->setWidth(m_steps.size() > maxBarsApart ? 1 : 0.8);
    if (!numbers.isEmpty())
        m_plot->xAxis->setRange(numbers.front() - 0.6, numbers.back() + 0.6);
    m_plot->yAxis->setRange(0, 1.08 * longest);
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

std::optional<std::size_t> StepChart::rowAt(double x) const
{
    // Where a pixel holds many steps, the slowest of them is meant.
    const double from = m_plot->xAxis->pixelToCoord(x - 1) - 0.5;
    const double to = m_plot->xAxis->pixelToCoord(x + 1) + 0.5;
    const auto getNumber = [](const StepBar &step) { return double(step.number); };
    const auto first = std::ranges::lower_bound(m_steps, from, {}, getNumber);
    const auto last = std::ranges::upper_bound(m_steps, to, {}, getNumber);
    const auto slowest =
        std::ranges::max_element(first, last, {}, [](const StepBar &step) { return step.busy + step.idle; });
    return slowest == last ? std::nullopt : std::optional<std::size_t>(slowest - m_steps.begin());
}

QPointF StepChart::getPoint(std::size_t row) const
{
    return m_busy->coordsToPixels(double(m_steps[row].number), double(m_steps[row].busy) / 2);
}

} // namespace warptally
