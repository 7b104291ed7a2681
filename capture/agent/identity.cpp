#include "capture/agent/identity.h"

#include "capture/agent/channel.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fcntl.h>
#include <random>
#include <unistd.h>

namespace warptally::agent {
namespace {

struct JobVariables {
    const char *rank;
    const char *size;
    const char *job;
};

constexpr std::array<JobVariables, 4> launchers{{
    {"RANK", "WORLD_SIZE", "MASTER_PORT"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"},
}};

std::string_view getText(const char *variable)
{
    const char *text = std::getenv(variable);
    return text ? text : "";
}

/// Negative unless the variable holds a whole number from 0 up.
std::int32_t getNumber(const char *variable)
{
    const std::string_view text = getText(variable);
    std::int32_t number = -1;
    return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : -1;
}

/// Without the program's directory, which would crowd out the arguments that tell one `python` from another.
std::string commandLine()
{
    std::string text(sizeof(wire::Status::command), '\0');
    const wire::Descriptor file(::open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
    text.resize(std::max<ssize_t>(::read(file.number(), text.data(), text.size()), 0));
    text.erase(text.find_last_not_of('\0') + 1);
    text.erase(0, text.rfind('/', text.find('\0')) + 1);
    std::ranges::replace(text, '\0', ' ');
    return text;
}

} // namespace

wire::Status identify()
{
    wire::Status status;
    status.pid = ::getpid();
    status.instance = std::to_string(status.pid) + "-" + std::to_string(std::random_device()());
    status.launch = getText(wire::variable::launch);
    status.keepsLineage = !isSet(wire::variable::noLineage);
    const std::int64_t cap = getNumber(wire::variable::memoryCap);
    status.memoryCapBytes = (cap > 0 ? cap : wire::defaultMemoryCapMiB) << 20;
    ::gethostname(status.host.bytes.data(), status.host.bytes.size());
    status.command = commandLine();

    const auto launcher = std::ranges::find_if(launchers, [](auto names) { return getNumber(names.rank) >= 0; });
    if (launcher != launchers.end()) {
        status.rank = getNumber(launcher->rank);
        status.worldSize = getNumber(launcher->size);
        // An interactive Slurm shell is a job of one task, whose programs have nothing to do with each other.
        if (status.worldSize > 1 && !getText(launcher->job).empty())
            status.job = std::string(launcher->job).append("=").append(getText(launcher->job));
    }
    return status;
}

bool isSet(const char *variable)
{
    return !getText(variable).empty() && getText(variable) != "0";
}

} // namespace warptally::agent
