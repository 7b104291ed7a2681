// Naming kernels by Inductor's wrappers and by eager runs. Wrappers written here are synthetic.
#include "loaders/inductor/wrapper_parser.h"
#include "loaders/recipe/recipe_reader.h"
#include "model/attribution/evidence/kernel_identity.h"
#include "model/base/text.h"
#include "model/session/evidence_files.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <format>
#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

using Texts = std::vector<std::string>;

const std::string unnamed = "?";

/// Each call gets the source nodes `n0`, `n1`, ...
std::string getFunction(const Texts &callees, const std::string &name = "call", std::size_t firstNode = 0)
{
    std::string text = std::format("def {}(args):\n", name);
    for (std::size_t index = 0; index < callees.size(); ++index) {
        const std::string &callee = callees[index];
        text += std::format("    # Topologically Sorted Source Nodes: [n{}], Original ATen: [aten.x]\n    ",
                            firstNode + index);
        text += callee.starts_with("triton_") ? callee + ".run(buf0, 64, stream=stream0)\n"
                : !callee.contains('.')       ? "extern_kernels." + callee + "(buf0, buf1, out=buf2)\n"
                                              : "buf3 = torch.ops." + callee + ".default(buf0)\n";
    }
    return text;
}

void addReplay(TraceBuilder &builder, Ns start, const Texts &kernels)
{
    builder.call(start, "cudaGraphLaunch");
    for (std::size_t index = 0; index < kernels.size(); ++index)
        builder.activity(kernels[index], {start + 10 + 10 * Ns(index), start + 15 + 10 * Ns(index)});
}

Analysis analyseWith(const TraceBuilder &builder, const Texts &wrappers, const std::vector<TraceBuilder> &eager = {})
{
    const TemporaryDirectory directory;
    Recipe recipe;
    for (const std::string &wrapper : wrappers)
        recipe.evidenceFiles.inductor.push_back(
            directory.write(std::format("code{}.py", &wrapper - wrappers.data()), wrapper));
    for (const TraceBuilder &run : eager)
        recipe.evidenceFiles.eager.push_back(
            directory.write(std::format("eager{}.json", &run - eager.data()), run.json()));
    Progress progress;
    loadEvidence(recipe, progress);
    return analyse(std::make_shared<const Trace>(loadTrace({directory.write("trace.json", builder.json())}, progress)),
                   recipe, builtInFamilies(), progress);
}

/// Each kernel's label in order of start, with `?` for a position in a graph.
Texts getLabels(const Analysis &analysis, Dimension dimension = Dimension::Unit)
{
    Texts labels;
    for (Row row = 0; row < analysis.trace->ranks.front().activities.size(); ++row) {
        const std::string &label = analysis.activityTable->getText({}, dimension, row);
        labels.push_back(label.starts_with("graph ") || label.starts_with("layer/") ? unnamed : label);
    }
    return labels;
}

/// The source nodes of each replayed kernel, joined by spaces.
QString getNodes(const Texts &wrappers, const std::vector<Texts> &replays)
{
    TraceBuilder builder;
    for (std::size_t index = 0; index < replays.size(); ++index)
        addReplay(builder, 10'000 * Ns(index), replays[index]);
    QStringList nodes;
    for (const std::string &unit : getLabels(analyseWith(builder, wrappers)))
        nodes.append(QString::fromStdString(unit).section(": ", -1));
    return nodes.join(u' ');
}

Texts getUnitNames(const Wrapper &wrapper)
{
    Texts units;
    for (const CallSite &site : wrapper.sites)
        units.push_back(site.unit);
    return units;
}

std::string fixture(const std::string &name)
{
    return readBytes(WARPTALLY_SOURCE_DIR "/tests/fixtures/inductor/" + name);
}

const std::string add0 = "triton_poi_fused_add_0";
const std::string norm1 = "triton_red_fused_norm_1";
const std::string gelu2 = "triton_poi_fused_gelu_2";
const std::string gemm = "ampere_sgemm_64x64_nn";
const std::string splitK = "void cublasLt::splitKreduce_kernel<32>(int)";
const std::string flash = "void flash_fwd_kernel<64>(int)";
const std::string fill = "void at::native::vectorized_elementwise_kernel<4, Fill>(int)";
const std::string nccl = "ncclDevKernel_AllReduce_Sum(int)";

/// Two steps, in each of which `attn` and then `mlp` run a GEMM and a fill.
TraceBuilder eagerRun(const std::string &dims = "[[8, 4], [4, 2]]")
{
    TraceBuilder builder;
    for (Ns start : {0, 1000}) {
        for (const char *module : {"Attn_0", "Mlp_0"}) {
            builder.module(module, {start, start + 100});
            builder.op("aten::mm", {start + 1, start + 20}, "\"Input Dims\": " + dims)
                .kernel(gemm, start + 5, {start + 30, start + 40});
            builder.op("aten::fill_", {start + 41, start + 60})
                .kernel(module[0] == 'A' ? fill : flash, start + 45, {start + 70, start + 80});
            start += 200;
        }
    }
    return builder;
}

} // namespace

