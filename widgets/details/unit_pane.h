#pragma once

#include "model/analysis/tile_profile.h"
#include "model/items/view_state.h"

#include <QMenu>
#include <QWidget>

class QLabel;
class QTabWidget;

namespace warptally {

class Heading;
class HistogramView;
class TableView;

/// The chosen tile, or else all that passes the filter: its kernels, shapes, durations, ranks and windows.
/// It also highlights the tile in the timeline.
class UnitPane : public QWidget
{
    Q_OBJECT

public:
    UnitPane(Document &document, ViewState &state, QWidget *parent = nullptr);

    /// Goes to the tile's next or previous activity in the timeline.
    void step(bool forwards);
    [[nodiscard]] bool isStepping() const { return m_isStepping; }

Q_SIGNALS:
    /// Lets others add to a kernel's menu before it opens.
    void kernelMenuRequested(QMenu *menu, const std::string &kernel);
    /// `source` is a value of `Dimension::Source`.
    void sourceRequested(const std::string &source);

private:
    struct Result {
        TileProfile profile;
        std::shared_ptr<const HighlightSet> highlights;
    };

    void refresh();
    void showResult();
    /// Highlights the tile's runs of one kernel, and goes to the first.
    void showOccurrences(const std::string &kernel);

    Document &m_document;
    ViewState &m_state;
    Heading *m_heading;
    TableView *m_kernels;
    TableView *m_callSites;
    TableView *m_shapes;
    HistogramView *m_durations;
    TableView *m_ranks;
    TableView *m_windows;
    TableView *m_ncuProfiles;
    QTabWidget *m_tabs;
    QWidget *m_stepper;
    QLabel *m_position;
    Job m_job{Job::Stale::Finish};
    Job m_occurrenceJob;
    Result m_shown;
    bool m_isStepping = false;
};

} // namespace warptally
