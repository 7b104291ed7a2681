#pragma once

// The program's NVTX ranges. Open ones are kept at all times, so that a window knows those that began before it and a
// graph node those that it was captured in. Events are logged only during a window.

#include "capture/agent/wire.h"

#include <string>
#include <string_view>

namespace warptally::agent::ranges {

/// A domain's name, which lives as long as the process. Null is the default domain.
using Domain = const std::string *;

/// Each returns the range's depth in its domain, from 0; `pop` returns -1 if none is open.
int push(Domain domain, std::string_view text);
int pop(Domain domain);

/// Ranges that need not nest, and may end on another thread.
wire::RangeId start(Domain domain, std::string_view text);
void end(wire::RangeId id);

void mark(Domain domain, std::string_view text);
void nameThread(std::uint32_t thread, std::string_view name);

/// A copy of `text` that lives as long as the process.
const std::string *keep(std::string_view text);

/// Open ranges in the form of wire::GraphNode.
struct Stacks {
    std::string own;
    std::string mainThread;
    /// For the caller of `openNow` to fill.
    wire::StackId python{};

    bool operator==(const Stacks &) const = default;
};
Stacks openNow();

/// Starts the log with the ranges that are open.
void startLogging();
void stopLogging();
/// Moves the logged records to the end of `log`, and returns how many have been dropped since the last call.
std::uint64_t collect(std::string &log);

/// Makes every later call in this process do nothing. For a forked child, where locks may be held for ever.
void abandon();
bool isAbandoned();

} // namespace warptally::agent::ranges
