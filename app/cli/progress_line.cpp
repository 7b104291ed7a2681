#include "app/cli/progress_line.h"

#include <condition_variable>
#include <format>
#include <print>
#include <unistd.h>

namespace warptally::cli {
namespace {

void draw(const std::stop_token &stop, const Progress &progress)
{
    using namespace std::chrono_literals;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    std::string line;
    for (auto pause = 700ms; !wake.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }); pause = 100ms) {
        const std::uint64_t done = progress.done;
        const std::uint64_t total = progress.total;
        line = done < total ? std::format("reading: {}% of {} MB", 100 * done / total, total / 1'000'000)
                            : std::format("read {} MB; working", done / 1'000'000);
        // The cursor stays at the start, so that a message takes the line over.
        std::print(stderr, "\x1b[K{}\r", line);
    }
    if (!line.empty())
        std::print(stderr, "\x1b[K");
}

} // namespace

ProgressLine::ProgressLine(const Progress &progress)
{
    if (::isatty(STDERR_FILENO) != 0)
        m_thread = std::jthread(draw, std::cref(progress));
}

} // namespace warptally::cli
