#pragma once

#include "model/base/temporary_path.h"

#include <vector>

namespace warptally {

/// Files that appear in a directory all together or not at all, and replace none. Every failure throws OutputError.
class OutputDirectory
{
public:
    OutputDirectory(const std::filesystem::path &directory, std::vector<std::filesystem::path> fileNames);

    /// Where to write the file at `index` until `commit`.
    [[nodiscard]] std::filesystem::path getStagingPath(std::size_t index) const;
    /// Returns the files' final paths.
    std::vector<std::filesystem::path> commit();

private:
    [[nodiscard]] std::filesystem::path createStagingDirectory() const;

    std::filesystem::path m_directory;
    std::vector<std::filesystem::path> m_fileNames;
    TemporaryPath m_staging;
};

} // namespace warptally
