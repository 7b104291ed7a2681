#include "model/base/text.h"
#include "model/reports/report_kind.h"
#include "tests/benchmarks/measure.h"
#include "tests/support/trace_builder.h"

#include <zlib.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <print>

namespace warptally::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

double inflatedBytes(const fs::path &path)
{
    double total = 0;
    if (fs::is_directory(path)) {
        for (const fs::path &file : fs::directory_iterator(path))
            total += file.extension() == ".gz" ? inflatedBytes(file) : 0;
        return total;
    }
    std::vector<char> buffer(1 << 20);
    gzFile file = gzopen(path.c_str(), "rb");
    gzbuffer(file, 1 << 18);
    for (int count = 0; (count = gzread(file, buffer.data(), static_cast<unsigned>(buffer.size()))) > 0;)
        total += count;
    gzclose(file);
    return total;
}

/// Returns the command's peak memory in bytes.
double runCommand(Words words)
{
    words.insert(words.begin(), WARPTALLY_PROGRAM);
    std::vector<char *> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string &word) { return word.data(); });
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int status = -1;
    rusage usage{};
    if (posix_spawn(&child, pointers[0], &quiet, nullptr, pointers.data(), environ) == 0)
        wait4(child, &status, 0, &usage);
    posix_spawn_file_actions_destroy(&quiet);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
        qFatal("%s failed", joinText(words, " ").c_str());
    return 1024.0 * double(usage.ru_maxrss);
}

std::vector<std::pair<std::string, Words>> otherCommands(const std::string &trace, const TemporaryDirectory &scratch)
{
    std::vector<std::pair<std::string, Words>> commands{
        {"pivot", {"report", "pivot", trace, "--by", "rank,unit,kernel,shape"}},
        {"triage", {"report", "triage", trace}},
        {"check", {"check", trace}},
        {"query", {"query", trace, "--sql", "select name, count(*), sum(dur) from slice group by name"}},
        {"render timeline", {"render", "timeline", trace, "-o", scratch.path("timeline.png")}},
        {"render treemap", {"render", "treemap", trace, "-o", scratch.path("treemap.png")}},
        {"diff, for each side", {"diff", trace, trace}},
    };
    for (const ReportKind *kind : reportKinds)
        commands.push_back({kind->name, {"report", kind->name, trace}});
    if (const fs::path recipe = fs::path(trace) / "recipe.toml"; fs::exists(recipe))
        commands.push_back({"ledger with its recipe", {"report", "ledger", trace, "--recipe", recipe}});
    return commands;
}

} // namespace

// What is compared takes turns, so that a noisy machine slows both alike.
double benchCommands(const fs::path &trace)
{
    const Words ledger{"report", "ledger", trace};
    std::vector<double> zlibTimes;
    std::vector<double> ledgerTimes;
    double bytes = 0;
    double memory = 0;
    for (int round = 0; round < 5; ++round) {
        zlibTimes.push_back(millisecondsFor([&] { bytes = inflatedBytes(trace); }));
        ledgerTimes.push_back(millisecondsFor([&] { memory = runCommand(ledger); }));
    }
    const double ledgerTime = percentile(ledgerTimes, 0.5);
    std::print("{}: ledger {:.0f} ms, {:.0f} MB", trace.filename().string(), ledgerTime, memory / 1e6);
    if (trace.extension() == ".gz" || fs::is_directory(trace))
        std::print("; {:.2f} times zlib's inflate, and {:.3f} bytes of memory for each of {:.0f} million",
                   ledgerTime / percentile(zlibTimes, 0.5), memory / bytes, bytes / 1e6);

    const TemporaryDirectory scratch;
    std::vector<std::pair<double, std::string>> ratios;
    for (const auto &command : otherCommands(trace, scratch)) {
        // Noise only adds time, so the faster of two runs is the truer.
        const auto fasterOfTwo = [](const Words &words) {
            return std::min(millisecondsFor([&] { runCommand(words); }), millisecondsFor([&] { runCommand(words); }));
        };
        const double sides = command.second.front() == "diff" ? 2 : 1;
        ratios.emplace_back(fasterOfTwo(command.second) / sides / ledgerTime, command.first);
    }
    std::ranges::sort(ratios, std::greater());
    std::print("\n  times the ledger:");
    for (const auto &[ratio, name] : ratios)
        std::print(" {} {:.2f};", name, ratio);
    std::println("");
    std::fflush(stdout);
    return ledgerTime;
}

} // namespace warptally::testing
