#include "tests/capture/harness.h"
#include "tests/support/test_main.h"

#include <QDir>
#include <QTest>

using namespace harness;

/// Real interpreters against the fake CUPTI. WARPTALLY_TEST_PYTHONS lists them, as PATH does directories, and
/// WARPTALLY_TEST_TORCH names one that has PyTorch.
class TestPythonStack : public QObject
{
    Q_OBJECT

    using Units = std::map<std::string, std::int64_t>;

    std::optional<Sandbox> m_sandbox;

    static QStringList makeCapture(const QString &python, const QString &script, const QString &argument,
                                   const QStringList &options = {"-o", "out"})
    {
        QStringList arguments = QStringList{"capture"} + options + QStringList{"--"};
        // A sanitized agent needs the sanitizer's runtime in the interpreter, which then sees Python's objects too.
        if (const QString runtime = qEnvironmentVariable("WARPTALLY_TEST_ASAN_RUNTIME"); !runtime.isEmpty())
            arguments += {"env", "LD_PRELOAD=" + runtime, "PYTHONMALLOC=malloc", "ASAN_OPTIONS=detect_leaks=0"};
        return arguments + QStringList{python, "-B", WARPTALLY_SOURCE_DIR "/tests/capture/python/" + script, argument};
    }

    static QStringList listPythons() { return qEnvironmentVariable("WARPTALLY_TEST_PYTHONS", "python3").split(':'); }

    static void addPythonRows()
    {
        QTest::addColumn<QString>("python");
        for (const QString &python : listPythons())
            QTest::newRow(qPrintable(python)) << python;
    }

    static Json getRows(const QString &dimensions)
    {
        Command report({"report", "pivot", "out", "--in", "measured", "--by", dimensions, "--format", "json"});
        report.finish();
        return Json::parse(report.readAll().toStdString()).at("rows");
    }

    /// Compares each kernel's module and line with those in its name, and returns how many kernels have a module.
    static int verifyKernels(int expectedCount)
    {
        int count = 0;
        int namedCount = 0;
        for (const Json &row : getRows("kernel,module,source")) {
            const QString kernel = QString::fromStdString(row["kernel"]);
            const QString module = QString::fromStdString(row["module"]);
            const QString source = QString::fromStdString(row["source"]);
            // A module that was freed before it had a name leaves its kernels to no module, or to one around it.
            const QString path = kernel.section(' ', 0, 0);
            const bool isRight = module.isEmpty() || module == "Module" || (path + '.').startsWith(module + '.');
            if (!isRight || !source.endsWith(".py:" + kernel.section(' ', 1)))
                QTest::qFail(row.dump().c_str(), __FILE__, __LINE__);
            count += row["count"].get<int>();
            namedCount += !path.isEmpty() && module == path ? row["count"].get<int>() : 0;
        }
        if (expectedCount != 0 && count != expectedCount)
            QTest::qFail(qPrintable(QString("%1 kernels, expected %2").arg(count).arg(expectedCount)), __FILE__,
                         __LINE__);
        return namedCount;
    }

private slots:
    void init() { m_sandbox.emplace(); }

    void cleanup() { m_sandbox.reset(); }

    void findsModulesAndLines_data()
    {
        QTest::addColumn<QString>("python");
        QTest::addColumn<QString>("scenario");
        QTest::addColumn<int>("kernelCount");
        QTest::addColumn<int>("minNamedCount");
        const std::vector<std::tuple<const char *, int, int>> scenarios{{"eager", 24, 24},    {"threads", 1200, 1200},
                                                                        {"generators", 4, 0}, {"recursion", 3, 0},
                                                                        {"fork", 12, 12},     {"collected", 180, 2}};
        for (const QString &python : listPythons()) {
            for (const auto &[scenario, kernelCount, minNamedCount] : scenarios)
                QTest::addRow("%s %s", qPrintable(python), scenario)
                    << python << scenario << kernelCount << minNamedCount;
        }
    }

