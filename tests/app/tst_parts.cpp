// A ledger is the same whether its ranks are in memory together, come one after another, or are merged from parts.
#include "model/reports/report_output.h"
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QProcess>
#include <QStandardPaths>

#include <format>

using namespace warptally;
using namespace warptally::testing;

namespace {

constexpr std::string_view rules = "[[role]]\nname = 'tail'\nrange = '^tail'\n"
                                   "[[field]]\npattern = '^tail (?<n>[0-9])'\n"
                                   "[[pivot]]\nname = 'p'\nby = ['rank', 'n', 'unit']\n";
constexpr std::string_view steadyPivot =
    "[[pivot]]\nname = 'q'\nin = 'steady'\nby = ['window', 'unit']\nwhere = { family = 'other' }\n";

/// Steps that overlap on two streams, after a slow first. Each replays graphs, which ranks meet in different orders.
TraceBuilder makeRandomRank(std::mt19937 &random, int rank, int world, const std::string &marker)
{
    TraceBuilder builder;
    builder.pid = builder.tid = 100 + rank;
    builder.header = std::format("\"distributedInfo\": {{\"rank\": {}, \"world_size\": {}}},", rank, world);
    Ns now = Ns(random() % 500) * us;
    const auto run = [&](const std::string &name, const char *category = "kernel") {
        const Ns start = now += Ns(random() % 5000);
        builder.activity(name, {start, now += 40 * us + Ns(random() % 9000)}, category);
    };
    if (random() % 2 == 0) {
        builder.skipCall();
        for (const char *name : {"g0_b", "g0_c"})
            run(name);
    }
    for (int step = 0; step < 6; ++step) {
        const Ns start = now;
        builder.stream = 7;
        for (const int graph : {rank % 2, 2}) {
            builder.call(now, "cudaGraphLaunch");
            for (const char *name : {"a", "b", "c"})
                run(std::format("g{}_{}", graph, name));
        }
        now += step == 0 ? 900 * us : 0;
        builder.range(std::format("tail {}", step % 2), {now, now + 10}).call(now + 1);
        run("Memcpy", "gpu_memcpy");
        builder.stream = 8;
        builder.kernel("sgemm", now - 5, {now, now + 60 * us});
        if (!marker.empty())
            builder.range(marker + std::to_string(step), {start, now});
    }
    return builder;
}

struct Job {
    Job(unsigned seed, const std::string &marker, int world = 3)
    {
        std::mt19937 random(seed);
        for (int rank = 0; rank < world; ++rank)
            files.push_back(directory.write(std::format("traces/rank{}.json", rank),
                                            makeRandomRank(random, rank, world, marker).json()));
        std::filesystem::create_directory(directory.path("parts"));
        setRecipe({});
    }

    void setRecipe(const std::string &text) { directory.write("recipe.toml", recipe = "version = 1\n" + text); }
    [[nodiscard]] std::string getPart(std::size_t rank) const
    {
        return directory.path(std::format("parts/{}.json", rank));
    }

    [[nodiscard]] ProcessResult makePart(std::size_t rank) const
    {
        return runWarptally({"report", "ledger", files[rank], "--recipe", directory.path("recipe.toml"), "--part", "-o",
                             getPart(rank)});
    }

    [[nodiscard]] ProcessResult merged(const std::string &format = "json") const
    {
        for (std::size_t rank = 0; rank < files.size(); ++rank)
            std::ignore = makePart(rank);
        return runWarptally({"merge", directory.path("parts"), "--format", format});
    }

    [[nodiscard]] QByteArray streamed() const
    {
        return stripTimestamp(
            runWarptally({"report", "ledger", directory.path("traces"), "--recipe", directory.path("recipe.toml")})
                .out);
    }

    [[nodiscard]] QByteArray together(Format format = Format::Json) const
    {
        return stripTimestamp(
            QByteArray::fromStdString(writeLedgerReport(analysePaths({directory.path("traces")}, recipe), format)));
    }

    TemporaryDirectory directory;
    Paths files;
    std::string recipe;
};

} // namespace

