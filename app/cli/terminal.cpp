#include "app/cli/terminal.h"

#include "model/base/errors.h"
#include "model/base/text.h"

#include <absl/strings/str_split.h>

#include <cstring>
#include <format>

namespace warptally::cli {

void printMessage(std::string_view message)
{
    std::string text = "warptally: ";
    for (const absl::string_view line : absl::StrSplit(std::string(message), '\n'))
        text += escapeControlCharacters({line.data(), line.size()}) + '\n';
    std::fputs(text.c_str(), stderr);
}

void writeToStandardOutput(std::string_view bytes)
{
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0)
        throw OutputError(std::format("cannot write to standard output: {}", std::strerror(errno)));
}

} // namespace warptally::cli
