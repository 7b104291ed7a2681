#include "app/cli/live_window.h"

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "capture/client/window_files.h"
#include "model/base/errors.h"
#include "model/base/text.h"

#include <format>

namespace warptally::cli {

void WindowOptions::addTo(CLI::App &command)
{
    constexpr std::int64_t maximum = 1'000'000'000;
    command.add_option("-o,--output", directory, "The directory for the trace files; none in it is overwritten")
        ->type_name("DIR");
    auto *timed = command.add_option("--duration", duration, "Record for this long: seconds, or a time such as 300ms")
                      ->type_name("TIME");
    auto *ranged = command.add_option("--range", range, "Record whole occurrences of the NVTX range that this matches")
                       ->type_name("REGEX")
                       ->excludes(timed);
    command.add_option("--skip", skip, "Occurrences to pass over first (default 0)")
        ->check(CLI::Range(std::int64_t{0}, maximum).description(""))
        ->needs(ranged);
    command.add_option("--count", count, "Occurrences to record (default 1)")
        ->check(CLI::Range(std::int64_t{1}, maximum).description(""))
        ->needs(ranged);
    command.add_flag("--store-arguments", storesArguments,
                     "Store each process's whole command line, not only its program");
}

capture::WindowPlan WindowOptions::plan() const
{
    capture::WindowPlan plan{.storesArguments = storesArguments};
    if (duration)
        plan.duration = lengthOption(*duration, "--duration");
    if (duration && plan.duration == 0)
        throw UsageError("--duration must be more than 0");
    if (range)
        plan.range = {Pattern(*range), skip, count};
    return plan;
}

Ns lengthOption(const std::string &text, std::string_view option)
{
    const std::optional<Ns> length = capture::parseLength(text);
    if (!length)
        throw UsageError(std::format("{} takes seconds, or a time such as 300ms, not \"{}\"", option, text));
    return *length;
}

SignalQueue::SignalQueue(std::initializer_list<int> signals)
{
    ::sigemptyset(&m_signals);
    for (const int signal : signals)
        ::sigaddset(&m_signals, signal);
    ::pthread_sigmask(SIG_BLOCK, &m_signals, nullptr);
}

std::optional<siginfo_t> SignalQueue::waitFor(std::chrono::milliseconds longest) const
{
    const Ns time = std::chrono::nanoseconds(longest).count();
    const timespec timeout{time / second, time % second};
    siginfo_t signal{};
    return ::sigtimedwait(&m_signals, &signal, &timeout) > 0 ? std::optional(signal) : std::nullopt;
}

int reportSavedWindow(const capture::SavedWindow &saved)
{
    for (const std::string &warning : saved.warnings)
        printMessage(warning);
    if (saved.files.empty()) {
        printMessage("nothing was recorded");
        return NothingRead;
    }
    const std::filesystem::path &first = saved.files.front();
    const std::string files = saved.files.size() == 1
                                  ? first.string()
                                  : std::format("{}-rank*.json.gz ({} ranks)",
                                                (first.parent_path() / saved.name).string(), saved.files.size());
    printMessage(std::format("wrote {} GPU activities to {}", groupDigits(saved.activities), files));
    return saved.isComplete ? Done : PartlyRead;
}

int saveAndReport(const capture::Recording &recording, const std::filesystem::path &directory)
{
    const std::vector<std::string> errorMessages = recording.errorMessages();
    for (const std::string &errorMessage : errorMessages)
        printMessage(errorMessage);
    const int status = reportSavedWindow(capture::saveWindow(recording.snapshot(), directory));
    return status == Done && recording.hasMissedProcess() ? PartlyRead : status;
}

} // namespace warptally::cli
