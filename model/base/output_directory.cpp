#include "model/base/output_directory.h"

#include "model/base/errors.h"
#include "model/base/output_file.h"

#include <cstring>
#include <format>

namespace warptally {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throwFileExists(const fs::path &path)
{
    throw OutputError(std::format("{} is already there; choose an empty directory", path.string()));
}

} // namespace

OutputDirectory::OutputDirectory(const fs::path &directory, std::vector<fs::path> fileNames)
    : m_directory((fs::absolute(directory.empty() ? "." : directory) / "").parent_path()),
      m_fileNames(std::move(fileNames)), m_staging([this] { return createStagingDirectory(); })
{
}

fs::path OutputDirectory::createStagingDirectory() const
{
    std::error_code error;
    for (const fs::path &name : m_fileNames) {
        if (fs::exists(m_directory / name, error))
            throwFileExists(m_directory / name);
    }
    const fs::path staging =
        makeTemporaryName(fs::exists(m_directory, error) ? m_directory : m_directory.parent_path());
    if (!fs::create_directories(staging, error))
        throw OutputError(std::format("cannot create the directory {}: {}", m_directory.string(), error.message()));
    return staging;
}

fs::path OutputDirectory::getStagingPath(std::size_t index) const
{
    return m_staging.path() / m_fileNames[index];
}

std::vector<fs::path> OutputDirectory::commit()
{
    const auto lock = TemporaryPath::deferSignals();
    // A new directory appears in one step, even if the program is killed.
    const bool isRenamed =
        m_staging.path().parent_path() != m_directory && renameNoReplace(m_staging.path(), m_directory);
    std::vector<fs::path> paths;
    for (const fs::path &name : m_fileNames) {
        const fs::path path = m_directory / name;
        if (!isRenamed && !renameNoReplace(m_staging.path() / name, path)) {
            const int cause = errno;
            for (std::error_code error; const fs::path &written : paths)
                fs::remove(written, error);
            if (cause == EEXIST)
                throwFileExists(path);
            throw OutputError(std::format("cannot write {}: {}", path.string(), std::strerror(cause)));
        }
        paths.push_back(path);
    }
    return paths;
}

} // namespace warptally
