#pragma once

#include "model/analysis/tuning/roofline.h"

#include <QWidget>

namespace warptally {

class Plot;

/// Each operator's FLOP/s against its FLOPs a byte, under its device's roofs. A dot's area is its time.
class RooflineChart : public QWidget
{
    Q_OBJECT

public:
    explicit RooflineChart(QWidget *parent = nullptr);

    void setPoints(std::vector<RooflinePoint> points);
    void markPoint(std::size_t point);
    /// In this widget; nothing for a point with no arithmetic or no known size.
    [[nodiscard]] std::optional<QPointF> getPointPosition(std::size_t point) const;

Q_SIGNALS:
    void pointChosen(std::size_t point);

protected:
    bool event(QEvent *event) override;

private:
    void draw();
    void drawRoofs();
    [[nodiscard]] std::optional<std::size_t> pointAt(QPointF position) const;

    Plot *m_plot;
    std::vector<RooflinePoint> m_points;
    std::optional<std::size_t> m_marked;
};

} // namespace warptally
