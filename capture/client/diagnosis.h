#pragma once

#include <string>
#include <vector>

namespace warptally::capture {

struct MachineCheck {
    /// `Note` is a limitation that does not prevent capture.
    enum class Result { Passed, Note, Failed, Skipped };

    std::string name;
    Result result = Result::Passed;
    std::string detail;
};

/// Checks the agent, socket directory, driver, CUPTI and Python. With `runsWorkload`, and if none of them failed, it
/// also captures `runTestWorkload` in a child process and compares the counts.
std::vector<MachineCheck> checkMachine(bool runsWorkload);

/// What would keep a program that is launched here from being captured; empty if nothing is known to.
std::string findCaptureProblem();

} // namespace warptally::capture
