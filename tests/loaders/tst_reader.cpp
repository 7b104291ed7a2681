#include "model/session/rank_stream.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QRegularExpression>
#include <tbb/task_arena.h>
#include <zlib.h>
#include <zstd.h>

#include <format>
#include <mutex>
#include <random>
#include <sys/stat.h>
#include <thread>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Names and arguments that look like the boundary between two events.
TraceBuilder makeMisleadingTrace(int kernels)
{
    TraceBuilder builder;
    builder.header = R"("deviceProperties": [{"name": "a", "id": 0}, {"name": "b", "id": 1}],)";
    for (Ns index = 0; index < kernels; ++index) {
        builder.op("x}, {\\\"ph\\\": \\\"X\\\"}, {", {100 * index, 100 * index + 50},
                   "\"list\": [{\"name\": 1}, {\"name\": [2]}], \"text\": \"],\\\\\"");
        builder.kernel("k", 100 * index + 10, {100 * index + 60, 100 * index + 61 + index % 7});
    }
    return builder;
}

/// A member with an extra field, a name, a comment and a checksum of its header.
std::string withHeaderFields(const std::string &member)
{
    using namespace std::string_literals;
    std::string header = member.substr(0, 10) + "\6\0BC\2\0xy"s + "name\0comment\0"s;
    header[3] = 0x1e;
    const uLong sum = crc32(0, reinterpret_cast<const Bytef *>(header.data()), header.size());
    return header + char(sum) + char(sum >> 8) + member.substr(10);
}

std::string zstd(std::string_view bytes)
{
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
    return packed;
}

TraceBuilder makeRankTrace(const std::string &header, Ns start, int pid = 100)
{
    TraceBuilder builder{};
    builder.header = header;
    builder.pid = builder.tid = pid;
    builder.kernel("k", start, {start + 10, start + 30});
    return builder;
}

} // namespace

