#pragma once

#include "capture/client/range_counter.h"
#include "capture/client/rank_capture.h"
#include "capture/client/wrapper_index.h"

namespace warptally::capture {

/// Follows one process's spool, and frees what it has read.
class SpoolReader
{
public:
    /// What the agent has said of its window so far.
    struct Timeline {
        std::optional<Ns> began;
        /// Every range event before this has been read.
        Ns reached = 0;
        std::optional<Ns> stopped;
        std::optional<Ns> disabled;
        bool hasEnded = false;
    };

    SpoolReader(wire::Descriptor spool, const std::optional<RangeWindow> &rangeWindow);

    /// Returns whether there was anything new. Throws InputError if the spool is damaged.
    bool read();
    void discardBefore(Ns time) { m_window.discardBefore(time); }

    [[nodiscard]] const Timeline &timeline() const { return m_timeline; }
    /// Null without a RangeWindow.
    [[nodiscard]] RangeCounter *counter() const { return m_counter.get(); }
    [[nodiscard]] RankCapture::Ending ending() const { return m_window.ending; }
    [[nodiscard]] std::int64_t keptBytes() const;
    /// Its process, rank and span are for the caller to fill.
    [[nodiscard]] RankCapture snapshot() const;

private:
    void take(wire::Kind kind, std::string_view bytes, Batch &batch);
    void takeActivity(wire::Activity activity, Batch &batch);
    void takeCall(const wire::Call &call, Batch &batch);
    void takeFrame(const wire::StackFrame &record);
    void takeStopping(const wire::Stopping &stopping, std::string_view explanation);
    HostRange makeRangeFrom(TimeRange span, std::uint64_t thread, std::string_view label);
    std::string_view intern(std::string_view text);
    void checkText(wire::TextId id) const;
    void checkStack(wire::StackId id) const;
    [[nodiscard]] bool isPlausible(TimeRange span) const;

    wire::Descriptor m_spool;
    std::int64_t m_bytesRead = 0;
    std::string m_unparsed;
    Timeline m_timeline;
    std::unique_ptr<RangeCounter> m_counter;
    std::shared_ptr<absl::node_hash_set<std::string>> m_pool;
    std::int64_t m_poolBytes = 0;
    absl::flat_hash_map<wire::RangeId, HostRange> m_openRanges;
    WrapperIndex m_wrappers;
    RankCapture m_window;
};

} // namespace warptally::capture
