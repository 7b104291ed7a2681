#pragma once

#include "model/reports/report_output.h"

#include <CLI/App.hpp>

namespace warptally::cli {

/// Where a report goes, and in which format.
struct OutputOptions {
    std::string path;
    std::string formatName;

    void addTo(CLI::App &command);

    [[nodiscard]] Format format() const { return getFormat(formatName.empty() ? path : "report." + formatName); }
    void write(std::string_view text) const;
};

} // namespace warptally::cli
