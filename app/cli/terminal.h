#pragma once

#include <string_view>

namespace warptally::cli {

/// Writes one message to standard error. Control characters from files are spelt out, never sent to the terminal.
void printMessage(std::string_view message);

/// Throws OutputError if the bytes cannot all be written.
void writeToStandardOutput(std::string_view bytes);

} // namespace warptally::cli
