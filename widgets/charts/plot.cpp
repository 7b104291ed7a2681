#include "widgets/charts/plot.h"

#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "widgets/time_scale.h"

namespace warptally {
namespace {

class LinearTimeTicker : public QCPAxisTicker
{
protected:
    double getTickStep(const QCPRange &range) override { return double(roundStep(range.size() / 10)); }
    int getSubTickCount(double) override { return 0; }

    QString getTickLabel(double tick, const QLocale &, QChar, int) override
    {
        return tick == 0 ? QStringLiteral("0") : toQt(formatExactTime(std::llround(tick)));
    }
};

/// Durations often lie within a few percent of each other, where a ticker of powers would show no tick at all.
class LogarithmicTimeTicker : public QCPAxisTicker
{
protected:
    int getSubTickCount(double) override { return 0; }
    QString getTickLabel(double tick, const QLocale &, QChar, int) override
    {
        return toQt(formatShortTime(std::llround(tick)));
    }

    QVector<double> createTickVector(double, const QCPRange &range) override
    {
        QVector<double> ticks;
        for (const double position : {0.1, 0.3, 0.5, 0.7, 0.9})
            ticks.append(range.lower * std::pow(range.upper / range.lower, position));
        return ticks;
    }
};

} // namespace

Plot::Plot(QWidget *parent) : QCustomPlot(parent)
{
    // Cached labels are drawn for one pixel ratio, and blur on another screen.
    setPlottingHint(QCP::phCacheLabels, false);
    setFocusPolicy(Qt::NoFocus);
    applyLooks();
}

void Plot::changeEvent(QEvent *event)
{
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) {
        applyLooks();
        replot(rpQueuedReplot);
    }
    QCustomPlot::changeEvent(event);
}

void Plot::applyLooks()
{
    const auto ink = [this](unsigned share) {
        return QColor(mix(palette().color(QPalette::Base).rgb(), palette().color(QPalette::Text).rgb(), share));
    };
    QFont small = font();
    small.setPixelSize(std::max(9, QFontInfo(font()).pixelSize() - 1));
    setBackground(palette().color(QPalette::Base));
    for (QCPAxis *axis : axisRect()->axes()) {
        axis->setBasePen(ink(70));
        axis->setTickPen(ink(90));
        axis->setSubTicks(false);
        axis->setTickLabelColor(ink(190));
        axis->setTickLabelFont(small);
        axis->setLabelColor(ink(190));
        axis->setLabelFont(small);
        axis->grid()->setVisible(false);
    }
}

QSharedPointer<QCPAxisTicker> timeTicker(bool logarithmic)
{
    if (logarithmic)
        return QSharedPointer<LogarithmicTimeTicker>::create();
    return QSharedPointer<LinearTimeTicker>::create();
}

} // namespace warptally
