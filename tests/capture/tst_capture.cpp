#include "tests/capture/harness.h"
#include "tests/support/test_main.h"

#include <QDir>
#include <QLibrary>
#include <QTest>

#include <csignal>

using namespace harness;

/// `warptally capture` from end to end. What each action of the fake CUPTI does is in fake_cupti/program.cpp.
class TestCapture : public QObject
{
    Q_OBJECT

    std::optional<Sandbox> m_sandbox;
    const QString m_firstFile = "out/window1-rank0.json.gz";

    static QStringList capture(const QString &options, const QStringList &command)
    {
        return QStringList{"capture"} + options.split(' ', Qt::SkipEmptyParts) + QStringList{"--"} + command;
    }

    static QStringList record(const QString &actions) { return capture("-o out", makeFakeCommand(actions)); }

private slots:
    void init() { m_sandbox.emplace(); }
    void cleanup() { m_sandbox.reset(); }

    void recordsTheWholeRun_data()
    {
        QTest::addColumn<QString>("quirk");
        QTest::newRow("CUDA 13.0") << "";
        QTest::newRow("CUDA 12") << "cuda12";
        QTest::newRow("a later layout") << "padded";
    }

    void recordsTheWholeRun()
    {
        QFETCH(QString, quirk);
        Command run(record("push=main init steps=100"), {"FAKE_CUPTI_QUIRK=" + quirk});
        QCOMPARE(run.finish(), 0);
        QCOMPARE(run.errors().contains("newer than any"), quirk == "padded");
        const TraceFile trace(m_firstFile);

        const std::vector<Json> gemms = trace.slices("void gemm<float>(float*)");
        QCOMPARE(gemms.size(), 100U);
        QCOMPARE(trace.slices("kernel").size(), 200U);
        QCOMPARE(trace.slices("Memcpy HtoD (Pinned -> Device)").size(), 100U);
        QCOMPARE(trace.slices("Memset (Device)").size(), 100U);
        QCOMPARE(trace.slices("cuLaunchKernel").size(), 100U);
        QVERIFY(trace.slices("cudaGetDevice").empty());

        Json gemm = gemms[42];
        QCOMPARE(trace.getLaunch(gemm)["name"], "cudaLaunchKernel");
        QCOMPARE(trace.getContext(gemm), "main > step 42 > nn.Module: blocks.3.attn > aten::mm");
        gemm.erase("ts");
        gemm["args"].erase("correlation");
        QCOMPARE(gemm,
                 R"j({"ph": "X", "cat": "kernel", "name": "void gemm<float>(float*)", "pid": 0, "tid": 7, "dur": 30.0,
            "args": {"device": 0, "context": 1, "stream": 7, "registers per thread": 40, "shared memory": 1040,
                     "grid": [132, 2, 1], "block": [128, 1, 1]}})j"_json);
        QCOMPARE(trace.slices("cpu_op")[42]["args"],
                 R"({"Sequence number": 42, "Fwd thread id": 0, "Input Dims": [[2, 3], [3, 4]]})"_json);
        QCOMPARE(trace.slices("gpu_memcpy")[0]["args"]["bytes"], 4096);
        QCOMPARE(trace.slices("main").at(0)["args"]["clipped"], true);
        QCOMPARE(trace.root["deviceProperties"][0]["name"], "Synthetic GPU");
        QCOMPARE(trace.about()["ended_by"], "exit");
        QVERIFY(QDir(m_sandbox->path("sockets")).isEmpty(QDir::System | QDir::NoDotAndDotDot));
    }

    void storesArgumentsOnlyOnRequest()
    {
        QCOMPARE(Command(record("push=SECRET init steps=1")).finish(), 0);
        const std::string command = TraceFile(m_firstFile).about()["command"];
        QVERIFY(command.contains("fake-program") && !command.contains("SECRET"));
        QCOMPARE(Command(capture("-o full --store-arguments", makeFakeCommand("push=SECRET init steps=1"))).finish(),
                 0);
        QVERIFY(TraceFile("full/window1-rank0.json.gz").about()["command"].get<std::string>().contains("SECRET"));
    }

    void parsesFakeBuffersWithRealCupti()
    {
        QLibrary cupti(REAL_CUPTI);
        const auto getVersion = reinterpret_cast<int (*)(unsigned *)>(cupti.resolve("cuptiGetVersion"));
        if (unsigned version = 0; !getVersion || getVersion(&version) != 0 || version / 100 != 1300)
            QSKIP("the fake CUPTI lays records out as CUPTI 13.0 does, and that is not installed");
        QCOMPARE(Command(record("init steps=3 nvtx"), {"FAKE_CUPTI_DUMP=buffers"}).finish(), 0);
        QFile file("buffers");
        QVERIFY(file.open(QIODevice::ReadOnly));
        QByteArray bytes = file.readAll();

        const auto next =
            reinterpret_cast<int (*)(char *, std::size_t, int **)>(cupti.resolve("cuptiActivityGetNextRecord"));
        std::map<int, int> kinds;
        int *record = nullptr;
        while (next(bytes.data(), bytes.size(), &record) == 0)
            ++kinds[*record];
        // Copies, memsets, driver calls, runtime calls, concurrent kernels and peer copies.
        QCOMPARE(kinds, (std::map<int, int>{{1, 3}, {2, 3}, {4, 3}, {5, 10}, {10, 6}, {22, 1}}));
    }

    void implementsNvtx()
    {
        QCOMPARE(Command(record("init nvtx")).finish(), 0);
        const TraceFile trace(m_firstFile);
        QCOMPARE(trace.getContext(trace.slices("Memcpy PtoP (Device -> Device)").at(0)), "ncclAllReduce");
        QCOMPARE(trace.slices("ncclAllReduce").at(0)["args"], R"({"domain": "NCCL"})"_json);
        for (const char *closed : {"overwritten", "größe € 😀", "left open by its thread"})
            QVERIFY2(!trace.slices(closed).at(0).contains("args"), closed);
        QCOMPARE(trace.slices("user_annotation").size(), 4U);
        const std::string text = trace.root.dump();
        QVERIFY(text.contains(R"("name":"a \"mark\"\n)"
                              "\uFFFD\""));
        QVERIFY(text.contains(R"({"name":"scheduler"})"));
    }

    void forgetsRangesThatAreNeverClosed()
    {
        QCOMPARE(Command(record("leak=50000 push=latest init steps=1")).finish(), 0);
        const TraceFile trace(m_firstFile);
        QVERIFY(trace.slices("leaked").size() < 4096);
        QVERIFY(trace.getContext(trace.slices("gpu_memset").at(0)).ends_with("leaked > latest > step 0"));
    }

    void keepsThreadsApart()
    {
        // The first use of NVTX sets up its tables, which it does not guard against other threads.
        QCOMPARE(Command(record("push=main init threads=4")).finish(), 0);
        const TraceFile trace(m_firstFile);
        std::map<int, int> launches;
        const std::vector<Json> kernels = trace.slices("kernel");
        for (const Json &kernel : kernels)
            ++launches[trace.getLaunch(kernel).at("tid")];
        QCOMPARE(launches.size(), 4U);
        for (const auto &[thread, count] : launches)
            QCOMPARE(count, 500);
        QCOMPARE(trace.getContext(kernels[1234]), "nn.Module: blocks.3.attn > aten::mm");
    }

    void launchesUnderStreamCaptureAreNoLoss()
    {
        QCOMPARE(Command(record("init graph=decode steps=2")).finish(), 0);
        Command ledger({"report", "ledger", "out"});
        QCOMPARE(ledger.finish(), 0);
        QCOMPARE(Json::parse(ledger.readAll().toStdString())["health"]["warnings"], Json::array());
        QCOMPARE(getUnits("out").at("sample (graph_node)"), 2 * 200'000);
    }

    void takesOccurrencesOfARange()
    {
        Command run(capture("-o out --range ^step --skip 7 --count 3",
                            makeFakeCommand("job=2 steps=5 slow=40 delivered steps=9")));
        QCOMPARE(run.finish(), 0);
        for (const QString rank : {"0", "1"}) {
            const TraceFile trace("out/window1-rank" + rank + ".json.gz");
            QCOMPARE(trace.activitiesPerStep(),
                     (std::map<std::string, int>{{"step 7", 4}, {"step 8", 4}, {"step 9", 4}}));
            QCOMPARE(trace.slices("kernel").size(), 6U);
        }
    }

    void saysWhenTheRangeNeverCame()
    {
        Command run(capture("-o out --range ^step --skip 7", makeFakeCommand("init steps=5")));
        QCOMPARE(run.finish(), 3);
        QVERIFY2(run.errors().contains("opened a matching range 5 times, and 8 whole ones"), qPrintable(run.errors()));
        QVERIFY(!QDir("out").exists());
    }

    void takesATimedWindowAndThenLiesDormant()
    {
        Command run(capture("-o out --delay 50ms --duration 1", makeFakeCommand("init steps=1 serve")));
        const QString pid = run.nextLine();
        QVERIFY(run.waitForError("wrote"));
        const Json about = TraceFile(m_firstFile).about();
        QCOMPARE(std::stoll(about["end_ns"].get<std::string>()) - std::stoll(about["start_ns"].get<std::string>()),
                 1'000'000'000);
        QCOMPARE(Command({"attach", pid, "-o", "out", "--range", "step"}).finish(), 0);
        QVERIFY(QFile::exists("out/window2-rank0.json.gz"));
        QCOMPARE(run.finish(), 0);
    }

    void awaitsQueuedWorkButNotForEver()
    {
        Command run(record("init slow=100 slow=600000"));
        QCOMPARE(run.finish(), 0);
        QVERIFY(run.errors().contains("still queued or running when tracing ended: 1"));
        const std::vector<Json> kernels = TraceFile(m_firstFile).slices("kernel");
        QCOMPARE(kernels.size(), 1U);
        QCOMPARE(kernels[0]["dur"], 100'000.0);
    }

    void countsLosses()
    {
        Command run(record("init drop=2 untimed steps=1 delivered drop=3 steps=1 invalid steps=1"));
        QCOMPARE(run.finish(), 0);
        QVERIFY(run.errors().contains("records that CUPTI dropped: 5"));
        const TraceFile trace(m_firstFile);
        QCOMPARE(trace.about()["dropped_records"], 5);
        QCOMPARE(trace.about()["lost_buffers"], 1);
        QCOMPARE(trace.slices("untimed").at(0)["ts"], 0.0);

        Command ledger({"report", "ledger", "out"});
        QCOMPARE(ledger.finish(), 0);
        const Json health = Json::parse(ledger.readAll().toStdString())["health"];
        QCOMPARE(health["dropped_records"], 5);
        QCOMPARE(health["launches_without_activity"], 5);
        QCOMPARE(health["untimed"], 1);
        QVERIFY(ledger.errors().contains("records that CUPTI dropped: 5"));
    }

    void noticesAProfilerThatTakesTheBuffers()
    {
        Command run(record("init steps=1 delivered slow=600000 steal"));
        QCOMPARE(run.finish(), 0);
        QVERIFY2(run.errors().contains("never returned (is another profiler running?): 1"), qPrintable(run.errors()));
    }

    void endsTheWindowAtTheMemoryCap()
    {
        Command run(capture("-o out --memory 1", makeFakeCommand("init flood")));
        QCOMPARE(run.finish(), 0);
        QVERIFY2(run.errors().contains("at the memory cap of 1 MiB"), qPrintable(run.errors()));
    }

    void savesWhatPrecededASuddenEnd_data()
    {
        QTest::addColumn<QString>("ending");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("message");
        QTest::newRow("kill -9") << "kill" << 128 + SIGKILL << "was killed";
        QTest::newRow("a forked child lives on") << "fork _exit" << 4 << "without running its exit handlers";
        QTest::newRow("CUPTI gives up") << "fatal" << 4 << "synthetic failure";
    }

    void savesWhatPrecededASuddenEnd()
    {
        QFETCH(QString, ending);
        QFETCH(QString, message);
        Command run(record("init steps=3 push=unfinished delivered " + ending));
        QVERIFY2(run.waitForError(message), qPrintable(run.errors()));
        QTEST(run.finish(), "status");
        const TraceFile trace(m_firstFile);
        QCOMPARE(trace.about()["complete"], false);
        QCOMPARE(trace.slices("kernel").size(), 6U);
        QCOMPARE(trace.slices("unfinished").size(), 1U);
    }

    void preservesExistingCapture()
    {
        QCOMPARE(Command(record("init steps=1")).finish(), 0);
        QCOMPARE(Command(record("init steps=2 exit=7")).finish(), 7);
        QCOMPARE(TraceFile(m_firstFile).slices("kernel").size(), 2U);
        QCOMPARE(TraceFile("out/window2-rank0.json.gz").slices("kernel").size(), 4U);
    }

    void readsTheRankOfEachLauncher()
    {
        QCOMPARE(Command(record("init steps=1"), {"PMI_RANK=5", "SLURM_PROCID=6", "RANK=none"}).finish(), 0);
        QCOMPARE(TraceFile("out/window1-rank5.json.gz").root["distributedInfo"], R"({"rank": 5})"_json);
    }

    void passesOnInputOutputAndSignals()
    {
        Command run(capture(
            "", {"sh", "-c", "trap 'exit 9' USR1; read line; echo \"$line $0\"; while :; do sleep 0.05; done", "-o"}));
        run.sendLine("hello");
        QCOMPARE(run.nextLine(), "hello -o");
        ::kill(static_cast<pid_t>(run.processId()), SIGUSR1);
        QCOMPARE(run.finish(), 9);
    }

    void finishesTheWindowBeforeATermination()
    {
        Command run(record("init steps=1 serve"));
        run.nextLine();
        run.terminate();
        QVERIFY(run.waitForFinished(timeoutMs));
        QCOMPARE(run.exitCode(), 128 + SIGTERM);
        QCOMPARE(TraceFile(m_firstFile).about()["complete"], true);
    }

    void reportsMissingDependency_data()
    {
        const QStringList bare{inBuild("tests/capture/fake_cupti/fake_cupti-bare")};
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<QString>("variable");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("message");
        const auto row = [](const char *name, const QStringList &arguments, const QString &variable, int status,
                            const QString &message) {
            QTest::newRow(name) << arguments << variable << status << message;
        };
        row("GPU", record("init"), "FAKE_CUPTI_QUIRK=no-gpu", 3, "finds no GPU");
        row("working driver", record("init steps=1"), "FAKE_CUPTI_QUIRK=no-driver", 3,
            "(999). There may be no working");
        row("newer driver", capture("", makeFakeCommand("init")), "FAKE_CUPTI_QUIRK=old-driver", 3,
            "driver may be older");
        row("CUPTI", capture("-o out", bare), "WARPTALLY_CUPTI=/absent.so", 3,
            "no CUPTI at WARPTALLY_CUPTI: /absent.so");
        row("work", capture("-o out", bare), "A=", 3, "no GPU work was launched");
        row("CUDA", capture("-o out", {"true"}), "A=", 3, "never started CUDA");
        row("time", capture("--delay 1000", makeFakeCommand("init")), "A=", 3, "ended before the delay");
        row("CUPTI's one place", record("rival init steps=1"), "A=", 3, "another profiler holds CUPTI");
        row("command", capture("", {"/absent"}), "A=", 2, "cannot run /absent");
        row("injection", record("init"), "NVTX_INJECTION64_PATH=/nsys.so", 2,
            "another tool has set NVTX_INJECTION64_PATH");
        row("directory", capture("-o /dev/null/out", {"true"}), "A=", 2, "cannot write to /dev/null/out");
        row("unit", capture("--duration soon", {"true"}), "A=", 2, "--duration takes seconds");
        row("range", capture("--skip 3", {"true"}), "A=", 2, "--skip requires --range");
    }

    void reportsMissingDependency()
    {
        QFETCH(QStringList, arguments);
        QFETCH(QString, variable);
        QFETCH(QString, message);
        Command run(arguments, {variable});
        QTEST(run.finish(), "status");
        QVERIFY2(run.errors().contains(message), qPrintable(run.errors()));
    }

    void runsTheCommandWithNoDriver()
    {
        if (QLibrary("cuda", 1).load())
            QSKIP("this machine has a driver");
        Command run(capture("-o out", {"sh", "-c", "test -f \"$CUDA_INJECTION64_PATH\" && echo set"}),
                    {"LD_LIBRARY_PATH="});
        QCOMPARE(run.nextLine(), "set");
        QCOMPARE(run.finish(), 3);
        QVERIFY(run.errors().contains("no NVIDIA driver"));
    }
};

WARPTALLY_REGISTER_TEST(TestCapture)
#include "tst_capture.moc"
