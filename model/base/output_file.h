#pragma once

#include "model/base/temporary_path.h"

#include <filesystem>
#include <optional>
#include <string_view>

namespace warptally {

/// A file that appears whole or not at all: the bytes go to a neighbour, which `commit` renames over the target.
/// Devices and pipes are written in place. Every failure throws OutputError.
class OutputFile
{
public:
    enum class IfExists { Replace, Refuse };

    explicit OutputFile(std::filesystem::path path, IfExists ifExists = IfExists::Replace);
    ~OutputFile();
    OutputFile(const OutputFile &) = delete;
    OutputFile &operator=(const OutputFile &) = delete;

    void write(std::string_view bytes);
    void commit();

private:
    void check(bool succeeded) const;

    std::filesystem::path m_shownPath;
    std::filesystem::path m_target;
    std::optional<TemporaryPath> m_builder;
    IfExists m_ifExists;
    int m_descriptor = -1;
};

/// Renames `source` unless `target` exists, with no race between processes. Sets errno and returns false on failure.
bool renameNoReplace(const std::filesystem::path &source, const std::filesystem::path &target);

void writeFile(const std::filesystem::path &path, std::string_view bytes);

} // namespace warptally
