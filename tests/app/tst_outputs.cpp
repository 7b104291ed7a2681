// Writing never destroys a trace, leaves a partial result or passes on a secret. All traces are synthetic.
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <QProcess>

#include <csignal>
#include <format>

using namespace warptally;
using namespace warptally::testing;

namespace {

std::string makeKernelTrace(int rank, int kernelCount)
{
    TraceBuilder builder;
    builder.pid = builder.tid = 100 + rank;
    for (Ns index = 0; index < kernelCount; ++index)
        builder.kernel("work", 100 * index, {100 * index + 10, 100 * index + 60 + rank});
    return builder.json();
}

void writeKernelTraces(const TemporaryDirectory &directory, int kernelCount)
{
    for (int rank = 0; rank < 4; ++rank)
        directory.write(std::format("rank{}.json", rank), makeKernelTrace(rank, kernelCount));
}

std::ptrdiff_t countEntries(const std::filesystem::path &directory)
{
    return std::distance(std::filesystem::recursive_directory_iterator(directory), {});
}

void startCut(QProcess &process, const TemporaryDirectory &input, const std::filesystem::path &output)
{
    process.start(WARPTALLY_PROGRAM, {"cut", input.path().c_str(), "-o", output.c_str()});
}

} // namespace

class TestOutputs : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void rejectsTraceAsOutput_data()
    {
        QTest::addColumn<std::string>("content");
        QTest::newRow("JSON") << makeKernelTrace(1, 2);
        QTest::newRow("gzip") << gzip(makeKernelTrace(1, 2));
        QTest::newRow("truncated JSON") << makeKernelTrace(1, 2).substr(0, 60);
        QTest::newRow("SQLite") << std::string("SQLite format 3\0\x10", 17);
        QTest::newRow("nsys stats") << std::string("Time (%),Total Time (ns),Instances,Name\n100,5,1,k\n");
    }

    void rejectsTraceAsOutput()
    {
        QFETCH(std::string, content);
        const TemporaryDirectory directory;
        const std::string input = directory.write("input.json", makeKernelTrace(0, 2));
        const std::string other = directory.write("other.json", content);
        for (std::vector<std::string> command : {std::vector<std::string>{"report", "ledger", input},
                                                 {"report", "ledger", input, "--part"},
                                                 {"report", "time", input},
                                                 {"diff", input, input},
                                                 {"query", input, "--sql", "SELECT 1"}}) {
            command.insert(command.end(), {"-o", other});
            QCOMPARE(runWarptally(command).status, 2);
            QCOMPARE(readBytes(other), content);
        }
    }

    void overwritesEarlierReport()
    {
        const TemporaryDirectory directory;
        const std::string input = directory.write("input.json", makeKernelTrace(0, 2));
        for (const char *name : {"out.json", "out.csv", "out.md"}) {
            for (const char *kind : {"ledger", "census", "triage", "time", "ledger"})
                QCOMPARE(runWarptally({"report", kind, input, "-o", directory.path(name)}).status, 0);
        }
    }

    void serializesConcurrentCuts()
    {
        const TemporaryDirectory input;
        const TemporaryDirectory output;
        writeKernelTraces(input, 2000);
        std::array<QProcess, 2> cuts;
        for (QProcess &cut : cuts)
            startCut(cut, input, output.path("cut"));
        for (QProcess &cut : cuts)
            QVERIFY(cut.waitForFinished(120'000));
        QCOMPARE(cuts[0].exitCode() + cuts[1].exitCode(), 2);
        QCOMPARE(countEntries(output.path()), 5);
        QCOMPARE(runWarptally({"report", "ledger", output.path("cut")}).json()["all_measured"]["kernel_count"].toInt(),
                 8000);
    }

    void keepsCutAtomicOnSignal_data()
    {
        QTest::addColumn<int>("signal");
        QTest::newRow("SIGTERM") << SIGTERM;
        QTest::newRow("SIGINT") << SIGINT;
        QTest::newRow("SIGHUP") << SIGHUP;
    }

    void keepsCutAtomicOnSignal()
    {
        QFETCH(int, signal);
        const TemporaryDirectory input;
        const TemporaryDirectory output;
        writeKernelTraces(input, 10'000);
        QProcess cut;
        startCut(cut, input, output.path("cut"));
        while (std::filesystem::is_empty(output.path()) && !cut.waitForFinished(1))
            QVERIFY(cut.state() != QProcess::NotRunning);
        if (cut.state() == QProcess::Running) {
            kill(pid_t(cut.processId()), signal);
            QVERIFY(cut.waitForFinished(120'000));
        }
        QCOMPARE(countEntries(output.path()), std::filesystem::exists(output.path("cut")) ? 5 : 0);
    }

    void preservesEvidenceLabelsInCut()
    {
        TraceBuilder eager;
        eager.range("mlp", {0, 100}).op("aten::mm", {1, 50}, "\"Input Dims\": [[8, 4], [4, 2]]");
        TraceBuilder graph;
        graph.call(0, "cudaGraphLaunch");
        for (Ns start = 10; const char *kernel : {"fill", "sgemm", "reduce"}) {
            eager.kernel(kernel, start, {start + 5, start + 10});
            graph.activity(kernel, {start + 5, start + 10});
            start += 10;
        }
        const TemporaryDirectory directory;
        const auto replay = directory.write("replay.json", graph.json());
        const auto evidence = directory.write("eager.json", eager.json());
        QCOMPARE(runWarptally({"cut", replay, "--eager", evidence, "-o", directory.path("cut")}).status, 0);
        QCOMPARE(sumBy(analysePaths({directory.path("cut")}), {"unit", "method", "op", "shape"}),
                 (Sums{{"mlp: aten::mm|eager_match|aten::mm|[[8, 4], [4, 2]]", 15}}));
    }

    void listsWholeGraphReplaysInCsv()
    {
        TraceBuilder builder;
        builder.kernel("work", 0, {10, 20}).call(5, "cudaGraphLaunch").activity("graph 1", {30, 60}, "gpu_graph");
        const TemporaryDirectory directory;
        const std::string input = directory.write("trace.json", builder.json());
        QVERIFY(
            runWarptally({"report", "ledger", input, "--format", "csv"}).out.contains(",graph,1,30,0.000030,0.750000"));
        const auto recipe = directory.write("ci.toml", "[[counter]]\nname = 'none'\nkernel = 'absent'\nexpect = 0");
        QCOMPARE(runWarptally({"check", input, "--recipe", recipe}).status, 1);
    }

    void stripsArgumentsFromCut()
    {
        TraceBuilder builder;
        builder.header = "\"warptally\": {\"version\": 1, \"command\": \"python serve.py --api-key=SECRET\"},";
        builder.raw("{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": 100, \"tid\": 0, "
                    "\"args\": {\"name\": \"python serve.py --api-key=SECRET\"}}");
        const TemporaryDirectory directory;
        const auto input = directory.write("trace.json", builder.kernel("work", 0, {10, 20}).json());
        QCOMPARE(runWarptally({"cut", input, "-o", directory.path("cut")}).status, 0);
        QProcess gunzip;
        gunzip.start("gzip", {"-dc", directory.path("cut/rank0.trace.json.gz").c_str()});
        QVERIFY(gunzip.waitForFinished());
        const QByteArray json = gunzip.readAllStandardOutput();
        QVERIFY(json.contains("python"));
        QVERIFY(!json.contains("SECRET"));
    }
};

WARPTALLY_REGISTER_TEST(TestOutputs)
#include "tst_outputs.moc"
