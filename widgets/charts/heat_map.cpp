#include "widgets/charts/heat_map.h"

#include "model/items/colors.h"
#include "model/items/qt_text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace warptally {
namespace {

constexpr int heatMapMargin = 6;

/// Where the `index`-th of `parts` equal parts of `length` begins.
int edge(std::int64_t index, std::int64_t parts, std::int64_t length)
{
    return int(index * length / parts);
}

} // namespace

HeatMap::HeatMap(QWidget *parent) : QWidget(parent)
{
    setAccessibleName(tr("Waiting caused, by rank and step"));
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    setMinimumWidth(160);
}

void HeatMap::setWaits(WaitMap waits)
{
    m_waits = std::move(waits);
    m_maximum = 0;
    for (const auto &rank : m_waits.cells) {
        for (const WaitMap::Cell &cell : rank)
            m_maximum = std::max(m_maximum, cell.caused);
    }
    update();
}

QSize HeatMap::cellCount() const
{
    return {m_waits.cells.empty() ? 0 : int(m_waits.cells.front().size()), int(m_waits.cells.size())};
}

QRect HeatMap::grid() const
{
    const int line = fontMetrics().height();
    const int labels = fontMetrics().horizontalAdvance(
        tr("rank %1").arg(m_waits.rankNumbers.empty() ? 0 : m_waits.rankNumbers.back()));
    QRect area =
        rect().adjusted(labels + 2 * heatMapMargin, line + heatMapMargin, -heatMapMargin, -line - heatMapMargin);
    area.setHeight(std::min(area.height(), 2 * line * cellCount().height()));
    return area;
}

QSize HeatMap::tileCount() const
{
    constexpr int smallestTile = 3;
    return cellCount().boundedTo(grid().size() / smallestTile);
}

HeatMap::Index HeatMap::getCell(QPoint tile) const
{
    const QSize tiles = tileCount();
    const QSize cells = cellCount();
    std::optional<Index> worst;
    for (int rank = edge(tile.y(), tiles.height(), cells.height());
         rank < edge(tile.y() + 1, tiles.height(), cells.height()); ++rank) {
        for (int step = edge(tile.x(), tiles.width(), cells.width());
             step < edge(tile.x() + 1, tiles.width(), cells.width()); ++step) {
            const Index index{static_cast<RankId>(rank), static_cast<WindowId>(step)};
            if (!worst ||
                m_waits.cells[index.first][index.second].caused > m_waits.cells[worst->first][worst->second].caused)
                worst = index;
        }
    }
    return worst.value();
}

std::optional<HeatMap::Index> HeatMap::cellAt(QPoint point) const
{
    const QRect area = grid();
    if (tileCount().isEmpty() || !area.contains(point))
        return std::nullopt;
    point -= area.topLeft();
    return getCell(
        {edge(point.x(), area.width(), tileCount().width()), edge(point.y(), area.height(), tileCount().height())});
}

QPointF HeatMap::getPoint(RankId rank, WindowId step) const
{
    const QRectF area = grid();
    return area.topLeft() + QPointF((double(step) + 0.5) * area.width() / cellCount().width(),
                                    (double(rank) + 0.5) * area.height() / cellCount().height());
}

void HeatMap::paintEvent(QPaintEvent *)
{
    const QSize tiles = tileCount();
    if (tiles.isEmpty())
        return;
    QPainter painter(this);
    const QRect area = grid();
    const QRgb none = mix(palette().base().color().rgb(), palette().text().color().rgb(), 14);
    const QSize gap(area.width() > 8 * tiles.width() ? 1 : 0, area.height() > 8 * tiles.height() ? 1 : 0);
    for (int y = 0; y < tiles.height(); ++y) {
        for (int x = 0; x < tiles.width(); ++x) {
            const auto [rank, step] = getCell({x, y});
            const Ns caused = m_waits.cells[rank][step].caused;
            const auto corner = [&](int across, int down) {
                return area.topLeft() +
                       QPoint(edge(across, tiles.width(), area.width()), edge(down, tiles.height(), area.height()));
            };
            const QRect tile(corner(x, y), corner(x + 1, y + 1) - QPoint(1 + gap.width(), 1 + gap.height()));
            const QColor fill = mix(none, getCategoryColor("nccl").rgb(),
                                    unsigned(256 * double(caused) / double(std::max<Ns>(m_maximum, 1))));
            painter.fillRect(tile, fill);
            if (caused == 0 || tile.height() < fontMetrics().height())
                continue;
            painter.setPen(getTextColorOn(fill));
            if (const QString figure = toQt(formatShortTime(caused));
                fontMetrics().horizontalAdvance(figure) + heatMapMargin < tile.width())
                painter.drawText(tile, Qt::AlignCenter, figure);
        }
    }
    paintLabels(painter);
}

void HeatMap::paintLabels(QPainter &painter) const
{
    const QRect area = grid();
    const int line = fontMetrics().height();
    painter.setPen(QColor(mix(palette().base().color().rgb(), palette().text().color().rgb(), 190)));
    painter.drawText(QRect(heatMapMargin, 2, width() - 2 * heatMapMargin, line), Qt::AlignLeft,
                     fontMetrics().elidedText(tr("Wait caused by step, up to %1").arg(toQt(formatShortTime(m_maximum))),
                                              Qt::ElideRight, width() - 2 * heatMapMargin));
    const QSize cells = cellCount();
    for (int rank = 0; rank < cells.height(); rank += 1 + (line * cells.height() - 1) / area.height()) {
        const int y = int(getPoint(static_cast<RankId>(rank), {}).y());
        painter.drawText(QRect(0, y - line / 2, area.left() - heatMapMargin, line), Qt::AlignRight,
                         tr("rank %1").arg(m_waits.rankNumbers[rank]));
    }
    const int room = fontMetrics().horizontalAdvance(QString::number(cells.width())) + 2 * heatMapMargin;
    for (int step = 0; step < cells.width(); step += 1 + (room * cells.width() - 1) / area.width()) {
        const int x = int(getPoint({}, static_cast<WindowId>(step)).x());
        painter.drawText(QRect(x - room / 2, area.bottom() + 2, room, line), Qt::AlignCenter, QString::number(step));
    }
}

bool HeatMap::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    const auto index = cellAt(help->pos());
    QToolTip::showText(help->globalPos(),
                       !index ? QString()
                              : tr("In step %1 the others waited %2 for rank %3")
                                    .arg(indexOf(index->second))
                                    .arg(toQt(formatShortTime(m_waits.cells[index->first][index->second].caused)))
                                    .arg(m_waits.rankNumbers[indexOf(index->first)]),
                       this);
    return true;
}

void HeatMap::mousePressEvent(QMouseEvent *event)
{
    const auto index = cellAt(event->pos());
    if (const auto worst = index ? m_waits.cells[index->first][index->second].worst : std::nullopt)
        Q_EMIT collectiveChosen({index->first, *worst});
}

} // namespace warptally
