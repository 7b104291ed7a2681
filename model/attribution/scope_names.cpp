#include "model/attribution/scope_names.h"

#include "model/base/pattern.h"
#include "model/base/text.h"
#include "model/trace/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>

namespace warptally {
namespace {

/// The runs of letters, in lower case. A capital after a small letter begins a word.
std::vector<std::string> splitWords(std::string_view name)
{
    std::vector<std::string> words;
    for (char previous = ' '; const char character : name) {
        if (absl::ascii_isalpha(character)) {
            if (!absl::ascii_isalpha(previous) || (absl::ascii_islower(previous) && absl::ascii_isupper(character)))
                words.emplace_back();
            words.back() += absl::ascii_tolower(character);
        }
        previous = character;
    }
    return words;
}

} // namespace

bool isPassRange(std::string_view name)
{
    static constexpr std::string_view passWords[] = {
        "forward",    "backward", "fwd",       "bwd",       "step",    "iter",   "iteration", "train",
        "training",   "eval",     "inference", "infer",     "model",   "loop",   "epoch",     "batch",
        "microbatch", "warmup",   "warm",      "benchmark", "prefill", "decode", "generate",  "replay"};
    static constexpr std::string_view otherWords[] = {"pass",  "run",     "up",      "micro",       "mini", "graph",
                                                      "cuda",  "graphed", "execute", "distributed", "data", "parallel",
                                                      "fully", "sharded", "main",    "runner",      "gpu",  "profile"};
    const auto isPassWord = [](const std::string &word) { return std::ranges::contains(passWords, word); };
    const std::vector<std::string> words = splitWords(name);
    return std::ranges::any_of(words, isPassWord) && std::ranges::all_of(words, [&](const std::string &word) {
               return isPassWord(word) || std::ranges::contains(otherWords, word);
           });
}

std::string_view getRangePhase(std::string_view name)
{
    static const Pattern optimizer{std::string(optimizerRangePattern)};
    const std::vector<std::string> words = splitWords(name);
    const auto hasWord = [&](std::string_view word) { return std::ranges::contains(words, word); };
    if (hasWord("optimizer") || (name.contains("ptim") && optimizer.matches(name)))
        return "optimizer";
    const bool isForward = (hasWord("forward") && !hasWord("feed")) || hasWord("fwd");
    const bool isBackward = hasWord("backward") || hasWord("bwd");
    return isForward == isBackward ? "" : isForward ? "forward" : "backward";
}

bool isWrapperModule(std::string_view className)
{
    static constexpr std::string_view wrappers[] = {"OptimizedModule", "GraphModule",       "DistributedDataParallel",
                                                    "DataParallel",    "CheckpointWrapper", "FullyShardedDataParallel",
                                                    "Float16Module",   "DeepSpeedEngine"};
    return std::ranges::contains(wrappers, className);
}

std::string_view findAttributePath(std::string_view rangeName)
{
    constexpr std::string_view hookPrefix = "{'Module': '";
    if (rangeName.starts_with(hookPrefix)) {
        rangeName.remove_prefix(hookPrefix.size());
        return rangeName.substr(0, rangeName.find('\''));
    }
    const auto isPathCharacter = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
    return std::ranges::all_of(rangeName, isPathCharacter) ? rangeName : std::string_view();
}

std::optional<FsdpHook> parseFsdpHook(std::string_view rangeName)
{
    const std::size_t open = rangeName.find(" (");
    if (!rangeName.starts_with("FSDP::") || open == std::string_view::npos || !rangeName.ends_with(')'))
        return std::nullopt;
    std::vector<std::string_view> attributes;
    const std::string_view path = rangeName.substr(open + 2, rangeName.size() - open - 3);
    // A group of modules is listed with commas.
    for (const auto part : path.substr(0, path.find(',')) | std::views::split('.')) {
        if (const std::string_view attribute(part); attribute != "_orig_mod" && !attribute.ends_with("_wrapped_module"))
            attributes.push_back(attribute);
    }
    return FsdpHook{std::string(rangeName.substr(0, open)), joinText(attributes, ".")};
}

std::size_t findLayerPrefixLength(std::string_view attributePath)
{
    for (const auto part : attributePath | std::views::split('.') | std::views::drop(1)) {
        if (!part.empty() && std::ranges::all_of(part, absl::ascii_isdigit))
            return part.end() - attributePath.begin();
    }
    return 0;
}

std::string foldLayerIndex(std::string attributePath)
{
    if (const std::size_t end = findLayerPrefixLength(attributePath); end != 0) {
        const std::size_t begin = attributePath.rfind('.', end - 1) + 1;
        attributePath.replace(begin, end - begin, "*");
    }
    return attributePath;
}

} // namespace warptally
