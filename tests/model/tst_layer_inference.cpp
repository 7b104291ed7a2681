// Layers planted in synthetic kernel sequences.
#include "tests/support/planted_model.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QTest>

#include <format>
#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Empty if each kernel has its expected unit and layer, eager and as a graph.
QString findMismatch(const PlantedModel &model, int stepCount = 1)
{
    for (const bool isGraph : {false, true}) {
        const Analysis analysis = analyseTrace(model.makeTrace(isGraph, stepCount));
        for (Row row = 0; row < analysis.trace->ranks.front().activities.size(); ++row) {
            const PlantedModel::Kernel &kernel = model.kernels[row % model.kernels.size()];
            const std::string &unit = analysis.activityTable->getText({}, Dimension::Unit, row);
            const std::string &layer = analysis.activityTable->getText({}, Dimension::Layer, row);
            if ((!kernel.expectedUnit.empty() && unit != kernel.expectedUnit) ||
                (layer != kernel.expectedLayer && kernel.name != "incidental_kernel"))
                return QString::fromStdString(std::format(
                    "{} kernel {} ({}) has '{}' in layer '{}'; expected '{}' in '{}'", isGraph ? "graph" : "eager", row,
                    kernel.name, unit, layer, kernel.expectedUnit, kernel.expectedLayer));
        }
    }
    return {};
}

void addVariedLayer(PlantedModel &model, int layer, bool isMoe, std::mt19937 &random)
{
    const auto addGemm = [&](const std::string &name, const std::string &unit) {
        model.add(name, unit, layer);
        if (random() % 6 == 0)
            model.add("splitKreduce_kernel", unit, layer);
    };
    model.add(layer == 0 ? "rms_norm_kernel" : "fused_add_rms_norm_kernel", "layer/norm#1", layer);
    addGemm("sgemm_qkv", "layer/attention/qkv");
    model.add("rotary_embedding_kernel", "layer/attention/rope", layer);
    if (random() % 5 == 0)
        model.add("incidental_kernel");
    model.add(layer % 2 == 0 ? "sliding_attention_kernel" : "flash_fwd_kernel", "layer/attention/core", layer);
    addGemm("sgemm_out", "layer/attention/out");
    model.add("ncclDevKernel_AllReduce", "layer/attention/all_reduce", layer);
    model.add("fused_add_rms_norm_kernel", "layer/norm#2", layer);
    if (isMoe) {
        addGemm("sgemm_gate", "layer/moe/router");
        model.add("topk_softmax_kernel", "layer/moe/routing", layer);
        model.add("fused_moe_kernel", "layer/moe/gemm#1", layer);
        model.add("silu_kernel", "layer/moe/activation", layer);
        model.add("fused_moe_kernel", "layer/moe/gemm#2", layer);
    } else {
        addGemm("sgemm_up", "layer/mlp/gemm#1");
        model.add("silu_kernel", "layer/mlp/activation", layer);
        addGemm("sgemm_down", "layer/mlp/gemm#2");
    }
}

} // namespace

