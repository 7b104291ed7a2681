// What a directory's files add up to. All traces are synthetic.
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <format>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Two steps with one kernel each, which takes `100 + rank` µs.
void addRankEvents(TraceBuilder &builder, int rank, int pid, Ns start = 0, int firstStep = 0)
{
    builder.pid = builder.tid = pid;
    for (int step = 0; step < 2; ++step) {
        const Ns time = start + step * 1000 * us;
        builder.range(std::format("ProfilerStep#{}", firstStep + step), {time, time + 1000 * us})
            .kernel("work", time + 1, {time + 10, time + 10 + (100 + rank) * us});
    }
}

std::string makeRankJson(int rank, int pid, Ns start = 0, int firstStep = 0)
{
    TraceBuilder builder;
    builder.header = std::format("\"distributedInfo\": {{\"rank\": {}, \"world_size\": 2}},", rank);
    addRankEvents(builder, rank, pid, start, firstStep);
    return builder.json();
}

void writeTwoRanks(const TemporaryDirectory &directory)
{
    directory.write("rank0.json", makeRankJson(0, 500));
    directory.write("rank1.json", makeRankJson(1, 501));
}

Sums getSumsByRank(const TemporaryDirectory &directory)
{
    return collectSums(report("pivot", directory, {"--by", "rank"})["rows"], "rank", "ns");
}

const Sums twoRankSums{{"0", 200 * us}, {"1", 202 * us}};

ProcessResult readKernelTable(const std::string &text)
{
    return runWarptally({"report", "ledger", TemporaryDirectory().write("table.csv", text)});
}

} // namespace

class TestInputs : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void deduplicatesCopies_data()
    {
        QTest::addColumn<bool>("isCompressed");
        QTest::newRow("rank0.json.gz") << true;
        QTest::newRow("rank0 (1).json") << false;
        QTest::newRow("backup.json") << false;
    }

    void deduplicatesCopies()
    {
        QFETCH(bool, isCompressed);
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        const std::string json = makeRankJson(0, 500);
        directory.write(QTest::currentDataTag(), isCompressed ? gzip(json) : json);
        QCOMPARE(getSumsByRank(directory), twoRankSums);
        QCOMPARE(report("health", directory)["findings"][0]["kind"].toString(), "duplicate_file");
    }

    void deduplicatesMergedFile()
    {
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        TraceBuilder merged;
        addRankEvents(merged, 0, 500);
        addRankEvents(merged, 1, 501);
        directory.write("merged.json", merged.json());
        QCOMPARE(getSumsByRank(directory), twoRankSums);
    }

    void rejectsSecondRun_data()
    {
        QTest::addColumn<int>("pid");
        QTest::newRow("new processes") << 900;
        QTest::newRow("reused pids") << 500;
    }

    void rejectsSecondRun()
    {
        QFETCH(int, pid);
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        for (const int rank : {0, 1})
            directory.write(std::format("again{}.json", rank), makeRankJson(rank, pid + rank, 120 * second));
        const ProcessResult outcome = runWarptally({"report", "ledger", directory.path()});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.errors.contains("2 different runs"), qPrintable(outcome.errors));
    }

    void joinsProfilingCycles()
    {
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        for (const int rank : {0, 1})
            directory.write(std::format("later{}.json", rank), makeRankJson(rank, 500 + rank, 120 * second, 40));
        QCOMPARE(getSumsByRank(directory), (Sums{{"0", 400 * us}, {"1", 404 * us}}));
    }

    void numbersFrontEndAfterRanks()
    {
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        directory.write("a-worker-0_77.async_llm.json", TraceBuilder().op("tokenize", between(0, 1500)).json());
        QCOMPARE(getSumsByRank(directory), twoRankSums);
        QCOMPARE(report("ledger", directory)["health"]["warnings"].toArray(), QJsonArray());
    }

    void usesGraphCaptureTraceAsEvidence()
    {
        TraceBuilder capture;
        capture.call(0, "cudaStreamBeginCapture").call(100, "cudaStreamEndCapture");
        capture.range("mlp", between(10, 50));
        TraceBuilder serving;
        serving.call(second, "cudaGraphLaunch");
        for (Ns start = 20 * us; const char *kernel : {"a", "b", "c"}) {
            capture.kernel(kernel, start, {start + us, start + 6 * us});
            serving.activity(kernel, {second + start, second + start + 5 * us});
            start += 10 * us;
        }
        const TemporaryDirectory directory;
        directory.write("capture.json", capture.json());
        directory.write("decode.json", serving.json());
        QCOMPARE(collectSums(report("ledger", directory)["all_measured"]["by_unit"], "unit", "ns"),
                 (Sums{{"mlp", 15 * us}}));
    }

    void skipsApiRows()
    {
        const std::string header = "Time (%),Total Time (ns),Instances,Category,Operation\n";
        const std::string apiRow = "90.0,9000,3,CUDA_API,cudaDeviceSynchronize\n";
        const QJsonValue ledger = readKernelTable(header + apiRow + "10.0,1000,2,CUDA_KERNEL,sgemm\n").json();
        QCOMPARE(ledger["all_measured"]["gpu_ns"].toInt(), 1000);
        QCOMPARE(readKernelTable(header + apiRow).status, 3);
    }

    void rejectsAmbiguousThousandsSeparator()
    {
        const std::string header = "Time (%);Total Time (us);Instances;Name\n";
        const ProcessResult ambiguous = readKernelTable(header + "100,0;1,200;2;sgemm\n");
        QCOMPARE(ambiguous.status, 3);
        QVERIFY(ambiguous.errors.contains("1,200"));
        const QJsonValue decimal = readKernelTable(header + "60,0;1,200;2;sgemm\n40,0;0,8;1;relu\n").json();
        QCOMPARE(decimal["all_measured"]["gpu_ns"].toInt(), 2000);
    }

    void appliesWhereFilter()
    {
        const TemporaryDirectory directory;
        writeTwoRanks(directory);
        const std::vector<std::string> filter{"--where", "rank=^1$", "--where", "kernel=wor"};
        const QJsonValue ledger = report("ledger", directory, filter);
        QCOMPARE(ledger["all_measured"]["gpu_ns"].toInteger(), 202 * us);
        QCOMPARE(ledger["filters"][0]["dimension"].toString(), "rank");
        QCOMPARE(report("census", directory, filter)["all_kernels"]["work"].toInt(), 2);
        QCOMPARE(runWarptally({"report", "ledger", directory.path(), "--where", "colour=red"}).status, 2);
        QCOMPARE(runWarptally({"report", "ledger", directory.path(), "--where", "rank"}).status, 2);
    }
};

WARPTALLY_REGISTER_TEST(TestInputs)
#include "tst_inputs.moc"
