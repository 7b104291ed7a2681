#pragma once

#include "model/table/dimension.h"
#include "model/table/model_paths.h"
#include "model/trace/trace.h"

#include <array>
#include <set>

namespace warptally {

/// The values of `Dimension::NcuProfile`.
inline constexpr std::string_view exactNcuProfile = "exact_card";
inline constexpr std::string_view representativeNcuProfile = "representative_only";
inline constexpr std::string_view noNcuProfile = "no_card";
inline constexpr std::array ncuProfileStatuses{exactNcuProfile, representativeNcuProfile, noNcuProfile};

/// A value of a dimension. Along `Window` it is the window's index in its set; along any other, a text in the pool.
enum class LabelId : std::uint32_t {};

/// Activities that ran the same kernel for the same unit on the same stream.
enum class LabelSetId : std::uint32_t {};

struct GraphPosition {
    /// 0 for an activity outside any graph.
    std::uint32_t graph = 0;
    /// Among the graph's kernels, from 1; 0 for its copies and memsets.
    std::uint32_t position = 0;

    bool operator==(const GraphPosition &) const = default;
};

/// A value of `Dimension::GraphPosition`, or a unit that is known only by that.
struct UnitKey {
    GraphPosition graphPosition;
    /// In a unit, the kernel's name after the recipe's rewrites.
    LabelId name{};
};
/// By their labels.
using UnitKeys = absl::flat_hash_map<LabelId, UnitKey>;

/// "graph 2 #17", without the position if that is 0.
std::string formatGraphPosition(GraphPosition graphPosition);
/// "graph 2 #17: NAME"
std::string formatGraphUnit(GraphPosition graphPosition, std::string_view name);

struct CallSite;
struct NcuKernelProfile;
struct Evidence;

/// What is known of an activity from elsewhere than its launch: from evidence, or from the GPU's own timeline.
/// Each label that is not empty stands in for the launch's.
struct LabelOverrides {
    LabelId op{};
    LabelId module{};
    LabelId shape{};
    LabelId stage{};
    /// Where the shape is from: an operator of some rank, or else a wrapper's call.
    const Rank *rank = nullptr;
    ContextId call = ContextId::None;
    const CallSite *site = nullptr;
    /// It is the first kernel of that call.
    bool startsCall = false;
    /// Of the same kernel; `Dimension::NcuProfile` says whether also of the same size.
    const NcuKernelProfile *ncuProfile = nullptr;

    [[nodiscard]] LabelId label(Dimension dimension) const
    {
        return dimension == Dimension::Op       ? op
               : dimension == Dimension::Module ? module
               : dimension == Dimension::Shape  ? shape
               : dimension == Dimension::Stage  ? stage
                                                : LabelId{};
    }
};

/// The labels of one rank's activities. Few differ from one activity to the next, so a row points to the labels of
/// its label set and of its launch.
struct RankLabelColumns {
    std::vector<LabelSetId> labelSet;
    /// Each is indexed as its dimension's `DimensionStorage` says.
    IdVector<Dimension, std::vector<LabelId>> columns;
    IdVector<LabelSetId, LabelOverrides> overrides;
    /// Each ends with the operator or call site, if there is one.
    IdVector<LabelSetId, PathId> paths;

    [[nodiscard]] LabelId label(const Rank &rank, Dimension dimension, Row activity) const
    {
        if (getDescriptor(dimension).storage == DimensionStorage::LabelSet)
            return columns[dimension][indexOf(labelSet[activity])];
        const LabelId overridden = overrides[labelSet[activity]].label(dimension);
        return overridden != LabelId{} ? overridden : columns[dimension][indexOf(rank.activities.launch[activity])];
    }
};

/// The one table behind every view and report: a row for each GPU activity, a column for each dimension.
struct ActivityTable {
    std::shared_ptr<const Trace> trace;
    IdVector<RankId, RankLabelColumns> ranks;
    StringPool<LabelId> labels;
    UnitKeys unitKeys;
    ModelPaths paths;
    IdVector<Dimension, std::string> dimensions;
    /// In the recipe's order.
    std::vector<std::string> roles;
    /// Never null; overrides points into it.
    std::shared_ptr<const Evidence> evidence;
    /// The wrappers and eager traces that told something.
    std::set<std::filesystem::path> usedEvidence;

    [[nodiscard]] std::optional<Dimension> findDimension(std::string_view name) const;
    /// Throws UsageError, listing the choices, for an unknown name.
    [[nodiscard]] Dimension dimension(std::string_view name) const;

    [[nodiscard]] std::string text(Dimension dimension, LabelId label) const;
    [[nodiscard]] std::optional<LabelId> findLabel(Dimension dimension, std::string_view text) const;
    /// An activity's label along any dimension but `Window`.
    [[nodiscard]] const std::string &getText(RankId rank, Dimension dimension, Row activity) const;
};

bool hasActivitiesOfKind(const ActivityTable &activityTable, std::string_view kind);

} // namespace warptally
