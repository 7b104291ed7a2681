#pragma once

#include "model/config/recipe.h"
#include "model/trace/rank.h"

namespace warptally {

/// One device's best rates for one type. A figure that nobody states is missing.
struct Peak {
    std::optional<double> flopsPerSecond;
    std::optional<double> bytesPerSecond;
    std::string source;
};

/// Each figure is the first stated for the device: by the recipe, then by resources/peaks.json.
Peak findPeak(const Recipe &recipe, std::string_view device, const std::string &type);

} // namespace warptally
