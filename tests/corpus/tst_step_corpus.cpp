// The reports that explain a step, on real, public traces from ../shared, against what other tools published.
#include "model/analysis/synchronization.h"
#include "model/reports/report_output.h"
#include "tests/support/corpus.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QProcess>

using namespace warptally;
using namespace warptally::testing;

namespace {

QJsonValue report(const std::string &kind, std::string_view path)
{
    return runWarptally({"report", kind, getSharedPath(path)}).json();
}

QJsonObject firstRow(std::string_view path, const std::string &sql)
{
    return runWarptally({"query", getSharedPath(path), "--sql", sql}).json()["rows"][0].toObject();
}

qint64 computeTotal(const QJsonValue &list, const char *key)
{
    qint64 total = 0;
    for (const QJsonValue row : list.toArray())
        total += row[key].toInteger();
    return total;
}

Row findActivityWithId(const Rank &rank, std::string_view correlation)
{
    return std::ranges::find(rank.activities.slice, correlation,
                             [&](SliceRef slice) { return rank.argument(slice, "correlation"); }) -
           rank.activities.slice.begin();
}

void compareThreeWays(const std::filesystem::path &directory, const std::vector<std::string> &options)
{
    const TemporaryDirectory parts;
    const auto run = [&](std::vector<std::string> words) {
        words.insert(words.end(), options.begin(), options.end());
        return runWarptally(words);
    };
    const Analysis together = analysePaths({directory});
    for (const Source &source : together.trace->sources)
        QCOMPARE(run({"report", "ledger", source.path, "--part", "-o", parts.path(source.path.stem().string())}).status,
                 0);
    const QByteArray streamed = stripTimestamp(run({"report", "ledger", directory}).out);
    QVERIFY(streamed.contains("_steady\": {"));
    QCOMPARE(stripTimestamp(runWarptally({"merge", parts.path()}).out), streamed);
    if (options.empty())
        QCOMPARE(streamed, stripTimestamp(QByteArray::fromStdString(writeLedgerReport(together, Format::Json))));
}

} // namespace

