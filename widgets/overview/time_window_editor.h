#pragma once

#include "model/items/view_state.h"
#include "widgets/time_scale.h"

namespace warptally {

/// Turns drags along the time window lanes into edits of window sets. The views follow while the drag lasts, and its
/// end is one step to undo.
class TimeWindowEditor
{
public:
    enum class Part { Start, End, Body, Empty };

    struct DragHandle {
        /// Past the last set, it stands for a new one.
        std::size_t lane = 0;
        std::size_t window = 0;
        Part part = Part::Empty;
    };

    struct Lane {
        std::string name;
        std::vector<TimeRange> spans;
    };

    TimeWindowEditor(Document &document, ViewState &state) : m_document(document), m_state(state) {}

    /// The sets as they are to be drawn. During a drag their order stands still, whatever the analysis does.
    [[nodiscard]] std::vector<Lane> lanes() const;
    [[nodiscard]] DragHandle findDragHandle(std::size_t lane, double x, const TimeScale &scale) const;

    [[nodiscard]] bool isDragging() const { return m_drag.has_value(); }
    void begin(DragHandle dragHandle, double x, const TimeScale &scale);
    void moveTo(double x, const TimeScale &scale, bool snaps);
    void finish();
    void abandon();

    void removeWindow(DragHandle dragHandle);

private:
    struct Drag {
        DragHandle dragHandle;
        std::vector<Lane> lanes;
        double fromX = 0;
        TimeRange original;
        bool hasMoved = false;
    };

    /// The nearest edge of a step, of another window or of a range, if one is within a few pixels.
    [[nodiscard]] std::optional<Ns> edgeNear(Ns time, const TimeScale &scale) const;
    [[nodiscard]] WindowSpec draggedSpec() const;

    Document &m_document;
    ViewState &m_state;
    std::optional<Drag> m_drag;
};

} // namespace warptally
