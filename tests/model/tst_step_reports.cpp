// The reports that explain a step: time, steps, the critical path, memory and findings.
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <format>
#include <numeric>

using namespace warptally;
using namespace warptally::testing;

namespace {

Ns computeTotal(const Sums &sums)
{
    return std::accumulate(sums.begin(), sums.end(), Ns{0}, [](Ns sum, const auto &one) { return sum + one.second; });
}

TraceBuilder &onStream(TraceBuilder &builder, int stream)
{
    builder.stream = stream;
    return builder;
}

/// Five gaps, each with a cause of its own.
TraceBuilder makeTraceWithEveryCause()
{
    TraceBuilder builder;
    builder.kernel("a", 0, between(10, 100)).kernel("b", 5 * us, between(103, 200));
    builder.range("load batch", between(150, 5200)).slice("python_function", "data.py(7): read", between(160, 5100));
    builder.op("aten::stack", between(300, 5000)).kernel("c", 5200 * us, between(5208, 6000));
    builder.op("aten::item", between(5290, 6025)).slice("cuda_runtime", "cudaStreamSynchronize", between(5300, 6020));
    builder.kernel("d", 6050 * us, between(6056, 7000)).call(6060 * us, "cudaStreamWaitEvent");
    onStream(builder, 8).kernel("e", 6070 * us, between(7012, 8000)).skipCall().activity("f", between(8040, 8100));
    return builder;
}

TraceBuilder makeRandomRank(std::mt19937 &random, int rank)
{
    const char *kernels[] = {"sgemm", "ncclDevKernel_AllReduce", "ncclDevKernel_SendRecv"};
    const char *calls[] = {"cudaDeviceSynchronize", "cudaStreamWaitEvent", "cudaMemcpy"};
    const auto span = [&](int longest) {
        const Ns start = 1 + Ns(random() % 2000);
        return between(start, start + Ns(random() % longest));
    };
    TraceBuilder builder;
    builder.pid = 100 + rank;
    for (int count = 0; count < 40; ++count) {
        builder.tid = builder.pid + int(random() % 2) * 50;
        builder.stream = 7 + int(random() % 3);
        const TimeRange running = span(60);
        random() % 8 == 0 ? builder.skipCall()
                          : builder.call(std::max<Ns>(running.start - Ns(random() % 200) * us + 3 * us, 0));
        random() % 5 == 0 ? builder.activity("Memcpy (Pageable)", running, "gpu_memcpy")
                          : builder.activity(kernels[random() % 3], running);
        builder.op("aten::op", span(90));
        if (random() % 4 == 0)
            builder.slice("cuda_runtime", calls[random() % 3], span(150));
    }
    for (Ns step = 0; step < 4; ++step)
        builder.range("ProfilerStep#" + std::to_string(step), between(500 * step, 500 * step + 500));
    return builder;
}

TraceBuilder &allocate(TraceBuilder &builder, Ns time, const std::string &args)
{
    return builder.raw(std::format(
        "{{\"ph\": \"i\", \"name\": \"[memory]\", \"pid\": 100, \"tid\": 100, \"ts\": {}, \"args\": {{{}}}}}",
        TraceBuilder::epoch / us + time, args));
}

} // namespace

