#include "capture/client/discovery.h"
#include "capture/client/live_trace.h"
#include "capture/client/recording.h"
#include "capture/client/window_files.h"
#include "loaders/recipe/recipe_reader.h"
#include "model/analysis/analysis.h"
#include "model/session/session.h"
#include "tests/capture/harness.h"
#include "tests/support/test_main.h"

#include <QDir>
#include <QTest>

#include <csignal>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace harness;
using namespace warptally;

/// Windows from a program that is already running, through the command line and through the client library.
class TestAttach : public QObject
{
    Q_OBJECT

    std::optional<Sandbox> m_sandbox;
    std::optional<Command> m_program;

    /// Returns the pid of the first process that serves.
    QString serve(const QString &actions, const QStringList &options = {}, const QStringList &variables = {})
    {
        m_program.emplace(QStringList{"capture"} + options + QStringList{"--"} + makeFakeCommand(actions), variables);
        return m_program->nextLine();
    }

    static QStringList attach(const QString &pid, const QString &options = {})
    {
        return QStringList{"attach", pid, "-o", "out"} + options.split(' ', Qt::SkipEmptyParts);
    }

    static TraceFile window(int number, int rank = 0)
    {
        return TraceFile(QString("out/window%1-rank%2.json.gz").arg(number).arg(rank));
    }

    static Json processes()
    {
        Command list({"attach", "--json"});
        list.finish();
        return Json::parse(list.readAll().toStdString())["processes"];
    }

    template <typename Condition>
    static bool pollUntil(capture::Recording &recording, Condition isMet)
    {
        return QTest::qWaitFor([&] { return recording.poll(), isMet(); }, timeoutMs);
    }

private slots:
    void init() { m_sandbox.emplace(); }

    void cleanup()
    {
        m_program.reset();
        m_sandbox.reset();
    }

