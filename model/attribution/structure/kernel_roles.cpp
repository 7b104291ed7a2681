#include "model/attribution/structure/kernel_roles.h"

#include "model/attribution/evidence/call_kinds.h"
#include "model/attribution/evidence/wrapper.h"
#include "model/base/demangle.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace warptally {
namespace {

using RoleAndName = std::pair<KernelRole, std::string_view>;

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

std::string_view getCollectiveName(std::string_view text)
{
    if (containsAny(text, {"reducescatter", "reduce_scatter"}))
        return "reduce_scatter";
    if (containsAny(text, {"allreduce", "all_reduce", "cross_device_reduce"}))
        return "all_reduce";
    if (containsAny(text, {"allgather", "all_gather"}))
        return "all_gather";
    if (containsAny(text, {"alltoall", "all_to_all", "all2all", "a2a"}))
        return "all_to_all";
    return text.contains("dispatch") ? "dispatch" : text.contains("combine") ? "combine" : "communication";
}

/// For the families that mix roles. `text` is the kernel's name and its operator, in lower case.
RoleAndName classifyByName(std::string_view text)
{
    using enum KernelRole;
    if (containsAny(text, {"nll_loss", "cross_entropy", "argmax"}))
        return {PassEnd, {}};
    if (text.contains("softmax"))
        return {containsAny(text, {"log_softmax", "logsoftmax"}) ? Other : Softmax, "softmax"};
    // Inductor does not always name its reductions, but inside a layer they are normalizations.
    if ((text.contains("norm") && !text.contains("normal")) ||
        containsAny(text, {"rsqrt", "bn_fw", "bn_bw", "triton_red_", "triton_per_"}))
        return {Norm, "norm"};
    if (containsAny(text, {"gelu", "silu", "relu", "glu", "swish", "sigmoid", "tanh", "act_and_mul", "activation",
                           "clamp_min", "clamp_scalar", "threshold"}))
        return {Activation, "activation"};
    if (text.contains("pool"))
        return {Pool, "pool"};
    if (containsAny(text, {"functor_add", "aten::add", "_add_", "residual"}) &&
        !containsAny(text, {"onself", "unaryfunctor"}))
        return {Add, "elementwise"};
    return {Other, {}};
}

RoleAndName classifyByFamily(std::string_view kernel, std::string_view family, std::string_view text)
{
    using enum KernelRole;
    if (family == "nccl")
        return {Communication, getCollectiveName(text)};
    if (family == "gemm" && text.contains("bmm_chunk"))
        return {Scan, "scan"};
    if (family == "gemm")
        return {getKernelKind(kernel, family) == KernelKind::GemmTail ? GemmTail : Gemm, "gemm"};
    if (family == "conv")
        return getKernelKind(kernel, family) == KernelKind::Helper ? RoleAndName(Layout, "layout")
                                                                   : RoleAndName(Conv, "conv");
    if (family == "attention_core" && containsAny(text, {"selective_s", "_chunk_s", "state_passing", "mamba"}))
        return {Scan, "scan"};
    if (family == "attention_core")
        return {text.contains("masked_softmax") ? Softmax : Attention, "core"};
    if (family == "attention_prep")
        return {Other, containsAny(text, {"rope", "rotary"}) ? "rope" : text.contains("cache") ? "kv_cache" : "prep"};
    if (family == "moe_routing")
        return {Routing, "routing"};
    if (family == "optimizer" || (family == "sort_sample" && containsAny(text, {"sampl", "multinomial", "gumbel"})))
        return {PassEnd, {}};
    if (family == "sort_sample")
        return {containsAny(text, {"topk", "top_k"}) ? Routing : Other, "sort"};
    if (family == "gather_index_cat")
        return {containsAny(text, {"embed", "indexselect", "vectorized_gather"}) ? Embedding : Other, "index"};
    const RoleAndName byName = classifyByName(text);
    if (!byName.second.empty() || byName.first == PassEnd)
        return byName;
    if (family == "quantize")
        return {Quantize, "quantize"};
    return {Other, family == "elementwise_reduce" || family == "triton_fused" ? "elementwise" : ""};
}

} // namespace

KernelTraits classifyKernel(std::string_view kernel, std::string_view family, std::string_view op)
{
    // An operator around a whole compiled graph says nothing of one kernel.
    const bool isOpSpecific = op.contains("::") && !op.starts_with("autograd::");
    const std::string text = absl::AsciiStrToLower(std::string(kernel).append(" ").append(isOpSpecific ? op : ""));
    const auto [role, name] = classifyByFamily(kernel, family, text);
    KernelTraits traits{
        .role = role,
        .positionName = std::string(name),
        .nameHash =
            std::hash<std::string_view>()(parseInductorNumber(kernel) ? kernel.substr(0, kernel.rfind('_')) : kernel),
        .isBackward = containsAny(text, {"backward", "bwd", "bprop", "dgrad", "wgrad", "cutlassb"}),
        .hasNorm = role == KernelRole::Norm ||
                   (role == KernelRole::Communication && containsAny(text, {"norm", "allreduce_fusion"})),
        .isUnfusedNorm = role == KernelRole::Norm && text.contains("rsqrt_kernel"),
        .isExpertGemm = role == KernelRole::Gemm && containsAny(text, {"moe", "expert", "matmul_ogs"}),
        .isProjection = op == "aten::mm" || op == "aten::addmm",
    };
    if (name.empty()) {
        const std::string function = getFunctionName(kernel);
        traits.positionName = function.substr(function.find_last_of(":/") + 1);
    }
    return traits;
}

} // namespace warptally
