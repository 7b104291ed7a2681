#pragma once

#include "model/attribution/labeller.h"
#include "model/attribution/phases.h"

#include <functional>

namespace warptally {

/// The piece of the model that an activity is charged to, and how it was found.
struct UnitAttribution {
    LabelId unit{};
    LabelId method{};
    /// The operator in the unit, if there is one.
    LabelId op{};
    /// The unit names no part of the model: it is a bare operator, or its title is a pass's or a wrapper's.
    bool isGeneric = false;
};

/// Where an activity lies in the model and in its source code.
struct ModelLocation {
    PathId path = PathId::Root;
    LabelId layer{};
    LabelId source{};
    Phase phase = Phase::Unknown;
};

/// What a context, or evidence, says of a kernel.
struct AttributionCandidate {
    /// Empty if it names no unit.
    UnitAttribution unitAttribution;
    LabelOverrides overrides;
    ModelLocation location;
    /// A call site's attribute path, relative to the module that was compiled. It points into the evidence.
    std::string_view modulePath;
    /// A cut stored `location`, which is then final.
    bool isStored = false;
};

/// What a launch's context says of its activities.
struct LaunchLabel {
    UnitAttribution unitAttribution;
    ModelLocation location;
    /// The innermost module or range that may name a part of the model, and its title.
    ContextId partScope = ContextId::None;
    LabelId partTitle{};
    /// Its unit has no title, or one that states only a direction or a wrapper.
    bool hasTrivialTitle = false;
    /// Only FSDP's hooks state its layer, so nothing is known of its position in that.
    bool isBetweenFsdpHooks = false;
};
using LaunchLabels = IdVector<LaunchId, LaunchLabel>;

/// Fills the columns that depend on the launch alone.
LaunchLabels labelLaunches(const Rank &rank, Labeller &labeller, RankLabelColumns &activityTable);

/// Gives no unit to a launch that has neither an operator nor a module or range of the user's.
using DescribeLaunch = std::function<AttributionCandidate(const Launch &)>;
DescribeLaunch describeLaunches(const Rank &rank, Labeller &labeller);

} // namespace warptally
