#pragma once

#include "model/analysis/analysis.h"
#include "model/table/pivot.h"

namespace warptally {

struct NamedTotal {
    std::string_view name;
    Total total;
    /// A kernel's family, an activity's kind, or an operator's shape.
    std::string_view detail;
};

/// Lists are longest first.
struct StageActivities {
    Total kernelTotal;
    std::vector<NamedTotal> kernels;
    std::vector<NamedTotal> families;
    std::vector<NamedTotal> copies;
    std::vector<NamedTotal> memsets;
    std::vector<NamedTotal> graphs;
};

/// One name on one device.
struct GpuStage {
    std::string_view name;
    std::string_view device;
    /// It has no annotation on the GPU, so its intervals are those of what it launched.
    bool isProjected = false;
    /// Before merging.
    std::int64_t intervalCount = 0;
    Ns unionTime = 0;
    TimeRange first;
    /// What starts inside its intervals.
    StageActivities inside;
    std::int64_t crossingKernels = 0;
    /// What was launched inside its host ranges, from any thread.
    StageActivities launched;
    /// The union, over those ranges, of the GPU span of what each launched.
    Ns launchedTime = 0;
};

/// What a process did, on any thread, during some spans. Durations nest, and do not add up.
struct HostActivity {
    std::vector<NamedTotal> ops;
    std::vector<NamedTotal> calls;
    std::vector<NamedTotal> shapes;
};

/// The stages of one rank. Names are views into the analysis, or into this.
class RankStages
{
public:
    RankStages(const Analysis &analysis, const WindowSet &windows, RankId id);

    /// In order of start.
    [[nodiscard]] const std::vector<SliceRef> &occurrences() const { return m_occurrences; }
    /// In order of start.
    [[nodiscard]] std::vector<GpuStage> findGpuStages() const;
    /// Whether any stage has an annotation on the GPU.
    [[nodiscard]] bool isAnnotated() const { return !m_annotations.empty(); }
    /// Any thread may call it.
    [[nodiscard]] HostActivity getHostActivity(const std::vector<TimeRange> &spans) const;

private:
    using Key = std::pair<std::string_view, std::string_view>;

    void collectAnnotations(const IdVector<TypeId, bool> &types, bool keepsAll);
    void nameShapes();
    [[nodiscard]] std::string_view getDevice(Row activity) const
    {
        return m_rank.thread(m_rank.activities.slice[activity]).pid;
    }
    [[nodiscard]] bool isSelected(Row activity) const { return m_windows.windowByActivity[activity] != WindowId::None; }
    [[nodiscard]] StageActivities addUp(const std::vector<Row> &activities) const;
    void addLaunched(std::string_view name, std::map<Key, GpuStage> &stages,
                     std::map<Key, std::vector<TimeRange>> &intervals) const;
    void addInside(GpuStage &stage, std::vector<TimeRange> intervals) const;

    const ActivityTable &m_activityTable;
    const RankLabelColumns &m_rankFacts;
    const Rank &m_rank;
    const RankWindows &m_windows;
    std::vector<SliceRef> m_occurrences;
    /// Of all occurrences, even those that start outside the windows.
    std::map<std::string_view, std::vector<TimeRange>> m_hostSpans;
    /// By name and device.
    std::map<Key, std::vector<TimeRange>> m_annotations;
    /// The selected activities by the start of their launch, and those with no launch by their own.
    std::vector<std::pair<Ns, Row>> m_launched;
    std::vector<std::pair<Ns, Row>> m_unlaunched;
    StringPool<LabelId> m_shapes;
    IdVector<ArgumentTemplateId, LabelId> m_shapeByTemplate;
};

} // namespace warptally
