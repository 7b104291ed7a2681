#pragma once

#include "model/analysis/breakdown.h"
#include "model/items/view_state.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QStackedWidget;

namespace warptally {

class NamingHint;
class TableView;
class TreemapView;

/// The selection's breakdown as a treemap and as a table, under its controls and breadcrumb.
class BreakdownPane : public QWidget
{
    Q_OBJECT

public:
    BreakdownPane(Document &document, ViewState &state, QWidget *parent = nullptr);

    [[nodiscard]] TreemapView &treemap() const { return *m_treemap; }
    [[nodiscard]] NamingHint &hint() const { return *m_hint; }
    /// Null until the first is computed.
    [[nodiscard]] const std::shared_ptr<const Breakdown> &breakdown() const { return m_breakdown; }
    void showAsTable(bool asTable);

Q_SIGNALS:
    void breakdownShown();

private:
    void refresh();
    void showBreadcrumb();
    void showTable();
    void showTile();

    Document &m_document;
    ViewState &m_state;
    TreemapView *m_treemap;
    TableView *m_table;
    QLabel *m_breadcrumb;
    QLabel *m_summary;
    QStackedWidget *m_pages;
    NamingHint *m_hint;
    QComboBox *m_shading;
    Job m_job{Job::Stale::Finish};
    std::shared_ptr<const Breakdown> m_breakdown;
    /// Those of the table's entries.
    std::vector<const Tile *> m_tiles;
};

} // namespace warptally