class TestStepReports : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void splitsOverlappingWork()
    {
        TraceBuilder builder;
        builder.kernel("sgemm", 0, {100, 400}).call(1).activity("Memset", {900, 920}, "gpu_memset");
        onStream(builder, 8).kernel("cross_device_reduce_1stage", 2, {300, 600});
        onStream(builder, 9).call(3).activity("Memcpy HtoD", {550, 700}, "gpu_memcpy");
        Sums rank = collectSums(report("time", builder)["ranks"][0]);
        QCOMPARE(rank, (Sums{{"gpu_count", 1},
                             {"wall_ns", 820},
                             {"busy_ns", 620},
                             {"idle_ns", 200},
                             {"compute_ns", 320},
                             {"comm_ns", 300},
                             {"exposed_comm_ns", 200},
                             {"exposed_copy_ns", 100}}));
    }

    void classifiesIdleCauses()
    {
        const QJsonValue time = report("time", makeTraceWithEveryCause());
        // A launch call takes 2 ns, which are the host's.
        QCOMPARE(collectSums(time["ranks"][0]["idle_by_cause"]), (Sums{{"host_late", 5000 * us + 2},
                                                                       {"blocking_sync_or_copy", 50 * us + 2},
                                                                       {"stream_wait", 12 * us},
                                                                       {"launch_gaps", (3 + 8 + 6) * us - 4},
                                                                       {"unknown", 40 * us}}));
        const QJsonValue gap = time["longest_gaps"][0];
        QCOMPARE((QStringList{gap["cause"].toString(), gap["op"].toString(), gap["range"].toString(),
                              gap["python"].toString(), gap["next"].toString()}),
                 (QStringList{"host_late", "aten::stack", "load batch", "data.py(7): read", "c"}));
        QCOMPARE(collectSums(time["idle_by_place"], "op", "ns"),
                 (Sums{{"aten::stack", 5000 * us + 2}, {"aten::item", 50 * us + 2}}));
    }

    void attributesSlowLaunchToHost()
    {
        TraceBuilder builder;
        builder.kernel("a", 0, between(10, 100))
            .slice("cuda_runtime", "cudaLaunchKernel", between(50, 900), "\"correlation\": 2");
        builder.skipCall().activity("b", between(905, 1000));
        const QJsonValue time = report("time", builder);
        QCOMPARE(collectSums(time["ranks"][0]["idle_by_cause"]),
                 (Sums{{"host_late", 800 * us}, {"launch_gaps", 5 * us}}));
        QCOMPARE(time["idle_by_place"][0]["call"].toString(), "cudaLaunchKernel");
    }

    void excludesTimeBetweenCaptures()
    {
        const TemporaryDirectory directory;
        for (const Ns start : {Ns{0}, 10 * second}) {
            directory.write(std::format("rank0.{}.json", start),
                            TraceBuilder()
                                .range(start == 0 ? "ProfilerStep#1" : "ProfilerStep#2", {start, start + 50})
                                .kernel("a", start, {start + 10, start + 40})
                                .kernel("b", start + 5, {start + 60, start + 100})
                                .json());
        }
        const QJsonValue rank = report("time", directory)["ranks"][0];
        QCOMPARE(std::pair(rank["wall_ns"].toInteger(), rank["idle_ns"].toInteger()),
                 std::pair(qint64{180}, qint64{40}));
        QCOMPARE(collectSums(report("steps", directory)["steps"], "step", "step_ns"), (Sums{{"0", 90}, {"1", 90}}));
        QCOMPARE(report("critical-path", directory)["wall_ns"].toInteger(), 200);
    }

    /// Also of traces that no program could have written.
    void partitionsWallTimeOfRandomTraces()
    {
        std::mt19937 random(7);
        for (int round = 0; round < 12; ++round) {
            const TemporaryDirectory directory;
            for (int rank = 0; rank < 1 + round % 3; ++rank)
                directory.write(std::format("rank{}.json", rank), makeRandomRank(random, rank).json());
            const std::vector<std::vector<std::string>> sets{
                {}, {"--in", "steady"}, {"--in", "w", "--window", "w=100us:700us", "--window", "w=900us:1500us"}};
            const auto &set = sets[round / 4];
            const QJsonArray ranks = report("time", directory, set)["ranks"].toArray();
            QCOMPARE(ranks.size(), 1 + round % 3);
            for (const QJsonValue json : ranks) {
                Sums rank = collectSums(json);
                QCOMPARE(rank["compute_ns"] + rank["exposed_comm_ns"] + rank["exposed_copy_ns"] + rank["idle_ns"],
                         rank["wall_ns"]);
                const Sums causes = collectSums(json["idle_by_cause"]);
                QCOMPARE(computeTotal(causes), rank["idle_ns"]);
                QVERIFY(std::ranges::all_of(causes, [](const auto &cause) { return cause.second > 0; }));
            }
            const QJsonValue path = report("critical-path", directory, set);
            QVERIFY(path["wall_ns"].toInteger() > 0);
            QCOMPARE(collectSums(path["segments"], "window", "ns"), collectSums(path["windows"], "window", "wall_ns"));
            QCOMPARE(computeTotal(collectSums(path["by_kind"])), path["wall_ns"].toInteger());
            QCOMPARE(computeTotal(collectSums(path["by_name"], "name", "ns")), path["wall_ns"].toInteger());
        }
    }

    void groupsStepsAndExplainsSlowest()
    {
        // Decode takes 100 µs and prefill 500 µs, each with 10 µs before the next. Step 4 also waits for a compiler.
        TraceBuilder builder;
        Ns now = 0;
        for (const int step : {0, 1, 2, 3, 4, 5, 6}) {
            const bool isPrefill = step == 0 || step == 3;
            const Ns length = isPrefill ? 500 : 100;
            const Ns stall = step == 4 ? 300 : 0;
            builder.range(isPrefill ? "run prefill" : "run decode", between(now, now + length + stall + 10));
            builder.kernel("a", now * us, between(now + 5, now + 55));
            builder.range("compile", between(now + 55, now + 55 + stall));
            builder.kernel("b", (now + 55 + stall) * us, between(now + 55 + stall, now + 5 + length + stall));
            now += length + stall + 10;
        }
        const TemporaryDirectory directory;
        const auto recipe = directory.write(
            "r.toml", "version = 1\n[windows.measured]\nmarker = '^run '\n[[field]]\npattern = '^run (?<phase>.*)'\n");
        const QJsonValue steps = report("steps", builder, {"--recipe", recipe});
        QCOMPARE(collectSums(steps["steps"], "step", "step_ns"), (Sums{{"0", 510 * us},
                                                                       {"1", 110 * us},
                                                                       {"2", 110 * us},
                                                                       {"3", 510 * us},
                                                                       {"4", 410 * us},
                                                                       {"5", 110 * us},
                                                                       {"6", 100 * us}}));
        QCOMPARE(steps["steps"][4]["wall_ns"].toInteger(), 400 * us);
        QCOMPARE(steps["steps"][4]["idle_ns"].toInteger(), 300 * us);
        QCOMPARE(steps["groups"][1]["fields"]["phase"].toString(), "decode");
        QCOMPARE(collectSums(steps["groups"][1]["step_ns"]), (Sums{{"min", 110 * us},
                                                                   {"p50", 110 * us},
                                                                   {"p90", 410 * us},
                                                                   {"p99", 410 * us},
                                                                   {"max", 410 * us},
                                                                   {"mean", (3 * 110 + 410) * us / 4}}));
        const QJsonValue slow = steps["against_median"];
        QCOMPARE(slow["step"].toInt(), 4);
        QCOMPARE(computeTotal(collectSums(slow["by_part"], "name", "delta_ns")), 300 * us);
        QCOMPARE(slow["by_place"][0]["name"].toString(), "host late: compile");
        QCOMPARE(
            report("steps", builder, {"--recipe", recipe, "--step", "6"})["against_median"]["delta_ns"].toInteger(),
            -10 * us);

        // The last step of a set still runs to the start of the next.
        const auto two = directory.write("two.toml", "version = 1\n[windows.measured]\nmarker = '^run '\ntake = 2\n");
        QCOMPARE(report("steps", builder, {"--recipe", two})["steps"][1]["step_ns"].toInteger(), 110 * us);
        const ProcessResult unknown =
            runWarptally({"report", "steps", directory.write("t.json", builder.json()), "--step", "9"});
        QVERIFY(unknown.status == 2 && unknown.errors.contains("--step 9"));
    }

    void ignoresPrefetchAtStepStart()
    {
        TraceBuilder builder;
        for (const Ns step : {0, 1, 2}) {
            builder.range("ProfilerStep#" + std::to_string(step), between(10 * step, 10 * step + 10));
            onStream(builder, 8)
                .call(10 * step * us)
                .activity("Memcpy HtoD", between(100 + 300 * step, 110 + 300 * step), "gpu_memcpy");
            onStream(builder, 7).kernel("a", (10 * step + 1) * us, between(200 + 1000 * step, 600 + 1000 * step));
            builder.kernel("b", (10 * step + 2) * us, between(600 + 1000 * step, 1150 + 1000 * step));
        }
        QCOMPARE(collectSums(report("steps", builder)["steps"], "step", "step_ns"),
                 (Sums{{"0", 1000 * us}, {"1", 1000 * us}, {"2", 950 * us}}));
    }

    void tracesPathThroughStreamsSyncsAndHost()
    {
        TraceBuilder builder;
        builder.op("aten::mm", between(0, 20)).kernel("a", 20 * us - 2, between(25, 500));
        onStream(builder, 9).kernel("beside", 30 * us, between(40, 450));
        onStream(builder, 8).call(35 * us, "cudaStreamWaitEvent").kernel("b", 40 * us, between(510, 900));
        builder.op("aten::item", between(50, 930)).slice("cuda_runtime", "cudaDeviceSynchronize", between(55, 920));
        // Backward runs on a thread of its own while the first waits.
        builder.tid = 101;
        onStream(builder, 7).op("MmBackward0", between(1000, 1400)).kernel("c", 1010 * us, between(1020, 1030));
        builder.tid = 100;
        builder.op("aten::add_", between(1450, 1500)).kernel("d", 1500 * us - 2, between(1504, 1600));
        const QJsonValue path = report("critical-path", builder);
        QCOMPARE(collectSums(path["by_kind"]), (Sums{{"compute", (475 + 390 + 96) * us},
                                                     {"host", (20 + 580) * us},
                                                     {"launch_gaps", 9 * us},
                                                     {"stream_wait", 10 * us},
                                                     {"sync", 20 * us}}));
        QCOMPARE(collectSums(path["by_name"], "name", "ns")["MmBackward0"], 400 * us);
        QStringList lanes;
        for (const QJsonValue segment : path["segments"].toArray())
            lanes.append(segment["lane"].toString());
        QCOMPARE(lanes, (QStringList{"thread 100", "stream 7", "stream 8", "thread 100", "thread 101", "thread 100",
                                     "stream 7"}));
    }

    void tracesPathThroughGraphBranches()
    {
        TraceBuilder builder;
        builder.slice("cuda_runtime", "cudaGraphLaunch", between(0, 300), "\"correlation\": 1").skipCall();
        builder.activity("first", between(10, 100))
            .activity("short", between(101, 150))
            .activity("last", between(405, 500));
        onStream(builder, 8).activity("long", between(104, 400));
        QCOMPARE(collectSums(report("critical-path", builder)["by_kind"]),
                 (Sums{{"host", 10 * us}, {"compute", (90 + 296 + 95) * us}, {"stream_wait", 9 * us}}));
    }

    void tracesPathToStraggler()
    {
        MultiRankTraceBuilder job{.offsets = {{1, 3 * millisecond}, {2, -7 * millisecond}}};
        const TemporaryDirectory directory;
        job.write(directory);
        const QJsonValue path = report("critical-path", directory, {"--in", "steady"});
        const auto wall = double(path["wall_ns"].toInteger());
        // Each of the 30 layers takes 900 to 1,050 µs on the straggler, and 100 µs to transfer.
        QVERIFY(wall > 30.0 * 1000 * us && wall < 30.0 * 1152 * us);
        QVERIFY(double(collectSums(path["by_rank"], "rank", "ns")["2"]) > 0.999 * wall);
        QVERIFY(std::abs(path["by_kind"]["communication"].toInteger() - 3000 * us) < 60 * us);
    }

    void attributesPeakMemory()
    {
        TraceBuilder builder;
        builder.range("mlp", between(0, 100))
            .op("aten::mm", between(10, 50))
            .op("aten::empty", between(11, 20))
            .kernel("sgemm", 30 * us, between(40, 90));
        builder.range("cache", between(200, 300)).op("aten::empty", between(210, 220));
        const auto add = [&](Ns time, int address, int bytes, int total) {
            allocate(builder, time,
                     std::format("\"Device Type\": 6, \"Device Id\": 1, \"Addr\": {}, \"Bytes\": {}, \"Total "
                                 "Allocated\": {}, \"Total Reserved\": 9000",
                                 address, bytes, total));
        };
        add(12, 1, 400, 1400);
        add(13, 2, 50, 1450);
        add(60, 2, -50, 1400);
        add(70, 9, -100, 1300);
        add(215, 2, 700, 2000);
        add(400, 1, -400, 1600);
        const QJsonValue peak = report("memory", builder)["peaks"][0];
        QCOMPARE(peak["device"].toString(), "GPU 1");
        QCOMPARE(collectSums(peak), (Sums{{"peak_bytes", 2000},
                                          {"peak_at_ns", 215 * us},
                                          {"peak_reserved_bytes", 9000},
                                          {"earlier_bytes", 900}}));
        QCOMPARE(collectSums(peak["by_unit"], "unit", "bytes"),
                 (Sums{{"mlp: aten::mm", 400}, {"cache: aten::empty", 700}}));
        QCOMPARE(collectSums(peak["by_op"], "op", "bytes"), (Sums{{"aten::mm", 400}, {"aten::empty", 700}}));
        QCOMPARE(report("memory", builder, {"--window", "measured=0:80us"})["peaks"][0]["peak_bytes"].toInt(), 1450);
        QVERIFY(report("memory", makeTraceWithEveryCause())["note"].toString().contains("profile_memory"));
    }

    void measuresFindingCosts()
    {
        const QJsonValue first = report("findings", makeTraceWithEveryCause())["findings"][0];
        QCOMPARE(first["cost_ns"].toInteger(), 5000 * us + 2);
        QVERIFY(first["what"].toString().contains("aten::stack in load batch, at data.py(7): read"));
        QCOMPARE(first["evidence"]["start_ns"].toInteger(), 200 * us);

        MultiRankTraceBuilder job;
        const TemporaryDirectory directory;
        job.write(directory);
        Sums costs = collectSums(report("findings", directory)["findings"], "kind", "cost_ns");
        QVERIFY(std::abs(costs["straggler"] - std::reduce(job.waits[0].begin(), job.waits[0].end()) / 4) < 20 * us);
        QVERIFY(!costs.contains("host_bound"));
    }

    void advisesPinningOnlyForPageableCopies()
    {
        for (const std::string memory : {"Pageable", "Pinned"}) {
            TraceBuilder builder;
            builder.call(0).activity("Memcpy HtoD (" + memory + " -> Device)", between(10, 9000), "gpu_memcpy");
            const QJsonValue first = report("findings", builder)["findings"][0];
            QCOMPARE(first["kind"], "exposed_copies");
            QCOMPARE(first["advice"].toString().startsWith("Pin"), memory == "Pageable");
        }
    }

    void writesAllFormatsForEmptyTrace()
    {
        const TemporaryDirectory directory;
        const auto hostOnly = directory.write("host.json", TraceBuilder().op("aten::mm", {0, 50}).json());
        const auto busy = directory.write("busy.json", makeTraceWithEveryCause().json());
        for (const char *kind : {"time", "steps", "collectives", "critical-path", "memory", "findings"}) {
            QVERIFY(runWarptally({"report", kind, hostOnly}).json()["schema"].isString());
            for (const auto &path : {hostOnly, busy}) {
                QVERIFY(runWarptally({"report", kind, path, "--format", "md"}).out.startsWith("# "));
                QVERIFY(runWarptally({"report", kind, path, "--format", "csv"}).out.contains(','));
            }
        }
    }
};

WARPTALLY_REGISTER_TEST(TestStepReports)
#include "tst_step_reports.moc"
