#pragma once

#include "model/attribution/evidence/wrapper.h"

#include <map>

namespace warptally::capture {

/// Finds the call site at a line of Inductor's wrapper. It reads each file once, while the program still has it.
class WrapperIndex
{
public:
    /// Null unless the frame is a wrapper's, and its file can be read.
    const CallSite *findCallSite(std::string_view file, std::string_view function, std::size_t line);

private:
    /// Each by `CallSite::lastLine`.
    std::map<std::string, std::map<std::size_t, CallSite>, std::less<>> m_sitesByFile;
};

} // namespace warptally::capture
