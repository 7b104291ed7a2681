#include "model/base/output_file.h"

#include "model/base/errors.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <format>
#include <sys/stat.h>
#include <unistd.h>

namespace warptally {

OutputFile::OutputFile(std::filesystem::path path, IfExists ifExists)
    : m_shownPath(std::move(path)), m_ifExists(ifExists)
{
    // A file-size limit must surface as a failed write, not kill the program with its builder left behind.
    std::signal(SIGXFSZ, SIG_IGN);

    struct stat old = {};
    const bool exists = ::stat(m_shownPath.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        m_descriptor = ::open(m_shownPath.c_str(), O_WRONLY | O_CLOEXEC);
        check(m_descriptor >= 0);
        return;
    }
    check(!exists || ::access(m_shownPath.c_str(), W_OK) == 0);
    m_target = exists ? std::filesystem::canonical(m_shownPath) : m_shownPath;
    m_builder.emplace([this] {
        const std::filesystem::path builder = makeTemporaryName(m_target.parent_path());
        m_descriptor = ::open(builder.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        check(m_descriptor >= 0);
        return builder;
    });
    if (exists)
        ::fchmod(m_descriptor, old.st_mode & 0777);
}

OutputFile::~OutputFile()
{
    if (m_descriptor >= 0)
        ::close(m_descriptor);
}

void OutputFile::write(std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t written = ::write(m_descriptor, bytes.data(), bytes.size());
        check(written >= 0 || errno == EINTR);
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void OutputFile::commit()
{
    if (!m_builder)
        return;
    check(::fsync(m_descriptor) == 0);
    const auto lock = TemporaryPath::deferSignals();
    check(m_ifExists == IfExists::Refuse ? renameNoReplace(m_builder->path(), m_target)
                                         : std::rename(m_builder->path().c_str(), m_target.c_str()) == 0);
    m_builder.reset();
}

void OutputFile::check(bool succeeded) const
{
    if (!succeeded)
        throw OutputError(std::format("cannot write {}: {}", m_shownPath.string(), std::strerror(errno)));
}

bool renameNoReplace(const std::filesystem::path &source, const std::filesystem::path &target)
{
    if (::renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    // NFS and Lustre lack that flag. A link never replaces a file, and a directory replaces only an empty one.
    if (::link(source.c_str(), target.c_str()) == 0)
        return ::unlink(source.c_str()) == 0;
    if (::access(target.c_str(), F_OK) == 0) {
        errno = EEXIST;
        return false;
    }
    return std::rename(source.c_str(), target.c_str()) == 0;
}

void writeFile(const std::filesystem::path &path, std::string_view bytes)
{
    OutputFile file(path);
    file.write(bytes);
    file.commit();
}

} // namespace warptally