class TestParts : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void matchesInMemoryStreamedAndMergedLedgers_data()
    {
        QTest::addColumn<QString>("marker");
        QTest::addColumn<QString>("recipe");
        const QString both = QString::fromStdString(std::string(rules).append(steadyPivot));
        QTest::newRow("no recipe") << "ProfilerStep#"
                                   << "";
        QTest::newRow("roles and pivots") << "ProfilerStep#" << both;
        QTest::newRow("the user's own range") << "step " << both;
        QTest::newRow("a marker of the recipe's") << "step "
                                                  << "[windows.steady]\nmarker = '^step'\nskip = 2\ntake = 9\n" + both;
        QTest::newRow("time windows") << "step "
                                      << "origin_ns = '1700000000000000000'\n[windows.steady]\nspans_ns = [[900000, "
                                         "1700000], [2000000, 2500000]]\n" +
                                             both;
    }

    void matchesInMemoryStreamedAndMergedLedgers()
    {
        QFETCH(QString, marker);
        QFETCH(QString, recipe);
        for (unsigned seed = 0; seed < 4; ++seed) {
            Job job(seed, marker.toStdString());
            job.setRecipe(recipe.toStdString());
            const QByteArray expected = job.together();
            QVERIFY(expected.contains("_steady\": {") && expected.contains("graph 3 #1"));
            QCOMPARE(job.streamed(), expected);
            const ProcessResult merged = job.merged();
            QVERIFY(merged.json().isObject());
            QCOMPARE(stripTimestamp(merged.out), expected);
            QCOMPARE(job.merged("md").out, job.together(Format::Markdown));
        }
    }

    void ranksAreReadAgainWhereOneReadingIsNotEnough()
    {
        Job periodic(1, "");
        QVERIFY(periodic.together().contains("period of the kernel stream"));
        QCOMPARE(periodic.streamed(), periodic.together());
        const ProcessResult merged = periodic.merged();
        QVERIFY(merged.status == 0 && merged.errors.contains("'steady' is left out") &&
                !merged.out.contains("all_steady"));

        Job timed(2, "ProfilerStep#");
        timed.setRecipe("[windows.early]\nspans_ns = [[100000, 1500000]]\n");
        QCOMPARE(timed.streamed(), timed.together());
        const ProcessResult refused = timed.makePart(0);
        QVERIFY(refused.status == 2 && refused.errors.contains("origin_ns"));

        // A later capture of rank 0, and a file that cannot be read.
        Job untidy(3, "ProfilerStep#");
        TraceBuilder later;
        later.range("ProfilerStep#9", {second, second + 50}).kernel("sgemm", second, {second + 5, second + 90});
        untidy.directory.write("traces/rank0.later.json", later.json());
        untidy.directory.write("traces/rank7.json.gz", gzip(later.json()).substr(0, 12));
        QCOMPARE(untidy.streamed(), untidy.together());
    }

    void mergesOverlappingSteps()
    {
        const Job job(4, "ProfilerStep#", 2);
        TraceBuilder builder;
        builder.header = "\"distributedInfo\": {\"rank\": 1},";
        // The kernel with no launch starts while both the slow first step and the second are on the GPU.
        builder.range("ProfilerStep#0", {0, 10})
            .kernel("a", 1, {100, 9000 * us})
            .skipCall()
            .activity("stray", {8600 * us, 8700 * us});
        for (Ns step = 1; step < 6; ++step)
            builder.range(std::format("ProfilerStep#{}", step), {10 * step, 10 * step + 10})
                .kernel("a", 10 * step, {(8000 + 500 * step) * us, (8400 + 500 * step) * us});
        job.directory.write("traces/rank1.json", builder.json());
        QCOMPARE(job.streamed(), job.together());
        QCOMPARE(stripTimestamp(job.merged().out), job.together());
    }

    void mergesPartsInStages()
    {
        const Job job(5, "ProfilerStep#");
        std::ignore = job.merged();
        const std::string both = job.directory.path("both.json");
        QCOMPARE(runWarptally({"merge", job.getPart(2), job.getPart(0), "--part", "-o", both}).status, 0);
        QCOMPARE(stripTimestamp(runWarptally({"merge", job.getPart(1), both}).out), job.together());
    }

    void reportsMergeErrors()
    {
        Job job(6, "ProfilerStep#");
        std::ignore = job.merged();
        const auto failure = [&](std::vector<std::string> words) {
            words.insert(words.begin(), "merge");
            const ProcessResult outcome = runWarptally(words);
            return outcome.out.isEmpty() ? QString::number(outcome.status) + outcome.errors : QString();
        };
        const auto says = [](const QString &text, int status, const std::string &words) {
            return text.startsWith(QString::number(status)) && text.contains(QString::fromStdString(words));
        };
        const std::string parts = job.directory.path("parts");
        QVERIFY(says(failure({job.getPart(0), job.getPart(2)}), 2, "no part for rank 1."));
        QVERIFY(says(failure({job.getPart(0)}), 2, "no part for ranks 1-2."));
        QCOMPARE(failure({job.getPart(0), job.getPart(2), "--ranks", "0,2"}), QString());
        QVERIFY(says(failure({parts, "--ranks", "0-1"}), 2, "rank 2, which is not expected"));
        QVERIFY(says(failure({parts, job.getPart(1)}), 2, "rank 1 is in both " + job.getPart(1)));
        QVERIFY(says(failure({parts, "-o", job.getPart(1)}), 2, "is one of the parts"));
        QVERIFY(says(failure({job.files[0]}), 3, job.files[0].string() + ": this is no part"));
        QVERIFY(says(failure({job.getPart(7)}), 3, job.getPart(7)));

        const std::string whole = readBytes(job.getPart(1));
        for (const std::size_t length : {std::size_t{0}, std::size_t{9}, whole.size() / 2, whole.size() - 2}) {
            job.directory.write("parts/1.json", whole.substr(0, length));
            QVERIFY(says(failure({job.getPart(0), job.getPart(1), job.getPart(2)}), 3,
                         job.getPart(1) + ": this part is cut short"));
        }
        for (const QByteArray signatureTable : {"8", "1.5", "-1", "4294967297", "92233720368547758070"}) {
            job.directory.write(
                "parts/1.json",
                QByteArray::fromStdString(whole).replace("\"survey\":1", "\"survey\":" + signatureTable).toStdString());
            QVERIFY(says(failure({parts}), 3, job.getPart(1) + ": this part is damaged"));
        }

        const Job larger(6, "ProfilerStep#", 4);
        QCOMPARE(larger.makePart(3).status, 0);
        QVERIFY(says(failure({job.getPart(0), larger.getPart(3)}), 2, larger.getPart(3) + " is of another run"));
        job.setRecipe(std::string(rules));
        QCOMPARE(job.makePart(1).status, 0);
        QVERIFY(says(failure({parts}), 2, job.getPart(1) + " was made with another recipe"));
    }

    // Later releases must open this file as it is. It names dimensions, and so outlives any change to their order.
    void opensVersion1Part()
    {
        const ProcessResult merged =
            runWarptally({"merge", WARPTALLY_SOURCE_DIR "/tests/fuzz/seeds/part/ledger.json", "--ranks", "1-2"});
        const QJsonValue unit = merged.json()["all_measured"]["by_unit"][0];
        QCOMPARE(unit["unit"], "graph 1 #1: f(\"a\")");
        QCOMPARE(unit["families"]["other"], 0.002);
        QCOMPARE(unit["ns"], 2000);
    }

    void reportsTruncationAfterMerge()
    {
        const Job job(7, "ProfilerStep#");
        const std::string whole = readBytes(job.files[1]);
        job.directory.write("traces/rank1.json", whole.substr(0, whole.size() - 200));
        QCOMPARE(job.makePart(1).status, 4);
        const ProcessResult merged = job.merged();
        QCOMPARE(merged.status, 4);
        QCOMPARE(stripTimestamp(merged.out), job.together());
    }

    void runsMpirunExample()
    {
        if (QStandardPaths::findExecutable("mpirun").isEmpty())
            QSKIP("Open MPI is not installed");
        Job job(8, "ProfilerStep#", 5);
        job.setRecipe(std::string(rules));
        job.directory.write("traces/config.json", "{}");
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("WARPTALLY", WARPTALLY_PROGRAM);
        environment.insert("MPIRUN", "mpirun --allow-run-as-root --oversubscribe --mca plm isolated -np 3");
        QProcess script;
        script.setProcessEnvironment(environment);
        script.start(WARPTALLY_SOURCE_DIR "/examples/cluster/ledger-mpirun.sh",
                     {job.directory.path("traces").c_str(), job.directory.path("my ledger.json").c_str(), "--recipe",
                      job.directory.path("recipe.toml").c_str()});
        QVERIFY(script.waitForFinished(120'000));
        QVERIFY2(script.exitCode() == 0, script.readAllStandardError().constData());
        QCOMPARE(stripTimestamp(QByteArray::fromStdString(readBytes(job.directory.path("my ledger.json")))),
                 job.together());
    }
};

WARPTALLY_REGISTER_TEST(TestParts)
#include "tst_parts.moc"
