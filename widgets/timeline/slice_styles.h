#pragma once

#include "model/items/view_state.h"

#include <QPainter>
#include <QRawFont>

namespace warptally {

/// A name laid out once, so that drawing any part of it shapes no text.
class SliceLabel
{
public:
    SliceLabel(std::string_view text, const QRawFont &font);

    /// Centred in `box`, and cut with an ellipsis if it does not fit.
    void draw(QPainter &painter, const QRectF &box, bool asGlyphs) const;

private:
    QString m_text;
    QRawFont m_font;
    /// Empty if the font lacks a character. The last is an ellipsis.
    QList<quint32> m_glyphs;
    QList<QPointF> m_positions;
};

/// The colour and label of each slice, computed once for each distinct name.
class SliceStyles
{
public:
    /// Cheap if nothing has changed.
    void update(const Analysis &analysis, Viewport::ColorMode colorMode, const QFont &font);

    /// Looks up the colours of one track's rows.
    struct Colors {
        const LabelSetId *labelSet = nullptr;
        const TypeId *type = nullptr;
        const QRgb *table = nullptr;

        QRgb operator()(Row row) const { return table[labelSet ? indexOf(labelSet[row]) : indexOf(type[row])]; }
    };

    [[nodiscard]] Colors getColors(const TimelineTrack &timelineTrack);
    [[nodiscard]] const SliceLabel &getLabel(const TimelineTrack &timelineTrack, Row row);

private:
    std::shared_ptr<const ActivityTable> m_activityTable;
    Viewport::ColorMode m_colorMode{};
    QFont m_font;
    QRawFont m_rawFont;
    IdVector<RankId, std::vector<QRgb>> m_labelSetColors;
    IdVector<RankId, std::vector<QRgb>> m_typeColors;
    /// By the address of the name in the trace or the activity table.
    absl::flat_hash_map<const std::string *, SliceLabel> m_labels;
};

} // namespace warptally
