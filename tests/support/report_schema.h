#pragma once

#include <string>

namespace warptally::testing {

/// Where a JSON report departs from the schema that it names, a line each.
std::string schemaFaults(const std::string &report);

} // namespace warptally::testing
