#include "capture/client/discovery.h"
#include "capture/client/recording.h"
#include "tests/capture/harness.h"
#include "tests/support/test_main.h"

#include <QDir>
#include <QTest>

using namespace harness;
using namespace warptally;

class TestRingBuffer : public QObject
{
    Q_OBJECT

    std::optional<Sandbox> m_sandbox;

    static QStringList makeCapture(const QString &options, const QString &actions)
    {
        return ("capture -o out " + options + " --").split(' ') + makeFakeCommand(actions);
    }

    static TimeRange getSpan(const TraceFile &file)
    {
        return {std::stoll(file.about()["start_ns"].get<std::string>()),
                std::stoll(file.about()["end_ns"].get<std::string>())};
    }

private slots:
    void init() { m_sandbox.emplace(); }

    void cleanup() { m_sandbox.reset(); }

    void savesTheLatestPartOnAttach()
    {
        Command program(makeCapture("--ring 300ms", "job=2 graph=decode serve"));
        const QString pid = program.nextLine();
        program.nextLine();
        QTest::qWait(1000);
        QVERIFY(!QDir("out").exists());
        for (int round = 0; round < 2; ++round)
            QCOMPARE(Command({"attach", pid}).finish(), 0);
        QCOMPARE(Command({"attach", pid, "--duration", "1"}).finish(), 2);
        QCOMPARE(program.finish(), 0);
        QCOMPARE(QDir("out").entryList(QDir::Files).size(), 4);
        for (int rank = 0; rank < 2; ++rank) {
            const TraceFile first(QString("out/window1-rank%1.json.gz").arg(rank));
            QCOMPARE(getSpan(first).length(), 300 * millisecond);
            QCOMPARE_LE(getSpan(first).end, getSpan(TraceFile(QString("out/window2-rank%1.json.gz").arg(rank))).start);
            const auto steps = first.activitiesPerStep();
            QVERIFY(!steps.empty() && !steps.contains("step 0"));
            // A copy, two kernels, a memset and three graph nodes.
            for (const auto &[name, activityCount] : steps)
                QCOMPARE(activityCount, 7);
        }
    }

    void savesEveryRankWhenOneIsSlow()
    {
        // Steps take 20 ms, and one of rank 1 takes 1.5 s. The threshold is far above any delay of the machine's.
        Command program(makeCapture("--ring 4s --trigger-slow 5000", "job=2 paced=30 stall=1500 paced=150"));
        QCOMPARE(program.finish(), 0);
        QVERIFY2(program.errors().count("trigger: a step of 1.") == 1, qPrintable(program.errors()));
        QCOMPARE(QDir("out").entryList(QDir::Files).size(), 2);
        const TraceFile slowRank("out/window1-rank1.json.gz");
        for (const char *step : {"step 25", "step 29", "step 30", "step 31"})
            QVERIFY2(slowRank.activitiesPerStep().contains(step), step);
        QCOMPARE(getSpan(TraceFile("out/window1-rank0.json.gz")).end, getSpan(slowRank).end);
        QVERIFY(slowRank.root["traceEvents"].dump().contains("warptally trigger"));
    }

    void savesNothingWithoutATrigger()
    {
        Command program(makeCapture("--ring 1s --trigger-slow 5000", "init paced=40"));
        QCOMPARE(program.finish(), 0);
        QVERIFY(!QDir("out").exists());
        QCOMPARE(Command(makeCapture("--trigger-slow 10", "init")).finish(), 2);
        QCOMPARE(Command(makeCapture("--ring 0", "init")).finish(), 2);
    }

    void keepsOnlyTheRetainedRecords()
    {
        Command program(QStringList{"capture", "--"} + makeFakeCommand("init serve"));
        capture::Recording recording({.retention = 300 * millisecond});
        for (capture::AgentLink &link : capture::connectTo(program.nextLine().toInt()))
            recording.add(std::move(link));
        std::set<std::uint32_t> seen;
        std::size_t keptCount = 0;
        const auto hasWrappedAround = [&] {
            recording.poll();
            keptCount = 0;
            for (const capture::RankCapture &window : recording.snapshot()) {
                for (const auto &batch : window.batches) {
                    keptCount += batch->calls.size();
                    for (const wire::Call &call : batch->calls)
                        seen.insert(call.correlation);
                }
            }
            return keptCount > 0 && seen.size() > 5 * keptCount;
        };
        QVERIFY(QTest::qWaitFor(hasWrappedAround, timeoutMs));
        QVERIFY(!recording.isStopped());
        QCOMPARE(recording.snapshot().front().span.length(), 300 * millisecond);
    }
};

WARPTALLY_REGISTER_TEST(TestRingBuffer)
#include "tst_ring_buffer.moc"
