#pragma once

#include <filesystem>
#include <functional>
#include <mutex>

namespace warptally {

/// A file or directory that is removed with this object, and also when SIGINT, SIGTERM or SIGHUP ends the program.
class TemporaryPath
{
public:
    /// `create` makes the file or directory and returns its path, or throws.
    explicit TemporaryPath(const std::function<std::filesystem::path()> &create);
    ~TemporaryPath();
    TemporaryPath(const TemporaryPath &) = delete;
    TemporaryPath &operator=(const TemporaryPath &) = delete;

    [[nodiscard]] const std::filesystem::path &path() const { return m_path; }

    /// While the lock is held, those signals neither remove anything nor end the program.
    [[nodiscard]] static std::unique_lock<std::recursive_mutex> deferSignals();

private:
    std::filesystem::path m_path;
};

/// A hidden name in `directory` that no other process uses.
std::filesystem::path makeTemporaryName(const std::filesystem::path &directory);

} // namespace warptally
