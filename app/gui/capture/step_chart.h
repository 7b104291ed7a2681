#pragma once

#include "capture/client/ring_link.h"

#include <QWidget>

namespace warptally::gui {

/// A bar for each of a ring buffer's latest steps. Those that hold a trigger are marked.
class StepChart : public QWidget
{
    Q_OBJECT

public:
    StepChart();

    void setSteps(std::span<const capture::RingReply::Step> steps);
    [[nodiscard]] const std::vector<capture::RingReply::Step> &getSteps() const { return m_steps; }

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    std::vector<capture::RingReply::Step> m_steps;
};

} // namespace warptally::gui
