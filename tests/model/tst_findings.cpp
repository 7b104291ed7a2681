// What idle time and waiting are charged to, and what is advised. All traces are synthetic.
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <QRegularExpression>

using namespace warptally;
using namespace warptally::testing;

namespace {

Sums getIdleByCause(const TraceBuilder &builder)
{
    return collectSums(report("time", builder)["ranks"][0]["idle_by_cause"]);
}

QStringList getFindingKinds(const QJsonValue &findingsReport)
{
    QStringList kinds;
    for (const QJsonValue finding : findingsReport["findings"].toArray())
        kinds.append(finding["kind"].toString());
    return kinds;
}

std::string makeRankHeader(int rank, int worldSize)
{
    return std::format("\"distributedInfo\": {{\"rank\": {}, \"world_size\": {}}},", rank, worldSize);
}

} // namespace

class TestFindings : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void limitsLaunchGapLength()
    {
        TraceBuilder builder;
        builder.kernel("a", 0, between(10, 20)).kernel("b", 10, between(24, 30)).kernel("c", 20, between(9030, 9040));
        QCOMPARE(getIdleByCause(builder), (Sums{{"launch_gaps", 4 * us}, {"unknown", 9000 * us}}));
        const QJsonValue findings = report("findings", builder);
        QCOMPARE(getFindingKinds(findings), QStringList());
        QCOMPARE(findings["unknown_idle_share_of_wall"].toDouble(), 9000.0 / 9030);
    }

    void attributesLaunchCallTimeToHost()
    {
        TraceBuilder builder;
        builder.kernel("a", 0, between(10, 20))
            .slice("cuda_runtime", "cudaLaunchKernel", between(15, 80), "\"correlation\": 2");
        builder.skipCall().activity("b", between(83, 90));
        QCOMPARE(getIdleByCause(builder), (Sums{{"host_late", 60 * us}, {"launch_gaps", 3 * us}}));
    }

    void attributesGapToBlockingCopy()
    {
        TraceBuilder builder;
        builder.kernel("a", 0, between(10, 20))
            .slice("cuda_runtime", "cudaMemcpy", between(15, 5000), "\"correlation\": 2");
        builder.skipCall().activity("Memcpy HtoD (Pageable -> Device)", between(4900, 4990), "gpu_memcpy");
        QCOMPARE(getIdleByCause(builder), (Sums{{"blocking_sync_or_copy", 4880 * us}}));
        QCOMPARE(getFindingKinds(report("findings", builder)).first(), "blocking_calls");
    }

    void listsAllStragglers()
    {
        // Ranks 1 and 3 take turns at arriving 500 µs late.
        const TemporaryDirectory directory;
        for (int rank = 0; rank < 4; ++rank) {
            TraceBuilder builder{};
            builder.header = makeRankHeader(rank, 4);
            for (Ns call = 0, start = 0; call < 12; start += 1000 + 37 * call * call, ++call) {
                const Ns end = start + 1000 + 37 * call * call;
                const Ns arrival = end - (rank == 1 + 2 * (call % 2) ? 100 : 600);
                builder.kernel("sgemm", 10 * call, between(start + 1, arrival))
                    .kernel("ncclDevKernel_AllReduce_Sum", 10 * call + 5, between(arrival, end));
            }
            directory.write(std::format("rank{}.json", rank), builder.json());
        }
        QString text;
        for (const QJsonValue finding : report("findings", directory)["findings"].toArray())
            text += finding["kind"] == "straggler" ? finding["what"].toString() : QString();
        QVERIFY2(text.contains(QRegularExpression("\\b1\\b.*\\b3\\b|\\b3\\b.*\\b1\\b")), qPrintable(text));
        QVERIFY2(!text.contains(QRegularExpression("\\b[02]\\b[^.%]")), qPrintable(text));
    }

    void ignoresLateProfilerStart()
    {
        // Rank 1 begins to record 200 ms late, and rank 0 waits for it in the first call alone.
        const TemporaryDirectory directory;
        for (int rank = 0; rank < 2; ++rank) {
            TraceBuilder builder;
            builder.header = makeRankHeader(rank, 2);
            const Ns first = rank * 200'000;
            builder.kernel("ncclDevKernel_AllReduce_Sum", first * us + 1, between(first + 10, 200'100));
            builder.range("ProfilerStep#0", between(first, 200'051));
            for (Ns call = 0, start = 200'100; call < 10; start += 5000 + 7 * call * call, ++call) {
                const Ns end = start + 5000 + 7 * call * call;
                if (call > 0)
                    builder.range(std::format("ProfilerStep#{}", call), between(200'050 + call, 200'051 + call));
                builder.kernel("sgemm", (200'050 + call) * us, between(start, end - 20))
                    .kernel("ncclDevKernel_AllReduce_Sum", (200'050 + call) * us + 500, between(end - 20, end));
            }
            directory.write(std::format("rank{}.json", rank), builder.json());
        }
        QCOMPARE(report("collectives", directory)["unmatched"]["count"].toInt(), 0);
        QCOMPARE(getFindingKinds(report("findings", directory)).join(u' '), "largest_unit");
    }

    void ignoresStretchedKernelTime()
    {
        TraceBuilder builder;
        builder.range("stretched", {0, 10}).kernel("a", 1, between(10, 1100)).range("real", {10, 1000});
        for (Ns index = 0; index < 10; ++index)
            builder.kernel("b", 20 + 10 * index, between(20 + 100 * index, 120 + 100 * index));
        QCOMPARE(report("findings", builder)["findings"][0]["evidence"]["unit"].toString(), "real");
    }

    void leavesAmbiguousSendsUnmatched()
    {
        // Four ranks send at one pace, each at its own time, so any of them fits any other at some offset.
        const TemporaryDirectory directory;
        for (int rank = 0; rank < 4; ++rank) {
            TraceBuilder builder;
            builder.header = makeRankHeader(rank, 4);
            for (Ns call = 0; call < 10; ++call) {
                const Ns start = 10 + 5000 * call + 70 * call * call + 900 * rank;
                builder.kernel("ncclDevKernel_SendRecv", 10 * call, between(start, start + 200));
            }
            directory.write(std::format("rank{}.json", rank), builder.json());
        }
        const QJsonValue collectives = report("collectives", directory);
        QCOMPARE(collectives["matched"]["count"].toInt(), 0);
        QCOMPARE(collectives["clock_offsets_ns"].toArray(), QJsonArray({0, 0, 0, 0}));
    }

    void countsCallsOfSingleRank()
    {
        const TemporaryDirectory directory;
        MultiRankTraceBuilder{.statesGroups = true}.write(directory);
        const QByteArray table =
            runWarptally({"report", "collectives", directory.path("rank0.json"), "--format", "md"}).out;
        QVERIFY2(QString(table).contains(QRegularExpression("all_reduce[^\n]*\\| 1 \\| 30 \\|")), table);
    }
};

WARPTALLY_REGISTER_TEST(TestFindings)
#include "tst_findings.moc"
