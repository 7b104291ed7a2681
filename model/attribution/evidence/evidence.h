#pragma once

#include "model/attribution/evidence/ncu_profile.h"
#include "model/attribution/evidence/wrapper.h"
#include "model/trace/trace.h"

#include <set>

namespace warptally {

/// What other files tell of a trace's kernels. Each entry is one path that the user named. Immutable.
struct Evidence {
    template <typename Content>
    struct File {
        std::filesystem::path path;
        std::shared_ptr<const Content> content;
    };

    std::vector<File<std::vector<Wrapper>>> inductor;
    /// Wrappers that the trace itself points to.
    std::vector<File<std::vector<Wrapper>>> foundInductor;
    std::vector<File<Trace>> eager;
    /// Traces of graph capture that lay among the inputs.
    std::vector<File<Trace>> foundEager;
    std::vector<File<std::vector<NcuKernelProfile>>> ncu;
};

/// Of eager traces that were read in part, and of wrappers and eager traces that are not among those `used`.
std::vector<Diagnostic> getEvidenceDiagnostics(const Evidence &evidence, const std::set<std::filesystem::path> &used);

} // namespace warptally
