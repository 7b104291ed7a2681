#include "widgets/timeline/slice_styles.h"

#include "model/attribution/module_paths.h"
#include "model/base/demangle.h"
#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"

#include <QGlyphRun>
#include <QVarLengthArray>

namespace warptally {

SliceLabel::SliceLabel(std::string_view text, const QRawFont &font) : m_font(font)
{
    constexpr qsizetype longest = 160;
    m_text = toQt(escapeControlCharacters(text.substr(0, 4 * longest)));
    if (m_text.size() > longest)
        m_text = m_text.left(longest) + u'…';
    m_glyphs = font.glyphIndexesForString(m_text + u'…');
    if (m_glyphs.contains(0) || m_text.isRightToLeft())
        m_glyphs.clear();
    m_positions = {QPointF()};
    for (const QPointF advance : font.advancesForGlyphIndexes(m_glyphs))
        m_positions.append(m_positions.last() + QPointF(std::round(advance.x()), 0));
}

void SliceLabel::draw(QPainter &painter, const QRectF &box, bool asGlyphs) const
{
    if (!asGlyphs || m_glyphs.isEmpty()) {
        painter.drawText(box, Qt::AlignCenter,
                         painter.fontMetrics().elidedText(m_text, Qt::ElideRight, int(box.width())));
        return;
    }
    qsizetype count = m_glyphs.size() - 1;
    double width = m_positions[count].x();
    QVarLengthArray<quint32, 192> glyphs(m_glyphs.begin(), m_glyphs.end());
    if (width > box.width()) {
        const double ellipsis = m_positions.last().x() - width;
        count = std::ranges::upper_bound(m_positions, box.width() - ellipsis, {}, &QPointF::x) - m_positions.begin();
        if (count < 2)
            return;
        glyphs[count - 1] = m_glyphs.last();
        width = m_positions[count - 1].x() + ellipsis;
    }
    QGlyphRun run;
    run.setRawFont(m_font);
    run.setRawData(glyphs.data(), m_positions.data(), static_cast<int>(count));
    const double baseline = box.center().y() + (m_font.ascent() - m_font.descent()) / 2;
    painter.drawGlyphRun({std::round(box.center().x() - width / 2), std::round(baseline)}, run);
}

void SliceStyles::update(const Analysis &analysis, Viewport::ColorMode colorMode, const QFont &font)
{
    constexpr std::size_t maxLabels = 20000;
    if (m_activityTable == analysis.activityTable && m_colorMode == colorMode && m_font == font &&
        m_labels.size() < maxLabels)
        return;
    m_activityTable = analysis.activityTable;
    m_colorMode = colorMode;
    m_font = font;
    m_rawFont = QRawFont::fromFont(font);
    m_labelSetColors.assign(m_activityTable->ranks.size(), {});
    m_typeColors.assign(m_activityTable->ranks.size(), {});
    m_labels.clear();
}

SliceStyles::Colors SliceStyles::getColors(const TimelineTrack &timelineTrack)
{
    if (timelineTrack.kind == SliceKind::Kernel) {
        const RankLabelColumns &activityTable = m_activityTable->ranks[timelineTrack.rank];
        const Dimension dimension = m_colorMode == Viewport::ColorMode::Family ? Dimension::Family
                                    : m_colorMode == Viewport::ColorMode::Unit ? Dimension::Unit
                                                                               : Dimension::Stream;
        std::vector<QRgb> &table = m_labelSetColors[timelineTrack.rank];
        while (table.size() < activityTable.columns[dimension].size()) {
            const std::string &name = m_activityTable->labels[activityTable.columns[dimension][table.size()]];
            table.push_back((dimension == Dimension::Family ? getCategoryColor(name) : nameColor(name, false)).rgb());
        }
        return {.labelSet = activityTable.labelSet.data(), .table = table.data()};
    }
    const Rank &rank = m_activityTable->trace->ranks[timelineTrack.rank];
    std::vector<QRgb> &table = m_typeColors[timelineTrack.rank];
    while (table.size() < rank.types.size()) {
        // Steps, and the instances of one module class, share a colour.
        const std::string_view name = rank.types[static_cast<TypeId>(table.size())].name;
        table.push_back(nameColor(name.substr(0, name.find_last_not_of("0123456789") + 1), true).rgb());
    }
    return {.type = rank.tracks[timelineTrack.track].type.data(), .table = table.data()};
}

const SliceLabel &SliceStyles::getLabel(const TimelineTrack &timelineTrack, Row row)
{
    if (timelineTrack.kind == SliceKind::Kernel) {
        const bool byUnit = m_colorMode == Viewport::ColorMode::Unit;
        const std::string &name =
            m_activityTable->getText(timelineTrack.rank, byUnit ? Dimension::Unit : Dimension::Kernel, row);
        return getOrCompute(m_labels, &name,
                            [&] { return SliceLabel(byUnit ? name : getFunctionName(name), m_rawFont); });
    }
    const SliceType &type = m_activityTable->trace->ranks[timelineTrack.rank].type({timelineTrack.track, row});
    return getOrCompute(m_labels, &type.name, [&] { return SliceLabel(getModuleName(type), m_rawFont); });
}

} // namespace warptally
