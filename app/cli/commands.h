#pragma once

#include <CLI/App.hpp>

namespace warptally::cli {

enum ExitStatus : int {
    Done = 0,
    CheckFailed = 1,
    Usage = 2,
    NothingRead = 3,
    PartlyRead = 4,
};

// Each adds a subcommand, whose callback does the work and leaves the exit status in `status`.
void addCutCommand(CLI::App &app, int &status);
void addReportCommand(CLI::App &app, int &status);
void addCheckCommand(CLI::App &app, int &status);
void addDiffCommand(CLI::App &app, int &status);
void addTriageCommand(CLI::App &app, int &status);
void addQueryCommand(CLI::App &app, int &status);
void addMergeCommand(CLI::App &app, int &status);
void addAttachCommand(CLI::App &app, int &status);
void addDoctorCommand(CLI::App &app, int &status);
void addCaptureCommand(CLI::App &app, int &status);

} // namespace warptally::cli