class TestLayerInference : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void findsPlantedLayersWithVariations()
    {
        for (unsigned seed = 0; seed < 60; ++seed) {
            std::mt19937 random(seed);
            const auto layerCount = static_cast<int>(4 + random() % 30);
            const auto firstMoeLayer = static_cast<int>(random() % 2 == 0 ? random() % 4 : 1000);
            const auto moePeriod = static_cast<int>(1 + random() % 2);
            PlantedModel model;
            model.add("embedding_kernel");
            for (int layer = 0; layer < layerCount; ++layer)
                addVariedLayer(model, layer, layer >= firstMoeLayer && layer % moePeriod == 0, random);
            model.add("fused_add_rms_norm_kernel");
            model.add("sgemm_head");
            QCOMPARE(findMismatch(model, 1 + int(seed % 3)), QString());
        }
    }

    void findsNoLayersInRandomSequences()
    {
        const std::vector<std::string> names{"sgemm_a",     "flash_fwd_kernel", "rms_norm_kernel",     "sgemm_b",
                                             "silu_kernel", "conv_fprop",       "residual_add_kernel", "sgemm_c",
                                             "copy_kernel", "softmax_kernel",   "ncclDevKernel",       "custom_kernel"};
        for (unsigned seed = 0; seed < 120; ++seed) {
            std::mt19937 random(seed);
            const std::size_t nameCount = 6 + random() % 7;
            PlantedModel model;
            for (std::size_t count = 20U << random() % 7; count > 0; --count)
                model.add(names[random() % nameCount]);
            QCOMPARE(findMismatch(model), QString());
        }
    }

    void restartsNumberingAfterAHeadWithoutMarkers()
    {
        PlantedModel model;
        for (int step = 0; step < 3; ++step)
            model.addTransformer(4);
        QCOMPARE(findMismatch(model), QString());
    }

    void doesNotTakeStepsForLayers()
    {
        PlantedModel model;
        model.addTransformerLayer(-1);
        for (PlantedModel::Kernel &kernel : model.kernels)
            kernel.expectedUnit.clear();
        QCOMPARE(findMismatch(model, 12), QString());
    }

    void separatesTwoStacks()
    {
        PlantedModel model;
        model.add("conv_fprop");
        for (int layer = 0; layer < 4; ++layer)
            model.addTransformerLayer(layer, "layer#2", "64x32");
        model.add("rms_norm_kernel");
        model.add("sgemm_projector");
        model.addTransformer(6);
        QCOMPARE(findMismatch(model, 2), QString());
    }

    void groupsSelfAndCrossAttentionInOneLayer()
    {
        PlantedModel model;
        for (int layer = 0; layer < 5; ++layer) {
            model.add("layer_norm_kernel", "layer/norm#1", layer);
            model.add("sgemm_qkv", "layer/attention/qkv#1", layer);
            model.add("flash_fwd_kernel", "layer/attention/core#1", layer);
            model.add("sgemm_square", "layer/attention/out#1", layer);
            model.add("layer_norm_kernel", "layer/norm#2", layer);
            model.add("sgemm_square", "layer/attention/qkv#2", layer);
            model.add("sgemm_context", "layer/attention/qkv#3", layer);
            model.add("flash_fwd_kernel", "layer/attention/core#2", layer);
            model.add("sgemm_square", "layer/attention/out#2", layer);
            model.add("layer_norm_kernel", "layer/norm#3", layer);
            model.add("sgemm_wide", "layer/mlp/gemm#1", layer);
            model.add("gelu_kernel", "layer/mlp/activation", layer);
            model.add("sgemm_square", "layer/mlp/gemm#2", layer);
        }
        QCOMPARE(findMismatch(model), QString());
    }

    void numbersBackwardLayersInReverse()
    {
        PlantedModel model;
        model.addTransformer(5);
        model.add("nll_loss_forward");
        model.add("sgemm_head_input");
        model.add("sgemm_head_weight");
        model.add("rms_norm_backward_kernel");
        for (int layer = 4; layer >= 0; --layer) {
            const auto addGradients = [&](const std::string &unit) {
                model.add("sgemm_nn", unit, layer);
                model.add("sgemm_nt", unit, layer);
            };
            addGradients("layer/mlp/gemm#2");
            model.add("silu_backward_kernel", "layer/mlp/activation", layer);
            addGradients("layer/mlp/gemm#1");
            model.add("rms_norm_backward_kernel", "layer/norm#2", layer);
            addGradients("layer/attention/out");
            model.add("flash_bwd_dot_do_o_kernel", "layer/attention/core", layer);
            model.add("flash_bwd_dq_dk_dv_kernel", "layer/attention/core", layer);
            addGradients("layer/attention/qkv");
            model.add("rms_norm_backward_kernel", "layer/norm#1", layer);
        }
        QCOMPARE(findMismatch(model, 2), QString());
        QCOMPARE(sumBy(analyseTrace(model.makeTrace(true)), {"phase"}),
                 (Sums{{"", 70 * us}, {"forward", 5 * 90 * us}, {"backward", 5 * 130 * us}}));
    }

    void findsResidualConvolutionBlocks()
    {
        PlantedModel model;
        model.add("conv_fprop_stem");
        model.add("max_pool_kernel");
        for (int layer = 0; layer < 8; ++layer) {
            const std::string conv = std::format("conv_fprop_stage{}", layer / 4);
            model.add(conv, "layer/conv#1", layer);
            model.add("batch_norm_kernel", "layer/norm#1", layer);
            model.add("relu_kernel", "layer/activation#1", layer);
            model.add(conv, "layer/conv#2", layer);
            model.add("batch_norm_kernel", "layer/norm#2", layer);
            if (layer == 4) {
                model.add("conv_fprop_shortcut", "layer/conv#3", layer);
                model.add("batch_norm_kernel", "layer/norm#3", layer);
            }
            model.add("residual_add_kernel", "layer/elementwise", layer);
            model.add("relu_kernel", "layer/activation#2", layer);
        }
        model.add("avg_pool_kernel");
        model.add("sgemm_head");
        QCOMPARE(findMismatch(model), QString());
    }

    void namesNoSublayerForAScan()
    {
        PlantedModel model;
        for (int layer = 0; layer < 6; ++layer) {
            model.add("rms_norm_kernel", "layer/norm#1", layer);
            model.add("sgemm_wide", "layer/in_proj", layer);
            model.add("causal_conv1d_fwd_kernel", "layer/conv", layer);
            model.add("selective_scan_fwd_kernel", "layer/scan", layer);
            model.add("sgemm_square", "layer/out_proj", layer);
        }
        model.add("rms_norm_kernel");
        model.add("sgemm_head");
        QCOMPARE(findMismatch(model), QString());
    }

    void findsSublayersBetweenUnknownKernels()
    {
        PlantedModel model;
        for (int layer = 0; layer < 6; ++layer) {
            model.add("sgemm_a", "layer/attention/qkv", layer);
            model.add("flash_fwd_kernel", "layer/attention/core", layer);
            model.add("sgemm_b", "layer/attention/out", layer);
            model.add("mystery", "layer/attention/mystery", layer);
            model.add("sgemm_c", "layer/mlp/gemm#1", layer);
            model.add("sgemm_d", "layer/mlp/gemm#2", layer);
            model.add("mystery", "layer/mlp/mystery", layer);
        }
        QCOMPARE(findMismatch(model), QString());
    }

    void findsLayersAcrossPiecewiseGraphs()
    {
        PlantedModel model;
        model.addTransformer(6);
        TraceBuilder builder;
        Sums expected;
        bool startsPiece = true;
        for (Ns time = 0; const PlantedModel::Kernel &kernel : model.kernels) {
            const bool isAttention = kernel.name == "flash_fwd_kernel";
            if (std::exchange(startsPiece, isAttention) || isAttention)
                builder.call(time, isAttention ? "cudaLaunchKernel" : "cudaGraphLaunch");
            builder.activity(kernel.name, {time + us, time + 11 * us});
            time += 12 * us;
            expected[kernel.expectedLayer] += 10 * us;
        }
        const Analysis analysis = analyseTrace(builder);
        QCOMPARE(sumBy(analysis, {"layer"}), expected);
        QCOMPARE(sumBy(analysis, {"unit"}).at("layer/attention/out"), 60 * us);
    }
};

WARPTALLY_REGISTER_TEST(TestLayerInference)
#include "tst_layer_inference.moc"
