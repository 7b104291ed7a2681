// The ledger, time, steps, findings and diff tell the same story of every public trace in ../shared.
#include "tests/support/corpus.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <fstream>
#include <set>

using namespace warptally;
using namespace warptally::testing;

namespace {

qint64 sumField(const QJsonValue &rows, const char *key)
{
    qint64 sum = 0;
    for (const QJsonValue row : rows.toArray())
        sum += row[key].toInteger();
    return sum;
}

qint64 toNanoseconds(const QJsonValue &milliseconds)
{
    return std::llround(milliseconds.toDouble() * 1e6);
}

} // namespace

class TestAgreement : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        if (!std::filesystem::exists(getSharedPath("traces/MANIFEST.tsv")))
            QSKIP("the corpus is not in ../shared");
    }

    /// Each file with GPU activities, and each directory of them.
    void matchesTotalsAcrossReports_data()
    {
        QTest::addColumn<bool>("unused");
        std::set<std::string> paths;
        std::ifstream manifest(getSharedPath("traces/MANIFEST.tsv"));
        for (std::string line; std::getline(manifest, line);) {
            const std::filesystem::path file = line.substr(0, line.find('\t'));
            if (!std::filesystem::is_regular_file(getSharedPath("traces") / file))
                continue;
            paths.insert(file);
            if (file.parent_path().has_parent_path() &&
                std::distance(std::filesystem::directory_iterator(getSharedPath("traces") / file.parent_path()), {}) >
                    1)
                paths.insert(file.parent_path());
        }
        QVERIFY(paths.size() > 30);
        for (const std::string &path : paths)
            QTest::newRow(path.c_str()) << true;
    }

    void matchesTotalsAcrossReports()
    {
        const std::string path = getSharedPath("traces") / QTest::currentDataTag();
        const ProcessResult ledgerOutcome = runWarptally({"report", "ledger", path});
        QVERIFY(std::ranges::contains(std::array{0, 2, 3, 4}, ledgerOutcome.status));
        const QJsonValue ledger = ledgerOutcome.json();
        if (ledger["all_measured"]["busy_ms"].toDouble() == 0)
            QSKIP("it is not one run with a GPU timeline");
        const bool hasSteps = ledger["all_steady"].isObject();
        const std::string set = hasSteps ? "steady" : "measured";
        const QJsonValue block = ledger[QString::fromStdString("all_" + set)];
        const auto getReport = [&](const char *kind) {
            return runWarptally({"report", kind, path, "--in", set}).json();
        };

        const QJsonValue ranks = getReport("time")["ranks"];
        const qint64 busy = sumField(ranks, "busy_ns");
        const qint64 idle = sumField(ranks, "idle_ns");
        QCOMPARE(toNanoseconds(block["busy_ms"]), busy);
        if (hasSteps)
            QCOMPARE(toNanoseconds(block["idle_ms"]), idle);

        // Steps are means over the ranks, each rounded to a nanosecond.
        qint64 rankCount = 0;
        qint64 gpuCount = 0;
        for (const QJsonValue rank : ranks.toArray()) {
            rankCount += rank["busy_ns"].toInteger() > 0;
            gpuCount += rank["gpu_count"].toInteger();
        }
        const QJsonArray steps = getReport("steps")["steps"].toArray();
        const qint64 tolerance = rankCount * steps.size();
        QCOMPARE_LE(std::abs(sumField(steps, "busy_ns") * rankCount - busy), tolerance);
        QCOMPARE_LE(std::abs(sumField(steps, "idle_ns") * rankCount - idle), tolerance);

        static const QStringList idleKinds{"host_stall", "host_bound", "blocking_calls", "launch_gaps", "stream_waits"};
        const QJsonValue findings = getReport("findings");
        double idleShare = findings["unknown_idle_share_of_wall"].toDouble();
        for (const QJsonValue finding : findings["findings"].toArray()) {
            const double share = finding["share_of_wall"].toDouble();
            QCOMPARE_LE(std::abs(share * double(busy + idle) / double(gpuCount) - finding["cost_ns"].toDouble()), 1.0);
            idleShare += idleKinds.contains(finding["kind"].toString()) ? share : 0;
        }
        QCOMPARE_LE(idleShare, double(idle) / double(busy + idle) + 1e-9);

        const QJsonValue diff = runWarptally({"diff", path, path, "--in", set}).json();
        QCOMPARE(diff["base"]["ns"].toInteger(), block["gpu_ns"].toInteger());
        QCOMPARE(diff["step"]["delta_mean_ns"].toInteger(), 0);
        QJsonArray comparable;
        for (const QJsonValue step : steps) {
            if (step["comparable"].toBool())
                comparable.append(step);
        }
        const QJsonArray &compared = comparable.isEmpty() ? steps : comparable;
        QCOMPARE_LE(
            std::abs(diff["step"]["base_mean_ns"].toInteger() - sumField(compared, "step_ns") / compared.size()), 1);
    }

    void findsTheKnownSteps_data()
    {
        QTest::addColumn<int>("stepCount");
        QTest::newRow("kineto/sglang-prefill-decode") << 6;
        QTest::newRow("kineto/hta-ns-resolution-ddp") << 5;
    }

    void findsTheKnownSteps()
    {
        const QJsonValue steps =
            runWarptally({"report", "steps", getSharedPath("traces") / QTest::currentDataTag()}).json();
        QTEST(int(steps["steps"].toArray().size()), "stepCount");
    }
};

WARPTALLY_REGISTER_TEST(TestAgreement)
#include "tst_agreement.moc"
