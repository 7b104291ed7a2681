#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace warptally {

/// The SHA-256 of a file as stored, in hexadecimal. It reads the whole file; nothing if that cannot be read again,
/// as a pipe cannot.
std::optional<std::string> computeSha256(const std::filesystem::path &path);

} // namespace warptally
