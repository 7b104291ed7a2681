#include "model/attribution/evidence/operands.h"

#include "model/base/text.h"

namespace warptally {
namespace {

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

} // namespace

std::vector<std::string_view> splitList(std::string_view list)
{
    list = trimmed(list);
    std::vector<std::string_view> parts;
    int depth = 0;
    char quote = 0;
    std::size_t start = 1;
    for (std::size_t index = 0; index < list.size(); ++index) {
        const char c = list[index];
        if (quote != 0) {
            index += c == '\\' ? 1 : 0;
            quote = c == quote ? '\0' : quote;
            continue;
        }
        quote = c == '"' || c == '\'' ? c : '\0';
        depth += int(c == '(' || c == '[' || c == '{') - int(c == ')' || c == ']' || c == '}');
        if (index > 0 && (depth == 0 || (depth == 1 && c == ','))) {
            if (const std::string_view part = trimmed(list.substr(start, index - start)); !part.empty())
                parts.push_back(part);
            start = index + 1;
        }
        if (depth <= 0)
            break;
    }
    return parts;
}

std::vector<std::int64_t> parseSizes(std::string_view list)
{
    std::vector<std::int64_t> sizes;
    for (const std::string_view part : splitList(list))
        sizes.push_back(std::max(parseInteger(stripZeroFraction(part)).value_or(Operand::symbolic), Operand::symbolic));
    return sizes;
}

std::string formatShape(const Rank &rank, SliceRef op)
{
    const std::string_view dims = rank.argument(op, "Input Dims");
    return formatJsonForDisplay(dims.empty() ? rank.argument(op, "Input dims") : dims);
}

Operands getOperands(const Rank &rank, SliceRef op)
{
    const std::string shapes = formatShape(rank, op);
    const auto types = splitList(rank.argument(op, "Input type"));
    const auto strides = splitList(rank.argument(op, "Input Strides"));
    const auto values = splitList(rank.argument(op, "Concrete Inputs"));
    Operands operands;
    std::size_t index = 0;
    for (const std::string_view shape : splitList(shapes)) {
        const auto getEntry = [index](const auto &list) {
            return index < list.size() ? list[index] : std::string_view();
        };
        if (shape.find('[', 1) == std::string_view::npos) {
            operands.push_back({parseSizes(shape), parseSizes(getEntry(strides)), formatJsonForDisplay(getEntry(types)),
                                formatJsonForDisplay(getEntry(values))});
        } else {
            for (const std::string_view tensor : splitList(shape))
                operands.push_back({.dims = parseSizes(tensor), .type = formatJsonForDisplay(getEntry(types))});
        }
        ++index;
    }
    return operands;
}

} // namespace warptally