class TestReader : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void spellingsGiveOneResult_data()
    {
        const std::string plain = makeMisleadingTrace(3).json();
        const std::string events = plain.substr(plain.find("[\n{"), plain.rfind(']') - plain.find("[\n{"));
        QTest::addColumn<std::string>("bytes");
        QTest::newRow("plain") << plain;
        QTest::newRow("gzip") << gzip(plain);
        QTest::newRow("gzip members") << gzip(plain.substr(0, 200)) + gzip("") + gzip(plain.substr(200)) +
                                             std::string(600, '\0');
        QTest::newRow("gzip with every header field")
            << gzip(plain.substr(0, 200)) + withHeaderFields(gzip(plain.substr(200)));
        QTest::newRow("zstd frames") << zstd(plain.substr(0, 200)) + zstd(plain.substr(200));
        QTest::newRow("numbers with exponents")
            << QString::fromStdString(plain)
                   .replace(QRegularExpression("(tid|correlation)(.: [0-9]+)(, .(ts|grid))"), "\\1\\2.00e+0\\3")
                   .replace(QRegularExpression("(ts|dur)(.: [0-9]+)[.]([0-9]+)"), "\\1\\2\\3E-3")
                   .toStdString();
        QTest::newRow("BOM and CRLF") << "\xef\xbb\xbf" +
                                             QByteArray::fromStdString(plain).replace("\n", "\r\n\t").toStdString();
        QTest::newRow("bare array") << events + "]";
        QTest::newRow("unclosed array") << events;
        QTest::newRow("unclosed array with comma") << events + ",";
        QTest::newRow("metadata last") << R"({"traceEvents":)" + events +
                                              R"(], "deviceProperties": [{"name": "a"}, {"name": "b"}]})";
        QTest::newRow("ids with a point")
            << QString::fromStdString(plain)
                   .replace(QRegularExpression("(id|correlation)(.: [0-9]+)(, .(ts|tid|grid))"), "\\1\\2.0\\3")
                   .toStdString();
        QTest::newRow("numbers as strings")
            << QString::fromStdString(plain)
                   .replace(QRegularExpression("(\"(?:ts|dur|tid|correlation)\": )([0-9.]+)"), "\\1\"\\2\"")
                   .toStdString();
    }

    void spellingsGiveOneResult()
    {
        QFETCH(std::string, bytes);
        const Analysis analysis = analysePaths({TemporaryDirectory().write("trace", bytes)});
        QVERIFY(analysis.health().complete);
        QCOMPARE(sumBy(analysis, {"op", "kernel"}), (Sums{{R"(x}, {"ph": "X"}, {|k)", 1 + 2 + 3}}));
        QCOMPARE(analysis.trace->origin(), TraceBuilder::epoch);
    }

    void ignoresBlockSizeAndThreadCount()
    {
        const TemporaryDirectory directory;
        const auto path = directory.write("trace.json.gz", gzip(makeMisleadingTrace(60).json()));
        const auto expected = getSlices(path, 1 << 20);
        QCOMPARE(expected.size(), 180U);
        std::mt19937 random(1);
        for (int round = 0; round < 60; ++round)
            QCOMPARE(tbb::task_arena(1 + round % 2).execute([&] { return getSlices(path, 1 + random() % 2000); }),
                     expected);
    }

    void readsCompleteEventsOfPrefix()
    {
        const TemporaryDirectory directory;
        const std::string whole = makeMisleadingTrace(20).json();
        const auto all = getSlices(directory.write("whole", whole), 1 << 20);
        std::mt19937 random(2);
        for (int round = 0; round < 60; ++round) {
            const std::string prefix = whole.substr(0, 500 + random() % (whole.size() - 510));
            const auto some = getSlices(directory.write("cut", prefix), 1 + random() % 900);
            QVERIFY(std::ranges::includes(all, some));
            QCOMPARE(std::ssize(some), QByteArray::fromStdString(prefix + ",").count("}},"));
            QVERIFY(!analysePaths({directory.path("cut")}).health().complete);
        }
    }

    void keepsEveryArgument()
    {
        TraceBuilder builder;
        builder.op(
            "a", {0, 5},
            "\"id\": 18446744073709551615, \"small\": 7, \"x\": -1.50e3, \"dims\": [[1, 2], []], \"caf\\u00e9\": "
            "\"a\\\"b\", \"none\": null, \"odd\": inf");
        const Analysis analysis = analyseTrace(builder);
        std::vector<std::string> shown;
        for (const Argument &argument : analysis.trace->ranks.front().getArguments({}))
            shown.push_back(unescapeJson(argument.key) + '=' + formatJsonForDisplay(argument.json));
        QCOMPARE(shown, (std::vector<std::string>{"id=18446744073709551615", "small=7", "x=-1.50e3",
                                                  "dims=[[1, 2], []]", "café=a\"b", "none=null", "odd=inf"}));
    }

    void excludesUntimedEventsFromTotals()
    {
        TraceBuilder builder;
        builder.kernel("good", 0, {10, 10}).kernel("good", 20, {30, 35});
        for (const char *times :
             {R"("ts": 0, "dur": 5)", R"("ts": 1700000000000001, "dur": -1)", R"("ts": 1700000000000001, "dur": 1e12)"})
            builder.raw(std::format(R"({{"ph": "X", "cat": "kernel", "name": "bad", "pid": 0, "tid": 7, {}}})", times));
        const Analysis analysis = analyseTrace(builder);
        QCOMPARE(analysis.health().counts.untimed, 3);
        QCOMPARE(sumBy(analysis, {"kernel"}), (Sums{{"good", 5}}));
        QCOMPARE(analysis.trace->span.length(), 35);
    }

    void readsTheFirstGeneration()
    {
        const Analysis analysis = analysePaths({TemporaryDirectory().write(
            "old.json", "{\"traceEvents\": ["
                        "{\"ph\": \"X\", \"cat\": \"Operator\", \"name\": \"my block\", \"pid\": 5, \"tid\": \"5\", "
                        "\"ts\": 10, \"dur\": 9},"
                        "{\"ph\": \"X\", \"cat\": \"Operator\", \"name\": \"aten::mm\", \"pid\": 5, \"tid\": \"5\", "
                        "\"ts\": 11, \"dur\": 5},"
                        "{\"ph\": \"X\", \"cat\": \"Runtime\", \"name\": \"cudaLaunchKernel\", \"pid\": 5, \"tid\": 5, "
                        "\"ts\": 12, \"dur\": 1, \"args\": {\"correlation\": 4}},"
                        "{\"ph\": \"X\", \"cat\": \"Kernel\", \"name\": \"k\", \"pid\": 0, \"tid\": \"stream 7\", "
                        "\"ts\": 20, \"dur\": 3, \"args\": {\"correlation\": 4}}],"
                        "\"baseTimeNanoseconds\": 1600000000000000001}")});
        QCOMPARE(sumBy(analysis, {"unit", "stream"}), (Sums{{"my block: aten::mm|7", 3000}}));
        QCOMPARE(analysis.trace->origin(), 1600000000000010001);
    }

    void reportsErrorCause_data()
    {
        const std::string packed = gzip(makeMisleadingTrace(1).json());
        QTest::addColumn<std::string>("bytes");
        QTest::addColumn<QString>("cause");
        QTest::newRow("empty") << std::string() << "it is empty";
        QTest::newRow("text") << std::string("hello") << "it is not JSON";
        QTest::newRow("other JSON") << std::string(R"({"layers": [1]})") << "no \"traceEvents\"";
        QTest::newRow("numbers") << std::string("[1, 2]") << "nor any other format";
        QTest::newRow("zstd cut short") << zstd(makeMisleadingTrace(1).json()).substr(0, 30) << "cut short";
        QTest::newRow("UTF-16") << std::string("\xff\xfe{\0}\0", 6) << "save it as UTF-8";
        QTest::newRow("memory timeline") << std::string("[[-1, 1, 512, 7]]") << "export_memory_timeline";
        QTest::newRow("LFS pointer") << std::string("version https://git-lfs.github.com/spec/v1") << "git lfs pull";
        QTest::newRow("brackets") << std::string(5'000'000, '[') << "limit of 1,000 levels";
        QTest::newRow("brackets in metadata") << "{\"a\": " + std::string(5000, '[') << "limit of 1,000 levels";
        QTest::newRow("closed brackets in an argument")
            << TraceBuilder().op("a", {0, 1}, "\"x\": " + std::string(999, '[') + std::string(999, ']')).json()
            << "limit of 1,000 levels";
        QTest::newRow("long name") << gzip(TraceBuilder().op(std::string(65 << 20, 'a'), {0, 1}).json())
                                   << "limit of 64 MiB";
        QTest::newRow("gzip header alone") << packed.substr(0, 12) << "cut short";
        QTest::newRow("damaged first event")
            << std::string(R"({"traceEvents": [{"ph" "X" "name" 1}]})") << "beyond repair";
    }

    void reportsErrorCause()
    {
        QFETCH(std::string, bytes);
        QFETCH(QString, cause);
        const QString message =
            captureErrorMessage([&] { analysePaths({TemporaryDirectory().write("odd.json", bytes)}); });
        QVERIFY2(message.contains("odd.json") && message.contains(cause), qPrintable(message));
    }

    void reportsChecksumMismatch()
    {
        std::string packed = gzip(makeMisleadingTrace(1).json());
        packed[packed.size() - 6] ^= 1;
        const Health health = analysePaths({TemporaryDirectory().write("t.json.gz", packed)}).health();
        QVERIFY(!health.complete);
        QVERIFY(health.warnings.front().contains("checksum"));
    }

    void numbersRanks()
    {
        const TemporaryDirectory directory;
        directory.write("a.json", makeRankTrace(R"("distributedInfo": {"rank": 5},)", 0, 1).json());
        directory.write("b.json", makeRankTrace(R"("distributedInfo": {"rank": 5},)", 0, 2).json());
        directory.write("job-rank-2.json", makeRankTrace("", 0, 3).json());
        directory.write("notes.txt", "not a trace");
        directory.write("config.json", "{}");
        const Analysis analysis = analysePaths({directory.path(), directory.path("a.json")});
        QCOMPARE(sumBy(analysis, {"rank"}), (Sums{{"2", 20}, {"5", 20}, {"6", 20}}));
        QVERIFY(analysis.health().complete);
    }

    void joinsSuccessiveCaptures()
    {
        const TemporaryDirectory directory;
        directory.write("late.json", makeRankTrace("", second).op("aten::late", {second, second + 5}).json());
        directory.write("soon.json", makeRankTrace("", 0).op("aten::soon", {0, 5}).json());
        const Analysis analysis = analysePaths({directory.path()});
        QCOMPARE(sumBy(analysis, {"rank", "op"}), (Sums{{"0|aten::soon", 20}, {"0|aten::late", 20}}));
        QCOMPARE(runWarptally({"report", "ledger", directory.path()}).json()["all_measured"]["idle_ms"].toDouble(),
                 20e-6);
    }

    void prefersFileNameRankOverPid()
    {
        const TemporaryDirectory directory;
        directory.write("rank4.json", makeRankTrace("", 0).json());
        directory.write("rank7.json", makeRankTrace("", second).json());
        QCOMPARE(sumBy(analysePaths({directory.path()}), {"rank"}), (Sums{{"4", 20}, {"7", 20}}));
    }

    void inheritsBaseTimeInTruncatedFile()
    {
        const TemporaryDirectory directory;
        const std::string events =
            R"({"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 5000, "dur": 1},)";
        directory.write("rank0.json", events + R"({}], "baseTimeNanoseconds": 1700000000000000000})");
        directory.write("rank1.json", events);
        QCOMPARE(analysePaths({directory.path()}).trace->span.length(), 1000);
    }

    void refusesToAddUpRuns()
    {
        const TemporaryDirectory directory;
        const auto two =
            directory.write("a.json", makeRankTrace(R"("distributedInfo": {"rank": 0, "world_size": 2},)", 0).json());
        const auto four =
            directory.write("b.json", makeRankTrace(R"("distributedInfo": {"rank": 1, "world_size": 4},)", 0).json());
        const auto tomorrow = directory.write("c.json", makeRankTrace("", 24 * hour).json());
        QVERIFY_THROWS_EXCEPTION(SeveralRuns, analysePaths({two, four}));
        QVERIFY_THROWS_EXCEPTION(SeveralRuns, analysePaths({two, tomorrow}));
    }

    void refusesWhatWouldOverflowOrGrowWithTheSquare()
    {
        TraceBuilder weeks;
        for (Ns index = 0; index < 60; ++index)
            weeks.kernel("k", index, {index, index + hour * 24 * 7});
        QVERIFY(captureErrorMessage([&] { analyseTrace(weeks); }).contains("limit of a year"));
        TraceBuilder stairs;
        for (Ns index = 0; index < 10'000; ++index)
            stairs.range("r", {4 * index, 4 * index + 20'000})
                .kernel("k", 4 * index + 1, {4 * index + 2, 4 * index + 3});
        QVERIFY(captureErrorMessage([&] { analyseTrace(stairs); }).contains("limit of 20,000,000"));
    }

    void readsAPipe()
    {
        const TemporaryDirectory directory;
        QCOMPARE(::mkfifo(directory.path("pipe").c_str(), 0600), 0);
        const std::string bytes = gzip(makeMisleadingTrace(3).json());
        const std::jthread writer([&] { directory.write("pipe", bytes); });
        const Analysis analysis = analysePaths({directory.path("pipe")});
        QCOMPARE(sumBy(analysis, {"kernel"}), (Sums{{"k", 6}}));
        QCOMPARE(analysis.trace->sources.front().bytes, bytes.size());
    }

    void tellsCopiesAndRunsFromPeers()
    {
        const TemporaryDirectory directory;
        const auto first = directory.write("a.json", makeRankTrace("", 0, 1).json());
        const auto copy = directory.write("a.json.gz", gzip(readBytes(first)));
        const auto later = directory.write("b.json", makeRankTrace("", 60 * second, 2).json());
        const auto peer = directory.write("c.json", makeRankTrace("", 5, 3).json());
        QCOMPARE(analysePaths({first, copy}).health().diagnostics.at(0).kind, "duplicate_file");
        QVERIFY(captureErrorMessage([&] { analysePaths({first, later}); }).contains("2 different runs"));
        QVERIFY(analysePaths({first, peer}).health().diagnostics.empty());
    }

    void matchesStreamedAndLoadedRanks()
    {
        std::mt19937 random(3);
        int secondPasses = 0;
        for (int round = 0; round < 30; ++round) {
            const TemporaryDirectory directory;
            for (int file = 0; file < 1 + round % 6; ++file) {
                const std::string stated = std::format(R"("distributedInfo": {{"rank": {}}},)", random() % 8);
                const TraceBuilder builder =
                    makeRankTrace(random() % 2 == 0 ? stated : "", Ns(random() % 500), int(random() % 5));
                directory.write(std::format("{}x.json", file), builder.json());
            }
            Progress progress;
            using Ranks = std::map<int, std::vector<Ns>>;
            Ranks loaded;
            Trace whole;
            const QString loadFailure = captureErrorMessage([&] { whole = loadTrace({directory.path()}, progress); });
            for (const Rank &rank : whole.ranks)
                loaded[rank.number] = rank.activities.start;
            Ranks streamed;
            std::mutex lock;
            const auto visit = [&](const Trace &one) {
                const std::scoped_lock held(lock);
                streamed[one.ranks.front().number] = one.ranks.front().activities.start;
            };
            RankStream stream({directory.path()});
            if (!loadFailure.isEmpty()) {
                QCOMPARE(captureErrorMessage([&] { std::ignore = stream.pass(progress, visit); }), loadFailure);
                continue;
            }
            if (!stream.pass(progress, visit)) {
                ++secondPasses;
                streamed.clear();
                QVERIFY(stream.pass(progress, visit));
            }
            QVERIFY(streamed == loaded);
            QVERIFY(stream.metadata().span == whole.span);
        }
        QVERIFY(secondPasses > 0 && secondPasses < 30);
    }

    void stopsOnCancel()
    {
        Progress progress{.cancelled = true};
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, loadTrace({TemporaryDirectory().write("t.json", makeMisleadingTrace(1).json())}, progress));
    }
};

WARPTALLY_REGISTER_TEST(TestReader)
#include "tst_reader.moc"
