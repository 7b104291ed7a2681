#include "model/attribution/evidence/kernel_identity.h"

#include "model/attribution/evidence/operands.h"
#include "model/base/demangle.h"
#include "model/base/pattern.h"
#include "model/base/text.h"

#include <absl/strings/ascii.h>

#include <format>

namespace warptally {
namespace {

std::string stripParentheses(std::string_view text)
{
    std::string rest;
    int depth = 0;
    for (const char c : text) {
        depth += int(c == '(');
        rest += depth == 0 ? c : ' ';
        depth -= int(c == ')' && depth > 0);
    }
    return rest;
}

} // namespace

std::string getComparableName(std::string_view kernel)
{
    static const std::pair<Pattern, std::string_view> rewrites[] = {
        {Pattern("^(std::)?enable_if<.*?>::type "), ""},
        {Pattern(R"(\(instance (\d+)\))"), R"( \1)"},
        {Pattern(R"(<?unnamed>::|\b\w+::|\.kd$|\[clone [^\]]*\]|\[abi:\w+\])"), " "},
        {Pattern(R"(\b(void|const|lambda|operator)\b)"), " "},
        {Pattern(R"(\b(\d+)[uUlL]+\b)"), R"(\1)"},
        {Pattern(R"(\btrue\b)"), "1"},
        {Pattern(R"(\bfalse\b)"), "0"},
    };
    static const Pattern punctuation(R"([^\pL\pN_-]+)");
    std::string name = demangle(kernel);
    for (const auto &[pattern, replacement] : rewrites)
        name = pattern.replaceAll(std::move(name), replacement);
    name = punctuation.replaceAll(stripParentheses(name), " ");
    absl::StripAsciiWhitespace(&name);
    return name.empty() ? std::string(kernel) : name;
}

std::string LaunchConfig::text() const
{
    return isKnown() ? std::format("grid ({}), block ({})", joinText(grid, ", "), joinText(block, ", ")) : "";
}

LaunchConfig parseLaunchConfig(std::string_view grid, std::string_view block)
{
    const auto gridSizes = parseSizes(grid);
    const auto blockSizes = parseSizes(block);
    LaunchConfig config;
    if (gridSizes.size() == config.grid.size() && blockSizes.size() == config.block.size()) {
        std::ranges::copy(gridSizes, config.grid.begin());
        std::ranges::copy(blockSizes, config.block.begin());
    }
    return config;
}

LaunchConfig getLaunchConfig(const Rank &rank, SliceRef slice)
{
    return parseLaunchConfig(rank.argument(slice, "grid"), rank.argument(slice, "block"));
}

} // namespace warptally
