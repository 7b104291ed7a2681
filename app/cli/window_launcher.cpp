#include "app/cli/window_launcher.h"

#include "model/base/errors.h"

#include <cstring>
#include <filesystem>
#include <format>
#include <unistd.h>
#include <vector>

namespace warptally::cli {

void launchWindow(std::span<char *> arguments)
{
    const std::string_view first = arguments.empty() ? "" : arguments.front();
    std::error_code error;
    if (!first.empty() && first != "demo" && first != "render" && !first.starts_with('-') &&
        !std::filesystem::exists(first, error))
        throw UsageError(std::format("'{}' is neither a file nor a command; see warptally --help", first));

    std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("warptally-gui");
    std::vector<char *> all{program.data()};
    all.insert(all.end(), arguments.begin(), arguments.end());
    all.push_back(nullptr);
    ::execv(program.c_str(), all.data());
    if (errno == ENOENT)
        throw UsageError(
            "this installation has no window, and so no 'demo' or 'render'. Use 'warptally report', or copy the "
            "traces, or a 'warptally cut' of them, to a machine that has the full package");
    throw UsageError(std::format("cannot start {}: {}", program, std::strerror(errno)));
}

} // namespace warptally::cli
