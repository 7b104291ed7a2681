#pragma once

// What agent and client say to each other. Both run on one machine, so messages and records are plain structs.
//
// The agent sends a Status to whoever connects, and another in answer to Request::Start. A Status that comes with a
// file descriptor has opened a window: the descriptor is the spool, to which the agent appends the records below.

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace warptally::wire {

/// Raise it with any change to this file: a program may run for weeks with the agent of an older release.
inline constexpr std::uint32_t version = 2;

/// Nanoseconds since 1970.
using Time = std::int64_t;

namespace variable {
inline constexpr const char *directory = "WARPTALLY_DIR";
inline constexpr const char *cupti = "WARPTALLY_CUPTI";
inline constexpr const char *launch = "WARPTALLY_LAUNCH";
inline constexpr const char *recordAtOnce = "WARPTALLY_RECORD_AT_ONCE";
inline constexpr const char *noLineage = "WARPTALLY_NO_LINEAGE";
inline constexpr const char *noStacks = "WARPTALLY_NO_STACKS";
inline constexpr const char *memoryCap = "WARPTALLY_MEMORY_MIB";
} // namespace variable

inline constexpr std::int64_t defaultMemoryCapMiB = 1024;
// The two values of `Status::noStacksReason` that tell of no problem.
inline constexpr std::string_view noInterpreter = "the program runs no Python";
inline constexpr std::string_view stacksDisabled = "they were turned off";

inline constexpr std::string_view agentSocketSuffix = ".agent";
inline constexpr std::string_view launchSocketSuffix = ".launch";

template <std::size_t capacity>
struct FixedText {
    std::array<char, capacity> bytes{};

    FixedText &operator=(std::string_view text)
    {
        bytes = {};
        text.copy(bytes.data(), capacity);
        return *this;
    }

    [[nodiscard]] std::string_view view() const { return {bytes.data(), strnlen(bytes.data(), capacity)}; }
};

enum class TextId : std::uint32_t {};
enum class RangeId : std::uint64_t {};
enum class NodeId : std::uint64_t { None };
/// The innermost frame of a Python stack.
enum class StackId : std::uint32_t { None };
enum class ModuleId : std::uint32_t { None };

enum class Kind : std::uint32_t {
    Began,
    Text,
    Device,
    Activity,
    Call,
    RangeOpened,
    RangeClosed,
    Mark,
    ThreadName,
    GraphNode,
    StackFrame,
    ModuleName,
    Progress,
    Stopping,
    Disabled,
    Ended,
};

struct Device {
    static constexpr Kind kind = Kind::Device;
    std::int32_t id = 0;
    std::int32_t computeMajor = 0;
    std::int32_t computeMinor = 0;
    std::int32_t multiprocessors = 0;
    std::uint64_t memoryBytes = 0;
    FixedText<96> name;
};

enum class State : std::uint32_t { Dormant, Recording, Unable };

struct Status {
    // These two lead in every version.
    std::uint32_t version = wire::version;
    std::int32_t pid = 0;

    State state = State::Dormant;
    std::int32_t rank = -1;
    std::int32_t worldSize = -1;
    std::uint32_t cuptiVersion = 0;
    std::uint32_t keepsLineage = 0;
    std::uint32_t deviceCount = 0;
    std::int64_t memoryCapBytes = 0;
    FixedText<32> instance; ///< Tells processes apart where pids collide, as between containers.
    FixedText<64> launch;   ///< Shared by all that one `warptally capture` started.
    FixedText<128> job;     ///< Shared by the ranks of one torchrun, MPI or Slurm job.
    FixedText<64> host;
    FixedText<1024> command;
    FixedText<512> errorMessage;    ///< Why it is Unable.
    FixedText<128> noStacksReason;  ///< Empty if it records Python stacks.
    std::array<Device, 16> devices; ///< Those on which it has a context.
};

enum class Request : std::uint32_t { Start = 1, Stop };

/// Leads each record in the spool. `size` counts the record and the text that follows it.
struct Header {
    Kind kind;
    std::uint32_t size;
};

struct Began {
    static constexpr Kind kind = Kind::Began;
    Time time;
};

/// Followed by the text. Ids count from 0 in each window.
struct Text {
    static constexpr Kind kind = Kind::Text;
    TextId id;
};

struct Activity {
    static constexpr Kind kind = Kind::Activity;
    enum class Type : std::uint32_t { Kernel, Copy, Memset };
    Time start; ///< 0 where CUPTI has no time.
    Time end;
    NodeId graphNode;
    std::uint64_t bytes; ///< A kernel's shared memory.
    Type type;
    TextId name;
    std::uint32_t device;
    std::uint32_t context;
    std::uint32_t stream;
    std::uint32_t correlation;
    std::uint32_t graph;
    std::uint32_t registers;
    std::array<std::int32_t, 3> grid;
    std::array<std::int32_t, 3> block;
};

struct Call {
    static constexpr Kind kind = Kind::Call;
    enum class Api : std::uint16_t { Runtime, Driver };
    enum class Effect : std::uint16_t { None, LaunchesKernel, LaunchesGraph };
    Time start;
    Time end;
    TextId name;
    std::uint32_t thread;
    std::uint32_t correlation;
    std::uint32_t result;
    Api api;
    Effect effect;
    StackId stack{};
};

/// Followed by a label: the NVTX domain's name, a zero byte, and the text.
struct RangeOpened {
    static constexpr Kind kind = Kind::RangeOpened;
    static constexpr Time beforeWindow = 0;
    RangeId id;
    Time time;
    std::uint64_t thread;
};

struct RangeClosed {
    static constexpr Kind kind = Kind::RangeClosed;
    RangeId id;
    Time time;
};

/// Followed by a label.
struct Mark {
    static constexpr Kind kind = Kind::Mark;
    Time time;
    std::uint64_t thread;
};

/// Followed by the name.
struct ThreadName {
    static constexpr Kind kind = Kind::ThreadName;
    std::uint64_t thread;
};

/// The ranges that were open when a node was captured. Each text holds labels, outermost first, each ended by a
/// zero byte.
struct GraphNode {
    static constexpr Kind kind = Kind::GraphNode;
    NodeId id;
    TextId ownRanges;
    TextId mainThreadRanges;  ///< Empty where the main thread made the node.
    std::uint32_t mayBeStale; ///< The executable graph has been updated since.
    StackId stack{};
};

/// Comes after its parent, and before any other record that names it.
struct StackFrame {
    static constexpr Kind kind = Kind::StackFrame;
    StackId id;
    StackId parent;
    TextId file;
    TextId function;
    std::int32_t line;
    ModuleId module;
};

/// Followed by the attribute path, or by a root's class. It may come late, and replaces an earlier one.
struct ModuleName {
    static constexpr Kind kind = Kind::ModuleName;
    ModuleId id;
};

struct Losses {
    std::uint64_t droppedRecords = 0;
    std::uint64_t droppedRanges = 0;
    std::uint64_t damagedBuffers = 0;    ///< Reading stopped at an incomplete or invalid record.
    std::uint64_t unreturnedBuffers = 0; ///< CUPTI kept them, or gave them to another profiler.
};

/// Every range event before `time` is in the spool. Activities and calls may still follow.
struct Progress {
    static constexpr Kind kind = Kind::Progress;
    Time time;
    Losses losses; ///< Since the window began.
};

/// The window ends at `time`; the work that it launched is still awaited. Followed by an explanation, or none.
struct Stopping {
    static constexpr Kind kind = Kind::Stopping;
    enum class Cause : std::uint64_t { Request, Exit, MemoryCap, CuptiFailure };
    Time time;
    Cause cause;
};

/// Tracing is off. Of the activities that follow, those that had not ended by `time` have no true end.
struct Disabled {
    static constexpr Kind kind = Kind::Disabled;
    Time time;
};

struct Ended {
    static constexpr Kind kind = Kind::Ended;
    Losses losses;
};

template <typename Record, typename... Texts>
void append(std::string &log, const Record &record, const Texts &...texts)
{
    const Header header{Record::kind, static_cast<std::uint32_t>((sizeof record + ... + texts.size()))};
    // Reserved first, so that a failure leaves no half of a record.
    log.reserve(log.size() + sizeof header + header.size);
    log.append(reinterpret_cast<const char *>(&header), sizeof header);
    log.append(reinterpret_cast<const char *>(&record), sizeof record);
    (log.append(texts), ...);
}

} // namespace warptally::wire
