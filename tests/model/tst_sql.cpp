// `warptally query`, and the tables behind it.
#include "model/sql/query.h"
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <format>

#include <absl/strings/str_replace.h>

using namespace warptally;
using namespace warptally::testing;

class TestSql : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void readsThePivotsRows()
    {
        MultiRankTraceBuilder job;
        const TemporaryDirectory directory;
        job.write(directory);
        const auto rows = [&](const std::string &sql, const std::string &window = "measured=0:100s") {
            return runWarptally({"query", directory.path(), "--window", window, "--sql", sql}).json()["rows"];
        };
        QCOMPARE(collectSums(rows("SELECT rank || '|' || family AS name, sum(dur) AS ns FROM activity GROUP BY 1"),
                             "name", "ns"),
                 sumBy(analysePaths({directory.path()}), {"rank", "family"}));
        QCOMPARE(collectSums(rows("SELECT kind, count(*) AS n FROM slice GROUP BY kind"), "kind", "n"),
                 (Sums{{"kernel", 240}, {"API call", 240}, {"range", 20}}));
        QCOMPARE(rows("SELECT count(*) AS n FROM activity", "measured=0:10000.3ms")[0]["n"].toInt(), 4);
        // A unary plus keeps SQLite from taking the tables' shortcuts.
        for (const char *test :
             {"{0}a.rank = 2", "{0}a.id = b.launch_id + 0.0 OR {0}a.id = b.id",
              "{0}a.start >= b.start AND {0}a.start < b.start + b.dur",
              "{0}a.start > b.start - 0.5 AND {0}a.start <= b.start AND {0}a.rank = b.rank", "{0}a.id = b.launch_id"}) {
            const auto count = [&](const char *plus) {
                const std::string where = absl::StrReplaceAll(test, {{"{0}", plus}});
                return rows("SELECT count(*) AS n FROM activity b CROSS JOIN slice a WHERE " + where)[0]["n"].toInt();
            };
            QVERIFY(count("") > 0);
            QCOMPARE(count(""), count("+"));
        }
        for (const char *grouping :
             {"SELECT name, count(*), sum(dur) FROM slice GROUP BY {0}name",
              "SELECT name, count(*) FROM slice GROUP BY {0}name ORDER BY {0}name DESC",
              "SELECT name, count(*) FROM slice WHERE rank IN (2, 0) GROUP BY {0}name",
              "SELECT rank, kind, tid FROM slice GROUP BY {0}rank, {0}kind, {0}tid ORDER BY 1 DESC, 2, 3 DESC",
              "SELECT unit, stream, sum(dur) FROM activity WHERE start > 1e6 GROUP BY {0}unit, {0}stream",
              "SELECT s.name, sum(a.dur) FROM activity a JOIN slice s ON s.id = a.launch_id GROUP BY {0}s.name"}) {
            const QJsonArray grouped = rows(absl::StrReplaceAll(grouping, {{"{0}", ""}})).toArray();
            QVERIFY2(!grouped.isEmpty(), grouping);
            QCOMPARE(grouped, rows(absl::StrReplaceAll(grouping, {{"{0}", "+"}})).toArray());
        }
        QCOMPARE(rows("SELECT name FROM slice WHERE rank = 99 GROUP BY name"), QJsonArray());
        QCOMPARE(rows("SELECT 1 AS a, 2.5 AS a, NULL AS b, 'x' || char(34, 10) AS c")[0].toObject(),
                 (QJsonObject{{"a", 1}, {"a_2", 2.5}, {"b", QJsonValue()}, {"c", "x\"\n"}}));

        const std::string docs = readBytes(WARPTALLY_SOURCE_DIR "/docs/sql.md");
        QCOMPARE(getExampleQueries().size(), 10);
        for (const ExampleQuery &example : getExampleQueries()) {
            QVERIFY2(docs.contains(example.sql), std::string(example.title).c_str());
            QVERIFY2(rows(std::string(example.sql)).isArray(), std::string(example.title).c_str());
        }
    }

    void rejectsWrites()
    {
        const TemporaryDirectory directory;
        const auto trace = directory.write("t.json", TraceBuilder().kernel("k", 0, between(10, 100)).json());
        const std::string other = directory.path("other.db");
        for (const std::string &sql : std::vector<std::string>{
                 "DELETE FROM activity", "CREATE TEMP TABLE t(a)", "ATTACH '" + other + "' AS o",
                 "VACUUM INTO '" + other + "'", "PRAGMA query_only = 0", "SELECT 1; SELECT 2", "", "SELEC 1"}) {
            const ProcessResult outcome = runWarptally({"query", trace, "--sql", sql});
            QVERIFY2(outcome.status == 2 && outcome.out.isEmpty(), sql.c_str());
        }
        QVERIFY(!std::filesystem::exists(other));
        QVERIFY(runWarptally({"query", trace, "--sql", "SELECT * FROM kernels"})
                    .errors.contains("choose from activity, slice"));
    }

    void stopsOnCancel()
    {
        const Analysis analysis = analyseTrace(TraceBuilder().kernel("k", 0, between(10, 100)));
        Progress progress;
        const QuerySink sink{[&](const auto &) { progress.cancelled = true; }, [](auto &) { return true; }};
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, runQuery(analysis, analysis.set("measured"),
                                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
                                progress, sink));
    }
};

WARPTALLY_REGISTER_TEST(TestSql)
#include "tst_sql.moc"
