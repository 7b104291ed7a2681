#pragma once

#include "tests/support/trace_builder.h"

#include <format>
#include <random>
#include <utility>

namespace warptally::testing {

/// A kernel with arguments of its own and a launch of 2 ns.
inline void addKernel(TraceBuilder &builder, std::string_view name, Ns launch, TimeRange span,
                      const std::string &args = {})
{
    const std::string correlation = std::format("\"correlation\": {}", 1'000'000 + launch);
    builder.slice("cuda_runtime", "cudaLaunchKernel", {launch, launch + 2}, correlation);
    const int pid = std::exchange(builder.pid, 0);
    const int tid = std::exchange(builder.tid, builder.stream);
    builder.slice("kernel", name, span, args.empty() ? correlation : correlation + ", " + args);
    builder.pid = pid;
    builder.tid = tid;
}

/// A synthetic job. In each layer every rank computes and then joins its group's all-reduce, which ends for all of
/// them within a microsecond.
struct MultiRankTraceBuilder {
    std::vector<std::vector<int>> groups{{0, 1, 2, 3}};
    int straggler = 2;
    /// How far each rank's clock is ahead.
    std::map<int, Ns> offsets;
    bool statesGroups = false;
    bool numbersCalls = false;
    int steps = 5;
    int layers = 6;
    /// The first step that a rank records, and a call whose record it loses.
    std::map<int, int> firstSteps;
    std::map<int, int> lostCalls;
    unsigned seed = 1;

    /// What `write` planted: for each group, how long its ranks waited in each call.
    std::vector<std::vector<Ns>> waits;

    void write(const TemporaryDirectory &directory)
    {
        std::mt19937 random(seed);
        std::size_t world = 0;
        for (const auto &group : groups)
            world += group.size();
        for (const auto &group : groups) {
            std::map<int, TraceBuilder> builders;
            std::map<int, Ns> now;
            waits.emplace_back();
            for (const int rank : group) {
                builders[rank].pid = builders[rank].tid = 100 + rank;
                builders[rank].header =
                    std::format("\"distributedInfo\": {{\"rank\": {}, \"world_size\": {}}},", rank, world);
                now[rank] = 60 * second;
            }
            for (int call = 0; call < steps * layers; ++call)
                addLayer(group, call, random, now, builders);
            for (const auto &[rank, builder] : builders)
                directory.write(std::format("rank{}.json", rank), builder.json());
        }
    }

private:
    void addLayer(const std::vector<int> &group, int call, std::mt19937 &random, std::map<int, Ns> &now,
                  std::map<int, TraceBuilder> &builders)
    {
        std::map<int, Ns> arrivals;
        Ns last = 0;
        for (const int rank : group) {
            arrivals[rank] = now[rank] + Ns(random() % 150'000) + (rank == straggler ? 900 : 600) * microsecond;
            last = std::max(last, arrivals[rank]);
        }
        waits.back().push_back(0);
        const std::string args =
            std::format("\"Collective name\": \"allreduce\", \"In msg nelems\": 500000, \"Out msg nelems\": 500000, "
                        "\"dtype\": \"BFloat16\", \"Group size\": {}, \"Process Group Name\": \"{}\"{}",
                        group.size(), group.front(), numbersCalls ? std::format(", \"Seq\": {}", 700 + call) : "");
        for (const int rank : group) {
            const Ns end = last + 100 * microsecond + Ns(random() % 1000);
            const Ns start = std::exchange(now[rank], end) + offsets[rank];
            const Ns arrival = arrivals[rank] + offsets[rank];
            waits.back().back() += last - arrivals[rank];
            if (call / layers < firstSteps[rank])
                continue;
            // The host is 10 s ahead of the GPU, and takes 1 µs for a layer.
            const Ns launch = 50 * second + offsets[rank] + call * microsecond;
            if (call % layers == 0)
                builders[rank].range(std::format("ProfilerStep#{}", call / layers),
                                     {launch, launch + layers * microsecond});
            addKernel(builders[rank], "sgemm", launch + 10, {start, arrival});
            if (!lostCalls.contains(rank) || lostCalls[rank] != call)
                addKernel(builders[rank], "ncclDevKernel_AllReduce_Sum", launch + 20, {arrival, end + offsets[rank]},
                          statesGroups ? args : "");
        }
    }
};

} // namespace warptally::testing
