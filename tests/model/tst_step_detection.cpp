// Which steps a trace has, and what belongs to each. All traces are synthetic.
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <format>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Appends kernels to a trace. Each takes 100 µs of host time, and runs for 90 µs from 5 µs after its launch.
struct ProgramTraceBuilder {
    TraceBuilder builder;
    Ns time = 0;

    void launch(const std::vector<std::string> &kernels)
    {
        for (const std::string &kernel : kernels) {
            builder.kernel(kernel, time + us, {time + 6 * us, time + 96 * us});
            time += 100 * us;
        }
    }

    void launchInRange(const std::string &rangeName, const std::vector<std::string> &kernels)
    {
        builder.range(rangeName, {time, time + std::ssize(kernels) * 100 * us});
        launch(kernels);
    }
};

QList<qint64> getStepMicroseconds(const QJsonValue &stepsReport)
{
    QList<qint64> times;
    for (const QJsonValue step : stepsReport["steps"].toArray())
        times.append(step["step_ns"].toInteger() / us);
    return times;
}

using Microseconds = QList<qint64>;

} // namespace

class TestStepDetection : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void includesWorkAfterMarkerInStep_data()
    {
        QTest::addColumn<QString>("marker");
        QTest::newRow("vLLM") << "execute_context_0(0)_generation_8(8)";
        QTest::newRow("SGLang") << "step[DECODE bs=8]";
        QTest::newRow("TensorRT-LLM") << "[Executor] _forward_step %1: 0 ctx reqs, 8 gen reqs";
        QTest::newRow("numbered") << "training_step_26%1";
        QTest::newRow("number attached") << "iter%1";
    }

    void includesWorkAfterMarkerInStep()
    {
        QFETCH(QString, marker);
        ProgramTraceBuilder program;
        for (int step = 0; step < 4; ++step) {
            program.launchInRange(QString(marker).replace("%1", QString::number(step)).toStdString(), {"a", "b", "c"});
            program.launch({"sample"});
        }
        QCOMPARE(sumBy(analyseTrace(program.builder), {"kernel"}, "steady"),
                 (Sums{{"a", 360 * us}, {"b", 360 * us}, {"c", 360 * us}, {"sample", 360 * us}}));
        const QJsonValue steps = report("steps", program.builder);
        QCOMPARE(getStepMicroseconds(steps), (Microseconds{400, 400, 400, 390}));
        QCOMPARE(steps["steps"][2]["comparable"], true);
        QCOMPARE(steps["steps"][3]["comparable"], false);
        QCOMPARE(steps["groups"][0]["step_ns"]["min"].toInteger(), 400 * us);
    }

    void matchesLedgerIdleToTimeReport()
    {
        ProgramTraceBuilder program;
        for (int step = 0; step < 4; ++step) {
            program.launchInRange(std::format("ProfilerStep#{}", step), {"a", "b"});
            program.time += 800 * us;
        }
        // Three steps of 1,000 µs and a last one of 190 µs, with eight kernels.
        const qint64 expectedIdle = (3190 - 8 * 90) * us;
        QCOMPARE(report("time", program.builder, {"--in", "steady"})["ranks"][0]["idle_ns"].toInteger(), expectedIdle);
        QCOMPARE(report("ledger", program.builder)["all_steady"]["idle_ms"].toDouble(), double(expectedIdle) / 1e6);
    }

    void groupsTwoRangesIntoOneStep()
    {
        ProgramTraceBuilder program;
        for (int step = 0; step < 4; ++step) {
            program.launchInRange("execute_context_0(0)_generation_4(4)", {"a", "b", "c"});
            program.launchInRange("execute_context_0(0)_generation_4(4)", {"argmax"});
        }
        QCOMPARE(getStepMicroseconds(report("steps", program.builder)), (Microseconds{400, 400, 400, 390}));
    }

    void groupsMicroBatchesIntoOneStep_data()
    {
        QTest::addColumn<bool>("isMarked");
        QTest::newRow("with markers") << true;
        QTest::newRow("without markers") << false;
    }

    void groupsMicroBatchesIntoOneStep()
    {
        QFETCH(bool, isMarked);
        ProgramTraceBuilder program;
        for (int batch = 0; batch < 12; ++batch) {
            std::vector<std::string> kernels{"forward", "backward"};
            if (batch % 3 == 2)
                kernels.emplace_back("fused_adam_kernel");
            isMarked ? program.launchInRange(std::format("ProfilerStep#{}", batch), kernels) : program.launch(kernels);
        }
        QCOMPARE(getStepMicroseconds(report("steps", program.builder)), (Microseconds{700, 700, 700, 690}));
    }

    void excludesWarmUpRanges()
    {
        ProgramTraceBuilder program;
        for (int step = 0; step < 5; ++step)
            program.launchInRange("warm-up", {"a", "b"});
        for (int step = 0; step < 3; ++step)
            program.launchInRange("benchmark", {"a", "b"});
        QCOMPARE(sumBy(analyseTrace(program.builder), {"unit"}, "steady"), (Sums{{"benchmark", 6 * 90 * us}}));
    }

    void alignsPeriodAndKeepsWarmUpSteps()
    {
        ProgramTraceBuilder program;
        // The capture begins within an iteration.
        program.launch({"c"});
        for (const Ns pause : {900, 5000, 700, 700, 700, 700}) {
            program.time += pause * us;
            program.launch({"a", "b", "c"});
        }
        program.time += 700 * us;
        program.launch({"a"});
        QCOMPARE(getStepMicroseconds(report("steps", program.builder)),
                 (Microseconds{5300, 1000, 1000, 1000, 1000, 1000}));
        QCOMPARE(getStepMicroseconds(report("steps", program.builder, {"--in", "steady"})), Microseconds(5, 1000));
    }

    void treatsLayersAsOnePass_data()
    {
        QTest::addColumn<bool>("isNamed");
        QTest::newRow("by their ranges") << true;
        QTest::newRow("by their kernels") << false;
    }

    void treatsLayersAsOnePass()
    {
        QFETCH(bool, isNamed);
        ProgramTraceBuilder program;
        for (int layer = 0; layer < 8; ++layer) {
            isNamed ? program.launchInRange(std::format("blocks.{}", layer), {"a", "b", "c", "d"})
                    : program.launch({"norm", "sgemm_qkv", "flash_fwd_kernel", "sgemm_mlp"});
        }
        QVERIFY(!analyseTrace(program.builder).findSet("steady"));
        QCOMPARE(getStepMicroseconds(report("steps", program.builder)), Microseconds{3190});
    }

    void excludesPauseBetweenCycles()
    {
        ProgramTraceBuilder program;
        for (const int step : {2, 3, 4, 12, 13, 14}) {
            program.time += step == 12 ? 50 * second : 0;
            program.launchInRange(std::format("ProfilerStep#{}", step), {"a", "b"});
        }
        const Microseconds expected{200, 200, 190, 200, 200, 190};
        QCOMPARE(getStepMicroseconds(report("steps", program.builder)), expected);

        const TemporaryDirectory input;
        const TemporaryDirectory output;
        const auto path = input.write("trace.json", program.builder.json());
        QCOMPARE(runWarptally({"cut", path, "--in", "steady", "-o", output.path()}).status, 0);
        QCOMPARE(getStepMicroseconds(report("steps", output)), expected);
    }

    void extendsRecipeMarkerOnlyAsSteps()
    {
        ProgramTraceBuilder program;
        for (int step = 0; step < 3; ++step) {
            program.launchInRange("forward", {"a"});
            program.launch({"b"});
        }
        const std::string recipe = "[windows.steady]\nmarker = '^forward'\n";
        QCOMPARE(sumBy(analyseTrace(program.builder, recipe), {"kernel"}, "steady"), (Sums{{"a", 270 * us}}));
        QCOMPARE(sumBy(analyseTrace(program.builder, recipe + "steps = true"), {"kernel"}, "steady"),
                 (Sums{{"a", 270 * us}, {"b", 270 * us}}));
    }

    void groupsStepsByEnginePhase()
    {
        ProgramTraceBuilder program;
        program.launchInRange("step[EXTEND bs=1 toks=512]", {"a", "a", "a", "b"});
        for (int step = 0; step < 4; ++step)
            program.launchInRange("step[DECODE bs=1]", {"a", "b"});
        Sums medians;
        for (const QJsonValue group : report("steps", program.builder)["groups"].toArray())
            medians[group["fields"]["phase"].toString().toStdString()] = group["step_ns"]["p50"].toInteger();
        QCOMPARE(medians, (Sums{{"decode", 200 * us}, {"prefill", 400 * us}}));
    }
};

WARPTALLY_REGISTER_TEST(TestStepDetection)
#include "tst_step_detection.moc"