    void takesFiveWindowsFromTwoRanks()
    {
        const QString pid = serve("job=2 graph=old graph=decode push=serving serve");
        m_program->nextLine();
        for (int number = 1; number <= 5; ++number) {
            QCOMPARE(Command(attach(pid, "--range ^step --count 12")).finish(), 0);
            for (int rank = 0; rank < 2; ++rank) {
                const TraceFile trace = window(number, rank);
                QCOMPARE(trace.root["distributedInfo"], (Json{{"rank", rank}, {"world_size", 2}}));
                QCOMPARE(trace.about()["warnings"], Json::array());
                QCOMPARE(trace.slices("serving").at(0)["args"]["clipped"], true);
                QCOMPARE(trace.activitiesPerStep().size(), 12U);
                for (const auto &[step, count] : trace.activitiesPerStep())
                    QCOMPARE(count, 7);
                const std::map<double, std::string> lineage{{100, "decode > nn.Module: blocks.0.mlp > aten::addmm"},
                                                            {200, "decode > sample"},
                                                            {300, "decode > MmBackward0"}};
                for (const Json &kernel : trace.slices("fused")) {
                    QCOMPARE(trace.getLineage(kernel), lineage.at(kernel["dur"]));
                    QCOMPARE(trace.getLaunch(kernel)["name"], "cudaGraphLaunch");
                }
            }
        }
        QCOMPARE(m_program->finish(), 0);

        constexpr std::int64_t steps = 5 * 2 * 12;
        const std::map<std::string, std::int64_t> units{{"blocks.3.attn: aten::mm (context)", steps * 30'000},
                                                        {"step * (context)", steps * 10'000},
                                                        {"blocks.0.mlp: aten::addmm (graph_node)", steps * 100'000},
                                                        {"sample (graph_node)", steps * 200'000},
                                                        {"decode: MmBackward0 (graph_node)", steps * 300'000}};
        QCOMPARE(getUnits("out"), units);
        QCOMPARE(Command({"cut", "out", "--in", "measured", "-o", "cut"}).finish(), 0);
        QCOMPARE(getUnits("cut"), units);
        Command byRank({"report", "pivot", "out", "--by", "rank"});
        QCOMPARE(byRank.finish(), 0);
        const Json report = Json::parse(byRank.readAll().toStdString());
        QCOMPARE(report["rows"].size(), 2U);
        QCOMPARE(report["health"]["warnings"], Json::array());
    }

    void listsAndReachesAJob()
    {
        QCOMPARE(processes(), Json::array());
        const QString pid = serve("job=2 serve");
        m_program->nextLine();
        const Json listed = processes();
        QCOMPARE(listed.size(), 2U);
        QCOMPARE(listed[1]["rank"], 1);
        QCOMPARE(listed[1]["state"], "dormant");
        QCOMPARE(listed[1]["gpus"], R"([{"id": 0, "name": "Synthetic GPU"}])"_json);
        Command table({"attach"});
        QCOMPARE(table.finish(), 0);
        QVERIFY(
            QString(table.readAll())
                .contains(QRegularExpression(pid + " +[01]  dormant +0: Synthetic GPU  fake-program job=2 serve\n")));

        QCOMPARE(Command(attach(QString::number(m_program->processId()), "--duration 1")).finish(), 0);
        for (const char *edge : {"start_ns", "end_ns"})
            QCOMPARE(window(1, 0).about()[edge], window(1, 1).about()[edge]);
        QCOMPARE(Command(attach(pid, "--only --range step")).finish(), 0);
        QCOMPARE(QDir("out").entryList(QDir::Files).size(), 3);
    }

    void snapshotsGrowWhileItRecords()
    {
        const pid_t pid = serve("init serve").toInt();
        capture::Recording recording({});
        recording.add(std::move(capture::connectTo(pid).at(0)));
        const auto activities = [](const std::vector<capture::RankCapture> &snapshot) {
            return snapshot.empty() ? 0 : capture::selectEvents(snapshot[0]).activities.size();
        };
        QVERIFY(pollUntil(recording, [&] { return activities(recording.snapshot()) > 0; }));
        const std::vector<capture::RankCapture> early = recording.snapshot();
        const std::size_t earlyCount = activities(early);
        QVERIFY(pollUntil(recording, [&] { return activities(recording.snapshot()) > earlyCount; }));
        QCOMPARE(capture::listProcesses().at(0).state, capture::Process::State::Recording);

        Command latecomer(attach(QString::number(pid)));
        QCOMPARE(latecomer.finish(), 3);
        QVERIFY(latecomer.errors().contains("being recorded already"));

        recording.stop();
        QVERIFY(pollUntil(recording, [&] { return recording.isDrained(); }));
        QCOMPARE(recording.snapshot().at(0).ending, capture::RankCapture::Ending::Request);
        QCOMPARE(activities(early), earlyCount);
    }

    void matchesLiveAndSavedTrace()
    {
        const pid_t pid = serve("init graph=decode push=serving serve").toInt();
        capture::Recording recording({});
        recording.add(std::move(capture::connectTo(pid).at(0)));
        QVERIFY(pollUntil(recording, [&] {
            const auto windows = recording.snapshot();
            return !windows.empty() && windows[0].batches.size() > 3 &&
                   capture::selectEvents(windows[0]).activities.size() > 100;
        }));
        recording.stop();
        QVERIFY(pollUntil(recording, [&] { return recording.isDrained(); }));
        std::vector<capture::RankCapture> windows = recording.snapshot();
        capture::saveWindow(windows, "out");

        Progress progress;
        const Analysis analysis = Session(capture::buildLiveTrace(windows, progress).value(), {}).getAnalysis(progress);
        const Rank &rank = analysis.trace->ranks.front();
        std::map<std::string, std::int64_t> units;
        for (Row row = 0; row < rank.activities.size(); ++row) {
            const auto text = [&](Dimension dimension) {
                return analysis.activityTable->getText(RankId{}, dimension, row);
            };
            if (text(Dimension::Kind) == "kernel")
                units[text(Dimension::Unit) + " (" + text(Dimension::Method) + ")"] += rank.activities.duration[row];
        }
        QCOMPARE(units, getUnits("out"));
        const Analysis saved = Session({{"out"}}, progress).getAnalysis(progress);
        const auto collectSizes = [](const Analysis &source) {
            const Rank &only = source.trace->ranks.front();
            std::multiset<std::string> sizes;
            for (Row row = 0; row < only.activities.size(); ++row)
                sizes.insert(source.activityTable->getText(RankId{}, Dimension::Shape, row) +
                             std::string(only.argument(only.activities.slice[row], "grid")));
            return sizes;
        };
        QVERIFY(collectSizes(analysis).contains("[[2, 3], [3, 4]][132, 2, 1]"));
        QVERIFY(collectSizes(analysis) == collectSizes(saved));

        QVERIFY(!capture::keepLatest(windows, 1'000'000'000));
        const TimeRange whole = windows[0].span;
        QVERIFY(capture::keepLatest(windows, 1));
        QVERIFY(windows[0].span.start > whole.start);
    }

    void enforcesMemoryCapOnStalledClient()
    {
        const pid_t pid = serve("init serve flood serve", {"--memory", "1"}).toInt();
        capture::Recording recording({});
        recording.add(std::move(capture::connectTo(pid).at(0)));
        QVERIFY(pollUntil(recording, [&] { return !recording.snapshot().empty(); }));
        m_program->sendLine();
        QCOMPARE(m_program->nextLine().toInt(), pid); // The flood ends only with tracing.
        QVERIFY(pollUntil(recording, [&] { return recording.isDrained(); }));
        QCOMPARE(recording.snapshot().at(0).ending, capture::RankCapture::Ending::MemoryCap);
    }

    void survivesAKilledClient()
    {
        const QString pid = serve("init serve");
        Command client(attach(pid));
        QVERIFY(client.waitForError("recording"));
        client.kill();
        QVERIFY(client.waitForFinished(timeoutMs));
        QCOMPARE(Command(attach(pid, "--range step")).finish(), 0);
        QCOMPARE(window(1).slices("kernel").size(), 2U);
        QCOMPARE(m_program->finish(), 0);
    }

    void savesTheWindowOfAKilledProgram()
    {
        const QString pid = serve("init serve steps=2 delivered kill");
        Command client(attach(pid));
        QVERIFY(client.waitForError("recording"));
        m_program->sendLine();
        QCOMPARE(client.finish(), 4);
        QCOMPARE(window(1).about()["ended_by"], "lost");
        Command ledger({"report", "ledger", "out"});
        QCOMPARE(ledger.finish(), 4);
        QVERIFY(ledger.errors().contains("the capture was cut short: the process was killed"));
        QVERIFY(window(1).slices("kernel").size() >= 4);
        QCOMPARE(processes(), Json::array());
    }

    void endsCaptureOnInterrupt()
    {
        Command client(attach(serve("init serve steps=1 serve")));
        QVERIFY(client.waitForError("recording"));
        m_program->sendLine();
        m_program->nextLine();
        ::kill(static_cast<pid_t>(client.processId()), SIGINT);
        QCOMPARE(client.finish(), 0);
        QCOMPARE(window(1).about()["ended_by"], "request");
    }

    void dropsAWrongLinkAndKeepsTheLineage()
    {
        const QString pid = serve("init graph=decode update serve", {}, {"FAKE_CUPTI_QUIRK=wrong-ids"});
        QCOMPARE(Command(attach(pid, "--range step")).finish(), 0);
        Command client(attach(pid, "--range step --count 50"));
        QCOMPARE(client.finish(), 0);
        QVERIFY(client.errors().contains("tied to the wrong launch"));
        const TraceFile trace = window(2);
        const Json kernel = trace.slices("fused").at(0);
        QVERIFY(!kernel["args"].contains("correlation"));
        QVERIFY(trace.getLineage(kernel).starts_with("decode > "));
        QVERIFY(client.errors().contains("updated after its capture: 3"));
        QCOMPARE(getUnits("out/window2-rank0.json.gz").at("sample (graph_node)") % 200'000, 0);
    }

    void shutsOutOtherProfilersAndSaysSo()
    {
        QCOMPARE(serve("init rival"), "rival 39 0");
        QCOMPARE(m_program->finish(), 0);
        QVERIFY(m_program->errors().contains("--no-lineage"));
    }

    void releasesCuptiWithoutLineage()
    {
        const QString pid = serve("init graph=decode serve rival serve", {"--no-lineage"});
        QCOMPARE(Command(attach(pid, "--range step")).finish(), 0);
        QCOMPARE(window(1).slices("fused").size(), 3U);
        QCOMPARE(window(1).about()["graph_nodes"], Json::array());
        QCOMPARE(processes().at(0)["state"], "dormant"); // It answers only once it has let go of CUPTI.

        m_program->sendLine();
        QCOMPARE(m_program->nextLine(), "rival 0 0"); // Subscribed, and with the default kind of thread id.
        Command refused(attach(pid));
        QCOMPARE(refused.finish(), 3);
        QVERIFY(refused.errors().contains("another profiler holds CUPTI"));
        QCOMPARE(m_program->finish(), 0);
    }

    void explainsAProcessWithNoAgent()
    {
        const QString withoutCuda = serve("serve");
        Command early(attach(withoutCuda));
        QCOMPARE(early.finish(), 3);
        QVERIFY(early.errors().contains("has not started CUDA yet"));

        const QString own = QString::number(::getpid());
        Command plain(attach(own));
        QCOMPARE(plain.finish(), 3);
        QCOMPARE(plain.errors(), "warptally: Process " + own +
                                     " was not started with Warptally's agent, and it cannot "
                                     "be added now. Restart it with `warptally capture -- COMMAND`.\n");
    }

    void refusesADirectoryThatOthersCouldReach()
    {
        QVERIFY(::mkdir("open", 0700) == 0 && ::chmod("open", 0755) == 0);
        QVERIFY(::mkdir("private", 0700) == 0 && ::symlink("private", "link") == 0);
        for (const QString directory : {"open", "link", "link/"}) {
            Command run({"capture", "--", "true"}, {"WARPTALLY_DIR=" + m_sandbox->path(directory)});
            QCOMPARE(run.finish(), 2);
            QVERIFY(run.errors().contains("mode 0700"));
        }
    }

    void rejectsPeerOfOtherUser()
    {
        if (::geteuid() != 0)
            QSKIP("only root can act as two users");
        const std::string path = m_sandbox->path("socket").toStdString();
        const wire::Descriptor listener = wire::listenAt(path);
        QVERIFY(::chmod(".", 0777) == 0 && ::chmod(path.c_str(), 0777) == 0);
        const pid_t child = ::fork();
        if (child == 0)
            ::_exit(::seteuid(65534) == 0 && !wire::Channel::connectTo(path) && errno == EACCES ? 0 : 1);
        int status = -1;
        ::waitpid(child, &status, 0);
        QCOMPARE(status, 0);
        const auto own = wire::Channel::connectTo(path);
        QVERIFY(wire::Channel::accept(listener));
        QVERIFY(!wire::Channel::accept(listener));
    }
};

WARPTALLY_REGISTER_TEST(TestAttach)
#include "tst_attach.moc"
