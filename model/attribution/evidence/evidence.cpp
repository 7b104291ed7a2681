#include "model/attribution/evidence/evidence.h"

#include <format>

namespace warptally {

std::vector<Diagnostic> getEvidenceDiagnostics(const Evidence &evidence, const std::set<std::filesystem::path> &used)
{
    std::vector<Diagnostic> diagnostics;
    const auto check = [&](const std::filesystem::path &path, std::string_view what) {
        if (!used.contains(path))
            diagnostics.push_back(
                {.kind = "unused_evidence",
                 .what = std::format("{} names no kernel: the trace does not run {}.", path.string(), what),
                 .effect = "Units are as without it.",
                 .advice = "Check that it is of the same model, sizes and version."});
    };
    for (const auto &file : evidence.inductor)
        check(file.path, "its compiled code");
    for (const auto &file : evidence.eager) {
        check(file.path, "its sequence of kernels");
        for (const Source &source : file.content->sources) {
            if (!source.errorMessage.empty())
                diagnostics.push_back(
                    {.kind = "cut_evidence",
                     .what = std::format("The eager trace {} was not read to its end.", source.path.string()),
                     .effect = "It may name fewer kernels than it could.",
                     .advice = "Run 'warptally report health' on it for the cause."});
        }
    }
    return diagnostics;
}

} // namespace warptally