class TestStepCorpus : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        if (!std::filesystem::exists(getSharedPath("traces/MANIFEST.tsv")))
            QSKIP("the corpus is not in ../shared");
    }

    /// TraceLens's gpu_timeline.csv, as exact nanoseconds.
    void matchesTraceLensTimes_data()
    {
        QTest::addColumn<QList<qint64>>("times");
        QTest::newRow("kineto/tl-h100-bert") << QList<qint64>{3'907'825, 309'437, 307'197};
        QTest::newRow("kineto-rocm/tl-mi300-bert") << QList<qint64>{3'495'976, 390'748, 388'344};
        QTest::newRow("kineto-rocm/tl-torch-compile") << QList<qint64>{12'549'032, 12'549'021, 12'549'021};
        QTest::newRow("kineto-rocm/tl-mi210-gpu-only") << QList<qint64>{5'979'503, 5'343'422, 5'343'422};
        QTest::newRow("kineto-rocm/tl-vllm-full-graph") << QList<qint64>{10'743'181, 10'717'708, 10'674'517};
        QTest::newRow("kineto-rocm/tl-sglang-decode-graph/sglang_Qwen3-8B_decode.json.gz")
            << QList<qint64>{473'749'943, 9'772'926, 9'759'749};
    }

    void matchesTraceLensTimes()
    {
        const QJsonValue rank = report("time", std::string("traces/") + QTest::currentDataTag())["ranks"][0];
        QTEST((QList<qint64>{rank["wall_ns"].toInteger(), rank["busy_ns"].toInteger(), rank["compute_ns"].toInteger()}),
              "times");
    }

    /// From HolisticTraceAnalysis's tests. It drops the last step, which we keep.
    void matchesHolisticTraceAnalysisValues()
    {
        const char *ddp = "traces/kineto/hta-ns-resolution-ddp";
        const QJsonObject counts = firstRow(
            ddp,
            "WITH last AS (SELECT max(start) AS step FROM slice WHERE kind = 'range' AND name LIKE 'ProfilerStep#%'), "
            "optimizer AS (SELECT start FROM activity WHERE kind = 'kernel' AND range = 'Optimizer.step#SGD.step') "
            "SELECT (SELECT count(*) FROM activity) AS activities, "
            "(SELECT count(*) FROM activity a JOIN slice l ON l.id = a.launch_id WHERE l.start < step) AS early, "
            "(SELECT count(DISTINCT name) FROM slice WHERE kind = 'GPU range') AS gpu_names, "
            "(SELECT count(DISTINCT name) FROM slice WHERE category = 'user_annotation' AND start < step) AS "
            "host_names, "
            "(SELECT count(*) FROM optimizer) AS optimizer, "
            "(SELECT count(*) FROM optimizer WHERE start < step) AS early_optimizer FROM last");
        QCOMPARE(counts, (QJsonObject{{"activities", 6095},
                                      {"early", 4876},
                                      {"gpu_names", 3},
                                      {"host_names", 12},
                                      {"optimizer", 45},
                                      {"early_optimizer", 27}}));

        QCOMPARE(firstRow("traces/kineto/hta-nccl-args",
                          "SELECT count(*) OVER () AS n, bytes / 4 AS floats FROM collective ORDER BY dur DESC"),
                 (QJsonObject{{"n", 21}, {"floats", 2'049'000}}));
        QCOMPARE(firstRow("traces/kineto/hta-cupti-counters",
                          "SELECT count(*) OVER () AS n, args ->> "
                          "'$.\"smsp__sass_thread_inst_executed_op_fadd_pred_on.sum\"' AS adds "
                          "FROM slice WHERE category = 'cuda_profiler_range' ORDER BY start LIMIT 1 OFFSET 5"),
                 (QJsonObject{{"n", 77}, {"adds", 86'114'304}}));

        for (const auto &[path, waiter, awaited] : {std::tuple("traces/kineto/hta-event-sync", "1411", "27"),
                                                    {"traces/kineto/hta-alexnet", "5629", "5606"}}) {
            const Analysis analysis = analysePaths({getSharedPath(path)});
            const Rank &rank = analysis.trace->ranks.front();
            QCOMPARE(SynchronizationIndex(rank).findAwaited(findActivityWithId(rank, waiter)).value_or(0),
                     findActivityWithId(rank, awaited));
        }
    }

    void estimatesClockOffsets()
    {
        const QJsonValue found = report("collectives", "damaged/skewed-clocks");
        QCOMPARE(found["stragglers"][0]["rank"].toInt(), 2);
        QCOMPARE(found["clock_offsets_ns"].toArray(), QJsonArray({0, 0, 5'000'000, 5'000'000}));
    }

    void matchesRealCollectives()
    {
        // Eight ranks of one machine, with no group arguments.
        const QJsonValue megatron = report("collectives", "traces/kineto/megatron-tp8");
        QCOMPARE(std::pair(megatron["matched"]["count"].toInt(), megatron["unmatched"]["count"].toInt()),
                 std::pair(8 * 84, 0));
        for (const QJsonValue offset : megatron["clock_offsets_ns"].toArray())
            QVERIFY(std::abs(offset.toInteger()) <= 2 * microsecond);
        QCOMPARE(megatron["collectives"][0]["last_rank"].toInt(), 0);
        QCOMPARE(megatron["collectives"][0]["bytes"].toInteger(), 4 * 2048 * 4096 * 2);

        // Each file holds a random sample of its rank's events, so the k-th calls are not the same. Five end together.
        const QJsonValue sampled = report("collectives", "traces/kineto/hta-2rank-sampled");
        QCOMPARE(std::pair(sampled["matched"]["count"].toInt(), sampled["unmatched"]["count"].toInt()),
                 std::pair(10, 10));
    }

    void countsHcclAsCommunication()
    {
        QCOMPARE(report("findings", "traces/npu/ascend-2rank")["findings"][0]["kind"].toString(),
                 "exposed_communication");
    }

    void partitionsWallTime_data()
    {
        QTest::addColumn<bool>("unused");
        for (const char *path :
             {"kineto/megatron-tp8", "kineto/hta-alexnet", "kineto/hta-cpu-only", "kineto/tb-2021-06-resnet50",
              "kineto/tl-b200-eager", "kineto/cudagraph-leimao/trace_with_manual_capture.json.gz",
              "kineto-rocm/tl-mi210-gpu-only", "nsys-sqlite/h100-2gpu", "nsys-sqlite/graph-trace-2025.5",
              "nsys-sqlite/mfu-2gpu-pair/mfu_2gpu_before.sqlite", "npu/ascend-2rank", "xla/tf2-profiler-gpu"})
            QTest::newRow(path) << true;
    }

    void partitionsWallTime()
    {
        const std::string path = std::string("traces/") + QTest::currentDataTag();
        const QJsonArray ranks = report("time", path)["ranks"].toArray();
        QVERIFY(!ranks.isEmpty());
        for (const QJsonValue rank : ranks) {
            qint64 idle = 0;
            for (const QJsonValue cause : rank["idle_by_cause"].toObject()) {
                QVERIFY(cause.toInteger() >= 0);
                idle += cause.toInteger();
            }
            QCOMPARE(idle + rank["busy_ns"].toInteger(), rank["wall_ns"].toInteger() * rank["gpu_count"].toInt());
        }
        const QJsonValue critical = report("critical-path", path);
        QVERIFY(critical["wall_ns"].toInteger() > 0);
        QCOMPARE(computeTotal(critical["segments"], "ns"), critical["wall_ns"].toInteger());
    }

    void partitionsMemoryPeaks_data()
    {
        QTest::addColumn<bool>("unused");
        for (const char *path : {"kineto/tb-2021-06-resnet50", "kineto/tl-h100-bert", "kineto-rocm/tl-mi300-bert",
                                 "kineto/cudagraph-leimao/trace_without_manual_capture.json.gz",
                                 "kineto/cudagraph-leimao/trace_with_partial_make_graphed_callables.json.gz"})
            QTest::newRow(path) << true;
    }

    void partitionsMemoryPeaks()
    {
        const QJsonArray peaks = report("memory", std::string("traces/") + QTest::currentDataTag())["peaks"].toArray();
        QVERIFY(!peaks.isEmpty());
        for (const QJsonValue peak : peaks)
            QCOMPARE(computeTotal(peak["by_unit"], "bytes") + peak["earlier_bytes"].toInteger(),
                     peak["peak_bytes"].toInteger());
    }

    void matchesMergedPartsToSingleRun()
    {
        compareThreeWays(getSharedPath("traces/kineto/megatron-tp8"), {});
        const TemporaryDirectory workload;
        QCOMPARE(QProcess::execute("python3", {"-B", getSharedPath("workload/make_workload.py").c_str(),
                                               workload.path().c_str(), "--blocks", "2"}),
                 0);
        compareThreeWays(workload.path(), {});
        compareThreeWays(workload.path(), {"--recipe", workload.path("recipe.toml")});
    }
};

WARPTALLY_REGISTER_TEST(TestStepCorpus)
#include "tst_step_corpus.moc"
