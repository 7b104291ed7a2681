#pragma once

#include "model/analysis/breakdown.h"

#include <QPainter>
#include <QPalette>

namespace warptally {

/// A step of a path, for people: "rank 3", "gemm", "(no op)".
QString getTitle(const PathStep &step);

/// A breakdown laid out in a rectangle, with its legend.
class TreemapScene
{
public:
    struct Box {
        QRectF rect;
        /// Of the specks that a box stands for, their group.
        const Tile *tile = nullptr;
        Total total;
        /// How many tiles too small to show it merges; 0 for a tile of its own.
        std::int64_t mergedTileCount = 0;
        /// A group's box is its header band.
        bool isHeader = false;
        QRectF group;
    };

    /// Replaces families' colours, the figures of time and share, and the legend.
    struct Look {
        std::function<QColor(const Tile &)> fill;
        std::function<QString(const Tile &)> figures;
        std::vector<std::pair<QColor, QString>> legend;
    };

    void setLook(Look look) { m_look = std::move(look); }
    void layOut(std::shared_ptr<const Breakdown> breakdown, QSize size, const QFont &font);
    void paint(QPainter &painter, const QPalette &palette) const;
    /// Rings a tile.
    void paintMark(QPainter &painter, const QPalette &palette, const TilePath &path) const;

    [[nodiscard]] const std::vector<Box> &boxes() const { return m_boxes; }
    [[nodiscard]] const Box *boxAt(QPointF point) const;
    /// The box of a tile, or else that of the specks among which it is.
    [[nodiscard]] const Box *getBox(const TilePath &path) const;
    /// "812.4 ms · 8.2%"
    [[nodiscard]] QString getFigures(Total total) const;

private:
    struct LegendEntry {
        QRect rect;
        QColor color;
        QString text;
    };

    int layOutLegend();
    void layOutChildren(const Tile &parent, QRectF bounds);
    void paintBox(QPainter &painter, const Box &box) const;
    void paintLabel(QPainter &painter, const Box &box, QRect rect) const;

    std::shared_ptr<const Breakdown> m_breakdown;
    std::optional<Look> m_look;
    QSize m_size;
    QFont m_font;
    std::vector<Box> m_boxes;
    std::vector<LegendEntry> m_legend;
};

} // namespace warptally
