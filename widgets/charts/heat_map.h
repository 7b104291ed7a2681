#pragma once

#include "model/analysis/collective_summary.h"

#include <QWidget>

namespace warptally {

/// The waiting that each rank caused in each step: a row for a rank, a column for a step. Where a few pixels hold
/// several cells they show the worst, so that one straggler among thousands is still seen.
class HeatMap : public QWidget
{
    Q_OBJECT

public:
    explicit HeatMap(QWidget *parent = nullptr);

    void setWaits(WaitMap waits);
    /// The middle of a cell.
    [[nodiscard]] QPointF getPoint(RankId rank, WindowId step) const;

Q_SIGNALS:
    /// The late rank's kernel in the collective that cost most.
    void collectiveChosen(warptally::EventRef kernel);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;

private:
    using Index = std::pair<RankId, WindowId>;

    [[nodiscard]] QRect grid() const;
    /// Steps across, ranks down.
    [[nodiscard]] QSize cellCount() const;
    [[nodiscard]] QSize tileCount() const;
    /// The worst cell of a tile.
    [[nodiscard]] Index getCell(QPoint tile) const;
    [[nodiscard]] std::optional<Index> cellAt(QPoint point) const;
    void paintLabels(QPainter &painter) const;

    WaitMap m_waits;
    Ns m_maximum = 0;
};

} // namespace warptally
