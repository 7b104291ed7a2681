#pragma once

#include <filesystem>

namespace warptally::demo {

struct CaptureShape {
    int ranks = 4;
    /// The first is a slow warm-up. A step has about 225 events a layer.
    int steps = 5;
    int layers = 6;
};

/// Writes a synthetic PyTorch trace for each rank into `directory`: a tensor-parallel transformer being trained.
/// The same shape always gives the same files.
void writeSyntheticCapture(const std::filesystem::path &directory, CaptureShape shape = {});

} // namespace warptally::demo
