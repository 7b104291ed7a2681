#pragma once

// What capture needs of this build and of this machine.

#include <filesystem>
#include <string_view>

namespace warptally::capture {

inline constexpr std::string_view agentFileName = "libwarptally-agent.so";
inline constexpr const char *cudaInjectionVariable = "CUDA_INJECTION64_PATH";
inline constexpr const char *nvtxInjectionVariable = "NVTX_INJECTION64_PATH";

/// `warptally`, beside this program.
std::filesystem::path getCommandLinePath();

/// The agent that belongs to this program. Throws InputError, which says why there is none.
std::filesystem::path getAgentPath();

/// What keeps every program on this machine from using CUDA; empty if nothing does. It starts the driver.
std::string findMissingCudaComponent();

} // namespace warptally::capture
