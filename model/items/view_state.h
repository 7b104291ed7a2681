#pragma once

#include "model/items/filter_state.h"
#include "model/items/selection.h"
#include "model/items/viewport.h"

namespace warptally {

/// What all views share, so that they never talk to each other; and the commands that change several parts of it.
class ViewState : public QObject
{
    Q_OBJECT

public:
    /// Each needs an analysis, and so shows a moment after it is turned on.
    enum class Switch {
        /// The timeline shifts each rank by its clock's offset.
        AlignClocks,
        /// The timeline highlights the critical path of the window set.
        HighlightCriticalPath,
        /// The treemap shows only what is on it.
        FilterCriticalPath,
    };

    /// Create it before any view, so that it is right by the time they hear of a change.
    explicit ViewState(Document &document);

    FilterState filter;
    Viewport viewport;
    Selection selection;

    [[nodiscard]] bool isOn(Switch which) const { return m_switches[indexOf(which)]; }
    void setSwitch(Switch which, bool on);

    /// Selects an event and brings it into view.
    void reveal(EventRef event);
    /// Shows an interval of one rank's time, and makes it the area.
    void zoomToInterval(RankId rank, TimeRange span);
    /// Chooses the tile that holds the selected activity, widening the filter if it must.
    void findTile();
    /// Goes from the selected activity to its launch, from the selected launch to its first activity, or along one
    /// of the file's own flows.
    void followFlow(bool forwards);
    /// Goes to the next or previous slice on the selected one's lane.
    void stepAlongLane(bool forwards);

Q_SIGNALS:
    void switchesChanged();
    void sliceRevealed();

private:
    void recomputeOverlays();

    Document &m_document;
    std::array<bool, indexOf(Switch::FilterCriticalPath) + 1> m_switches{};
    Job m_switchJob;
};

} // namespace warptally
