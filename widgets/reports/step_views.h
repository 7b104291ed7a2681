#pragma once

#include "widgets/reports/view_list.h"

namespace warptally {

/// Adds the views that explain a step.
void addStepViews(ViewList &views, Document &document, ViewState &state);

} // namespace warptally
