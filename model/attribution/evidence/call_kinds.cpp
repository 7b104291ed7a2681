#include "model/attribution/evidence/call_kinds.h"

#include "model/attribution/evidence/wrapper.h"
#include "model/base/demangle.h"
#include "model/base/pattern.h"

namespace warptally {

KernelKind getKernelKind(std::string_view kernel, std::string_view family)
{
    static const Pattern tail("(?i)splitKreduce|split_k_kernel|PostGSU|(?-i:^Cijk_[A-Z]+_)|reduce_1Block|^epilogue::");
    static const Pattern layout(
        "nchwToNhwc|nhwcToNchw|AddPadding|^batched_transpose|[cC]omputeOffsets|winograd.*(Filter|Data|Output|Tiles)");
    if (parseInductorNumber(kernel) || (family == "triton_fused" && kernel.starts_with("triton_")))
        return KernelKind::Fused;
    if (family == "gemm")
        return tail.matches(getFunctionName(kernel)) ? KernelKind::GemmTail : KernelKind::Gemm;
    if (family == "conv")
        return layout.matches(getFunctionName(kernel)) ? KernelKind::Helper : KernelKind::Conv;
    if (family == "attention_core")
        return KernelKind::Attention;
    if (family == "nccl")
        return KernelKind::Collective;
    return family == "other" ? KernelKind::Unknown : KernelKind::Helper;
}

CallKind getCallKind(std::string_view op)
{
    using enum CallKind::Launches;
    static const std::pair<Pattern, CallKind> kinds[] = {
        {Pattern("::(wait_tensor|set_|view\\w*|as_strided|alias|detach|record_stream|resize_\\w*|_local_scalar_dense|"
                 "sym_\\w+|_assert_scalar)$|^(streams|profiler)::"),
         {Nothing}},
        {Pattern("^aten::(b?mm|mv|_int_mm|_scaled_mm|_(scaled_)?grouped_mm)$"), {Main, KernelKind::Gemm}},
        // A bias that the library cannot add is copied in first.
        {Pattern("^aten::(addmm|baddbmm|addmv|_addmm_activation)$"), {Main, KernelKind::Gemm, false, true}},
        {Pattern("^aten::(cudnn_|miopen_)?convolution$"), {Main, KernelKind::Conv, false, true, true}},
        {Pattern("^aten::convolution_backward$"), {Main, KernelKind::Conv, true, true, true}},
        {Pattern("^aten::_(scaled_dot_product_)?(flash|efficient|cudnn)_attention(_forward|_backward)?$"),
         {Main, KernelKind::Attention, true, true, true}},
        {Pattern("^_c10d_functional\\w*::(all_|reduce_scatter|broadcast)"), {Main, KernelKind::Collective}},
        {Pattern("(?i)all_?reduce|all_?gather|reduce_?scatter|all_?to_?all"), {Anything, KernelKind::Collective}},
        {Pattern("(?i)attn|attention|flash|sdpa|mha|mla"), {Anything, KernelKind::Attention}},
        {Pattern("(?i)conv([^e]|$)"), {Anything, KernelKind::Conv}},
        {Pattern("(?i)gemm|matmul|linear|mm(_|$)|moe|mlp|^(cuda|cutlass|rocm)_"), {Anything, KernelKind::Gemm}},
    };
    const auto *found = std::ranges::find_if(kinds, [&](const auto &kind) { return kind.first.matches(op); });
    return found == std::end(kinds) ? CallKind() : found->second;
}

} // namespace warptally
