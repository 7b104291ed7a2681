#include "model/attribution/evidence/wrapper.h"

#include "model/base/pattern.h"
#include "model/base/text.h"

namespace warptally {

std::optional<std::int64_t> parseInductorNumber(std::string_view kernel)
{
    static const Pattern parsedOptions(R"(^(triton_(poi|red|per|tem|for|spl|unk|mix)|cpp)_\w*\d$)");
    return parsedOptions.matches(kernel) ? parseInteger(kernel.substr(kernel.rfind('_') + 1)) : std::nullopt;
}

} // namespace warptally
