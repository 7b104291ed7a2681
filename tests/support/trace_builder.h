#pragma once

#include "model/session/request.h"

#include <QTemporaryDir>

#include <map>

namespace warptally::testing {

constexpr Ns us = microsecond;

/// A small synthetic trace, written by hand in nanoseconds. It shares no code with the product's writer.
class TraceBuilder
{
public:
    /// Added to every time, so that none is 0.
    static constexpr Ns epoch = 1'700'000'000'000'000'000;

    int pid = 100;
    int tid = 100;
    int stream = 7;
    /// Top-level members, each ending in a comma.
    std::string header;

    TraceBuilder &raw(std::string event);
    TraceBuilder &slice(std::string_view category, std::string_view name, TimeRange span, std::string_view args = {});
    TraceBuilder &range(std::string_view name, TimeRange span) { return slice("user_annotation", name, span); }
    TraceBuilder &op(std::string_view name, TimeRange span, std::string_view args = {})
    {
        return slice("cpu_op", name, span, args);
    }
    TraceBuilder &module(const std::string &name, TimeRange span)
    {
        return slice("python_function", "nn.Module: " + name, span);
    }
    /// A call of 2 ns with a new correlation id, which the next activities take.
    TraceBuilder &call(Ns start, std::string_view name = "cudaLaunchKernel");
    TraceBuilder &activity(std::string_view name, TimeRange span, std::string_view category = "kernel");
    TraceBuilder &kernel(std::string_view name, Ns launch, TimeRange span) { return call(launch).activity(name, span); }
    /// Gives the next activities an id that no call has.
    TraceBuilder &skipCall();
    TraceBuilder &flow(char phase, std::string_view category, int id, Ns time, bool onGpu = false);

    [[nodiscard]] std::string json() const;

private:
    std::vector<std::string> m_events;
    int m_correlation = 0;
};

/// A directory that goes when the test ends.
class TemporaryDirectory
{
public:
    [[nodiscard]] std::filesystem::path path(std::string_view name = {}) const;
    std::filesystem::path write(std::string_view name, std::string_view bytes) const;

private:
    QTemporaryDir m_directory;
};

std::string gzip(std::string_view bytes);
std::string readBytes(const std::filesystem::path &path);

/// Each slice of a JSON file as one line of name, times and arguments, sorted.
std::vector<std::string> getSlices(const std::filesystem::path &path, std::size_t blockBytes);

Analysis analysePaths(const Paths &paths, std::string_view recipe = {});
Analysis analyseTrace(const TraceBuilder &builder, std::string_view recipe = {});

using Sums = std::map<std::string, Ns>;
/// Kernel time by dimensions, whose labels are joined with `|`.
Sums sumBy(const Analysis &analysis, const std::vector<std::string> &dimensions, std::string_view set = "measured");

/// What `run` throws, or nothing.
template <typename Run>
QString captureErrorMessage(Run &&run)
{
    try {
        run();
    } catch (const Error &error) {
        return QString::fromUtf8(error.what());
    }
    return {};
}

} // namespace warptally::testing
