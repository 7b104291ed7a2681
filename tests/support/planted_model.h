#pragma once

#include "tests/support/trace_builder.h"

namespace warptally::testing {

/// A synthetic kernel sequence, with the unit and layer that each kernel is expected to get.
class PlantedModel
{
public:
    struct Kernel {
        std::string name;
        /// Empty where any unit is acceptable.
        std::string expectedUnit;
        std::string expectedLayer;
        Ns duration = 10 * us;
    };

    std::vector<Kernel> kernels;

    void add(std::string name, std::string expectedUnit = {}, int layer = -1)
    {
        kernels.push_back({std::move(name), std::move(expectedUnit), layer < 0 ? "" : std::to_string(layer)});
    }

    /// Nine kernels: norm, qkv, attention, out, add, norm, up, activation, down.
    void addTransformerLayer(int layer, const std::string &kind = "layer", const std::string &tile = "128x64")
    {
        add("rms_norm_kernel", kind + "/norm#1", layer);
        add("sgemm_qkv_" + tile, kind + "/attention/qkv", layer);
        add("flash_fwd_kernel", kind + "/attention/core", layer);
        add("sgemm_square_" + tile, kind + "/attention/out", layer);
        add("residual_add_kernel", kind + "/attention/elementwise", layer);
        add("rms_norm_kernel", kind + "/norm#2", layer);
        add("sgemm_wide_" + tile, kind + "/mlp/gemm#1", layer);
        add("silu_kernel", kind + "/mlp/activation", layer);
        add("sgemm_square_" + tile, kind + "/mlp/gemm#2", layer);
    }

    /// An embedding, the layers, a norm and a head.
    void addTransformer(int layerCount)
    {
        add("embedding_kernel");
        for (int layer = 0; layer < layerCount; ++layer)
            addTransformerLayer(layer);
        add("rms_norm_kernel");
        add("sgemm_head");
    }

    /// `stepCount` steps with a marker each, launched one by one or as one graph.
    [[nodiscard]] TraceBuilder makeTrace(bool isGraph, int stepCount = 1, int pid = 100) const
    {
        TraceBuilder builder;
        builder.pid = builder.tid = pid;
        Ns time = 0;
        for (int step = 0; step < stepCount; ++step) {
            const Ns start = time;
            if (isGraph)
                builder.call(time + us, "cudaGraphLaunch");
            for (const Kernel &kernel : kernels) {
                if (!isGraph)
                    builder.call(time + us);
                builder.activity(kernel.name, {time + 2 * us, time + 2 * us + kernel.duration});
                time += kernel.duration + 2 * us;
            }
            if (stepCount > 1)
                builder.range("ProfilerStep#" + std::to_string(step), {start, time});
        }
        return builder;
    }
};

} // namespace warptally::testing
