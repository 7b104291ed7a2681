#pragma once

#include "model/reports/report_kind.h"

namespace warptally {

enum class BuiltInView { Treemap, Table, Model, Source, Sql };

/// One of the views under the timeline.
using ViewId = std::variant<BuiltInView, const ReportKind *>;

} // namespace warptally
