#include "app/demo/transformer.h"

#include <format>

namespace warptally::demo {
namespace {

constexpr int tokens = 8192;
constexpr int width = 4096;
const char *const activationShape = "[[8192, 4096]]";

Kernel elementwise(std::string_view functor, int microseconds)
{
    return {std::format("void at::native::vectorized_elementwise_kernel<8, at::native::{0}<c10::BFloat16>>(int, "
                        "at::native::{0}<c10::BFloat16>)",
                        functor),
            microseconds};
}

Module linear(std::string getClassName, int in, int out)
{
    const int microseconds = in / 64 * out / 640;
    const auto gemm = [&](const char *variant, int percent) {
        return Kernel{std::format("nvjet_tst_{}", variant), microseconds * percent / 100};
    };
    return {std::move(getClassName),
            {},
            {{"aten::mm",
              std::format("[[{0}, {1}], [{1}, {2}]]", tokens, in, out),
              {gemm("256x128_64x4_1x2_h_bz_coopA_TNT", 100)},
              "MmBackward0",
              "aten::mm",
              {gemm("192x192_64x4_2x1_v_bz_coopB_NNN", 104), gemm("128x256_64x4_2x1_v_bz_coopA_NTN", 110)},
              out / 64}}};
}

Module rowParallelLinear(int in)
{
    const Kernel allReduce{"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", 270};
    Module module = linear("RowParallelLinear", in, width);
    module.operators.push_back(
        {"c10d::allreduce_", activationShape, {allReduce}, "AllReduceBackward", "c10d::allreduce_", {allReduce}});
    return module;
}

Module norm()
{
    return {"RMSNorm",
            {},
            {{"triton_red_fused_mean_mul_pow_rsqrt_0",
              activationShape,
              {{"triton_red_fused_mean_mul_pow_rsqrt_0", 62}},
              "CompiledFunctionBackward",
              "triton_red_fused_div_mul_sum_1",
              {{"triton_red_fused_div_mul_sum_1", 118}},
              64}}};
}

Module attention()
{
    const char *const heads = "[[2, 8, 4096, 128], [2, 8, 4096, 128], [2, 8, 4096, 128]]";
    const Kernel rotary{"rotary_kernel", 58};
    const Module core{
        "CoreAttention",
        {},
        {{"aten::_flash_attention_forward",
          heads,
          {{"void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, 128, 64, 4>, "
            "true>(pytorch_flash::Flash_fwd_params)",
            430}},
          "ScaledDotProductFlashAttentionBackward0",
          "aten::_flash_attention_backward",
          {{"void pytorch_flash::flash_bwd_dot_do_o_kernel<true, Flash_bwd_kernel_traits<128, 64, 128, "
            "8>>(pytorch_flash::Flash_bwd_params)",
            45},
           {"void pytorch_flash::flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel<Flash_bwd_kernel_traits<128, 64, 128, "
            "8>, true>(pytorch_flash::Flash_bwd_params)",
            980}},
          96}}};
    return {"Attention",
            {linear("QKVParallelLinear", width, 3072),
             {"RotaryEmbedding",
              {},
              {{"ApplyRotaryEmb",
                heads,
                {rotary, rotary},
                "ApplyRotaryEmbBackward",
                "ApplyRotaryEmbBackward",
                {rotary, rotary}}}},
             core,
             rowParallelLinear(1024)}};
}

Module mlp()
{
    const Module gate{"SwiGLU",
                      {},
                      {{"aten::silu",
                        "[[8192, 3584]]",
                        {elementwise("SiluFunctor", 64)},
                        "SiluBackward0",
                        "aten::silu_backward",
                        {elementwise("SiluBackwardFunctor", 92)},
                        56},
                       {"aten::mul",
                        "[[8192, 3584], [8192, 3584]]",
                        {elementwise("MulFunctor", 70)},
                        "MulBackward0",
                        "aten::mul",
                        {elementwise("MulFunctor", 70), elementwise("MulFunctor", 70)},
                        56}}};
    return {"MLP",
            {linear("ColumnParallelLinear", width, 3584), linear("ColumnParallelLinear", width, 3584), gate,
             rowParallelLinear(3584)}};
}

} // namespace

Module transformer(int layers)
{
    const Kernel add = elementwise("CUDAFunctor_add", 74);
    const Module layer{
        "DecoderLayer",
        {norm(), attention(), norm(), mlp()},
        {{"aten::add", "[[8192, 4096], [8192, 4096]]", {add, add}, "AddBackward0", "aten::add_", {add}}}};
    const Module embedding{
        "Embedding",
        {},
        {{"aten::index_select",
          "[[32000, 4096], [], [8192]]",
          {{"void at::native::vectorized_gather_kernel<16, long>(char*, char*, long*, int)", 240}},
          "EmbeddingBackward0",
          "aten::embedding_dense_backward",
          {{"void at::native::embedding_backward_feature_kernel<c10::BFloat16, float, long>(long const*)", 1150}},
          64}}};
    const Module loss{
        "CrossEntropyLoss",
        {},
        {{"aten::_log_softmax",
          "[[8192, 8000]]",
          {{"void at::native::cunn_SoftMaxForward<8, float, float, float>(float*, float const*, int)", 520}},
          "LogSoftmaxBackward0",
          "aten::_log_softmax_backward_data",
          {{"void at::native::cunn_SoftMaxBackward<8, float, float, float>(float*, float const*, int)", 640}},
          250}}};
    Module model{"Transformer", {embedding}};
    model.children.insert(model.children.end(), layers, layer);
    model.children.insert(model.children.end(), {norm(), linear("LMHead", width, 8000), loss});
    return model;
}

const Operator &optimizerStep()
{
    static const Operator step{
        .name = "aten::_fused_adamw_",
        .forward = {{"void at::native::multi_tensor_apply_kernel<at::native::FusedOptimizerTensorListMetadata<4>, "
                     "at::native::FusedAdamMathFunctor<float, 4>>(float)",
                     430}}};
    return step;
}

} // namespace warptally::demo
