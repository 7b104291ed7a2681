#include "model/analysis/stages.h"

#include "model/analysis/host_windows.h"
#include "model/attribution/evidence/operands.h"
#include "model/attribution/stages.h"

#include <tbb/parallel_for_each.h>

namespace warptally {
namespace {

using Totals = absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Total>;

std::vector<NamedTotal> sortByTimeDescending(const Totals &totals)
{
    std::vector<NamedTotal> list;
    list.reserve(totals.size());
    for (const auto &[key, total] : totals)
        list.push_back({key.first, total, key.second});
    std::ranges::sort(list, [](const NamedTotal &a, const NamedTotal &b) {
        return std::tie(b.total.ns, a.name, a.detail) < std::tie(a.total.ns, b.name, b.detail);
    });
    return list;
}

template <typename Visit>
void forEachIn(const std::vector<std::pair<Ns, Row>> &sorted, TimeRange span, Visit &&visit)
{
    for (auto index = std::ranges::lower_bound(sorted, std::pair(span.start, Row{0}));
         index != sorted.end() && index->first < span.end; ++index)
        visit(index->second);
}

} // namespace

RankStages::RankStages(const Analysis &analysis, const WindowSet &windows, RankId id)
    : m_activityTable(*analysis.activityTable), m_rankFacts(m_activityTable.ranks[id]),
      m_rank(analysis.trace->ranks[id]), m_windows(windows.ranks[id])
{
    const auto types = findStageTypes(m_rank, analysis.recipe.rules.stage);
    const HostWindows inside(analysis, windows, id);
    for (const SliceRef range : findStageRanges(m_rank, types)) {
        m_hostSpans[m_rank.type(range).name].push_back(m_rank.span(range));
        if (inside.contains(m_rank.span(range).start))
            m_occurrences.push_back(range);
    }
    collectAnnotations(types, inside.isEverything());
    const Activities &activities = m_rank.activities;
    for (Row row = 0; row < activities.size() && !m_hostSpans.empty(); ++row) {
        if (isSelected(row) && activities.launch[row] == LaunchId::None)
            m_unlaunched.emplace_back(activities.start[row], row);
        else if (isSelected(row))
            m_launched.emplace_back(m_rank.span(m_rank.launches[activities.launch[row]].call).start, row);
    }
    if (!std::ranges::is_sorted(m_launched))
        std::ranges::sort(m_launched);
    nameShapes();
}

void RankStages::collectAnnotations(const IdVector<TypeId, bool> &types, bool keepsAll)
{
    const Activities &activities = m_rank.activities;
    for (const Track &track : m_rank.tracks) {
        for (Row row = 0; track.kind == SliceKind::GpuRange && row < track.size(); ++row) {
            if (!types[track.type[row]])
                continue;
            std::vector<TimeRange> &spans =
                m_annotations[{m_rank.types[track.type[row]].name, m_rank.threads[track.thread].pid}];
            // An annotation starts with its first activity, and belongs where that does.
            if (const Row first = activities.findFirstFrom(track.start[row]);
                keepsAll || (first < activities.size() && isSelected(first)))
                spans.push_back(track.span(row));
        }
    }
}

void RankStages::nameShapes()
{
    m_shapeByTemplate.resize(m_rank.arguments.templates.size());
    IdVector<ArgumentTemplateId, bool> isNamed(m_shapeByTemplate.size());
    for (const TrackId id : m_rank.tracks.ids()) {
        const Track &track = m_rank.tracks[id];
        for (Row row = 0; track.kind == SliceKind::Operator && row < track.size(); ++row) {
            if (!isNamed[track.argumentTemplate[row]]) {
                isNamed[track.argumentTemplate[row]] = true;
                m_shapeByTemplate[track.argumentTemplate[row]] = m_shapes.intern(formatShape(m_rank, {id, row}));
            }
        }
    }
}

StageActivities RankStages::addUp(const std::vector<Row> &activities) const
{
    absl::flat_hash_map<std::tuple<SliceKind, LabelId, LabelId>, Total> byLabels;
    for (const Row row : activities) {
        byLabels[{m_rank.type(m_rank.activities.slice[row]).kind, m_rankFacts.label(m_rank, Dimension::Kernel, row),
                  m_rankFacts.label(m_rank, Dimension::Family, row)}] += {1, m_rank.activities.duration[row]};
    }
    StageActivities work;
    std::map<SliceKind, Totals> byKind;
    Totals families;
    absl::flat_hash_map<std::string_view, std::string_view> familyOf;
    for (const auto &[labels, total] : byLabels) {
        const auto [kind, nameLabel, familyLabel] = labels;
        const std::string_view name = m_activityTable.labels[nameLabel];
        const std::string_view family = m_activityTable.labels[familyLabel];
        byKind[kind][{name, {}}] += total;
        std::string_view &known = familyOf.try_emplace(name, family).first->second;
        known = std::min(known, family);
        if (kind == SliceKind::Kernel) {
            families[{family, {}}] += total;
            work.kernelTotal += total;
        }
    }
    const auto getList = [&](SliceKind kind) {
        std::vector<NamedTotal> list = sortByTimeDescending(byKind[kind]);
        for (NamedTotal &entry : list)
            entry.detail = familyOf[entry.name];
        return list;
    };
    return {work.kernelTotal,         getList(SliceKind::Kernel), sortByTimeDescending(families),
            getList(SliceKind::Copy), getList(SliceKind::Memset), getList(SliceKind::Graph)};
}

void RankStages::addLaunched(std::string_view name, std::map<Key, GpuStage> &stages,
                             std::map<Key, std::vector<TimeRange>> &intervals) const
{
    std::map<std::string_view, std::vector<TimeRange>> projected;
    std::vector<TimeRange> onAnyGpu;
    for (const TimeRange occurrence : m_hostSpans.at(name)) {
        std::map<std::string_view, TimeRange> spans;
        TimeRange &whole = onAnyGpu.emplace_back(TimeRange::empty());
        forEachIn(m_launched, occurrence, [&](Row row) {
            spans.try_emplace(getDevice(row), TimeRange::empty()).first->second.extendTo(m_rank.activities.span(row));
            whole.extendTo(m_rank.activities.span(row));
        });
        for (const auto &[device, span] : spans)
            projected[device].push_back(span);
    }
    std::map<std::string_view, std::vector<Row>> rows;
    const auto take = [&](Row row) { rows[getDevice(row)].push_back(row); };
    for (const TimeRange span : mergeSpans(m_hostSpans.at(name)))
        forEachIn(m_launched, span, take);
    std::erase_if(onAnyGpu, std::mem_fn(&TimeRange::isEmpty));
    for (const TimeRange span : mergeSpans(std::move(onAnyGpu)))
        forEachIn(m_unlaunched, span, take);
    for (auto &[device, spans] : projected) {
        GpuStage &stage = stages[{name, device}];
        stage.launched = addUp(rows[device]);
        for (const TimeRange span : mergeSpans(spans))
            stage.launchedTime += span.length();
        stage.isProjected = !m_annotations.contains({name, device});
        if (stage.isProjected)
            intervals[{name, device}] = std::move(spans);
    }
}

void RankStages::addInside(GpuStage &stage, std::vector<TimeRange> intervals) const
{
    // An annotation's end and its last kernel's are rounded apart.
    constexpr Ns tolerance = 10;
    stage.intervalCount = std::ssize(intervals);
    intervals = mergeSpans(std::move(intervals));
    const Activities &activities = m_rank.activities;
    std::vector<Row> rows;
    for (const TimeRange span : intervals) {
        stage.unionTime += span.length();
        for (Row row = activities.findFirstFrom(span.start);
             row < activities.size() && activities.start[row] < span.end; ++row) {
            if (!isSelected(row) || getDevice(row) != stage.device)
                continue;
            rows.push_back(row);
            stage.crossingKernels += int(m_rank.type(activities.slice[row]).kind == SliceKind::Kernel &&
                                         activities.span(row).end > span.end + tolerance);
        }
    }
    stage.first = intervals.empty() ? TimeRange::empty() : intervals.front();
    stage.inside = addUp(rows);
}

std::vector<GpuStage> RankStages::findGpuStages() const
{
    std::map<Key, GpuStage> byKey;
    std::map<Key, std::vector<TimeRange>> intervals = m_annotations;
    for (const auto &[key, spans] : m_annotations) {
        if (!spans.empty())
            byKey[key];
    }
    for (const auto &[name, spans] : m_hostSpans)
        addLaunched(name, byKey, intervals);
    tbb::parallel_for_each(byKey, [&](std::pair<const Key, GpuStage> &entry) {
        std::tie(entry.second.name, entry.second.device) = entry.first;
        addInside(entry.second, intervals.at(entry.first));
    });
    std::vector<GpuStage> stages;
    stages.reserve(byKey.size());
    for (auto &[key, stage] : byKey)
        stages.push_back(std::move(stage));
    std::ranges::stable_sort(stages, {},
                             [](const GpuStage &stage) { return std::pair(stage.first.start, -stage.first.end); });
    return stages;
}

HostActivity RankStages::getHostActivity(const std::vector<TimeRange> &spans) const
{
    absl::flat_hash_map<std::pair<TypeId, LabelId>, Total> totals;
    for (const Track &track : m_rank.tracks) {
        if (track.kind != SliceKind::Operator && track.kind != SliceKind::Call)
            continue;
        for (const TimeRange span : spans) {
            for (Row row = track.findFirstFrom(span.start); row < track.size() && track.start[row] < span.end; ++row) {
                const LabelId shape =
                    track.kind == SliceKind::Operator ? m_shapeByTemplate[track.argumentTemplate[row]] : LabelId{};
                totals[{track.type[row], shape}] += {1, track.duration[row]};
            }
        }
    }
    Totals ops;
    Totals calls;
    Totals shapes;
    for (const auto &[key, total] : totals) {
        const SliceType &type = m_rank.types[key.first];
        (type.kind == SliceKind::Call ? calls : ops)[{type.name, {}}] += total;
        if (key.second != LabelId{})
            shapes[{type.name, m_shapes[key.second]}] += total;
    }
    return {sortByTimeDescending(ops), sortByTimeDescending(calls), sortByTimeDescending(shapes)};
}

} // namespace warptally
