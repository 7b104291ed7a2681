#include "loaders/inductor/buffers.h"

#include "model/base/pattern.h"
#include "model/base/text.h"

#include <absl/strings/ascii.h>

#include <format>
#include <ranges>

namespace warptally {
namespace {

std::size_t nameLength(std::string_view text)
{
    return std::ranges::find_if(text, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '.'; }) -
           text.begin();
}

/// `NAME=VALUE` as its two parts; any other argument has no name.
std::pair<std::string_view, std::string_view> splitKeyword(std::string_view argument)
{
    const std::size_t length = nameLength(argument);
    if (argument.substr(length).starts_with('='))
        return {argument.substr(0, length), argument.substr(length + 1)};
    return {{}, argument};
}

std::string findTypeAmong(const std::vector<std::string_view> &arguments)
{
    constexpr std::string_view prefix = "torch.";
    for (const std::string_view argument : arguments) {
        if (const std::string_view value = splitKeyword(argument).second; value.starts_with(prefix))
            return std::string(value.substr(prefix.size()));
    }
    return {};
}

bool namesTensor(std::string_view expression)
{
    static const Pattern usual(R"(^(buf\d|arg\d+_\d|primals_|tangents_|reinterpret_tensor\(|_frozen_param|workspace))");
    return usual.matches(expression);
}

} // namespace

PythonCall::PythonCall(std::string_view statement)
{
    if (const std::size_t equals = statement.find(" = ");
        equals < statement.find_first_of("'\"") && !statement.substr(0, equals).contains('=')) {
        target = statement.substr(0, equals);
        statement.remove_prefix(equals + 3);
    }
    value = statement.substr(0, nameLength(statement));
    std::size_t open = value.size();
    if (value == "self.partitions")
        open = std::min(statement.find('('), statement.size());
    if (!value.empty() && statement.substr(open).starts_with('(')) {
        callee = statement.substr(0, open);
        arguments = splitList(statement.substr(open));
    } else if (statement.substr(open).starts_with('[')) {
        value = {};
    }
}

std::optional<Buffers::Tensor> Buffers::getTensor(std::string_view expression, int depth) const
{
    constexpr int deepestView = 8;
    const PythonCall call(expression);
    if (call.callee == "reinterpret_tensor" && call.arguments.size() > 2 && depth < deepestView)
        return Tensor{std::string(call.arguments[1]), std::string(call.arguments[2]),
                      getTensor(call.arguments[0], depth + 1).value_or(Tensor()).type};
    const auto found = m_tensors.find(std::string(call.value));
    return call.callee.empty() && found != m_tensors.end() ? std::optional(found->second) : std::nullopt;
}

void Buffers::follow(const PythonCall &call)
{
    const std::string target(call.target);
    if (call.callee == "assert_size_stride" && call.arguments.size() > 2) {
        Tensor &tensor = m_tensors[std::string(call.arguments[0])];
        tensor.sizes = call.arguments[1];
        tensor.strides = call.arguments[2];
    } else if (call.callee == "assert_size_stride_grouped" && call.arguments.size() > 2) {
        for (const auto &[name, sizes, strides] : std::views::zip(
                 splitList(call.arguments[0]), splitList(call.arguments[1]), splitList(call.arguments[2]))) {
            Tensor &tensor = m_tensors[std::string(name)];
            tensor.sizes = sizes;
            tensor.strides = strides;
        }
    } else if (call.callee.starts_with("empty_strided") && call.arguments.size() > 1) {
        m_tensors[target] = {std::string(call.arguments[0]), std::string(call.arguments[1]),
                             findTypeAmong(call.arguments)};
    } else if (call.callee == "empty" && !call.arguments.empty()) {
        m_tensors[target] = {std::string(call.arguments[0]), {}, findTypeAmong(call.arguments)};
    } else if (call.callee == "reinterpret_tensor" || call.callee.empty()) {
        const std::string expression = call.callee.empty()
                                           ? std::string(call.value)
                                           : std::format("{}({})", call.callee, joinText(call.arguments, ", "));
        if (const auto tensor = getTensor(expression); tensor && !target.empty())
            m_tensors[target] = *tensor;
    }
}

void Buffers::followExample(const PythonCall &call, bool hasDynamicSizes)
{
    if (call.callee != "rand_strided" || call.arguments.size() < 2)
        return;
    Tensor &tensor = m_tensors[std::string(call.target)] = {
        std::string(call.arguments[0]), std::string(call.arguments[1]), findTypeAmong(call.arguments)};
    // The sizes are hints from compile time, and nothing says which of them the run has changed.
    static const Pattern size(R"(\d+)");
    if (hasDynamicSizes)
        tensor = {size.replaceAll(tensor.sizes, "?"), {}, tensor.type};
}

void Buffers::describe(const PythonCall &call, CallSite &site) const
{
    std::vector<std::string> shapes;
    bool isKnown = true;
    bool hasTensor = false;
    for (const std::string_view argument : call.arguments) {
        const auto [keyword, value] = splitKeyword(argument);
        if (keyword == "out" || (!keyword.empty() && !site.kernels.empty()))
            continue;
        const auto tensor = getTensor(value);
        isKnown = isKnown && (tensor || !namesTensor(value));
        hasTensor = hasTensor || tensor;
        site.operands.push_back(tensor ? Operand{parseSizes(tensor->sizes), parseSizes(tensor->strides), tensor->type}
                                       : Operand{.value = std::string(value)});
        shapes.push_back(tensor ? std::format("[{}]", joinText(splitList(tensor->sizes), ", ")) : "[]");
    }
    if (isKnown && hasTensor)
        site.shape = std::format("[{}]", joinText(shapes, ", "));
    else
        site.operands.clear();
}

} // namespace warptally
