#pragma once

#include "model/base/ids.h"

#include <array>
#include <ranges>
#include <string_view>

namespace warptally {

/// An index into `dimensionDescriptors`. The recipe's fields follow `FirstField`.
enum class Dimension : std::uint32_t {
    Rank,
    Device,
    Stream,
    Kind,
    Family,
    Kernel,
    Unit,
    Method,
    NcuProfile,
    Window,
    Role,
    Op,
    Module,
    Shape,
    Stage,
    Range,
    Layer,
    Phase,
    Source,
    GraphPosition,
    FirstField,
};

/// What a dimension's column is indexed by. `WindowSet` has no column: its value depends on the set in use.
enum class DimensionStorage { LabelSet, Launch, WindowSet };

struct DimensionDescriptor {
    std::string_view name;
    DimensionStorage storage = DimensionStorage::Launch;
    /// Reports write its values as numbers where they are digits.
    bool isNumeric = false;
    /// A recipe's field may take its name.
    bool isReplaceable = false;
};

inline constexpr std::array<DimensionDescriptor, indexOf(Dimension::FirstField)> dimensionDescriptors{{
    {"rank", DimensionStorage::LabelSet, true},
    {"device", DimensionStorage::LabelSet, true},
    {"stream", DimensionStorage::LabelSet, true},
    {"kind", DimensionStorage::LabelSet},
    {"family", DimensionStorage::LabelSet},
    {"kernel", DimensionStorage::LabelSet},
    {"unit", DimensionStorage::LabelSet},
    {"method", DimensionStorage::LabelSet},
    {"card", DimensionStorage::LabelSet},
    {"window", DimensionStorage::WindowSet, true},
    {"role", DimensionStorage::Launch},
    {"op", DimensionStorage::Launch},
    {"module", DimensionStorage::Launch},
    {"shape", DimensionStorage::Launch},
    {"stage", DimensionStorage::Launch},
    {"range", DimensionStorage::Launch},
    {"layer", DimensionStorage::LabelSet, true, true},
    {"phase", DimensionStorage::LabelSet, false, true},
    {"source", DimensionStorage::LabelSet, false, true},
    {"graph_position", DimensionStorage::LabelSet, false, true},
}};

inline constexpr auto builtInDimensions = dimensionDescriptors | std::views::transform(&DimensionDescriptor::name);

/// A field's descriptor has no name; the activity table has that.
constexpr DimensionDescriptor getDescriptor(Dimension dimension)
{
    return dimension < Dimension::FirstField ? dimensionDescriptors[indexOf(dimension)]
                                             : DimensionDescriptor{.isNumeric = true};
}

/// Whether its labels may hold a graph's number, which changes when ranks are merged.
constexpr bool holdsGraphPositions(Dimension dimension)
{
    return dimension == Dimension::Unit || dimension == Dimension::GraphPosition;
}

} // namespace warptally
