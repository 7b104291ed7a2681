#include "model/items/table_model.h"

#include "model/base/demangle.h"
#include "model/base/text.h"
#include "model/items/qt_text.h"

#include <QGuiApplication>
#include <QPalette>

#include <numeric>

namespace warptally {
namespace {

std::string getDisplayText(const Cell &cell)
{
    // No cell is wide enough for more; the tooltip and a copy have it all.
    constexpr std::size_t longestShown = 400;
    const auto *text = std::get_if<std::string>(&cell);
    return text ? escapeControlCharacters(stripReturnType(*text).substr(0, longestShown)) : formatRounded(cell);
}

bool isCellLess(const Cell &a, const Cell &b)
{
    if (a.index() != b.index())
        return a.index() < b.index();
    return std::visit(
        [&]<typename Kind>(const Kind &first) {
            if constexpr (std::is_same_v<Kind, std::string>)
                return isNaturallyLess(first, std::get<Kind>(b));
            else if constexpr (requires { first.value < first.value; })
                return first.value < std::get<Kind>(b).value;
            else
                return false;
        },
        a);
}

std::string findLongest(const std::vector<TableModel::Entry> &entries, int column)
{
    constexpr std::size_t sampleSize = 40;
    std::string longest;
    for (const TableModel::Entry &entry : std::span(entries).first(std::min(sampleSize, entries.size())))
        longest = std::ranges::max(longest, getDisplayText(entry.cells[column]), {}, &std::string::size);
    return longest;
}

/// Counts and figures are as wide as their extremes; times and shares have few digits at any size.
std::string findWidest(const std::vector<TableModel::Entry> &entries, int column)
{
    if (entries.empty())
        return {};
    const auto [minimum, maximum] = std::ranges::minmax_element(
        entries, isCellLess, [column](const auto &entry) -> const Cell & { return entry.cells[column]; });
    const bool isTime = std::holds_alternative<cell::Time>(maximum->cells[column]);
    const std::array<std::string, 3> texts{formatRounded(minimum->cells[column]), formatRounded(maximum->cells[column]),
                                           isTime ? "-888.8 ms" : "88.8%"};
    return *std::ranges::max_element(texts, {}, &std::string::size);
}

} // namespace

std::vector<Cell> makeTotalCells(Total total, Total whole, std::int64_t divisor)
{
    return {cell::Count{double(total.count) / double(divisor)}, cell::Time{divideTime(total.ns, divisor)},
            cell::Time{total.mean()}, cell::Fraction{total.getShareOf(whole)}};
}

QStringList getTotalTitles()
{
    return {TableModel::tr("Count"), TableModel::tr("Sum"), TableModel::tr("Mean"), TableModel::tr("Share")};
}

void TableModel::setContent(QStringList titles, std::vector<Entry> entries)
{
    beginResetModel();
    m_titles = std::move(titles);
    m_entries = std::move(entries);
    m_isText.clear();
    m_widestTexts.clear();
    for (int column = 0; column < columnCount(); ++column) {
        const auto filled =
            std::ranges::find_if(m_entries, [&](const Entry &entry) { return entry.cells[column].index() != 0; });
        m_isText.push_back(filled == m_entries.end() ? column == 0
                                                     : std::holds_alternative<std::string>(filled->cells[column]));
        m_widestTexts.push_back(m_isText.back() ? findLongest(m_entries, column) : findWidest(m_entries, column));
    }
    applySort();
    endResetModel();
}

int TableModel::getRow(std::size_t entry) const
{
    return static_cast<int>(std::ranges::find(m_order, entry) - m_order.begin());
}

TextTable TableModel::toTable(const QList<int> &rows) const
{
    std::vector<std::string> titles;
    std::ranges::transform(m_titles, std::back_inserter(titles), &QString::toStdString);
    std::vector<const std::vector<Cell> *> cells(rows.isEmpty() ? rowCount() : rows.size());
    for (int index = 0; index < std::ssize(cells); ++index)
        cells[index] = &m_entries[entryAt(rows.isEmpty() ? index : rows[index])].cells;
    return makeExactTable(titles, cells);
}

int TableModel::rowCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_entries.size());
}

int TableModel::columnCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_titles.size());
}

QVariant TableModel::data(const QModelIndex &index, int role) const
{
    if (!index.isValid())
        return {};
    const Entry &entry = m_entries[entryAt(index.row())];
    const Cell &cell = entry.cells[index.column()];
    const auto *time = std::get_if<cell::Time>(&cell);
    switch (role) {
    case Qt::DisplayRole:
        return toQt(getDisplayText(cell));
    case Qt::ToolTipRole:
        return time || isText(index.column())
                   ? makePlainTooltip(toQt(time ? formatExactTime(time->value) : formatExact(cell)))
                   : QVariant();
    case Qt::TextAlignmentRole:
        return int(Qt::AlignVCenter | (isText(index.column()) ? Qt::AlignLeft : Qt::AlignRight));
    case Qt::DecorationRole:
        return index.column() == 0 && entry.swatch.isValid() ? entry.swatch : QVariant();
    case Qt::ForegroundRole:
        return entry.isLink && index.column() + 1 == columnCount() ? QGuiApplication::palette().link() : QVariant();
    default:
        return {};
    }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    if (role == Qt::TextAlignmentRole)
        return int(Qt::AlignVCenter | (isText(section) ? Qt::AlignLeft : Qt::AlignRight));
    return role == Qt::DisplayRole ? m_titles[section] : QVariant();
}

void TableModel::sort(int column, Qt::SortOrder order)
{
    Q_EMIT layoutAboutToBeChanged();
    const std::vector<std::size_t> before = m_order;
    m_sortColumn = column;
    m_sortOrder = order;
    applySort();
    std::vector<int> rows(m_order.size());
    for (int row = 0; row < rowCount(); ++row)
        rows[m_order[row]] = row;
    for (const QModelIndex &old : persistentIndexList())
        changePersistentIndex(old, index(rows[before[old.row()]], old.column()));
    Q_EMIT layoutChanged();
}

void TableModel::applySort()
{
    m_order.resize(m_entries.size());
    std::iota(m_order.begin(), m_order.end(), 0);
    if (m_sortColumn < 0 || m_sortColumn >= columnCount())
        return;
    std::ranges::stable_sort(m_order, [this](std::size_t a, std::size_t b) {
        if (m_sortOrder == Qt::DescendingOrder)
            std::swap(a, b);
        return isCellLess(m_entries[a].cells[m_sortColumn], m_entries[b].cells[m_sortColumn]);
    });
}

} // namespace warptally
