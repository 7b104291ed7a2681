// The model tree, and the dimensions layer, phase, source and graph_position. Traces are synthetic.
#include "model/analysis/source_files.h"
#include "tests/support/planted_model.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <QTest>

#include <format>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// One figure of each node, by its path joined with `/`.
Sums collectNodes(const QJsonValue &tree, const char *figure = "ns")
{
    Sums sums;
    for (const QJsonValue node : tree["nodes"].toArray())
        sums[node["path"].toVariant().toStringList().join(u'/').toStdString()] = node[figure].toInteger();
    return sums;
}

void addOpWithKernel(TraceBuilder &builder, std::string_view op, std::string_view kernel, Ns start, Ns duration,
                     std::string_view arguments = {})
{
    builder.op(op, {start, start + 10}, arguments).kernel(kernel, start + 2, {start + 20, start + 20 + duration});
}

/// Three blocks that each call one Linear of 10 ns, and their backward pass of 30 ns each on another thread.
TraceBuilder makeTrainingTrace()
{
    TraceBuilder builder;
    builder.range("DistributedDataParallel.forward", {0, 1000}).module("Net_0", {1, 900});
    builder.slice("python_function", "train.py(7): main", {0, 3000});
    for (Ns block = 0; block < 3; ++block) {
        const Ns start = 100 * (block + 1);
        builder.tid = 100;
        builder.module(std::format("Block_{}", block), {start, start + 50})
            .slice("python_function", "net/block.py(21): forward", {start + 1, start + 49})
            .module(std::format("Linear_{}", block), {start + 2, start + 48})
            .slice("python_function", "torch/nn/modules/linear.py(124): forward", {start + 3, start + 47})
            .slice("python_function", "contextlib.py(79): inner", {start + 4, start + 46});
        addOpWithKernel(builder, "aten::addmm", "sgemm_tn", start + 10, 10,
                        std::format(R"("Sequence number": {}, "Fwd thread id": 0)", block));
        builder.tid = 101;
        const Ns backward = 2000 - start;
        builder.op("AddmmBackward0", {backward - 1, backward + 11},
                   std::format(R"("Sequence number": {}, "Fwd thread id": 1)", block));
        addOpWithKernel(builder, "aten::mm", "sgemm_nt", backward, 30);
    }
    builder.tid = 100;
    builder.range("Optimizer.step#SGD.step", {2500, 2600});
    addOpWithKernel(builder, "aten::_foreach_add_", "multi_tensor_apply_kernel", 2510, 5);
    return builder;
}

std::string readProvenanceFixture(const std::string &name)
{
    return readBytes(std::filesystem::path(WARPTALLY_SOURCE_DIR) / "tests/fixtures/provenance" / name);
}

/// The products of the fixture's model as two graphs: 7 forward, of 1 to 7 ns, then 13 backward of 100 ns.
TraceBuilder makeCompiledTrace()
{
    TraceBuilder builder;
    builder.call(0, "cudaGraphLaunch");
    for (Ns index = 1; index <= 7; ++index)
        builder.activity("sgemm_tn", {100 * index, 101 * index});
    builder.call(1000, "cudaGraphLaunch");
    for (Ns index = 0; index < 13; ++index)
        builder.activity("sgemm_nt", {2000 + 200 * index, 2100 + 200 * index});
    return builder;
}

} // namespace

