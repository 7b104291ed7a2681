#include "app/cli/commands.h"
#include "app/cli/live_window.h"
#include "app/cli/terminal.h"
#include "capture/client/discovery.h"
#include "capture/client/ring_link.h"
#include "capture/client/window_files.h"
#include "model/base/errors.h"
#include "model/base/text.h"

#include <nlohmann/json.hpp>

#include <format>
#include <print>
#include <ranges>

namespace warptally::cli {
namespace {

using capture::Process;

struct AttachOptions {
    pid_t pid = 0;
    WindowOptions window;
    bool onlyThisProcess = false;
    bool printsJson = false;
};

void printJson(const std::vector<Process> &processes)
{
    using Json = nlohmann::ordered_json;
    Json rows = Json::array();
    for (const Process &process : processes) {
        Json gpus = Json::array();
        for (const wire::Device &device : process.devices)
            gpus.push_back({{"id", device.id}, {"name", device.name.view()}});
        rows.push_back({{"pid", process.pid},
                        {"rank", process.rank ? Json(*process.rank) : Json()},
                        {"state", getStateName(process.state)},
                        {"problem", process.errorMessage},
                        {"gpus", gpus},
                        {"lineage", process.keepsLineage},
                        {"launch", process.launch},
                        {"command", process.command}});
    }
    std::println("{}", Json{{"processes", rows}}.dump(2, ' ', false, Json::error_handler_t::replace));
}

void printTable(const std::vector<Process> &processes)
{
    if (processes.empty())
        return printMessage("no process can be captured; start one with `warptally capture -- COMMAND`");
    std::size_t gpuWidth = 3;
    for (const Process &process : processes)
        gpuWidth = std::max(gpuWidth, process.deviceNames().size());
    const auto printRow = [gpuWidth](const auto &pid, std::string_view rank, std::string_view state,
                                     std::string_view gpu, std::string_view command) {
        std::println("{:>8}  {:>4}  {:9}  {:{}}  {}", pid, rank, state, escapeControlCharacters(gpu), gpuWidth,
                     escapeControlCharacters(command));
    };
    printRow("PID", "RANK", "STATE", "GPU", "COMMAND");
    for (const Process &process : processes) {
        printRow(process.pid, process.rank ? std::to_string(*process.rank) : "-", getStateName(process.state),
                 process.devices.empty() ? "-" : process.deviceNames(), process.command);
    }
    for (const Process &process : processes) {
        if (!process.errorMessage.empty())
            printMessage(std::format("{}: {}", process.title(), process.errorMessage));
    }
}

int takeWindow(const AttachOptions &options)
{
    const capture::WindowPlan plan = options.window.plan();
    std::vector<capture::AgentLink> links =
        capture::connectTo(options.pid, options.onlyThisProcess ? capture::Reach::Process : capture::Reach::Job);
    const Process first = links.front().process();
    const std::filesystem::path directory = options.window.directory.empty()
                                                ? capture::getDefaultDirectory(first.launch, first.pid)
                                                : std::filesystem::path(options.window.directory);
    capture::checkDirectory(directory);

    if (!plan.duration && !plan.range) {
        const std::vector<Process> processes(std::from_range,
                                             links | std::views::transform(&capture::AgentLink::process));
        if (const auto saved = capture::saveRingBuffers(processes, options.window.directory))
            return reportSavedWindow(saved->window);
    } else if (capture::queryRingBuffer(first)) {
        throw UsageError(std::format("{} runs under --ring; without --duration and --range, attach saves its buffer",
                                     first.title()));
    }

    const SignalQueue signals{SIGHUP, SIGINT, SIGTERM};
    capture::Recording recording(plan);
    for (capture::AgentLink &link : links)
        recording.add(std::move(link));
    for (bool hasTold = false; !recording.isDrained();) {
        if (signals.waitFor(capture::Recording::pollPeriod))
            recording.stop();
        recording.poll();
        if (const std::size_t ranks = hasTold ? 0 : recording.snapshot().size()) {
            printMessage(std::format("recording {}; Ctrl+C ends the window",
                                     ranks == 1 ? "1 process" : std::format("{} processes", ranks)));
            hasTold = true;
        }
    }
    return saveAndReport(recording, directory);
}

} // namespace

void addAttachCommand(CLI::App &app, int &status)
{
    const auto options = std::make_shared<AttachOptions>();
    CLI::App *command = app.add_subcommand("attach", "List the processes that can be captured, or record a window");
    command->footer("A window lasts until Ctrl+C, unless --duration or --range ends it.\n"
                    "A program under `capture --ring` has its last seconds saved at once.");
    auto *pid = command->add_option("pid", options->pid, "A process that `warptally capture` started, or its parent")
                    ->type_name("")
                    ->check(CLI::Range(1, std::numeric_limits<pid_t>::max()).description(""));
    options->window.addTo(*command);
    command->add_flag("--only", options->onlyThisProcess, "Record this process alone, not every rank of its job");
    for (const char *name : {"--output", "--duration", "--range", "--only"})
        command->get_option(name)->needs(pid);
    command->add_flag("--json", options->printsJson, "List the processes as JSON")->excludes(pid);
    command->callback([options, &status] {
        if (options->pid != 0)
            status = takeWindow(*options);
        else
            (options->printsJson ? printJson : printTable)(capture::listProcesses());
    });
}

} // namespace warptally::cli
