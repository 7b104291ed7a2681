#pragma once

#include "model/table/activity_table.h"

// What a trace says of each communication kernel, before any is matched with another rank's.
namespace warptally {

inline constexpr std::string_view communicationFamily = "nccl";

enum class CommOp : std::uint8_t {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Barrier,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    /// A send or a receive.
    PointToPoint,
    /// NCCL's kernel for sends, receives and all-to-all alike, where nothing says which.
    SendRecv,
    Other,
};

/// "all_reduce", "send_recv", ...
std::string_view getCommOpName(CommOp op);

/// Whether no rank can finish before all have arrived. The root of a broadcast can, and so can a small send.
bool waitsForAll(CommOp op);

/// Bus bandwidth over algorithm bandwidth in a group of `size`, as nccl-tests defines it.
std::optional<double> getBusFactor(CommOp op, int size);

/// What many communication kernels of a rank have in common.
struct CommShape {
    CommOp op = CommOp::Other;
    LabelId kernel{};
    /// The whole buffer: the gathered output, or the input that is scattered.
    std::optional<std::int64_t> bytes;
    /// The process group's name and its list of ranks, as far as the trace gives them.
    std::string group;
    std::string groupRanks;
    std::optional<int> groupSize;
    /// The sender's and the receiver's numbers.
    std::optional<std::pair<int, int>> peers;

    [[nodiscard]] bool statesGroup() const { return !group.empty() || !groupRanks.empty(); }
    friend auto operator<=>(const CommShape &, const CommShape &) = default;
};

/// The operation's name, or else the kernel's.
std::string getCommName(const ActivityTable &activityTable, const CommShape &shape);

struct CommCall {
    TimeRange span;
    Row activity = 0;
    /// An index into the rank's shapes.
    std::uint32_t shape = 0;
    /// The group's own count of its calls; negative if the trace has none.
    std::int64_t sequence = -1;
};

struct RankCommCalls {
    std::vector<CommShape> shapes;
    /// In order of start.
    std::vector<CommCall> calls;
};

/// For each of the rank's works, whether it is a communication kernel.
IdVector<LabelSetId, char> listCommunicationActivities(const ActivityTable &activityTable, RankId rank);

RankCommCalls readCommCalls(const ActivityTable &activityTable, RankId rank);

} // namespace warptally
