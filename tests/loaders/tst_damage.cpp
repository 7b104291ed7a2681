#include "model/base/text.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <tbb/task_arena.h>

#include <format>
#include <random>
#include <sys/resource.h>

using namespace warptally;
using namespace warptally::testing;

namespace {

using Lines = std::vector<std::string>;

/// Text that a profiler puts between quotes without escaping it. Each must come back as it is.
Lines rawTexts()
{
    return {"load({\"a\": \"b\", \"c\": \"d\"})",
            "print(\"a\", \"b\")",
            "5\" disk",
            "\"quoted\"",
            "ends in a quote\"",
            "f(\"name\": \"x\", \"ts\": 1)",
            "f([\"a\", \"b\"], {\"k\": [\"v\"]})",
            "g({\"ph\": \"X\", \"name\": \"ghost\", \"ts\": 1, \"dur\": 5}, {\"ph\": \"X\", \"name\": \"b\"})",
            "open(\"cut off",
            "C:\\users\\dev\\train.py",
            "C:\\dir\\",
            "\\x1b[0m",
            "\\u12 short",
            "line\nbreak\r\n",
            "tab\there",
            std::string("nul\0byte", 8)};
}

/// Values as they are written, and as they are shown.
std::vector<std::pair<std::string, std::string>> brokenValues()
{
    return {{"inf", "inf"},
            {"-inf", "-inf"},
            {"NaN", "NaN"},
            {"-nan(ind)", "-nan(ind)"},
            {"None", "None"},
            {"", "null"},
            {"default_pg", "default_pg"},
            {"two words, and a comma", "two words, and a comma"},
            {"c10::BFloat16", "c10::BFloat16"},
            {"'single'", "'single'"},
            {"(1, 2)", "(1, 2)"},
            {"[1, inf]", "[1, \"inf\"]"},
            {"[0, 1, ..., 7]", "[0, 1, \"...\", 7]"},
            {"[1, 2,]", "[1, 2]"},
            {"[\"a\"b\", \"c\"]", "[\"a\\\"b\", \"c\"]"},
            {"\"cut \xf0\x9f\"", "cut \xef\xbf\xbd"},
            {"\"caf\xe9\"", "caf\xef\xbf\xbd"}};
}

enum class Layout { PyTorch, OneLine, Compact, SortedKeys };

std::string kernel(Layout layout, int number, const std::string &name, const std::string &value)
{
    const std::string args = std::format("\"args\": {{\"note\": {}, \"correlation\": {}}}", value, 1000 + number);
    if (layout == Layout::Compact) {
        return std::format(
            "{{\"ph\":\"X\",\"cat\":\"kernel\",\"pid\":0,\"tid\":7,\"ts\":{},\"dur\":1,{},\"name\":\"{}\"}}",
            number + 1, args, name);
    }
    if (layout == Layout::SortedKeys) {
        return std::format(
            "{{{}, \"cat\": \"kernel\", \"dur\": 1, \"name\": \"{}\", \"ph\": \"X\", \"pid\": 0, \"tid\": "
            "7, \"ts\": {}}}",
            args, name, number + 1);
    }
    return std::format(
        "{0}{{{1}\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"{2}\", \"pid\": 0, \"tid\": 7,{1}\"ts\": "
        "{3}, \"dur\": 1,{1}{4}{0}}}",
        layout == Layout::PyTorch ? "\n  " : "", layout == Layout::PyTorch ? "\n    " : " ", name, number + 1, args);
}

std::string expectedLine(int number, const std::string &name, const std::string &value)
{
    return std::format("{} {} {} note={} correlation={}", name, 1000 * (number + 1), 1000 * (number + 2), value,
                       1000 + number);
}

std::string document(const Lines &events, std::string_view before = {}, std::string_view after = {})
{
    return std::format("{{{}\"traceEvents\": [{}]{}}}", before, joinText(events, ","), after);
}

Lines cleanEvents(Layout layout, int count)
{
    Lines events;
    events.reserve(count);
    for (int number = 0; number < count; ++number)
        events.push_back(kernel(layout, number, "k", "1"));
    return events;
}

QString findFirstDifference(const Lines &found, const Lines &expected)
{
    const auto [a, b] = std::ranges::mismatch(found, expected);
    return QString::fromStdString((a == found.end() ? "" : "found " + *a) +
                                  (b == expected.end() ? "" : "\nexpected " + *b));
}

} // namespace

