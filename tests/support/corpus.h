#pragma once

#include <filesystem>
#include <string_view>

namespace warptally::testing {

/// A file of the public corpus beside the checkout. Tests skip if it is absent.
inline std::filesystem::path getSharedPath(std::string_view relativePath)
{
    return std::filesystem::path(WARPTALLY_SOURCE_DIR) / "../shared" / relativePath;
}

} // namespace warptally::testing
