#pragma once

#include "model/base/time.h"

#include <QWidget>

#include <map>

namespace warptally {

/// A column for each layer, with the median as a line. A layer that stands out from the rest is coloured and named.
class LayerChart : public QWidget
{
    Q_OBJECT

public:
    explicit LayerChart(QWidget *parent = nullptr);

    void setTimes(const QString &subject, const std::map<std::int64_t, Ns> &timeByLayer, std::int64_t divisor);
    [[nodiscard]] QRectF getColumnRect(std::size_t column) const;

Q_SIGNALS:
    void layerClicked(std::int64_t layer);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;

private:
    [[nodiscard]] QRectF getPlotRect() const;
    [[nodiscard]] std::optional<std::size_t> findColumn(QPoint point) const;
    [[nodiscard]] bool isOutlier(Ns time) const { return time > m_outlierThreshold; }

    std::vector<std::pair<std::int64_t, Ns>> m_times;
    Ns m_median = 0;
    Ns m_maximum = 1;
    Ns m_outlierThreshold = 0;
};

} // namespace warptally
