#pragma once

#include "model/reports/report_kind.h"

#include <QWidget>

class QCPBars;
class QCPGraph;

namespace warptally {

class Plot;

/// A bar for each step, busy under idle, with the median of its group. The step that is explained has a dot.
class StepChart : public QWidget
{
    Q_OBJECT

public:
    explicit StepChart(QWidget *parent = nullptr);

    void setSteps(std::vector<StepBar> steps);
    /// The middle of a step's bar.
    [[nodiscard]] QPointF getPoint(std::size_t row) const;

Q_SIGNALS:
    void stepChosen(std::size_t row, std::size_t number);

protected:
    void changeEvent(QEvent *event) override;

private:
    [[nodiscard]] std::optional<std::size_t> rowAt(double x) const;
    void draw();

    Plot *m_plot;
    QCPBars *m_busy;
    QCPBars *m_idle;
    QCPGraph *m_median;
    QCPGraph *m_explained;
    std::vector<StepBar> m_steps;
};

} // namespace warptally
