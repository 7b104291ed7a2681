#pragma once

namespace warptally::capture {

inline constexpr int testKernelCount = 32;
inline constexpr int testCopyCount = 4;
inline constexpr int testMemsetCount = 2;

/// Runs that many kernels, copies and memsets on the first GPU. It needs only the driver. Throws InputError.
void runTestWorkload();

} // namespace warptally::capture
