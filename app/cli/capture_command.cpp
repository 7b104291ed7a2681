#include "app/cli/commands.h"
#include "app/cli/live_window.h"
#include "app/cli/terminal.h"
#include "capture/client/installation.h"
#include "capture/client/launch.h"
#include "capture/client/ring_buffer.h"
#include "capture/client/window_files.h"
#include "model/base/errors.h"

#include <format>
#include <future>
#include <set>

namespace warptally::cli {
namespace {

using namespace std::chrono_literals;
using capture::AgentLink;
using capture::Recording;

struct CaptureOptions {
    WindowOptions window;
    std::optional<std::string> delay;
    std::optional<std::string> ring;
    std::optional<double> slowPercent;
    bool noLineage = false;
    bool noStacks = false;
    capture::LaunchOptions launch;
};

/// Runs the command to its end, and takes at most one window from it.
class Supervisor
{
public:
    Supervisor(const CaptureOptions &options, std::optional<capture::WindowPlan> plan, Ns delay, Ns ringLength)
        : m_launch(options.launch), m_due(std::chrono::steady_clock::now() + std::chrono::nanoseconds(delay)),
          m_directory(options.window.directory)
    {
        if (m_directory.empty())
            m_directory = capture::getDefaultDirectory(m_launch.id(), m_launch.pid());
        if (plan)
            m_recording.emplace(std::move(*plan));
        const auto report = [](const std::string &cause, const capture::SavedWindow &saved) {
            printMessage("trigger: " + cause);
            reportSavedWindow(saved);
        };
        if (ringLength > 0)
            m_ring.emplace(capture::RingOptions{ringLength, options.slowPercent, m_directory}, m_launch.id(), report);
    }

    [[nodiscard]] pid_t pid() const { return m_launch.pid(); }

    int run()
    {
        const bool records = m_recording.has_value();
        std::optional<int> status;
        while (!status || m_recording) {
            const auto signal = m_signals.waitFor(m_recording ? Recording::pollPeriod : 250ms);
            // Asked first, so that what the command's last moments sent is seen below.
            status = m_launch.exitStatus();
            connectProcesses();
            if (signal)
                passOn(*signal);
            if (m_recording)
                record(status.has_value());
        }
        const int recorded = m_saving.valid() ? m_saving.get() : m_capturable > 0 ? Done : NothingRead;
        if (m_seen == 0)
            printMessage(explainMissingProcess());
        else if (records && !m_hasAdded)
            printMessage("the command ended before the delay was over");
        return *status != 0 ? *status : recorded;
    }

private:
    void passOn(const siginfo_t &signal)
    {
        // These usually end a program without its exit handlers, and its last records would go with it.
        const bool endsWindow = m_recording && (signal.si_signo == SIGINT || signal.si_signo == SIGTERM);
        if (endsWindow)
            m_recording->stop();
        // The terminal's signals have reached the command already.
        if (signal.si_signo == SIGCHLD || signal.si_code > 0)
            return;
        if (endsWindow)
            m_heldSignals.push_back(signal.si_signo);
        else
            m_launch.signal(signal.si_signo);
    }

    void connectProcesses()
    {
        for (AgentLink &link : m_launch.takeNewProcesses()) {
            m_waiting.push_back(std::move(link));
            ++m_seen;
        }
        const bool isDue = std::chrono::steady_clock::now() >= m_due;
        std::erase_if(m_waiting, [&](AgentLink &link) {
            link.poll();
            if (!m_recording)
                return dismiss(link);
            if (!isDue || m_recording->isStopped())
                return link.isClosed();
            m_hasAdded = true;
            m_recording->add(std::move(link));
            return true;
        });
    }

    /// Returns false while the process has yet to say how it is.
    bool dismiss(const AgentLink &link)
    {
        if (link.statusCount() == 0)
            return link.isClosed();
        if (link.process().state == capture::Process::State::Unable)
            printMessage(std::format("{} cannot be captured: {}", link.process().title(), link.process().errorMessage));
        else
            ++m_capturable;
        return true;
    }

    void record(bool commandHasEnded)
    {
        if (commandHasEnded)
            m_recording->stop();
        m_recording->poll();
        if (m_ring)
            pollRing();
        if (!m_recording->isStopped() || !m_recording->isDrained())
            return;
        m_launch.stopListening();
        m_waiting.clear();
        for (const int signal : std::exchange(m_heldSignals, {}))
            m_launch.signal(signal);
        if (m_ring) {
            if (!commandHasEnded)
                printMessage("the ring buffer has stopped; the program is dormant");
            m_ring->finish(*m_recording);
            m_ring.reset();
            m_recording.reset();
            return;
        }
        // On a thread, so that signals are still passed on meanwhile.
        m_saving =
            std::async(std::launch::async, [recording = std::move(*m_recording), directory = m_directory]() mutable {
                return saveAndReport(Recording(std::move(recording)), directory);
            });
        m_recording.reset();
    }

