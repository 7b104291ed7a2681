#pragma once

#include "model/reports/report.h"

#include <QAbstractScrollArea>

namespace warptally {

/// Stacked bars on one scale of time, a row each, over a legend. One of them is chosen.
class BarChart : public QAbstractScrollArea
{
    Q_OBJECT

public:
    explicit BarChart(QWidget *parent = nullptr);

    void setBars(std::vector<Bar> bars);
    [[nodiscard]] std::size_t chosenBar() const { return m_chosen; }
    void chooseBar(std::size_t bar);
    [[nodiscard]] QSize sizeHint() const override;

Q_SIGNALS:
    void barChosen(std::size_t bar);

protected:
    bool viewportEvent(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    [[nodiscard]] int rowHeight() const;
    [[nodiscard]] int shownRows() const;
    [[nodiscard]] std::optional<std::size_t> barAt(int y) const;
    void paintBar(QPainter &painter, const Bar &bar, QRect row) const;
    void paintLegend(QPainter &painter, QRect row) const;
    void fitScrollBar();

    std::vector<Bar> m_bars;
    /// The parts' names, longest first.
    std::vector<std::string> m_legend;
    Ns m_longest = 1;
    int m_labelWidth = 0;
    std::size_t m_chosen = 0;
};

} // namespace warptally
