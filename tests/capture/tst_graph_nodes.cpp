#include "loaders/recipe/recipe_reader.h"
#include "model/analysis/analysis.h"
#include "model/base/text.h"
#include "model/session/load_trace.h"
#include "tests/support/test_main.h"

#include <QTemporaryDir>
#include <QTest>

using namespace warptally;

/// What the loader and attribution make of a capture's own additions to trace JSON, on small synthetic files.
class TestGraphNodes : public QObject
{
    Q_OBJECT

    static std::string slice(std::string_view category, std::string_view name, int start, int length,
                             std::string_view args = "")
    {
        return std::format(
            R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": 7, "ts": {}, "dur": {}, "args": {{{}}}}})",
            category, name, category == "kernel" ? 0 : 99, start, length, args);
    }

    static Analysis open(const std::vector<std::string> &events, std::string_view notes, const Recipe &recipe = {})
    {
        const QTemporaryDir directory;
        QFile file(directory.filePath("trace.json"));
        file.open(QIODevice::WriteOnly);
        file.write(std::format(R"({{"traceEvents": [{}], "warptally": {}}})", joinText(events, ","), notes).c_str());
        file.close();
        Progress progress;
        const auto trace = std::make_shared<const Trace>(loadTrace({file.fileName().toStdString()}, progress));
        return analyse(trace, recipe, builtInFamilies(), progress);
    }

    /// One replay of one kernel, whose node id needs all 64 bits.
    static std::vector<std::string> replay()
    {
        return {
            slice("user_annotation", "around the launch", 1, 10),
            slice("cuda_runtime", "cudaGraphLaunch", 2, 1, R"("correlation": 5)"),
            slice("kernel", "k", 4, 1, R"("correlation": 5, "graph id": 3, "graph node id": 18446744073709551615)")};
    }

    static QString unitAttribution(const Analysis &analysis)
    {
        const auto text = [&](Dimension dimension) { return analysis.activityTable->getText(RankId{}, dimension, 0); };
        return QString::fromStdString(text(Dimension::Unit) + " by " + text(Dimension::Method));
    }

private slots:
    void chargesANodeToItsOrigin_data()
    {
        QTest::addColumn<QString>("stack");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *stack, const char *expected) { QTest::newRow(stack) << stack << expected; };
        row("nn.Module: up.3|aten::linear|aten::addmm", "up.3: aten::addmm by graph_node");
        row("nn.Module: up.3|frame/17", "frame/* by graph_node");
        row("sync|c10d::allreduce_|nccl:all_reduce", "sync: c10d::allreduce_ by graph_node");
        row("ProfilerStep#2|aten::mm", "aten::mm by graph_node");
        row("ProfilerStep#2", "graph 3 #1: k by graph_node");
    }

    void chargesANodeToItsOrigin()
    {
        QFETCH(QString, stack);
        QStringList frames;
        for (const QString &name : stack.split('|'))
            frames << QString(R"({"cat": "%1", "name": "%2"})")
                          .arg(name.contains("::") ? "cpu_op" : "user_annotation", name);
        const QString notes =
            QString(R"({"graph_stacks": [[%1]], "graph_nodes": [[18446744073709551615, 0]]})").arg(frames.join(','));
        QTEST(unitAttribution(open(replay(), notes.toStdString())), "expected");
    }

    void survivesDamagedNotes()
    {
        for (const char *notes :
             {"7", R"({"graph_nodes": [[1, 0]]})", R"({"graph_stacks": [[3]]})", R"({"warnings": 1})"}) {
            const Analysis analysis = open(replay(), notes);
            QCOMPARE(unitAttribution(analysis), "graph 3 #1: k by graph_position");
            QVERIFY(analysis.health().warnings.at(0).contains("is damaged"));
        }
    }

    void readsOperatorsFromNvtxRanges()
    {
        QCOMPARE(unitAttribution(open({slice("user_annotation", "FSDP::pre_forward, op_id = 6", 1, 10),
                                       slice("user_annotation", "aten::mm, seq = 2, op_id = 7", 2, 5),
                                       slice("cuda_runtime", "cudaLaunchKernel", 3, 1, R"("correlation": 5)"),
                                       slice("kernel", "k", 4, 1, R"("correlation": 5)")},
                                      "{}")),
                 "FSDP::pre_forward: aten::mm by context");
    }

    void excludesClippedRangeFromSteps()
    {
        const std::vector events{slice("user_annotation", "serving", 1, 30, R"("clipped": true)"),
                                 slice("user_annotation", "step", 1, 4, R"("clipped": true)"),
                                 slice("user_annotation", "step", 10, 10), slice("kernel", "k", 12, 1)};
        const Analysis analysis =
            open(events, "{}", {.windows = {{"steps", {}, Pattern("step")}, {"outer", {}, Pattern("serving")}}});
        QCOMPARE(analysis.set("steps").ranks.front().hostSpans.size(), 1U);
        QCOMPARE(analysis.set("steps").ranks.front().hostSpans.front(), (TimeRange{10'000, 20'000}));
        QCOMPARE(analysis.set("outer").spans.size(), 1U);
    }
};

WARPTALLY_REGISTER_TEST(TestGraphNodes)

#include "tst_graph_nodes.moc"
#include <format>