    void findsModulesAndLines()
    {
        QFETCH(QString, python);
        QFETCH(QString, scenario);
        QFETCH(int, kernelCount);
        QFETCH(int, minNamedCount);
        Command capture(makeCapture(python, "scenarios.py", scenario));
        QVERIFY2(capture.finish() == 0, qPrintable(capture.errors()));
        QCOMPARE_GE(verifyKernels(kernelCount), minNamedCount);
        if (scenario == "eager") {
            QCOMPARE(getUnits("out", {"--in", "measured"}).at("layers.2.mlp.up (python_stack)"), 40'000);
            Command tree({"report", "tree", "out", "--in", "measured", "--format", "md"});
            QCOMPARE(tree.finish(), 0);
            QVERIFY(tree.readAll().contains("| step \\* › Module › layers › layers.\\* › mlp › up | 120.0 µs"));
        }
        if (scenario == "collected")
            QVERIFY(getRows("source").dump().contains("generäted€.py:60"));
    }

    void survivesShutdown_data() { addPythonRows(); }

    void survivesShutdown()
    {
        QFETCH(QString, python);
        Command capture(makeCapture(python, "scenarios.py", "shutdown"));
        QVERIFY2(capture.finish() == 0, qPrintable(capture.errors()));
    }

    void namesNodesCapturedWhileDormant_data() { addPythonRows(); }

    void namesNodesCapturedWhileDormant()
    {
        QFETCH(QString, python);
        Command program(makeCapture(python, "scenarios.py", "graph", {}));
        QCOMPARE(Command({"attach", program.nextLine(), "-o", "out", "--duration", "0.3"}).finish(), 0);
        QCOMPARE(verifyKernels(0), std::ssize(TraceFile("out/window1-rank0.json.gz").slices("kernel")));
        QVERIFY(getUnits("out").contains("layers.1.mlp.up (python_stack)"));
    }

    void separatesConsecutiveCalls()
    {
        QCOMPARE(Command(makeCapture(listPythons().front(), "scenarios.py", "loop")).finish(), 0);
        QCOMPARE(TraceFile("out/window1-rank0.json.gz").slices("nn.Module: Module").size(), 5U);
        Command steps({"report", "steps", "out", "--format", "json"});
        QCOMPARE(steps.finish(), 0);
        QCOMPARE_GE(Json::parse(steps.readAll().toStdString()).at("steps").size(), 2U);
    }

    void givesBackwardKernelsTheirForwardModule()
    {
        QCOMPARE(Command(makeCapture(listPythons().front(), "scenarios.py", "backward")).finish(), 0);
        QCOMPARE(getUnits("out"), (Units{{"up: aten::mm (python_stack)", 10'000},
                                         {"down: aten::mm (python_stack)", 10'000},
                                         {"up: MmBackward0 (borrowed)", 20'000},
                                         {"down: MmBackward0 (borrowed)", 40'000}}));
    }

    void nestsRangesAndModules()
    {
        QCOMPARE(Command(makeCapture(listPythons().front(), "scenarios.py", "ranges")).finish(), 0);
        QCOMPARE(getUnits("out"), (Units{{"body (python_stack)", 20'000},
                                         {"head (python_stack)", 14'000},
                                         {"top_k (context)", 5000},
                                         {"top_k (graph_node)", 5000}}));
    }

    void carriesCallSites_data() { addPythonRows(); }

    void carriesCallSites()
    {
        QFETCH(QString, python);
        QCOMPARE(Command(makeCapture(python, "scenarios.py", "wrapper")).finish(), 0);
        QVERIFY(QFile::remove("wrapper.py"));
        const Units expected{{"mm: linear (python_stack)", 20'000},
                             {"triton_poi_fused_relu_0: relu (python_stack)", 40'000},
                             {"mm: linear_1 (python_stack)", 60'000}};
        QCOMPARE(getUnits("out"), expected);
        QCOMPARE(Command({"cut", "out", "-o", "cut"}).finish(), 0);
        QCOMPARE(getUnits("cut"), expected);
    }

    void statesWhyThereAreNoStacks()
    {
        QCOMPARE(
            Command(makeCapture(listPythons().front(), "scenarios.py", "eager", {"-o", "out", "--no-stacks"})).finish(),
            0);
        const TraceFile disabled("out/window1-rank0.json.gz");
        QCOMPARE(disabled.about()["no_python_stacks"], "they were turned off");
        QVERIFY(disabled.slices("python_stack").empty());
        QCOMPARE(Command(QStringList{"capture", "-o", "native", "--"} + makeFakeCommand("init steps=2")).finish(), 0);
        QCOMPARE(TraceFile("native/window1-rank0.json.gz").about()["no_python_stacks"], "the program runs no Python");
    }

    void capturesAFreeThreadedPythonWithoutStacks()
    {
        const QString python = qEnvironmentVariable("WARPTALLY_TEST_FREE_THREADED_PYTHON");
        if (python.isEmpty())
            QSKIP("WARPTALLY_TEST_FREE_THREADED_PYTHON is not set");
        Command capture(makeCapture(python, "scenarios.py", "eager"));
        QCOMPARE(capture.finish(), 0);
        QVERIFY2(capture.errors().contains("is a free-threaded build"), qPrintable(capture.errors()));
        QCOMPARE(TraceFile("out/window1-rank0.json.gz").slices("kernel").size(), 24U);
    }

    void namesRealPyTorch()
    {
        const QString python = qEnvironmentVariable("WARPTALLY_TEST_TORCH");
        if (python.isEmpty())
            QSKIP("WARPTALLY_TEST_TORCH is not set");
        QCOMPARE(Command(makeCapture(python, "torch_model.py", "eager")).finish(), 0);
        QCOMPARE(getUnits("out", {"--in", "measured"}), (Units{{"layers.0.mlp.up (python_stack)", 24'000},
                                                               {"layers.0.mlp.down (python_stack)", 48'000},
                                                               {"layers.1.mlp.up (python_stack)", 24'000},
                                                               {"layers.1.mlp.down (python_stack)", 48'000}}));
        QVERIFY(QDir("out").removeRecursively());
        QCOMPARE(Command(makeCapture(python, "torch_model.py", "compiled")).finish(), 0);
        const Units units = getUnits("out", {"--in", "measured"});
        QCOMPARE(units.size(), 4U);
        for (const auto &[unit, time] : units)
            QVERIFY2(unit.starts_with("synthetic.scale: ") && unit.ends_with("(python_stack)") &&
                         (time == 24'000 || time == 48'000),
                     unit.c_str());
    }
};

WARPTALLY_REGISTER_TEST(TestPythonStack)
#include "tst_python_stack.moc"
