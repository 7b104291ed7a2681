#include "widgets/charts/histogram_view.h"

#include "widgets/charts/plot.h"

namespace warptally {

HistogramView::HistogramView(QWidget *parent) : QWidget(parent), m_plot(new Plot), m_steps(m_plot->addGraph())
{
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_plot);
    m_steps->setLineStyle(QCPGraph::lsStepLeft);
    m_plot->xAxis->setScaleType(QCPAxis::stLogarithmic);
    m_plot->xAxis->setTicker(timeTicker(true));
    m_plot->xAxis->setLabel(tr("duration (logarithmic)"));
    const auto wholeNumbers = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeNumbers->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    m_plot->yAxis->setTicker(wholeNumbers);
    m_plot->yAxis->setLabel(tr("count"));
}

void HistogramView::setHistogram(const Histogram &histogram, const QColor &color)
{
    QVector<double> counts(histogram.counts.begin(), histogram.counts.end());
    counts.resize(std::ssize(histogram.edges));
    m_steps->setData({histogram.edges.begin(), histogram.edges.end()}, counts, true);
    m_steps->setPen(Qt::NoPen);
    m_steps->setBrush(color);
    if (!counts.isEmpty()) {
        m_plot->xAxis->setRange(histogram.edges.front(), histogram.edges.back());
        m_plot->yAxis->setRange(0, 1.08 * std::ranges::max(counts));
    }
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

} // namespace warptally