class TestEvidence : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void readsRealWrappers()
    {
        const Wrapper forward = parseWrappers(fixture("forward.txt")).at(0);
        QCOMPARE(getUnitNames(forward),
                 (Texts{"convolution: conv2d", "addmm: relu, y, linear", "bmm: linear, z, transpose, matmul",
                        "bmm: matmul_1", "aten.cumsum: z_1", "mm: linear_1"}));
        QCOMPARE(forward.programs.size(), 1U);
        QCOMPARE(forward.sites[1].shape, "[[64], [16, 36], [36, 64], [], []]");
        QCOMPARE(forward.sites[1].operands[2].type, "float32");
        QCOMPARE(forward.sites[4].op, "aten::cumsum");
        QCOMPARE(parseWrappers(fixture("backward.txt")).at(0).sites.back().op, "aten::convolution_backward");
        QCOMPARE(parseWrappers(fixture("dynamic.txt")).at(0).sites[1].operands[1].dims.front(), Operand::symbolic);
        // Before the branch, its two arms, and after it.
        QCOMPARE(parseWrappers(fixture("branches.txt")).at(0).programs,
                 (std::vector<Wrapper::Program>{{0}, {1, 2}, {3}, {4}}));
    }

    void readsWrappersHoweverTheyWereSaved()
    {
        const std::string clean = fixture("forward.txt");
        const QString text = QString::fromStdString(clean);
        QString log = "noise\n";
        for (const QString &line : text.split(u'\n'))
            log += "[rank0]:V0104 12:00:00.1 7 graph.py:1] [0/0] [__output_code] " + line + "\n[rank1]:other\n";
        for (const QString &saved : {QChar(0xfeff) + QString(text).replace("\n", "\r\n"),
                                     QString(text).replace(", out=", ",\n            out="), log}) {
            const auto wrappers = parseWrappers(saved.toStdString());
            QCOMPARE(wrappers.size(), 1U);
            QCOMPARE(getUnitNames(wrappers.front()), getUnitNames(parseWrappers(clean).front()));
        }
        QCOMPARE(parseWrappers(clean + fixture("backward.txt")).size(), 2U);
        QVERIFY(captureErrorMessage([] {
                    analyseWith(TraceBuilder().kernel("k", 0, {5, 9}), {"print('hello')\n"});
                }).contains("holds no wrapper"));
    }

    void skipsDefinitionsAndQuotedCode()
    {
        const std::string text =
            "# kernel path: /cache/ab/cab1.py\n# Topologically Sorted Source Nodes: [above], Original ATen: [x]\n"
            "rotary_0 = async_compile.triton('rotary', '''\ndef call(args):\n    inner.run(x)\n''', "
            "device_str='cuda')\n"
            "def call(args):\n    buf0 = empty_strided_cuda((4, s0), (s0, 1), torch.bfloat16)\n"
            "    assert_size_stride(arg0_1, (4, ), (1, ), 'torch.ops.aten.mm.default')\n"
            "    rotary_0.run(arg0_1, buf0, 64, grid=grid(64), stream=raw_stream0)\n"
            "    # Unsorted Source Nodes: [], Original ATen: []\n    aten.index_put_(buf0, [arg9_1], buf0)\n";
        const Wrapper wrapper = parseWrappers(text).at(0);
        QCOMPARE(getUnitNames(wrapper), (Texts{"rotary_0", "aten.index_put_"}));
        QCOMPARE(wrapper.sites[0].kernels, Texts{"rotary"});
        QCOMPARE(wrapper.sites[0].kernelHash, "cab1");
        QCOMPARE(wrapper.sites[0].shape, "[[4], [4, s0], []]");
    }

    void ignoresDynamicSizeHints()
    {
        const std::string call = "def call(args):\n    triton_poi_fused_add_0.run(arg0_1, stream=stream0)\n";
        const std::string hints = "def benchmark_compiled_module():\n    arg0_1 = rand_strided((8, 64), (64, 1))\n";
        QCOMPARE(parseWrappers(call + hints).at(0).sites.at(0).shape, "[[8, 64]]");
        const std::string dynamicCall = std::string(call).insert(call.find('\n') + 1, "    s0 = arg1_1\n");
        QCOMPARE(parseWrappers(dynamicCall + hints).at(0).sites.at(0).shape, "[[?, ?]]");
    }

    void attributesReplayedKernels_data()
    {
        QTest::addColumn<Texts>("calls");
        QTest::addColumn<Texts>("kernels");
        QTest::addColumn<QString>("nodes");
        const auto row = [](const char *name, const Texts &calls, const Texts &kernels, const char *nodes) {
            QTest::newRow(name) << calls << kernels << QString(nodes);
        };
        row("one name at many sites", {add0, "mm", "mm", add0}, {add0, gemm, gemm, add0}, "n0 n1 n2 n3");
        row("repeated blocks", {add0, "mm"}, {add0, gemm, add0, gemm}, "n0 n1 n0 n1");
        row("split K", {add0, "mm", "mm"}, {add0, gemm, splitK, gemm}, "n0 n1 n1 n2");
        row("many and none", {add0, "lib.attn", "lib.log", norm1, "lib.idle", gelu2}, {add0, flash, norm1, gelu2},
            "n0 n1 n3 n5");
        row("a wait", {add0, "_c10d_functional.all_reduce_", "_c10d_functional.wait_tensor", "mm"}, {add0, nccl, gemm},
            "n0 n1 n3");
        row("custom call last", {add0, "lib.op"}, {add0, fill, flash, add0, fill, flash}, "n0 n1 n1 n0 n1 n1");
        row("other kernels around", {add0, "mm"}, {fill, gemm, add0, gemm, gemm, fill}, "? ? n0 n1 ? ?");
        row("others after a custom call", {add0, "lib.op"}, {add0, flash, add0, flash, fill}, "n0 n1 n0 n1 ?");
        row("three GEMMs for two calls", {add0, "mm", "mm", norm1}, {add0, gemm, gemm, gemm, norm1}, "n0 n1 ? n2 n3");
        row("two custom calls", {add0, "lib.a", "lib.b", norm1}, {add0, fill, fill, norm1}, "n0 ? ? n3");
        row("a lost record", {add0, "mm", norm1}, {add0, gemm, norm1, add0, norm1}, "n0 n1 n2 ? ?");
        row("old Triton", {"triton_", "mm", "triton_", "triton_"}, {"triton__0d1d2de", gemm, "triton__0d1d", "triton_"},
            "n0 n1 n2 n3");
        row("another order", {add0, norm1, "mm"}, {norm1, add0, gemm}, "? ? ?");
        row("other library calls", {add0, "mm", norm1}, {add0, flash, norm1}, "? ? ?");
        row("a model that begins alike", {add0, "mm", norm1}, {add0, gemm, norm1, gemm, gelu2}, "? ? ? ? ?");
        row("no anchor, whole", {"mm", "mm"}, {gemm, gemm}, "n0 n1");
        row("no anchor, in part", {"mm", "mm"}, {gemm, gemm, gemm, gemm}, "? ? ? ?");
    }

    void attributesReplayedKernels()
    {
        QFETCH(Texts, calls);
        QFETCH(Texts, kernels);
        QTEST(getNodes({getFunction(calls)}, {kernels}), "nodes");
    }

    void attributesPartitionsAndSeveralGraphs()
    {
        const std::string partitioned =
            getFunction({add0, "mm"}, "partition_0") + getFunction({"mm", norm1}, "partition_1", 2) +
            "class Runner:\n    def call(self, args):\n        (a,) = self.partitions[0](x)\n"
            "        # Source Nodes: [n9], Original ATen: []\n        torch.ops.lib.attn.default(a)\n"
            "        (b,) = self.partitions[1](y)\n";
        const std::string other = getFunction({"triton_poi_fused_mul_0", "mm"}, "call", 5);
        QCOMPARE(getNodes({partitioned, other}, {{add0, gemm}, {gemm, norm1}, {"triton_poi_fused_mul_0", gemm}}),
                 "n0 n1 n2 n3 n5 n6");
        QCOMPARE(getNodes({partitioned}, {{add0, gemm, flash, gemm, norm1}}), "n0 n1 n9 n2 n3");
        // Two wrappers that run the same kernels cannot be told apart.
        QCOMPARE(getNodes({getFunction({add0, "mm"}), getFunction({add0, "mm"}, "call", 7)}, {{add0, gemm}}), "? ?");
    }

    void attributesCollectivesOnSeparateStream()
    {
        TraceBuilder builder;
        builder.call(0, "cudaGraphLaunch").activity(add0, {10, 20}).activity(gemm, {21, 30}).activity(norm1, {31, 40});
        builder.stream = 9;
        builder.activity(nccl, {35, 60});
        QCOMPARE(getLabels(analyseWith(builder, {getFunction({add0, "_c10d_functional.all_reduce_", "mm", norm1})})),
                 (Texts{add0 + ": n0", "mm: n2", norm1 + ": n3", "_c10d_functional.all_reduce_: n1"}));
    }

    void attributesLaunchesByOperator()
    {
        TraceBuilder builder;
        Ns time = 0;
        const auto call = [&](const std::string &op, const Texts &kernels) {
            builder.op(op, {time, time + 90});
            for (const std::string &kernel : kernels) {
                time += 10;
                builder.kernel(kernel, time, {time + 3, time + 8});
            }
            time += 100;
        };
        call("aten::mm", {gemm});
        call(add0, {"triton_"});
        call("lib::a", {fill, gemm});
        call("lib::b", {fill});
        call("aten::fill_", {fill});
        const Analysis analysis = analyseWith(builder, {getFunction({add0, "lib.a", "lib.b"})});
        QCOMPARE(getLabels(analysis),
                 (Texts{"aten::mm", add0 + ": n0", "lib.a: n1", "lib.a: n1", "lib.b: n2", "aten::fill_"}));
        QCOMPARE(getLabels(analysis, Dimension::Method)[1], "inductor");
    }

    void findsTheWrapperFromKernelFile()
    {
        const TemporaryDirectory cache;
        const auto kernelFile = cache.write("ab/cabkernel.py", "import triton\n");
        const auto wrapper = [](const std::string &hash, std::size_t node) {
            return std::format("# kernel path: /elsewhere/ab/{}.py\n{} = async_compile.triton('{}', '''x''')\n", hash,
                               add0, add0) +
                   getFunction({add0}, "call", node);
        };
        cache.write("xy/cxyright.py", wrapper("cabkernel", 1));
        cache.write("zz/czzwrong.py", wrapper("cabother", 2));
        TraceBuilder builder;
        builder.op(add0, {0, 20}, std::format("\"kernel_file\": \"{}\"", kernelFile.string()))
            .kernel(add0, 5, {30, 40});
        const ProcessResult outcome =
            runWarptally({"report", "pivot", cache.write("trace.json", builder.json()), "--by", "unit"});
        QCOMPARE(outcome.json()["rows"][0]["unit"].toString().toStdString(), add0 + ": n1");
    }

    /// Whatever a random program launches, a kernel has its own call's name or none, and nearly always the former.
    void avoidsWrongAttribution()
    {
        const std::vector<std::pair<std::string, std::vector<Texts>>> library{
            {"mm", {{gemm}, {gemm, splitK}}},
            {"addmm", {{gemm}, {fill, gemm}}},
            {"lib.attn", {{flash}, {fill, flash, fill}}},
            {"lib.op", {{}, {fill}, {"mystery", fill}}},
            {"_c10d_functional.all_reduce_", {{nccl}}},
            {"_c10d_functional.wait_tensor", {{}}}};
        std::mt19937 random(5);
        std::size_t named = 0;
        std::size_t all = 0;
        for (int round = 0; round < 150; ++round) {
            Texts calls{add0};
            Texts block{add0};
            QStringList truth{"n0"};
            for (std::size_t index = 1, size = 2 + random() % 12; index < size; ++index) {
                const std::string triton = random() % 2 == 0 ? add0 : norm1;
                const auto &[callee, ways] = random() % 2 == 0 ? std::pair(triton, std::vector<Texts>{{triton}})
                                                               : library[random() % library.size()];
                calls.push_back(callee);
                for (const std::string &kernel : ways[random() % ways.size()]) {
                    block.push_back(kernel);
                    truth.append(QString("n%1").arg(index));
                }
            }
            Texts kernels = block;
            kernels.insert(kernels.end(), block.begin(), block.end());
            const QStringList found = getNodes({getFunction(calls)}, {kernels}).split(u' ');
            for (qsizetype index = 0; index < found.size(); ++index) {
                QVERIFY2(found[index] == "?" || found[index] == truth[index % truth.size()],
                         qPrintable(found.join(u' ') + " for " + joinText(calls, " ").c_str()));
                named += found[index] == "?" ? 0 : 1;
                ++all;
            }
        }
        QVERIFY(named > all * 9 / 10);
    }

    void matchesAnEagerRun()
    {
        TraceBuilder builder;
        // The first replay began before the recording.
        builder.skipCall().activity(gemm, {1, 3}).activity(flash, {4, 6});
        addReplay(builder, 100, {gemm, fill, gemm, flash});
        const Analysis analysis = analyseWith(builder, {}, {eagerRun()});
        QCOMPARE(getLabels(analysis), (Texts{"Mlp: aten::mm", "Mlp: aten::fill_", "Attn: aten::mm", "Attn: aten::fill_",
                                             "Mlp: aten::mm", "Mlp: aten::fill_"}));
        QCOMPARE(
            sumBy(analysis, {"method", "module", "op", "shape"}).at("eager_match|Attn_0|aten::mm|[[8, 4], [4, 2]]"), 5);
        QVERIFY(analysis.health().warnings.empty());

        // Runs at two sizes agree on the unit, but not on the shape.
        const Analysis twice = analyseWith(builder, {}, {eagerRun(), eagerRun("[[16, 4], [4, 2]]")});
        QCOMPARE(getLabels(twice), getLabels(analysis));
        QCOMPARE(getLabels(twice, Dimension::Shape), Texts(6));
    }

    void refusesAnEagerRunThatDoesNotFit()
    {
        TraceBuilder builder;
        addReplay(builder, 0, {gemm, flash, flash, fill});
        const Analysis analysis = analyseWith(builder, {}, {eagerRun()});
        QCOMPARE(getLabels(analysis), Texts(4, unnamed));
        QVERIFY(QString::fromStdString(analysis.health().warnings.at(0)).contains("names no kernel"));

        TraceBuilder both = eagerRun();
        both.range("other", {5000, 5100})
            .kernel(gemm, 5001, {5010, 5020})
            .kernel(fill, 5021, {5030, 5040})
            .kernel(gemm, 5041, {5050, 5060});
        TraceBuilder ambiguous;
        addReplay(ambiguous, 0, {gemm, fill, gemm});
        QCOMPARE(getLabels(analyseWith(ambiguous, {}, {both})), Texts(3, unnamed));
    }

    void omitsShapesOfOtherSizeOrGpu()
    {
        const auto makeHeader = [](int computeMajor) {
            return std::format("\"deviceProperties\": [{{\"id\": 0, \"computeMajor\": {}, \"computeMinor\": 0}}],",
                               computeMajor);
        };
        TraceBuilder replay;
        replay.header = makeHeader(9);
        replay.call(0, "cudaGraphLaunch").activity("sgemm", {10, 100 * us});
        replay.activity("a", {1000 * us, 1001 * us}).activity("b", {1001 * us, 1002 * us});
        const auto getUnitAndShape = [&](Ns duration, int computeMajor) {
            TraceBuilder eager;
            eager.header = makeHeader(computeMajor);
            eager.op("aten::mm", {0, 9}, "\"Input Dims\": [[8, 4]]").kernel("sgemm", 1, {10, duration});
            eager.kernel("a", 20, {1000 * us, 1001 * us}).kernel("b", 30, {1001 * us, 1002 * us});
            const Analysis analysis = analyseWith(replay, {}, {eager});
            return Texts{getLabels(analysis).front(), getLabels(analysis, Dimension::Shape).front()};
        };
        QCOMPARE(getUnitAndShape(120 * us, 9), (Texts{"aten::mm", "[[8, 4]]"}));
        QCOMPARE(getUnitAndShape(900 * us, 9), (Texts{"aten::mm", ""}));
        QCOMPARE(getUnitAndShape(120 * us, 8), (Texts{"aten::mm", ""}));
    }

    void matchesBranchesInAnyOrder()
    {
        TraceBuilder builder;
        builder.call(0, "cudaGraphLaunch").activity(gemm, {10, 20}).activity(gemm, {21, 30}).activity(flash, {41, 50});
        builder.stream = 9;
        builder.activity(fill, {25, 40});
        QCOMPARE(getLabels(analyseWith(builder, {}, {eagerRun()})),
                 (Texts{"Attn: aten::mm", "Mlp: aten::mm", "Attn: aten::fill_", "Mlp: aten::fill_"}));
    }

    void matchesTheCapturePhaseInTheSameTrace()
    {
        const auto getUnits = [](const Texts &replayed) {
            TraceBuilder builder;
            builder.call(0, "cudaStreamBeginCapture").module("Mlp_3", {10, 90});
            builder.op("aten::mm", {11, 30})
                .call(15)
                .op("aten::fill_", {31, 50})
                .call(35)
                .call(100, "cudaStreamEndCapture");
            addReplay(builder, 200, replayed);
            return getLabels(analyseTrace(builder));
        };
        QCOMPARE(getUnits({gemm, fill}), (Texts{"Mlp: aten::mm", "Mlp: aten::fill_"}));
        QCOMPARE(getUnits({fill, gemm}), Texts(2, unnamed));
        QCOMPARE(getUnits({gemm, fill, fill}), Texts(3, unnamed));
    }

    void comparesNamesAcrossProfilers()
    {
        QCOMPARE(
            getComparableName(
                "void at::native::(anonymous namespace)::k<4, true, at::native::F<c10::Half>, 8ul>(int, float const*)"),
            getComparableName("void at::native::<unnamed>::k<(int)4, (bool)1, at::native::F<c10::Half>, (unsigned "
                              "long)8>(int, const float *)"));
        QCOMPARE(
            getComparableName("void k<copy(at::Iter&)::{lambda()#3}::operator()() const::{lambda(float)#1}>(int)"),
            getComparableName("void k<copy(at::Iter &)::[lambda() (instance 3)]::operator ()() const::[lambda(float) "
                              "(instance 1)]>(int)"));
        QCOMPARE(getComparableName("_Z6kernelILi4EEvPf"), getComparableName("void kernel<4>(float *)"));
        QVERIFY(getComparableName("void k<4, float>(int)") != getComparableName("void k<8, float>(int)"));
    }
};

WARPTALLY_REGISTER_TEST(TestEvidence)
#include "tst_evidence.moc"
