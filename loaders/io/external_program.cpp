#include "loaders/io/external_program.h"

#include "model/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <format>
#include <fstream>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace warptally {
namespace {

namespace fs = std::filesystem;

bool isProgram(const fs::path &path)
{
    std::error_code error;
    return fs::is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0;
}

/// Nsight Compute brings a `nsys` that no package puts on PATH.
std::optional<fs::path> findInNsightCompute(const fs::path &directory, std::string_view name)
{
    if (!isProgram(directory / "ncu"))
        return std::nullopt;
    std::vector<fs::path> roots{directory};
    std::error_code error;
    for (fs::directory_iterator entry(directory / "..", error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().filename().native().starts_with("nsight-compute"))
            roots.push_back(entry->path());
    }
    for (const fs::path &root : roots) {
        if (fs::path path = root / "host/target-linux-x64" / name; isProgram(path))
            return path;
    }
    return std::nullopt;
}

std::string readLastLine(const fs::path &path)
{
    constexpr std::size_t longest = 300;
    std::string last;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        absl::StripAsciiWhitespace(&line);
        if (!line.empty())
            last = line.substr(0, longest);
    }
    return last;
}

/// The wait status.
int waitFor(pid_t child, const Progress &progress)
{
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
        if (progress.cancelled) {
            ::kill(child, SIGKILL);
            ::waitpid(child, &status, 0);
            throw Cancelled();
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return status;
}

fs::path createPrivateDirectory()
{
    std::error_code error;
    std::string name = fs::temp_directory_path(error) / "warptally-XXXXXX";
    if (error || !::mkdtemp(name.data()))
        throw InputError(std::format("no temporary directory can be made (set TMPDIR): {}", std::strerror(errno)));
    return name;
}

} // namespace

ScratchDirectory::ScratchDirectory() : m_directory(createPrivateDirectory) {}

std::optional<fs::path> findNvidiaProgram(std::string_view name)
{
    const char *variable = std::getenv("PATH");
    std::vector<std::string> directories = absl::StrSplit(variable ? variable : "", ':');
    // A downloaded directory of traces must not supply the program.
    std::erase_if(directories, [](const std::string &directory) { return !directory.starts_with('/'); });
    for (const std::string &directory : directories) {
        if (fs::path path = fs::path(directory) / name; isProgram(path))
            return path;
    }
    for (const std::string &directory : directories) {
        if (auto path = findInNsightCompute(directory, name))
            return path;
    }
    return std::nullopt;
}

void runProgram(const fs::path &program, const std::vector<std::string> &arguments, const fs::path &output,
                const Progress &progress)
{
    std::vector<char *> words{const_cast<char *>(program.c_str())};
    for (const std::string &argument : arguments)
        words.push_back(const_cast<char *>(argument.c_str()));
    words.push_back(nullptr);

    const ScratchDirectory scratch;
    const fs::path errors = scratch / "errors";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int failure = ::posix_spawn(&child, program.c_str(), &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0)
        throw InputError(std::format("{} cannot be started: {}", program.string(), std::strerror(failure)));

    const int status = waitFor(child, progress);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    std::string said = readLastLine(errors);
    if (said.empty())
        said = readLastLine(output);
    throw InputError(std::format("{} failed on it ({} {}){}{}", program.filename().string(),
                                 WIFEXITED(status) ? "exit status" : "signal",
                                 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), said.empty() ? "" : ": ",
                                 escapeControlCharacters(said)));
}

} // namespace warptally
