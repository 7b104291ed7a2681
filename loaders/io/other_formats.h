#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warptally {

/// What a file that is no trace seems to be, by its first bytes, and how to get a trace instead.
std::optional<std::string> describeOtherFormat(std::string_view start);

} // namespace warptally
