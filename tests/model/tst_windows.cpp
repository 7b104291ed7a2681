#include "model/steps/period.h"
#include "model/table/gpu_time.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <format>
#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Steps of 1,000 ns, each with the given number of kernels of 10 ns.
TraceBuilder steps(const std::string &marker, const std::vector<int> &kernelCounts)
{
    TraceBuilder builder;
    for (Ns step = 0; step < std::ssize(kernelCounts); ++step) {
        if (!marker.empty())
            builder.range(marker + std::to_string(step), {1000 * step, 1000 * step + 990});
        for (Ns kernel = 0; kernel < kernelCounts[step]; ++kernel)
            builder.kernel(std::format("k{}", kernel), 1000 * step + 10 * kernel,
                           {1000 * step + 300 + 20 * kernel, 1000 * step + 310 + 20 * kernel});
    }
    return builder;
}

} // namespace

class TestWindows : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void matchesTimeWindowsToLinearScan()
    {
        std::mt19937 random(5);
        for (int round = 0; round < 40; ++round) {
            const auto anySpan = [&](Ns longest) {
                const auto start = static_cast<Ns>(random() % 200);
                return TimeRange{start, start + 1 + static_cast<Ns>(random() % longest)};
            };
            const std::array windows{anySpan(60), anySpan(60)};
            const auto isInside = [&](Ns time) { return windows[0].contains(time) || windows[1].contains(time); };
            TraceBuilder builder;
            builder.op("all", {0, 300});
            Ns sum = 0;
            std::vector<bool> selected(300);
            std::vector<bool> working(300);
            for (int kernel = 0; kernel < 30; ++kernel) {
                const TimeRange span = anySpan(12);
                builder.stream = 7 + kernel % 3;
                builder.kernel(std::format("gemm{}", kernel % 4), 0, span);
                std::fill(working.begin() + span.start, working.begin() + span.end, true);
                if (isInside(span.start)) {
                    sum += span.length();
                    std::fill(selected.begin() + span.start, selected.begin() + span.end, true);
                }
            }
            Ns idle = 0;
            for (Ns time = 0; time < 300; ++time)
                idle += isInside(time) && !working[time];

            const Analysis analysis =
                analyseTrace(builder, std::format("[windows.w]\nspans_ns = [[{}, {}], [{}, {}]]", windows[0].start,
                                                  windows[0].end, windows[1].start, windows[1].end));
            for (const std::string &dimension : analysis.activityTable->dimensions) {
                Ns grouped = 0;
                for (const auto &[label, ns] : sumBy(analysis, {dimension, "kernel"}, "w"))
                    grouped += ns;
                QCOMPARE(grouped, sum);
            }
            const GpuTime time = measureGpuTime(*analysis.activityTable, analysis.set("w"), {});
            QCOMPARE(time.busy, std::ranges::count(selected, true));
            QCOMPARE(time.idle, idle);
        }
    }

    void avoidsOverflowOnOutlierTimestamp()
    {
        TraceBuilder builder;
        for (int device = 0; device < 8; ++device)
            builder.raw(std::format(
                R"({{"ph": "X", "cat": "kernel", "name": "k", "pid": {}, "tid": 7, "ts": 1, "dur": 1}})", device));
        const Analysis analysis = analyseTrace(builder.kernel("k", 0, {5, 6}));
        QCOMPARE(measureGpuTime(*analysis.activityTable, analysis.set("measured"), {}).idle, maxTimestamp);
    }

    void assignsActivityByStartTime()
    {
        TraceBuilder builder;
        builder.kernel("before", 0, {99, 150})
            .kernel("first", 0, {100, 101})
            .kernel("crosses", 0, {199, 249})
            .kernel("after", 0, {200, 201});
        const Analysis analysis = analyseTrace(builder, "[windows.w]\nspans_ns = [[100, 200]]");
        QCOMPARE(sumBy(analysis, {"kernel"}, "w"), (Sums{{"first", 1}, {"crosses", 50}}));
        QCOMPARE(measureGpuTime(*analysis.activityTable, analysis.set("w"), {}).crossingKernels, 1);
    }

    void assignsMarkerWindowsByLaunch()
    {
        TraceBuilder builder;
        builder.range("chunk 0", {0, 100}).range("chunk 1", {100, 200}).range("chunk 2", {200, 300});
        builder.kernel("early", 10, {150, 400})
            .kernel("late", 110, {400, 500})
            .skipCall()
            .activity("orphan", {510, 511});
        builder.tid = 101;
        builder.kernel("other thread", 199, {520, 530}).kernel("next", 200, {530, 600});
        const Analysis analysis = analyseTrace(builder, "[windows.w]\nmarker = '^chunk'\nskip = 1\ntake = 1");
        QCOMPARE(sumBy(analysis, {"kernel"}, "w"), (Sums{{"late", 100}, {"orphan", 1}, {"other thread", 10}}));
        QVERIFY(analysis.set("w").spans.front() == (TimeRange{400, 530}.shifted(TraceBuilder::epoch)));
    }

    void rejectsEmptySets()
    {
        const auto failure = [](const char *body) {
            return captureErrorMessage(
                [&] { analyseTrace(steps("step ", {2, 2}), "[windows.w]\n" + std::string(body)); });
        };
        QVERIFY(failure("marker = 'nothing'").contains("matches no range"));
        QVERIFY(failure("marker = 'step'\nskip = 2").contains("leaves no window"));
        QVERIFY(failure("spans_ns = [[90000, 90001]]").contains("outside the capture"));
    }

    void spansCountFromTheRecipesOrigin()
    {
        const std::string recipe =
            std::format("origin_ns = '{}'\n[windows.w]\nspans_ns = [[5000, 6000]]", TraceBuilder::epoch - 4000);
        QCOMPARE(sumBy(analyseTrace(steps("", {1, 3}), recipe), {"kind"}, "w"), (Sums{{"kernel", 30}}));
    }

    void proposesSteady_data()
    {
        QTest::addColumn<std::string>("marker");
        QTest::addColumn<std::vector<int>>("counts");
        QTest::addColumn<int>("first");
        QTest::addColumn<int>("windows");
        QTest::newRow("all alike") << std::string("ProfilerStep#") << std::vector{5, 5, 5} << 0 << 3;
        QTest::newRow("warm-up and a clipped end")
            << std::string("ProfilerStep#") << std::vector{9, 7, 5, 5, 5, 2} << 2 << 3;
        QTest::newRow("empty last step") << std::string("ProfilerStep#") << std::vector{5, 0} << 0 << 1;
        QTest::newRow("the user's own range") << std::string("chunk ") << std::vector{9, 5, 5, 5} << 1 << 3;
        QTest::newRow("no marker") << std::string() << std::vector{9, 5, 5, 5, 5, 5, 2} << 1 << 5;
    }

    void proposesSteady()
    {
        QFETCH(std::string, marker);
        QFETCH(std::vector<int>, counts);
        QFETCH(int, first);
        QFETCH(int, windows);
        const Analysis analysis = analyseTrace(steps(marker, counts));
        const WindowSet &steady = analysis.set("steady");
        QCOMPARE(std::ssize(steady.spans), windows);
        QCOMPARE(steady.spans.front().start - TraceBuilder::epoch, 1000 * first + 300);
        QCOMPARE(sumBy(analysis, {"kind"}, "steady"), (Sums{{"kernel", 50 * windows}}));
        QVERIFY(steady.how.contains(marker.empty() ? "period" : "marker"));
        QVERIFY2(!steady.how.contains(" 0 as "), steady.how.c_str());
    }

    void excludesStepWithQueuedLaunches()
    {
        QCOMPARE(analyseTrace(steps("ProfilerStep#", {5, 5, 5}).call(2900)).set("steady").spans.size(), 2U);
    }

    void inventsNoSteady()
    {
        std::mt19937 random(6);
        TraceBuilder noise;
        for (Ns index = 0; index < 400; ++index)
            noise.kernel(std::format("k{}", random() % 9), 10 * index, {10 * index + 5, 10 * index + 9});
        QVERIFY(!analyseTrace(noise).findSet("steady"));
        QVERIFY2(!analyseTrace(steps("", {5, 5, 5, 5}).module("Model_0", {0, 4000})).findSet("steady"),
                 "layers are not steps");
    }

    void findsPlantedPeriods()
    {
        std::mt19937 random(7);
        for (int round = 0; round < 200; ++round) {
            const std::size_t period = 2 + random() % 12;
            const std::size_t length = period * (3 + random() % 5) + random() % period;
            const std::size_t first = random() % (length / 3);
            std::vector<std::uint32_t> sequence(first + length + random() % (length / 3));
            for (std::uint32_t index = 0; index < sequence.size(); ++index)
                sequence[index] = index >= first && index < first + length ? (index - first) % period : 100 + index;
            const Repetition found = findRepetition(sequence).value();
            QCOMPARE(std::tuple(found.first, found.length, found.period), std::tuple(first, length, period));
        }
    }
};

WARPTALLY_REGISTER_TEST(TestWindows)
#include "tst_windows.moc"
