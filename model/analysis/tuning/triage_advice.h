#pragma once

#include "model/analysis/tuning/triage.h"

namespace warptally {

/// A group's verdict in words.
struct Advice {
    /// The figures behind the verdict; empty if there is none.
    std::string because;
    std::vector<std::string> missing;
    std::vector<std::string> alternatives;
    std::string nextAction;
    /// Whether a share of the peak FLOP/s means anything for it.
    std::string mfu;
};

Advice buildAdvice(const TriageGroup &group, const Trace &trace);

/// One analysis among several of the same program.
struct TriageSource {
    std::string name;
    const Analysis *analysis = nullptr;
    const WindowSet *windows = nullptr;
    std::vector<TriageGroup> groups;
};

/// For each source, why its counts should not be compared with the others': lost records, or far fewer launches.
std::vector<std::vector<std::string>> validateSources(const std::vector<TriageSource> &sources);

} // namespace warptally
