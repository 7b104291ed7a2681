#pragma once

// A synthetic GPU behind a fake CUPTI libcupti. It imitates what NVIDIA's headers say of CUPTI and what has been seen
// of it, so it tests the agent's logic, not CUPTI. FAKE_CUPTI_QUIRK picks a variant:
//
//   no-driver, old-driver   subscribing fails with 999 or 15
//   cuda12, padded          older or larger records
//   wrong-ids               from the second window on, replays get the id of the call before their launch
//   no-copies               the fake driver's copies leave no record
//   no-gpu                  the fake CUPTI driver finds no device

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace fake_cupti {

inline bool hasQuirk(std::string_view name)
{
    const char *quirk = std::getenv("FAKE_CUPTI_QUIRK");
    return quirk && quirk == name;
}

enum class Fate { Recorded, Dropped, Untimed, Invalid };

/// Work runs in order on stream 7 of device 0. Copies take 5 µs and memsets 2 µs. `name` must live for ever.
void launchKernel(const char *name, std::chrono::nanoseconds duration, Fate fate = Fate::Recorded);
void launchThroughDriver(const char *name, std::chrono::nanoseconds duration);
void copyToDevice(std::uint64_t bytes);
void copyToPeer(std::uint64_t bytes);
void setMemory(std::uint64_t bytes);
void getDevice();

/// Kernels launched between these two become the nodes of a graph, which is instantiated and then destroyed.
void beginCapture();
void endCapture();
/// Of the executable graph that was made last.
void replayGraph();
void updateGraph();

/// CUPTI reports a fatal error and records no more.
void failFatally();
[[nodiscard]] bool isTracing();
/// Waits until the GPU is idle, every record has been handed over, and the agent has had time to spool them.
void awaitDelivery();

} // namespace fake_cupti
