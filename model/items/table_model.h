#pragma once

#include "model/reports/report.h"

#include <QAbstractTableModel>
#include <QColor>

namespace warptally {

/// Rows of text, counts, times and shares, for any table in the window.
class TableModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    struct Entry {
        std::vector<Cell> cells;
        /// Shown before the first cell, if valid.
        QColor swatch;
        /// Its last cell looks like a link.
        bool isLink = false;
    };

    using QAbstractTableModel::QAbstractTableModel;

    /// The order of the last `sort` is kept.
    void setContent(QStringList titles, std::vector<Entry> entries);
    /// A row's index in the entries as they were given.
    [[nodiscard]] std::size_t entryAt(int row) const { return m_order[row]; }
    [[nodiscard]] int getRow(std::size_t entry) const;
    /// The given rows, or all, with every nanosecond and whole names.
    [[nodiscard]] TextTable toTable(const QList<int> &rows = {}) const;

    [[nodiscard]] int rowCount(const QModelIndex &parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex &parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex &index, int role = Qt::DisplayRole) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role = Qt::DisplayRole) const override;
    void sort(int column, Qt::SortOrder order) override;

    [[nodiscard]] bool isText(int column) const { return m_isText[column]; }
    /// A text as wide as any figure of the column, or the longest of its first texts.
    [[nodiscard]] const std::string &widestText(int column) const { return m_widestTexts[column]; }

private:
    void applySort();

    QStringList m_titles;
    std::vector<Entry> m_entries;
    std::vector<bool> m_isText;
    std::vector<std::string> m_widestTexts;
    std::vector<std::size_t> m_order;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

/// Count, sum, mean and share. The first two are divided by `divisor`.
std::vector<Cell> makeTotalCells(Total total, Total whole, std::int64_t divisor = 1);
QStringList getTotalTitles();

} // namespace warptally
