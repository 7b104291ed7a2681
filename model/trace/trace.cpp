#include "model/trace/trace.h"

#include "model/base/errors.h"

#include <format>
#include <set>

namespace warptally {

void Trace::requireTimeline(std::string_view what) const
{
    if (!hasTimeline()) {
        throw UsageError(std::format("{} needs a timeline, and {} is a summary. Open the report or its SQLite export.",
                                     what, sources.front().path.filename().string()));
    }
}

bool Trace::hasActivities() const
{
    return std::ranges::any_of(ranks, [](const Rank &rank) { return rank.activities.size() > 0; });
}

std::vector<std::filesystem::path> Trace::files() const
{
    std::vector<std::filesystem::path> paths;
    std::set<std::filesystem::path> seen;
    for (const Source &source : sources) {
        if (seen.insert(source.path).second)
            paths.push_back(source.path);
    }
    return paths;
}

} // namespace warptally
