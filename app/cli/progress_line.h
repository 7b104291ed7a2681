#pragma once

#include "model/base/progress.h"

#include <thread>

namespace warptally::cli {

/// While it lives, shows how much has been read, if that takes long and standard error is a terminal.
class ProgressLine
{
public:
    explicit ProgressLine(const Progress &progress);

private:
    std::jthread m_thread;
};

/// Returns `work(progress)`, and shows a progress line meanwhile.
decltype(auto) runWithProgress(const auto &work)
{
    Progress progress;
    const ProgressLine line(progress);
    return work(progress);
}

} // namespace warptally::cli
