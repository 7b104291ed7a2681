#pragma once

#include "model/analysis/tile_profile.h"

#include <QWidget>

class QCPGraph;

namespace warptally {

class Plot;

/// How durations are spread, on a logarithmic time axis.
class HistogramView : public QWidget
{
    Q_OBJECT

public:
    explicit HistogramView(QWidget *parent = nullptr);

    void setHistogram(const Histogram &histogram, const QColor &color);

private:
    Plot *m_plot;
    QCPGraph *m_steps;
};

} // namespace warptally