class TestDamage : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void repairsErrorsAtAnyOffset()
    {
        const TemporaryDirectory directory;
        const Lines texts = rawTexts();
        const auto values = brokenValues();
        std::mt19937 random(1);
        for (int round = 0; round < 120; ++round) {
            const auto layout = static_cast<Layout>(round % 4);
            Lines events;
            Lines expected;
            std::int64_t faults = 0;
            for (int number = 0; number < 120; ++number) {
                const unsigned rarity = 2 + round % 30;
                const bool breaksName = random() % rarity == 0;
                const bool breaksValue = random() % rarity == 0;
                const std::string name = breaksName ? texts[random() % texts.size()] : "k";
                const std::string &text = texts[random() % texts.size()];
                const auto value = !breaksValue        ? std::pair<std::string, std::string>("[[1]]", "[[1]]")
                                   : random() % 2 == 0 ? values[random() % values.size()]
                                                       : std::pair('"' + text + '"', text);
                events.push_back(kernel(layout, number, name, value.first));
                expected.push_back(expectedLine(number, name, value.second));
                faults += breaksName || breaksValue;
            }
            std::ranges::sort(expected);
            const auto path = directory.write("trace.json", document(events));
            const std::size_t blockBytes = round % 3 == 0 ? 1 << 20 : 1 + random() % 3000;
            const Lines found = tbb::task_arena(1 + round % 2).execute([&] { return getSlices(path, blockBytes); });
            QCOMPARE(findFirstDifference(found, expected), QString());
            const Health health = analysePaths({path}).health();
            QVERIFY(health.complete);
            QCOMPARE(health.counts.repaired, faults);
        }
    }

    void readsOnlyRealEventsFromDamagedPrefix()
    {
        const TemporaryDirectory directory;
        const Lines texts = rawTexts();
        std::mt19937 random(2);
        for (int round = 0; round < 200; ++round) {
            Lines events;
            for (int number = 0; number < 8; ++number)
                events.push_back(kernel(static_cast<Layout>(round % 4), number, texts[random() % texts.size()], "inf"));
            const std::string whole = document(events);
            const Lines all = getSlices(directory.write("whole", whole), 1 << 20);
            const Lines some =
                getSlices(directory.write("cut", whole.substr(0, 400 + random() % (whole.size() - 402))), 99);
            QVERIFY2(std::ranges::includes(all, some), qPrintable(findFirstDifference(some, all)));
            QVERIFY(!analysePaths({directory.path("cut")}).health().complete);
        }
    }

    void skipsOnlyIrreparableEvent_data()
    {
        QTest::addColumn<std::string>("rubble");
        QTest::newRow("no end") << std::string("{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"cut");
        QTest::newRow("no start") << std::string("rnel\", \"ts\": 5, \"args\": {\"a\": [{\"name\": 1}]}}");
        QTest::newRow("zeros") << std::string(5000, '\0');
        QTest::newRow("log line") << std::string("WARNING: buffer \"full\"");
    }

    void skipsOnlyIrreparableEvent()
    {
        QFETCH(std::string, rubble);
        const TemporaryDirectory directory;
        for (const Layout layout : {Layout::PyTorch, Layout::OneLine, Layout::SortedKeys}) {
            for (const int position : {0, 20, 40}) {
                Lines events = cleanEvents(layout, 40);
                const Lines expected = getSlices(directory.write("clean", document(events)), 1 << 20);
                events.insert(events.begin() + position, rubble);
                const auto path = directory.write("t.json", document(events, "", ", \"baseTimeNanoseconds\": 7000000"));
                for (const std::size_t blockBytes : {50, 1000, 1 << 20})
                    QCOMPARE(findFirstDifference(getSlices(path, blockBytes), expected), QString());
                const Analysis analysis = analysePaths({path});
                QVERIFY(!analysis.health().complete);
                QCOMPARE(analysis.trace->origin(), 7'001'000);
            }
        }
    }

    void reportsZeroFilledRegionAsLoss()
    {
        const TemporaryDirectory directory;
        const std::string whole = document(cleanEvents(Layout::OneLine, 30));
        const Lines all = getSlices(directory.write("whole", whole), 1 << 20);
        const std::size_t length = kernel(Layout::OneLine, 15, "k", "1").size() + 1;
        for (std::size_t index = whole.size() / 2; index < whole.size() / 2 + length; ++index) {
            const auto path =
                directory.write("t.json", std::string(whole).replace(index, 2 * length, 2 * length, '\0'));
            const Lines some = getSlices(path, 700);
            QVERIFY2(std::ranges::includes(all, some) && some.size() >= 27, whole.substr(index - 30, 30).c_str());
            QVERIFY(!analysePaths({path}).health().complete);
        }
    }

    void toleratesColonAfterValue()
    {
        const TemporaryDirectory directory;
        Lines events = cleanEvents(Layout::OneLine, 9);
        events[4] = "{\"ph\": \"X\", \"name\": \"a\": \"b\", \"ts\": 1, \"dur\": 1}}";
        const auto path = directory.write("t.json", document(events));
        QCOMPARE(getSlices(path, 20), getSlices(path, 1 << 20));
        QVERIFY(!analysePaths({path}).health().warnings.empty());
    }

    void toleratesPunctuationBetweenEvents()
    {
        const Lines events = cleanEvents(Layout::OneLine, 5);
        const Analysis analysis = analysePaths({TemporaryDirectory().write(
            "t.json", document({events[0] + events[1], "", events[2], "null", events[3] + "]", events[4], ""}))});
        QCOMPARE(sumBy(analysis, {"kernel"}), (Sums{{"k", 5000}}));
        QVERIFY(analysis.health().complete);
    }

    void keepsEventsWithDamagedMetadata()
    {
        Lines values{"[\"opened \"a.cfg\", read 2 lines\"]", "{\"a\": [1, }", "[[", "\"x\"}y\""};
        for (const std::string &text : rawTexts())
            values.push_back('"' + text + '"');
        for (const auto &[written, shown] : brokenValues())
            values.push_back(written);
        const Lines events = cleanEvents(Layout::PyTorch, 3);
        for (const std::string &value : values) {
            const std::string member = "\"log\": " + value + ", \"distributedInfo\": {\"rank\": 5}";
            for (const std::string &text : {document(events, member + ", "), document(events, "", ", " + member)}) {
                const Analysis analysis = analysePaths({TemporaryDirectory().write("t.json", text)});
                QVERIFY2(sumBy(analysis, {"rank"}) == (Sums{{"5", 3000}}), text.c_str());
                QVERIFY2(analysis.health().complete && analysis.health().counts.repaired == 1, text.c_str());
            }
        }
    }

    void splitsKernelsOfMergedProcesses_data()
    {
        QTest::addColumn<bool>("sharesGpu");
        QTest::addColumn<bool>("isShuffled");
        QTest::newRow("end to end, each on its GPU 0") << true << false;
        QTest::newRow("end to end, on two GPUs") << false << false;
        QTest::newRow("shuffled, on two GPUs") << false << true;
    }

    void splitsKernelsOfMergedProcesses()
    {
        QFETCH(bool, sharesGpu);
        QFETCH(bool, isShuffled);
        Lines events;
        for (int process = 0; process < 2; ++process) {
            for (int id = 1; id <= 50 + process; ++id) {
                const auto add = [&](std::string_view category, std::string_view name, int pid, int start, int length) {
                    events.push_back(
                        std::format("{{\"ph\": \"X\", \"cat\": \"{}\", \"name\": \"{}\", \"pid\": {}, \"tid\": "
                                    "1, \"ts\": {}, \"dur\": {}, \"args\": {{\"correlation\": {}}}}}",
                                    category, name, pid, 100 * id + start, length, id));
                };
                // Both launch before either's kernel runs, and the later launch's kernel often runs first.
                add("cpu_op", process == 0 ? "aten::mm" : "aten::add", 900 + process, process, 5);
                add("cuda_runtime", "cudaLaunchKernel", 900 + process, process + 1, 1);
                add("kernel", "k", sharesGpu ? 0 : process, 20 + 10 * ((id + process) % 2), 1 + process);
            }
        }
        if (isShuffled)
            std::ranges::shuffle(events, std::mt19937(3));
        const Analysis analysis = analysePaths({TemporaryDirectory().write("merged.json", document(events))});
        QCOMPARE(sumBy(analysis, {"rank", "op"}), (Sums{{"0|aten::mm", 50'000}, {"1|aten::add", 102'000}}));
        QCOMPARE(analysis.health().warnings, Lines());
    }

    void reportsHealthEffectAndAdvice()
    {
        TraceBuilder builder;
        builder.kernel("late end", 0, {10, 5000}).call(5);
        for (Ns index = 1; index <= 9; ++index)
            builder.kernel("k\"", 10 * index, {100 * index, 100 * index + 10});
        const TemporaryDirectory directory;
        const ProcessResult outcome = runWarptally({"report", "health", directory.write("t.json", builder.json())});
        QCOMPARE(outcome.status, 0);
        QStringList found;
        for (const auto &entry : outcome.json()["findings"].toArray()) {
            const QJsonObject diagnostic = entry.toObject();
            found += QString("%1 %2 %3")
                         .arg(diagnostic["level"].toString(), diagnostic["kind"].toString())
                         .arg(diagnostic["count"].toInt());
            QVERIFY(!diagnostic["effect"].toString().isEmpty() && !diagnostic["advice"].toString().isEmpty());
        }
        QCOMPARE(found, (QStringList{"warning lost_records 1", "warning stretched_kernels 1", "warning repaired 9",
                                     "note overlaps 1"}));
    }

    void escapesNames()
    {
        const QString name = "=cmd|' /C calc'!A0 <img src=x> [a](b) \x1b[31m\"\n";
        TraceBuilder builder;
        builder.kernel("=cmd|' /C calc'!A0 <img src=x> [a](b) \\u001b[31m\\\"\\n", 0, {10, 20});
        const TemporaryDirectory directory;
        const auto path = directory.write("a\x1b[2J.json", builder.json().substr(0, builder.json().size() - 3));
        const auto pivot = [&](const char *format) {
            return runWarptally({"report", "pivot", path, "--by", "kernel", "--format", format});
        };
        QCOMPARE(pivot("json").json()["rows"][0]["kernel"].toString(), name);
        QVERIFY(pivot("csv").out.contains("\n\"'=cmd|"));
        QVERIFY(pivot("md").out.contains("=cmd\\|' /C calc'!A0 &lt;img src=x&gt; \\[a\\](b)"));
        for (const char *format : {"json", "csv", "md"}) {
            const ProcessResult outcome = pivot(format);
            QVERIFY(outcome.errors.contains("cut short") && !outcome.errors.contains(u'\x1b'));
            QVERIFY(!outcome.out.contains('\x1b'));
        }
    }

    void keepsOldFileOnFullDisk()
    {
        const TemporaryDirectory directory;
        const auto trace = directory.write("t.json", document(cleanEvents(Layout::OneLine, 3)));
        const auto report = directory.write("out/ledger.json", "old");
        rlimit before{};
        ::getrlimit(RLIMIT_FSIZE, &before);
        const rlimit small{100, before.rlim_max};
        ::setrlimit(RLIMIT_FSIZE, &small);
        const ProcessResult outcome = runWarptally({"report", "ledger", trace, "-o", report});
        ::setrlimit(RLIMIT_FSIZE, &before);
        QVERIFY(outcome.status != 0 && outcome.errors.contains("cannot write"));
        QCOMPARE(readBytes(report), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(directory.path("out")), {}), 1);
    }
};

WARPTALLY_REGISTER_TEST(TestDamage)
#include "tst_damage.moc"