    /// A ring buffer runs for as long as the program, so a process that it cannot record is reported at once.
    void pollRing()
    {
        m_ring->poll(*m_recording);
        for (const std::string &errorMessage : m_recording->errorMessages()) {
            if (m_ringErrorMessages.insert(errorMessage).second)
                printMessage(errorMessage);
        }
        m_capturable = m_seen - static_cast<int>(m_ringErrorMessages.size());
    }

    static std::string explainMissingProcess()
    {
        const std::string missing = capture::findMissingCudaComponent();
        if (!missing.empty())
            return "cannot capture: " + missing;
        return std::format("the command never started CUDA, or started it in a process that {} did not reach",
                           capture::cudaInjectionVariable);
    }

    SignalQueue m_signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    capture::Launch m_launch;
    std::chrono::steady_clock::time_point m_due;
    std::filesystem::path m_directory;
    std::vector<AgentLink> m_waiting;
    std::optional<Recording> m_recording;
    std::optional<capture::RingBuffer> m_ring;
    std::set<std::string> m_ringErrorMessages;
    std::future<int> m_saving;
    std::vector<int> m_heldSignals;
    int m_seen = 0;
    int m_capturable = 0;
    bool m_hasAdded = false;
};

int runCapture(CaptureOptions options)
{
    const WindowOptions &window = options.window;
    const bool records = !window.directory.empty() || window.duration || window.range || options.delay || options.ring;
    const Ns delay = options.delay ? lengthOption(*options.delay, "--delay") : 0;
    const Ns ringLength = options.ring ? lengthOption(*options.ring, "--ring") : 0;
    if (options.ring && (ringLength == 0 || ringLength > hour))
        throw UsageError("--ring must be more than 0 and at most an hour");
    capture::WindowPlan plan = window.plan();
    if (options.ring)
        plan.retention = capture::RingBuffer::getRetention(ringLength);
    if (records)
        capture::checkDirectory(window.directory.empty() ? "." : window.directory);
    options.launch.recordAtOnce = records && delay == 0;
    options.launch.keepLineage = !options.noLineage;
    options.launch.recordStacks = !options.noStacks;
    // Were it ignored, the command's exit status would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);

    Supervisor supervisor(options, records ? std::optional(plan) : std::nullopt, delay, ringLength);
    if (options.ring) {
        printMessage(std::format("keeping the last {} s; `warptally attach {}` or F9 in the window saves them",
                                 double(ringLength) / second, supervisor.pid()));
    }
    if (!records) {
        printMessage(std::format(
            "dormant until `warptally attach {}` or Capture > Attach; -o DIR records the whole run", supervisor.pid()));
    }
    if (!options.noLineage)
        printMessage("torch.profiler will see no GPU work in this program; --no-lineage lets it, between windows");
    return supervisor.run();
}

} // namespace

void addCaptureCommand(CLI::App &app, int &status)
{
    const auto options = std::make_shared<CaptureOptions>();
    CLI::App *command = app.add_subcommand("capture", "Run a command so that its GPU work can be recorded");
    command->footer("With -o, --delay, --duration or --range it records one window; with -o alone, the whole run.\n"
                    "Otherwise, and afterwards, the program is dormant until `warptally attach` takes a window.");
    options->window.addTo(*command);
    command->add_option("--delay", options->delay, "Wait this long from the command's start before recording")
        ->type_name("TIME");
    auto *ring = command
                     ->add_option("--ring", options->ring,
                                  "Keep this much of the latest time in memory, and save it on a trigger")
                     ->type_name("TIME")
                     ->excludes("--duration")
                     ->excludes("--range");
    command
        ->add_option("--trigger-slow", options->slowPercent,
                     "Save the ring buffer when a step is this much over the running median")
        ->type_name("PERCENT")
        ->check(CLI::PositiveNumber.description(""))
        ->needs(ring);
    command->add_flag("--no-stacks", options->noStacks,
                      "Record no Python stacks, and so no module paths or source lines");
    command->add_flag("--no-lineage", options->noLineage,
                      "Leave CUPTI to other profilers between windows; graph replays then lose their ranges");
    command
        ->add_option("--memory", options->launch.memoryCapMiB,
                     std::format("A window ends when one process's records take this much (default {})",
                                 options->launch.memoryCapMiB))
        ->type_name("MIB")
        ->check(CLI::Range(1, 1 << 20).description(""));
    command->add_option("command", options->launch.command, "The command and its arguments, after --")
        ->required()
        ->type_name("");
    command->positionals_at_end();
    command->callback([options, &status] { status = runCapture(*options); });
}

} // namespace warptally::cli
