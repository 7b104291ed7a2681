#include "capture/client/diagnosis.h"

#include "capture/agent/cupti_search.h"
#include "capture/agent/symbols.h"
#include "capture/client/installation.h"
#include "capture/client/launch.h"
#include "capture/client/recording.h"
#include "capture/client/test_workload.h"

#include <climits>
#include <csignal>
#include <cstdio>
#include <format>
#include <functional>
#include <link.h>
#include <sstream>
#include <thread>

namespace warptally::capture {
namespace {

using CheckResult = MachineCheck::Result;

struct PythonInstallation {
    int minorVersion = -1;
    int isFreeThreaded = 0;
    /// Of the environment's own, which PyTorch's wheels install.
    std::string cuptiPath;
};

PythonInstallation findPython()
{
    // From the root directory, so that no file of the user's shadows a standard module.
    constexpr const char *command = R"(cd / && python3 -c '
import glob, sys, sysconfig
patterns = [glob.escape(path) + "/nvidia/*/lib" for path in sys.path if path] + [glob.escape(sys.prefix) + "/lib"]
files = [file for pattern in patterns for file in glob.glob(pattern + "/libcupti.so.1[23]")]
print(sys.version_info[1], sysconfig.get_config_var("Py_GIL_DISABLED") or 0, *files[:1])' 2>/dev/null)";
    std::array<char, 2 * PATH_MAX> output{};
    if (FILE *pipe = ::popen(command, "r")) { // NOLINT(bugprone-command-processor): the command is a constant.
        output.at(std::fread(output.data(), 1, output.size() - 1, pipe)) = '\0';
        ::pclose(pipe);
    }
    PythonInstallation python;
    std::istringstream stream(output.data());
    stream >> python.minorVersion >> python.isFreeThreaded >> std::ws;
    std::getline(stream, python.cuptiPath);
    return python;
}

MachineCheck checkPython(const PythonInstallation &python)
{
    constexpr int oldestMinorVersion = 10;
    constexpr int newestMinorVersion = 14;
    if (python.minorVersion <= 0)
        return {"Python", CheckResult::Note, "there is no python3 on PATH"};
    const std::string title =
        std::format("python3 is 3.{}{}", python.minorVersion, python.isFreeThreaded ? ", free-threaded" : "");
    if (python.isFreeThreaded || python.minorVersion < oldestMinorVersion || python.minorVersion > newestMinorVersion)
        return {"Python", CheckResult::Note, title + "; stacks need CPython 3.10 to 3.14 with the GIL"};
    return {"Python", CheckResult::Passed, title};
}

/// Returns the library's path.
std::string findCupti(const PythonInstallation &python)
{
    const char *chosen = std::getenv(wire::variable::cupti);
    if (!python.cuptiPath.empty() && !(chosen && *chosen))
        return python.cuptiPath;
    link_map *library = nullptr;
    return ::dlinfo(agent::openCuptiLibrary(), RTLD_DI_LINKMAP, static_cast<void *>(&library)) == 0 ? library->l_name
                                                                                                    : "";
}

std::string checkDriver()
{
    if (const std::string missing = findMissingCudaComponent(); !missing.empty())
        throw std::runtime_error(missing);
    return "it starts, and finds a GPU";
}

std::string captureTestWorkload(const std::string &cuptiPath)
{
    constexpr std::chrono::seconds timeout{60};
    Launch launch({.command = {"env", std::format("{}={}", wire::variable::cupti, cuptiPath), getCommandLinePath(),
                               "doctor", "--workload"},
                   .recordAtOnce = true});
    Recording recording({});
    std::optional<int> exitStatus;
    for (const auto deadline = std::chrono::steady_clock::now() + timeout; !exitStatus || !recording.isDrained();) {
        std::this_thread::sleep_for(Recording::pollPeriod);
        if (std::chrono::steady_clock::now() > deadline) {
            launch.signal(SIGKILL);
            throw std::runtime_error(std::format("the workload did not end within {}", timeout));
        }
        exitStatus = launch.exitStatus();
        for (AgentLink &link : launch.takeNewProcesses())
            recording.add(std::move(link));
        recording.poll();
    }
    if (exitStatus != 0)
        throw std::runtime_error(std::format("the workload exited with status {}", exitStatus.value_or(-1)));
    const std::vector<RankCapture> windows = recording.snapshot();
    if (const std::vector<std::string> errorMessages = recording.errorMessages(); !errorMessages.empty())
        throw std::runtime_error(errorMessages.front());
    if (windows.empty())
        throw std::runtime_error("the driver did not load the agent");

    const WindowEvents events = selectEvents(windows.front());
    const auto count = [&](wire::Activity::Type type) {
        return std::ranges::count_if(events.activities, [&](const wire::Activity &activity) {
            return activity.type == type && activity.start != 0 &&
                   std::ranges::contains(events.calls, activity.correlation, &wire::Call::correlation);
        });
    };
    const auto describe = [](auto kernels, auto copies, auto memsets) {
        return std::format("{} kernels, {} copies and {} memsets", kernels, copies, memsets);
    };
    using enum wire::Activity::Type;
    const std::string recorded = describe(count(Kernel), count(Copy), count(Memset));
    const std::string expected = describe(testKernelCount, testCopyCount, testMemsetCount);
    if (recorded != expected)
        throw std::runtime_error(
            std::format("it ran {}, but {} were recorded with a time and a launch", expected, recorded));
    return "recorded all " + recorded;
}

MachineCheck runCheck(std::string name, const std::function<std::string()> &check)
{
    try {
        const std::string detail = check();
        return {std::move(name), CheckResult::Passed, detail};
    } catch (const std::exception &error) {
        return {std::move(name), CheckResult::Failed, error.what()};
    }
}

} // namespace

std::vector<MachineCheck> checkMachine(bool runsWorkload)
{
    const PythonInstallation python = findPython();
    const MachineCheck cupti = runCheck("CUPTI", [&] { return findCupti(python); });
    std::vector<MachineCheck> checks{runCheck("Agent", [] { return getAgentPath().string(); }),
                                     runCheck("Sockets", wire::getSocketDirectory), runCheck("Driver", checkDriver),
                                     cupti, checkPython(python)};
    if (runsWorkload && std::ranges::contains(checks, CheckResult::Failed, &MachineCheck::result))
        checks.push_back({"Capture", CheckResult::Skipped, "it needs the checks above to pass"});
    else if (runsWorkload)
        checks.push_back(runCheck("Capture", [&] { return captureTestWorkload(cupti.detail); }));
    return checks;
}

std::string findCaptureProblem()
{
    const std::vector<MachineCheck> checks = checkMachine(false);
    const auto failed = std::ranges::find(checks, CheckResult::Failed, &MachineCheck::result);
    if (failed == checks.end())
        return {};
    return failed->detail + (failed->name == "CUPTI" ? ", unless the program brings its own, as PyTorch does" : "");
}

} // namespace warptally::capture
