#pragma once

#include "model/trace/rank.h"

#include <filesystem>

namespace warptally {

/// A rank's position in `Trace::ranks`; its number is in the rank.
enum class RankId : std::uint32_t {};

/// An input file. One that holds several processes is listed once for each.
struct Source {
    std::filesystem::path path;
    /// As stored.
    std::uint64_t bytes = 0;
    /// Elements of the event array.
    std::uint64_t events = 0;
    /// Nothing if no event could be read.
    std::optional<int> rank;
    /// Why the file was not read to its end; empty if it was.
    std::string errorMessage;
    /// "PyTorch trace JSON", "Nsight Systems SQLite", ...
    std::string format;
};

/// Something that the user should know about the input. Each text is one or more whole sentences.
struct Diagnostic {
    enum class Level {
        /// Totals are, or may be, wrong: the command line and the window say so unasked.
        Warning,
        /// Usual, or put right.
        Note,
    };

    /// A fixed name for scripts, such as `lost_records`.
    std::string kind;
    Level level = Level::Warning;
    std::string what;
    /// On the totals.
    std::string effect;
    std::string advice;
    std::int64_t count = 1;
    /// By number; empty if it concerns no rank in particular.
    std::vector<int> ranks;
};

/// The ranks of one run. It never changes once loaded, so threads share it without locks.
struct Trace {
    /// By number.
    IdVector<RankId, Rank> ranks;
    std::vector<Source> sources;
    /// From the earliest activity, launch, operator or range to the end of the last activity, launch or operator.
    TimeRange span;
    /// What the user should know about how the files were put together.
    std::vector<Diagnostic> notes;
    /// Inputs that record the capture of the graphs that the ranks replay. They are evidence, and no ranks.
    std::vector<std::filesystem::path> graphCaptureFiles;
    /// When Nsight Systems began to record.
    std::optional<Ns> sessionStart;

    /// Reports and options count time from here.
    [[nodiscard]] Ns origin() const { return sessionStart.value_or(span.start); }
    /// False for summaries, which have totals by name and nothing else.
    [[nodiscard]] bool hasTimeline() const { return ranks.empty() || !ranks.front().isSummary; }
    /// Throws UsageError, which says that `what` needs one, if there is no timeline.
    void requireTimeline(std::string_view what) const;
    [[nodiscard]] bool hasActivities() const;
    /// The sources' paths, each once.
    [[nodiscard]] std::vector<std::filesystem::path> files() const;
};

/// One slice of a trace.
struct EventRef {
    RankId rank{};
    SliceRef slice;

    friend auto operator<=>(const EventRef &, const EventRef &) = default;
};

} // namespace warptally
