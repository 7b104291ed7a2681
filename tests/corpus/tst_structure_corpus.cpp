// Inferred layers, phases and sources on real, public traces from ../shared, which is not part of the project.
#include "tests/support/corpus.h"
#include "tests/support/step_reports.h"
#include "tests/support/test_main.h"

#include <QJsonDocument>
#include <QProcess>

using namespace warptally;
using namespace warptally::testing;

class TestStructureCorpus : public QObject
{
    Q_OBJECT

    static Analysis analyseShared(const std::string &trace) { return analysePaths({getSharedPath("traces/" + trace)}); }

private Q_SLOTS:
    void initTestCase()
    {
        if (!std::filesystem::exists(getSharedPath("layers")))
            QSKIP("the corpus is not in ../shared");
    }

    void matchesModuleNamesThatWereRemoved_data()
    {
        QTest::addColumn<QString>("trace");
        QTest::addColumn<double>("minScore");
        QTest::newRow("tl-b200-eager") << "kineto/tl-b200-eager/eager_trace.json.gz" << 0.97;
        QTest::newRow("tl-sglang-decode-graph")
            << "kineto-rocm/tl-sglang-decode-graph/sglang_Qwen3-8B_decode.json.gz" << 0.97;
        QTest::newRow("tl-h100-bert") << "kineto/tl-h100-bert/gaunernst_bert-small-uncased__1016001.json.gz" << 0.9;
    }

    void matchesModuleNamesThatWereRemoved()
    {
        QFETCH(const QString, trace);
        QFETCH(const double, minScore);
        for (const char *mode : {"operators", "graph"}) {
            QProcess scorer;
            scorer.start("python3",
                         {getSharedPath("tools/score_units.py").c_str(), WARPTALLY_PROGRAM,
                          getSharedPath("traces/" + trace.toStdString()).c_str(),
                          getSharedPath(std::string("layers/") + QTest::currentDataTag() + ".tsv").c_str(), mode});
            if (!scorer.waitForFinished(-1))
                QSKIP("python3 is needed to score the units");
            const QJsonDocument scores = QJsonDocument::fromJson(scorer.readAllStandardOutput());
            QVERIFY2(scores["f1"].toDouble() >= minScore && scores["sublayer_accuracy"].toDouble() >= minScore,
                     scores.toJson() + scorer.readAllStandardError());
        }
    }

    void countsLayers_data()
    {
        QTest::addColumn<QString>("trace");
        QTest::addColumn<int>("layerCount");
        QTest::newRow("gpt-oss-20b") << "kineto-rocm/tl-vllm-full-graph" << 24;
        QTest::newRow("gpt-oss-120b") << "kineto/sglang-prefill-decode" << 36;
        QTest::newRow("resnet50") << "kineto/hta-ns-resolution-ddp" << 3 + 4 + 6 + 3;
        QTest::newRow("power iteration") << "nsys-sqlite/cupy-nvtx-2025.3" << 0;
    }

    void countsLayers()
    {
        QFETCH(const QString, trace);
        QFETCH(const int, layerCount);
        Sums layers = sumBy(analyseShared(trace.toStdString()), {"layer"});
        layers.erase("");
        QCOMPARE(std::ssize(layers), layerCount);
    }

    void chargesServingGraphsToFewUnits()
    {
        for (const std::string trace : {"kineto/sglang-prefill-decode", "kineto-rocm/tl-vllm-full-graph"}) {
            const QJsonValue block =
                runWarptally({"report", "ledger", getSharedPath("traces/" + trace)}).json()["all_measured"];
            double share = 0;
            for (qsizetype index = 0; index < 30; ++index)
                share += block["by_unit"][index]["share"].toDouble();
            QVERIFY(share >= 0.85);
            if (trace.ends_with("full-graph")) {
                QCOMPARE(block["by_unit"][0]["unit"], "layer/moe/gemm#2");
                QCOMPARE(block["by_unit"][1]["unit"], "layer/moe/gemm#1");
            }
        }
    }

    void separatesMegatronProducts()
    {
        const Sums sums = sumBy(analyseShared("kineto/megatron-tp8/megatron_kineto_0.json.gz"), {"unit", "shape"});
        QCOMPARE(std::ranges::count_if(sums, [](const auto &sum) { return sum.first.contains(": aten::mm|"); }), 4);
        QVERIFY(sums.contains("layer/attention/qkv: aten::mm|[[8192, 4096], [4096, 1536]]"));
        QVERIFY(sums.contains("layer/attention/out: aten::mm|[[8192, 512], [512, 4096]]"));
        QVERIFY(sums.contains("layer/mlp/gemm#1: aten::mm|[[8192, 4096], [4096, 2048]]"));
        QVERIFY(sums.contains("layer/mlp/gemm#2: aten::mm|[[8192, 2048], [2048, 4096]]"));
    }

    void splitsTrainingIntoPhases()
    {
        QCOMPARE(sumBy(analyseShared("kineto/hta-ns-resolution-ddp"), {"phase"}),
                 (Sums{{"forward", 149'309'323}, {"backward", 313'311'477}, {"optimizer", 5'532'802}}));
    }

    void findsSourcesAndAddsUpTrees()
    {
        const std::string trace = getSharedPath("traces/kineto/tl-b200-eager");
        const qint64 total = runWarptally({"report", "ledger", trace}).json()["all_measured"]["gpu_ns"].toInteger();
        QVERIFY(20 * sumBy(analysePaths({trace}), {"source"})[""] <= total);
        for (const char *hierarchy : {"model", "stack"}) {
            const QJsonValue nodes = runWarptally({"report", "tree", trace, "--hierarchy", hierarchy}).json()["nodes"];
            QCOMPARE(nodes[0]["ns"].toInteger(), total);
            QCOMPARE(collectSums(nodes, "", "self_ns").at(""), total);
        }
    }
};

WARPTALLY_REGISTER_TEST(TestStructureCorpus)
#include "tst_structure_corpus.moc"
