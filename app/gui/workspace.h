#pragma once

#include "model/items/view_state.h"
#include "widgets/reports/view_id.h"

#include <QWidget>

class QLineEdit;
class QSplitter;
class QTabWidget;

namespace warptally {
class BreakdownPane;
class HealthBanner;
class OverviewView;
class RecipePane;
class TimelineView;
class UnitPane;
class ViewList;
} // namespace warptally

namespace warptally::gui {

/// The views of an open trace, laid out.
class Workspace : public QWidget
{
    Q_OBJECT

public:
    Workspace(Document &document, ViewState &state, QWidget *parent = nullptr);

    [[nodiscard]] OverviewView &overview() const { return *m_overview; }
    [[nodiscard]] TimelineView &timeline() const { return *m_timeline; }
    [[nodiscard]] BreakdownPane &breakdown() const { return *m_breakdown; }
    [[nodiscard]] UnitPane &unit() const { return *m_unit; }
    [[nodiscard]] ViewList &views() const { return *m_views; }

    void askForTrackFilter();
    /// Hides or shows all below the timeline.
    void toggleDrawer();
    void showView(ViewId id);
    void showRecipe();
    void saveLayout() const;

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void addViews();
    void addSourceView();
    void updatePaneVisibility(QWidget &findings, QWidget &slice);
    void connectMenus();

    Document &m_document;
    ViewState &m_state;
    HealthBanner *m_banner;
    OverviewView *m_overview;
    QLineEdit *m_trackFilter;
    TimelineView *m_timeline;
    BreakdownPane *m_breakdown;
    ViewList *m_views;
    UnitPane *m_unit;
    RecipePane *m_recipe;
    QTabWidget *m_panes;
    QSplitter *m_drawer;
    QSplitter *m_rows;
};

} // namespace warptally::gui
