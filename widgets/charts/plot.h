#pragma once

#include <qcustomplot.h>

namespace warptally {

/// A QCustomPlot that follows the window's palette and font.
class Plot : public QCustomPlot
{
public:
    explicit Plot(QWidget *parent = nullptr);

protected:
    void changeEvent(QEvent *event) override;

private:
    void applyLooks();
};

/// Labels an axis whose values are nanoseconds.
QSharedPointer<QCPAxisTicker> timeTicker(bool logarithmic);

} // namespace warptally
