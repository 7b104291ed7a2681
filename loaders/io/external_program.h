#pragma once

#include "model/base/progress.h"
#include "model/base/temporary_path.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warptally {

/// A private directory under the system's temporary one, which goes with all that it holds.
class ScratchDirectory
{
public:
    /// Throws InputError, since it is made in order to read something.
    ScratchDirectory();

    [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return m_directory.path() / name; }

private:
    TemporaryPath m_directory;
};

/// `nsys` or `ncu`, from an absolute directory of PATH or from inside a Nsight Compute that is installed there.
std::optional<std::filesystem::path> findNvidiaProgram(std::string_view name);

/// Runs a program, with no shell and no input, and writes its standard output to the file `output`. Pass absolute
/// paths, so that none reads as an option. Throws InputError with its last line of output if it fails; cancelling ends
/// it.
void runProgram(const std::filesystem::path &program, const std::vector<std::string> &arguments,
                const std::filesystem::path &output, const Progress &progress);

} // namespace warptally
