// Matching collectives across ranks, and the stragglers and clock skews that follow from it.
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <format>

using namespace warptally;
using namespace warptally::testing;

class TestCollectives : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void findsInjectedStragglersAndOffsets()
    {
        for (unsigned seed = 0; seed < 32; ++seed) {
            std::mt19937 random(seed);
            MultiRankTraceBuilder job{.straggler = int(random() % 4),
                                      .statesGroups = seed % 2 == 1,
                                      .numbersCalls = seed >= 16,
                                      .seed = seed};
            for (int rank = 1; rank < 4; ++rank)
                job.offsets[rank] = Ns(random() % 40'000'000) * (seed % 8 < 6 ? 1 : 100) - 20 * millisecond;
            if (seed % 4 >= 2) {
                job.firstSteps[int(random() % 4)] = 1;
                job.lostCalls[int(random() % 4)] = 17;
            }
            const TemporaryDirectory directory;
            job.write(directory);
            const QJsonValue found = report("collectives", directory);
            QCOMPARE(found["stragglers"][0]["rank"].toInt(), job.straggler);
            for (int rank = 0; rank < 4; ++rank)
                QVERIFY(std::abs(found["clock_offsets_ns"][rank].toInteger() - job.offsets[rank]) <= 2 * us);

            std::vector<Ns> waits = job.waits.front();
            if (seed % 4 >= 2) {
                waits.erase(waits.begin() + 17);
                waits.erase(waits.begin(), waits.begin() + job.layers);
            }
            QCOMPARE(found["collectives"].toArray().size(), std::ssize(waits));
            QCOMPARE(found["unmatched"]["count"].toInteger(), 3 * (30 - std::ssize(waits)));
            for (int call = 0; call < std::ssize(waits); ++call) {
                const QJsonValue row = found["collectives"][call];
                QVERIFY(std::abs(row["wait_ns"].toInteger() - waits[call]) <= 6 * us);
                QVERIFY(std::abs(row["transfer_ns"].toInteger() - 100 * us) <= us);
            }
        }
    }

    void findsSkewOfWholePeriods()
    {
        const TemporaryDirectory directory;
        for (const Ns rank : {0, 1}) {
            TraceBuilder builder;
            for (Ns call = 0; call < 400; ++call) {
                const Ns end = 1000 * (call + 1 + 5 * rank);
                builder.kernel("ncclDevKernel_AllReduce", call, between(end - (rank == 1 ? 100 : 400), end));
            }
            directory.write(std::format("rank{}.json", rank), builder.json());
        }
        const QJsonValue found = report("collectives", directory);
        QCOMPARE(found["clock_offsets_ns"].toArray(), QJsonArray({0, 5'000'000}));
        QCOMPARE(collectSums(found["stragglers"], "rank", "caused_wait_ns"), (Sums{{"0", 0}, {"1", 400 * 300 * us}}));
    }

    void groupsStayApart()
    {
        for (const bool stated : {false, true}) {
            MultiRankTraceBuilder job{.groups = {{0, 2, 4}, {1, 3, 5}}, .straggler = 3, .statesGroups = stated};
            const TemporaryDirectory directory;
            job.write(directory);
            const QJsonValue found = report("collectives", directory);
            QCOMPARE(found["collectives"].toArray().size(), 60);
            for (const QJsonValue row : found["collectives"].toArray())
                QVERIFY(row["ranks"] == QJsonArray({0, 2, 4}) || row["ranks"] == QJsonArray({1, 3, 5}));
            QCOMPARE(found["stragglers"][0]["rank"].toInt(), 3);
            QCOMPARE(found["clocks"][5]["aligned_with"].toInt(), 1);
        }
    }

    void computesBandwidthWithMissingRanks()
    {
        MultiRankTraceBuilder job{.statesGroups = true};
        const TemporaryDirectory directory;
        job.write(directory);
        std::filesystem::remove(directory.path("rank0.json"));
        const QJsonValue row = report("collectives", directory)["collectives"][0];
        QCOMPARE(row["ranks"].toArray(), QJsonArray({1, 2, 3}));
        QCOMPARE(row["complete"], QJsonValue(false));
        QCOMPARE(row["bytes"].toInteger(), 1'000'000);
        // A megabyte in 100 µs; a ring of four sends each byte one and a half times.
        QVERIFY(std::abs(row["algorithm_gb_per_s"].toDouble() - 10) < 0.11);
        QVERIFY(std::abs(row["bus_gb_per_s"].toDouble() - 15) < 0.16);
    }

    void ranksThatSawOtherStepsAreNotMatched()
    {
        for (const bool stated : {false, true}) {
            const TemporaryDirectory directory;
            const TemporaryDirectory later;
            MultiRankTraceBuilder{.groups = {{0, 1}}, .statesGroups = stated}.write(directory);
            MultiRankTraceBuilder{.groups = {{0, 1}}, .offsets = {{1, 30 * second}}, .statesGroups = stated, .seed = 2}
                .write(later);
            directory.write("rank1.json", readBytes(later.path("rank1.json")));
            const QJsonValue found = report("collectives", directory);
            QCOMPARE(std::pair(found["matched"]["count"].toInt(), found["unmatched"]["count"].toInt()),
                     std::pair(0, 60));
            QVERIFY(found["health"]["warnings"][0].toString().contains("began profiling"));
        }
    }

    void pairsSendsWithReceives_data()
    {
        QTest::addColumn<bool>("namesPeers");
        QTest::newRow("with peers") << true;
        QTest::newRow("kernels alone") << false;
    }

    /// A pipeline of three, whose middle rank receives and sends on one stream.
    void pairsSendsWithReceives()
    {
        QFETCH(bool, namesPeers);
        std::vector<TraceBuilder> ranks(3);
        const auto add = [&](int rank, int peer, TimeRange span) {
            const bool sends = peer > rank;
            const std::string args =
                std::format("\"Collective name\": \"{}\", \"{} Rank\": {}, \"Process Group Name\": \"pp\"",
                            sends ? "send" : "recv", sends ? "Dst" : "Src", peer);
            addKernel(ranks[rank], "ncclDevKernel_SendRecv", span.start - 9, span, namesPeers ? args : "");
        };
        for (const Ns index : {1000, 4100, 7500, 11'300}) {
            add(0, 1, between(index + 300, index + 350));
            add(1, 0, between(index, index + 350));
            add(1, 2, between(index + 1000 + index / 10, index + 1050 + index / 10));
            add(2, 1, between(index + 900 + index / 10, index + 1050 + index / 10));
        }
        const TemporaryDirectory directory;
        for (int rank = 0; rank < 3; ++rank)
            directory.write(std::format("rank{}.json", rank), ranks[rank].json());
        const QJsonValue found = report("collectives", directory);
        QCOMPARE(found["unmatched"]["count"].toInt(), 0);
        QCOMPARE(collectSums(found["stragglers"], "rank", "caused_wait_ns"),
                 (Sums{{"0", 1200 * us}, {"1", 400 * us}, {"2", 0}}));
    }

    /// A small broadcast returns on its root at once, so only its position in the group's order can match it.
    void callsThatEndApartAreMatchedByOrder()
    {
        const TemporaryDirectory directory;
        for (const int rank : {0, 1}) {
            TraceBuilder builder;
            for (const Ns index : {1000, 3000, 6000}) {
                addKernel(builder, "ncclDevKernel_Broadcast", index * us - 9,
                          between(index + rank * index / 4, index + rank * index / 4 + 10),
                          "\"Collective name\": \"broadcast\", \"Process Group Name\": \"0\"");
            }
            directory.write(std::format("rank{}.json", rank), builder.json());
        }
        const QJsonValue found = report("collectives", directory);
        QCOMPARE(found["collectives"].toArray().size(), 3);
        QCOMPARE(found["wait_ns"].toInteger(), 0);
        QCOMPARE(found["clock_offsets_ns"].toArray(), QJsonArray({0, 0}));
    }
};

WARPTALLY_REGISTER_TEST(TestCollectives)
#include "tst_collectives.moc"
