#pragma once

#include "widgets/reports/view_list.h"

namespace warptally {

/// Adds the views that say what to tune: triage, the roofline and coverage.
void addTuningViews(ViewList &views);

} // namespace warptally
