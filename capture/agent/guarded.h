#pragma once

#include <exception>

namespace warptally::agent {

/// Runs `work` for a caller in the user's program, which no exception may reach.
template <typename Work>
auto guarded(Work work) -> decltype(work())
{
    try {
        return work();
    } catch (const std::exception &) {
        return decltype(work())();
    }
}

} // namespace warptally::agent
