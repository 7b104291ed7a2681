#pragma once

#include "capture/client/agent_link.h"
#include "model/base/time.h"
#include "model/trace/nvtx_label.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <map>
#include <memory>

namespace warptally::capture {

/// An NVTX range, or a mark. Its texts point into the window's pool.
struct HostRange {
    TimeRange span;
    NvtxLabel label;
    std::string_view domain;
    std::uint32_t thread = 0;
    /// It reaches beyond the window, so it is no whole step.
    bool isClipped = false;
};

/// A frame of a Python stack. Its texts point into the window's pool.
struct PythonFrame {
    wire::StackId parent{};
    /// `FILE(LINE): FUNCTION`; empty unless it is the user's code.
    std::string_view name;
    wire::ModuleId module{};
    /// Of the innermost frame of Inductor's wrapper, from this one outwards.
    std::string_view callSite;
    std::string_view callSiteOp;
};

/// The records of one read of the spool. A batch never changes, so snapshots share it.
struct Batch {
    /// How far the agent had got.
    Ns reached = 0;
    std::vector<wire::Activity> activities;
    std::vector<wire::Call> calls;
    std::vector<HostRange> ranges;
    std::vector<HostRange> marks;
    /// The correlation ids of activities that had not ended when tracing did.
    std::vector<std::uint32_t> unfinished;
};

/// What one process has recorded, with a margin on either side of its window. A copy is cheap and may go to another
/// thread.
struct RankCapture {
    enum class Ending { NotYet, Request, Exit, MemoryCap, CuptiFailure, Lost };

    Process process;
    /// The process's own, or else one that no other has.
    int rank = 0;
    TimeRange span = TimeRange::empty();
    Ending ending = Ending::NotYet;
    /// For CuptiFailure and Lost.
    std::string explanation;
    wire::Losses losses;
    std::uint64_t implausibleTimes = 0;

    std::vector<std::shared_ptr<const Batch>> batches;
    std::vector<HostRange> openRanges;
    /// The correlation ids of calls from before the window that are no longer kept; empty unless first <= second.
    std::pair<std::uint32_t, std::uint32_t> forgottenCalls{UINT32_MAX, 0};
    std::vector<wire::GraphNode> graphNodes;
    absl::flat_hash_map<wire::StackId, PythonFrame> frames{{wire::StackId::None, {}}};
    /// Each begins with `modulePrefix`.
    absl::flat_hash_map<wire::ModuleId, std::string_view> moduleNames;
    std::map<int, wire::Device> devices;
    std::map<std::uint64_t, std::string> threadNames;
    /// By wire::TextId. Kernel names are demangled.
    std::vector<std::string_view> texts;
    /// Keeps the texts alive. It may still grow on another thread, so it must not be looked into.
    std::shared_ptr<const absl::node_hash_set<std::string>> pool;

    /// Drops the batches that hold nothing from `time` on.
    void discardBefore(Ns time);

    [[nodiscard]] std::string_view text(wire::TextId id) const { return texts.at(static_cast<std::size_t>(id)); }
    /// Whether the process saw its window to the end.
    [[nodiscard]] bool isComplete() const { return ending != Ending::Lost && ending != Ending::CuptiFailure; }
};

/// The part of a RankCapture that belongs to its window.
struct WindowEvents {
    /// Those launched in the window; with no launch, those that started in it. Correlation 0 means no launch.
    std::vector<wire::Activity> activities;
    std::vector<wire::Call> calls;
    std::vector<HostRange> ranges;
    std::vector<HostRange> marks;
    /// Activities that were launched in the window and had not ended when tracing did.
    std::uint64_t unfinished = 0;
    /// Replayed activities whose correlation id named something other than a graph launch.
    std::uint64_t unlinked = 0;

    [[nodiscard]] bool hasGpuWork() const;
};

WindowEvents selectEvents(const RankCapture &window);

/// As PyTorch's profiler names them.
std::string_view getCategory(const wire::Activity &activity);
std::string_view getCategory(const wire::Call &call);
std::string_view getCategory(const HostRange &range);

/// What makes the window shorter or poorer than was asked for, in plain words, apart from its being incomplete.
std::vector<std::string> collectWarnings(const RankCapture &window, const WindowEvents &events);

} // namespace warptally::capture