class TestModelTree : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void foldsModulesAndHangsBackwardUnderForward()
    {
        const QJsonValue tree = report("tree", makeTrainingTrace());
        QCOMPARE(collectNodes(tree),
                 (Sums{{"", 125},
                       {"Net", 120},
                       {"Net/Block", 120},
                       {"Net/Block/Linear", 120},
                       {"Net/Block/Linear/aten::addmm", 30},
                       {"Net/Block/Linear/aten::addmm/sgemm_tn", 30},
                       {"Net/Block/Linear/aten::mm", 90},
                       {"Net/Block/Linear/aten::mm/sgemm_nt", 90},
                       {"Optimizer.step#SGD.step", 5},
                       {"Optimizer.step#SGD.step/aten::_foreach_add_", 5},
                       {"Optimizer.step#SGD.step/aten::_foreach_add_/multi_tensor_apply_kernel", 5}}));
        QCOMPARE(collectNodes(tree, "instance_count").at("Net/Block"), 3);
        QCOMPARE(collectNodes(tree, "instance_count").at("Net"), 1);
        QCOMPARE(collectNodes(tree, "self_ns").at("Net/Block/Linear/aten::mm/sgemm_nt"), 90);
        QCOMPARE(collectSums(tree["nodes"][0]["ns_by_phase"]),
                 (Sums{{"forward", 30}, {"backward", 90}, {"optimizer", 5}}));
    }

    void givesBackwardKernelsTheSourceAndLayerOfTheirForward()
    {
        const Analysis analysis = analyseTrace(makeTrainingTrace());
        QCOMPARE(
            sumBy(analysis, {"phase", "source"}),
            (Sums{{"forward|net/block.py:21", 30}, {"backward|net/block.py:21", 90}, {"optimizer|train.py:7", 5}}));
        QCOMPARE(sumBy(analysis, {"layer"}), (Sums{{"0", 40}, {"1", 40}, {"2", 40}, {"", 5}}));
    }

    void nestsByPythonStack()
    {
        const Sums nodes = collectNodes(report("tree", makeTrainingTrace(), {"--hierarchy", "stack"}));
        QCOMPARE(nodes.at("train.py(7): main"), 125);
        QCOMPARE(nodes.at("train.py(7): main/net/block.py(21): forward/aten::mm/sgemm_nt"), 90);
    }

    void rejectsAnUnknownHierarchy()
    {
        const TemporaryDirectory directory;
        const ProcessResult result = runWarptally(
            {"report", "tree", directory.write("trace.json", makeTrainingTrace().json()), "--hierarchy", "module"});
        QCOMPARE(result.status, 2);
        QVERIFY(result.errors.contains(u"choose from model, stack"));
    }

    void omitsAForwardRangeFromBackwardUnits()
    {
        TraceBuilder builder;
        builder.range("DistributedDataParallel.forward", {0, 100});
        addOpWithKernel(builder, "aten::addmm", "sgemm_tn", 10, 10, "\"Sequence number\": 4, \"Fwd thread id\": 0");
        builder.tid = 101;
        builder.op("AddmmBackward0", {199, 211}, "\"Sequence number\": 4, \"Fwd thread id\": 1");
        addOpWithKernel(builder, "aten::mm", "sgemm_nt", 200, 30);
        QCOMPARE(sumBy(analyseTrace(builder), {"unit", "phase"}),
                 (Sums{{"DistributedDataParallel.forward: aten::addmm|forward", 10}, {"aten::mm|backward", 30}}));
    }

    void givesBackwardKernelsTheInferredPositionOfTheirForward()
    {
        PlantedModel model;
        model.addTransformer(4);
        TraceBuilder builder;
        for (Ns index = 0; const PlantedModel::Kernel &kernel : model.kernels) {
            const std::string sequence = std::format("\"Sequence number\": {}, \"Fwd thread id\": ", ++index);
            builder.tid = 100;
            addOpWithKernel(builder, kernel.name.starts_with("sgemm") ? "aten::mm" : "custom::op", kernel.name,
                            100 * index, 10, sequence + '0');
            builder.tid = 101;
            builder.op("MmBackward0", {10000 - 100 * index - 1, 10000 - 100 * index + 11}, sequence + '1');
            if (kernel.name.starts_with("sgemm"))
                addOpWithKernel(builder, "aten::mm", "sgemm_nt", 10000 - 100 * index, 20);
        }
        const Sums sums = sumBy(analyseTrace(builder), {"unit", "phase"});
        for (const std::string position : {"attention/qkv", "attention/out", "mlp/gemm#1", "mlp/gemm#2"}) {
            QCOMPARE(sums.at("layer/" + position + ": aten::mm|forward"), 40);
            QCOMPARE(sums.at("layer/" + position + ": aten::mm|backward"), 80);
        }
    }

    void refinesOnlyRangesAroundTheWholePass_data()
    {
        QTest::addColumn<QString>("range");
        QTest::addColumn<int>("kernelsInRange");
        QTest::addColumn<QString>("expectedUnit");
        QTest::newRow("pass") << "forward" << 39 << "layer/attention/qkv";
        QTest::newRow("whole model") << "my_llm" << 78 << "layer/attention/qkv";
        QTest::newRow("one of two parts") << "encoder" << 39 << "encoder";
        QTest::newRow("part of a layer") << "attn" << 5 << "attn";
    }

    void refinesOnlyRangesAroundTheWholePass()
    {
        QFETCH(const QString, range);
        QFETCH(const int, kernelsInRange);
        QFETCH(const QString, expectedUnit);
        PlantedModel model;
        model.addTransformer(4);
        model.addTransformer(4);
        TraceBuilder builder = model.makeTrace(false);
        builder.range(range.toStdString(), {0, 12 * us * kernelsInRange});
        const Analysis analysis = analyseTrace(builder);
        QCOMPARE(analysis.activityTable->getText({}, Dimension::Unit, 2), expectedUnit.toStdString());
        QCOMPARE(analysis.activityTable->getText({}, Dimension::Layer, 2), "0");
    }

    void readsAttributePathsFromRanges()
    {
        TraceBuilder builder;
        builder.range("{'Module': 'model.layers.3', 'Inputs': [[8, 64]]}", {0, 90})
            .range("{'Module': 'model.layers.3.mlp', 'Inputs': [[8, 64]]}", {1, 80})
            .range("model.layers.4.mlp", {100, 180});
        addOpWithKernel(builder, "aten::mm", "sgemm", 10, 3);
        addOpWithKernel(builder, "aten::mm", "sgemm", 110, 4);
        QCOMPARE(sumBy(analyseTrace(builder), {"unit", "layer"}),
                 (Sums{{"model.layers.3.mlp: aten::mm|3", 3}, {"model.layers.4.mlp: aten::mm|4", 4}}));
        QCOMPARE(collectNodes(report("tree", builder)).at("model/layers.*/mlp/aten::mm"), 7);
    }

    void readsLayersFromFsdpHooks()
    {
        TraceBuilder builder;
        for (const Ns layer : {7, 8}) {
            const std::string path = std::format(" (_orig_mod.layers.{}._checkpoint_wrapped_module)", layer);
            const Ns start = 1000 * layer;
            builder.range("FSDP::pre_forward" + path, {start, start + 100})
                .range("FSDP::post_forward" + path, {start + 500, start + 510});
            addOpWithKernel(builder, "aten::copy_", "copy_kernel", start + 10, 1);
            addOpWithKernel(builder, "aten::mm", "sgemm", start + 200, 10 * layer);
        }
        addOpWithKernel(builder, "aten::mm", "sgemm", 9000, 5);
        QCOMPARE(sumBy(analyseTrace(builder), {"unit", "layer"}),
                 (Sums{{"FSDP::pre_forward (layers.*): aten::copy_|7", 1},
                       {"FSDP::pre_forward (layers.*): aten::copy_|8", 1},
                       {"aten::mm|7", 70},
                       {"aten::mm|8", 80},
                       {"aten::mm|", 5}}));
    }

    void readsGraphAnnotations()
    {
        TraceBuilder builder;
        builder.call(0, "cudaGraphLaunch");
        const auto addKernel = [&](Ns start, std::string_view arguments) {
            builder.raw(std::format("{{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"k\", \"pid\": 0, \"tid\": 7, "
                                    "\"ts\": {}, \"dur\": 1, \"args\": {{\"correlation\": 1, {}}}}}",
                                    TraceBuilder::epoch / us + start, arguments));
        };
        addKernel(2, "\"module_fqn\": \"layers.2.attention\", \"autograd_phase\": \"backward\"");
        addKernel(4, "\"name\": \"sampler\"");
        addKernel(6, "\"annotation\": \"[{\\\"name\\\": \\\"inner\\\"}, {\\\"name\\\": \\\"outer\\\"}]\"");
        addKernel(8, "\"annotation\": \"[\"");
        QCOMPARE(sumBy(analyseTrace(builder), {"unit", "method", "layer", "phase", "graph_position"}),
                 (Sums{{"layers.2.attention|annotation|2|backward|graph 1 #1", us},
                       {"sampler|annotation|||graph 1 #2", us},
                       {"inner|annotation|||graph 1 #3", us},
                       {"graph 1 #4: k|graph_position|||graph 1 #4", us}}));
    }

    void groupsStepsByPhaseAndBatchSize()
    {
        TraceBuilder builder;
        for (Ns start = 0; const char *marker : {"step[EXTEND bs=1 toks=64]", "step[DECODE bs=2]", "step[DECODE bs=2]",
                                                 "step[DECODE bs=8]"}) {
            builder.range(marker, {start, start + 50}).kernel("sgemm", start + 10, {start + 20, start + 30});
            builder.kernel("sampling_kernel", start + 60, {start + 70, start + 71});
            start += 100;
        }
        QCOMPARE(sumBy(analyseTrace(builder), {"phase"}), (Sums{{"prefill", 11}, {"decode", 33}}));
        const QJsonValue steps = report("steps", builder);
        QCOMPARE(steps["by"].toVariant().toStringList(), (QStringList{"phase", "batch_size"}));
        QCOMPARE(steps["groups"].toArray().size(), 3);
    }

    void letsAFieldReplaceADimension()
    {
        const Analysis analysis = analyseTrace(makeTrainingTrace(), "[[field]]\npattern = '^(?<phase>Optimizer)'\n");
        QCOMPARE(sumBy(analysis, {"phase"}), (Sums{{"", 120}, {"Optimizer", 5}}));
        QCOMPARE(sumBy(analysis, {"builtin_phase"}).at("backward"), 90);
    }

    void keepsInferredUnitsInCutsPartsAndDiffs()
    {
        PlantedModel model;
        model.addTransformer(4);
        const TemporaryDirectory traces;
        const TemporaryDirectory output;
        for (const int rank : {0, 1}) {
            const auto trace =
                traces.write(std::format("rank{}.json", rank), model.makeTrace(rank == 1, 3, 100 + rank).json());
            QCOMPARE(
                runWarptally({"report", "ledger", trace, "--part", "-o", output.path(std::format("{}.part", rank))})
                    .status,
                0);
        }
        const Sums units = collectSums(report("ledger", traces)["all_measured"]["by_unit"], "unit", "ns");
        QCOMPARE(units.at("layer/mlp/gemm#2"), 2 * 3 * 40 * us);
        QCOMPARE(collectSums(runWarptally({"merge", output.path()}).json()["all_measured"]["by_unit"], "unit", "ns"),
                 units);
        QCOMPARE(collectSums(runWarptally({"diff", traces.path(), traces.path()}).json()["rows"], "unit", "new_ns"),
                 units);

        // Less than a layer and a half, in which nothing repeats.
        const std::vector<std::string> window{"--window", "part=130us:290us", "--in", "part"};
        std::vector<std::string> cut{"cut", traces.path(), "-o", output.path("cut")};
        cut.append_range(window);
        QCOMPARE(runWarptally(cut).status, 0);
        QCOMPARE(collectNodes(runWarptally({"report", "tree", output.path("cut")}).json()),
                 collectNodes(report("tree", traces, window)));
        QCOMPARE(
            sumBy(analysePaths({output.path("cut")}), {"unit", "layer", "phase"}).at("layer/attention/qkv|1|forward"),
            20 * us);
    }

    void readsModulePathsAndSourcesFromATraceLog()
    {
        const TemporaryDirectory logs;
        logs.write("dedicated_log_torch_trace_x.log", readProvenanceFixture("log.txt"));
        // A copy from the cache, which has no provenance, must not displace it.
        logs.write("cached.py", readProvenanceFixture("forward_code.txt"));
        const Sums nodes = collectNodes(report("tree", makeCompiledTrace(), {"--inductor", logs.path()}));
        QCOMPARE(nodes.at("layers.*/mlp/up/addmm: hidden"), 2);
        QCOMPARE(nodes.at("layers.*/mlp/up"), 2 + 5 + 400);
        QCOMPARE(nodes.at("layers.*/mlp/down"), 3 + 6 + 400);
        QCOMPARE(nodes.at("layers.*/mixer_in"), 1 + 4 + 300);
        QCOMPARE(nodes.at("head"), 7 + 200);
        verifyCompiledSources(logs);
    }

    void readsSourcesFromADebugDirectory()
    {
        const TemporaryDirectory debug;
        for (const std::string direction : {"forward", "backward"}) {
            std::filesystem::create_directory(debug.path(direction));
            debug.write(direction + "/output_code.py", readProvenanceFixture(direction + "_code.txt"));
            debug.write(direction + "/fx_graph_transformed.py", readProvenanceFixture(direction + "_graph.txt"));
        }
        debug.write("forward/inductor_provenance_tracking_node_mappings.json",
                    readProvenanceFixture("forward_mappings.json"));
        verifyCompiledSources(debug);
    }

    void findsSourceFilesUnderRoots()
    {
        const TemporaryDirectory root;
        std::filesystem::create_directory(root.path("net"));
        const auto nested = root.write("net/block.py", "");
        root.write("block.py", "");
        QCOMPARE(findSourceFile("/job/checkout/net/block.py", {root.path()}), nested);
        QCOMPARE(findSourceFile(nested, {}), nested);
        QVERIFY(!findSourceFile("net/missing.py", {root.path()}));
    }

private:
    static void verifyCompiledSources(const TemporaryDirectory &evidence)
    {
        const QJsonValue pivot =
            report("pivot", makeCompiledTrace(), {"--by", "source", "--inductor", evidence.path()});
        QCOMPARE(collectSums(pivot["rows"], "source", "ns"), (Sums{{"/src/model.py:23", 1 + 4 + 300},
                                                                   {"/src/model.py:12", 2 + 5 + 400},
                                                                   {"/src/model.py:13", 3 + 6 + 400},
                                                                   {"/src/model.py:36", 7 + 200}}));
    }
};

WARPTALLY_REGISTER_TEST(TestModelTree)
#include "tst_model_tree.moc"
