#pragma once

#include "model/timeline/overview.h"
#include "widgets/overview/time_window_editor.h"

#include <QWidget>

namespace warptally {

class Plot;

/// GPU time by family along the whole capture, with a lane of time windows for each window set under it.
class OverviewView : public QWidget
{
    Q_OBJECT

public:
    OverviewView(Document &document, ViewState &state, QWidget *parent = nullptr);

    /// The widget that takes the mouse; `scale` and `laneRect` are in its coordinates.
    [[nodiscard]] QWidget *canvas() const;
    [[nodiscard]] TimeScale scale() const;
    /// The lane after the last set's makes a new set.
    [[nodiscard]] QRect laneRect(std::size_t lane) const;

Q_SIGNALS:
    /// The user wants to type a set's name or bounds.
    void editRequested(const QString &set);

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    class Layer;

    [[nodiscard]] std::optional<TimeWindowEditor::DragHandle> findDragHandle(QPointF point) const;
    [[nodiscard]] QString tooltipAt(QPointF point) const;
    void press(const QMouseEvent &event);
    void move(const QMouseEvent &event);
    void release(const QMouseEvent &event);
    void zoom(const QWheelEvent &event);
    void showMenu(const QContextMenuEvent &event);
    void setRange(TimeRange range);
    void showBars(const Overview &overview);
    void followAnalysis();
    void repaintWindows();
    void paintWindows(QPainter &painter) const;

    Document &m_document;
    ViewState &m_state;
    TimeWindowEditor m_editor;
    Plot *m_plot;
    Job m_job{Job::Stale::Finish};
    std::shared_ptr<const ActivityTable> m_shownFacts;
    TimeRange m_range{0, 1};
    std::size_t m_laneCount = 0;
    /// Where a drag across the chart began.
    std::optional<double> m_sweepFrom;
};

} // namespace warptally
