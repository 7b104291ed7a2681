#include "model/timeline/overview.h"

#include <numeric>

namespace warptally {

Overview buildOverview(const ActivityTable &activityTable, TimeRange span, std::size_t binCount)
{
    const double binsPerNs = double(binCount) / double(std::max<Ns>(span.length(), 1));
    const double rankShare = 1.0 / double(activityTable.ranks.size());
    std::map<LabelId, std::vector<double>> loads;
    for (const RankId id : activityTable.ranks.ids()) {
        const Activities &activities = activityTable.trace->ranks[id].activities;
        IdVector<LabelSetId, std::vector<double> *> loadOf;
        for (const LabelId family : activityTable.ranks[id].columns[Dimension::Family])
            loadOf.add(&loads.try_emplace(family, binCount).first->second);
        for (Row row = 0, end = activities.findFirstFrom(span.end); row < end; ++row) {
            const TimeRange inside = activities.span(row).clippedTo(span).shifted(-span.start);
            if (inside.length() == 0)
                continue;
            const double from = double(inside.start) * binsPerNs;
            const double to = double(inside.end) * binsPerNs;
            std::vector<double> &load = *loadOf[activityTable.ranks[id].labelSet[row]];
            for (auto bin = static_cast<std::size_t>(from); bin < binCount && double(bin) < to; ++bin)
                load[bin] += (std::min(to, double(bin + 1)) - std::max(from, double(bin))) * rankShare;
        }
    }
    Overview overview{span};
    for (auto &[family, load] : loads)
        overview.families.push_back({activityTable.labels[family], std::move(load)});
    std::ranges::sort(overview.families, {}, [](const Overview::Family &family) {
        return std::pair(-std::reduce(family.load.begin(), family.load.end()), family.name);
    });
    return overview;
}

} // namespace warptally
