#include "model/table/window_set.h"

namespace warptally {

TimeRange WindowSet::extent() const
{
    TimeRange all = TimeRange::empty();
    for (const TimeRange span : spans)
        all.extendTo(span);
    return all;
}

WindowSet applySelection(WindowSet set, std::shared_ptr<const ActivityFlags> selected)
{
    set.selected = std::move(selected);
    for (const RankId id : set.ranks.ids()) {
        std::vector<WindowId> &windowByActivity = set.ranks[id].windowByActivity;
        for (Row row = 0; set.selected && row < windowByActivity.size(); ++row)
            windowByActivity[row] = (*set.selected)[id][row] ? windowByActivity[row] : WindowId::None;
    }
    return set;
}

} // namespace warptally
