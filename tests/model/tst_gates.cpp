// `diff --fail-above` and `check`, on synthetic runs.
#include "model/analysis/tuning/diff.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <format>
#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

struct GateRun {
    /// In each profiling cycle.
    int stepCount = 5;
    int cycleCount = 1;
    double slowdown = 1;
    /// The standard deviation of a step's time, as a share of it.
    double noise = 0;
    /// The chance that the host stalls for up to three more steps.
    double stallChance = 0;
    unsigned seed = 0;
};

/// A step is 7 ms of kernel time and a gap of 3 ms.
TraceBuilder makeGateTrace(const GateRun &run)
{
    std::mt19937 random(run.seed);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    TraceBuilder builder;
    Ns time = 0;
    for (int cycle = 0; cycle < run.cycleCount; ++cycle, time += 50 * second) {
        for (int step = 0; step < run.stepCount; ++step) {
            const double factor = run.slowdown * (1 + run.noise * normal(random));
            const double stall = uniform(random) < run.stallChance ? 30e6 * uniform(random) : 0;
            const Ns end = time + std::llround(10e6 * factor + stall);
            builder.range(std::format("ProfilerStep#{}", 100 * cycle + step), {time, end})
                .kernel("work", time + 1, {time + 10, time + 10 + std::llround(7e6 * factor)});
            time = end;
        }
    }
    return builder;
}

bool failsGate(const GateRun &base, const GateRun &changed)
{
    return diffRuns(analyseTrace(makeGateTrace(base)), analyseTrace(makeGateTrace(changed)), "measured", {"unit"})
        .failsAbove(0.02);
}

void writeGateRanks(const TemporaryDirectory &directory, const std::vector<int> &ranks)
{
    for (const int rank : ranks) {
        TraceBuilder builder = makeGateTrace({.noise = 0.001, .seed = unsigned(rank)});
        builder.header = std::format("\"distributedInfo\": {{\"rank\": {}, \"world_size\": 3}},", rank);
        directory.write(std::format("rank{}.json", rank), builder.json());
    }
}

ProcessResult checkForbiddenKernel(const std::filesystem::path &input)
{
    const TemporaryDirectory directory;
    const auto recipe = directory.write("ci.toml", "[[counter]]\nname = 'fallbacks'\nkernel = 'fallback'\nexpect = 0");
    return runWarptally({"check", input, "--recipe", recipe});
}

} // namespace

class TestGates : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void findsRegressionsAndNotNoise_data()
    {
        QTest::addColumn<int>("stepCount");
        QTest::addColumn<int>("cycleCount");
        QTest::addColumn<double>("stallChance");
        for (const auto &[stepCount, cycleCount] : {std::pair(5, 1), {5, 3}, {10, 1}, {10, 2}, {20, 1}, {50, 1}}) {
            for (const double stallChance : {0.0, 0.1})
                QTest::addRow("%d x %d steps, stall chance %g", cycleCount, stepCount, stallChance)
                    << stepCount << cycleCount << stallChance;
        }
    }

    void findsRegressionsAndNotNoise()
    {
        QFETCH(int, stepCount);
        QFETCH(int, cycleCount);
        QFETCH(double, stallChance);
        constexpr int trialCount = 100;
        int missCount = 0;
        int falseAlarmCount = 0;
        for (unsigned trial = 0; trial < trialCount; ++trial) {
            const auto makeRun = [&](double slowdown, unsigned side) {
                return GateRun{stepCount, cycleCount, slowdown, 0.01, stallChance, 3 * trial + side};
            };
            missCount += !failsGate(makeRun(1, 0), makeRun(1.05, 1));
            falseAlarmCount += failsGate(makeRun(1, 0), makeRun(1, 2));
        }
        QCOMPARE_LE(missCount, trialCount / 20);
        QCOMPARE_LE(falseAlarmCount, trialCount / 20);
    }

    void excludesLastStepFromVariance()
    {
        const Diff diff = diffRuns(analyseTrace(makeGateTrace({})), analyseTrace(makeGateTrace({.slowdown = 1.13})),
                                   "measured", {"unit"});
        QCOMPARE(diff.step.base.mean, 10e6);
        QCOMPARE(diff.step.changed.mean, 11.3e6);
        QVERIFY(diff.failsAbove(0.12));
        QVERIFY(!diff.failsAbove(0.14));
    }

    void failsOnMissingRank()
    {
        const TemporaryDirectory complete;
        const TemporaryDirectory incomplete;
        writeGateRanks(complete, {0, 1, 2});
        writeGateRanks(incomplete, {0, 2});
        QCOMPARE(runWarptally({"diff", complete.path(), complete.path(), "--fail-above", "5"}).status, 0);
        const ProcessResult diff = runWarptally({"diff", complete.path(), incomplete.path(), "--fail-above", "5"});
        QCOMPARE(diff.status, 1);
        QVERIFY(diff.errors.contains("lacks rank 1"));
        QCOMPARE(checkForbiddenKernel(complete.path()).status, 0);
        QCOMPARE(checkForbiddenKernel(incomplete.path()).status, 1);
    }

    void failsOnUnrecordedLoopPasses()
    {
        // Each replay's next kernel is queued, and waits 2 ms with nothing recorded.
        TraceBuilder builder;
        for (Ns start = 0; start < 12'000 * us; start += 3000 * us) {
            builder.call(start, "cudaGraphLaunch")
                .activity("loop_body", {start + 10 * us, start + 110 * us})
                .kernel("after_loop", start + 5 * us, {start + 2110 * us, start + 2200 * us});
        }
        const TemporaryDirectory directory;
        const ProcessResult outcome = checkForbiddenKernel(directory.write("trace.json", builder.json()));
        QCOMPARE(outcome.status, 1);
        QVERIFY((outcome.out + outcome.errors).contains("later passes were not recorded"));
    }
};

WARPTALLY_REGISTER_TEST(TestGates)
#include "tst_gates.moc"
