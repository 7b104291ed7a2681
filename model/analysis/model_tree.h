#pragma once

#include "model/attribution/phases.h"
#include "model/base/progress.h"
#include "model/table/pivot.h"

#include <map>

namespace warptally {

enum class Hierarchy {
    /// Modules, ranges and inferred layers.
    Model,
    /// The user's Python frames.
    Stack,
};

/// For one table and one set of options it is the same whichever activities are selected. A parent's id is below its
/// children's.
enum class TreeNodeId : std::uint32_t { Root };

/// GPU time by a hierarchy that ends in operators and kernels.
struct ModelTree {
    struct Options {
        Hierarchy hierarchy = Hierarchy::Model;
        /// Each repeated node gets a child for each layer.
        bool unfoldsLayers = false;

        bool operator==(const Options &) const = default;
    };

    struct Node {
        std::string name;
        TreeNodeId parent{};
        /// Those with selected activities, longest first, ties by name.
        std::vector<TreeNodeId> children;
        Total total;
        /// The part of `total` that is in no child.
        Ns selfTime = 0;
        std::array<Ns, phaseNames.size()> timeByPhase{};
        /// Only at and below a repeated node.
        std::map<std::int64_t, Ns> timeByLayer;
        /// The one with most time.
        std::string family;
        bool isRepeated = false;
        /// It is or lies below a repeated node.
        bool isInLayer = false;
        bool isInferred = false;
        bool isKernel = false;

        [[nodiscard]] std::int64_t getInstanceCount() const
        {
            return std::max<std::int64_t>(std::ssize(timeByLayer), 1);
        }
    };

    IdVector<TreeNodeId, Node> nodes{Node{}};
    /// The kernel node of each activity, selected or not.
    IdVector<RankId, std::vector<TreeNodeId>> leaves;

    /// The names from below the root down to `node`.
    [[nodiscard]] std::vector<std::string> getPath(TreeNodeId node) const;
    /// The nodes that have selected activities, each before its children.
    [[nodiscard]] std::vector<TreeNodeId> listPreorder() const;
    /// Flags the activities under `node`, selected or not.
    [[nodiscard]] ActivityFlags flagActivities(TreeNodeId node) const;
};

ModelTree buildModelTree(const ActivityTable &activityTable, const WindowSet &windows,
                         const std::vector<DimensionFilter> &where, ModelTree::Options options,
                         const Progress &progress);

} // namespace warptally
