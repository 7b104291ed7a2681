#pragma once

#include "model/analysis/tuning/diff.h"
#include "model/analysis/tuning/roofline.h"
#include "model/analysis/tuning/triage_advice.h"
#include "model/reports/report_kind.h"

// The reports that say what to tune, and whether it worked.
namespace warptally {

/// `triageReport` for several sources.
/// `unread` are the paths of which nothing could be read.
std::string writeTriage(const std::vector<TriageSource> &sources, const std::vector<Source> &unread, Format format);

std::string writeDiff(const Diff &diff, Format format);
/// Its first table's rows are the diff's.
Report buildDiffReport(const Diff &diff);
/// The change in step time, in one sentence.
std::string formatDiffHeadline(const Diff &diff);

/// "+1.20 ms"
std::string formatSignedTime(double ns);

} // namespace warptally
