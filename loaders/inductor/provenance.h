#pragma once

#include "model/attribution/evidence/wrapper.h"

#include <absl/container/flat_hash_map.h>

#include <filesystem>

// Where in the model each call of a wrapper came from, by the files that torch.compile writes beside the wrapper.

namespace warptally {

struct NodeOrigin {
    /// `FILE:LINE`
    std::string source;
    /// `layers.0.mlp.up`
    std::string modulePath;
    /// The node reads a parameter of that module. Otherwise the path is that of its neighbours' common parent.
    bool hasParameter = false;
};

/// By the node's name.
using NodeOrigins = absl::flat_hash_map<std::string, NodeOrigin>;

/// Reads an FX graph as `print_readable` writes it. Only Dynamo's own graph has the parameters' names.
NodeOrigins parseFxGraph(std::string_view text);

/// For the wrappers of one file. `nodes` are of Dynamo's graph, whose names the wrappers' comments use.
void applyNodeOrigins(const NodeOrigins &nodes, std::span<Wrapper> wrappers);

/// Adds source lines from the FX graph and node mappings in a directory of `torch_compile_debug`, where it has them.
void applyDebugDirectory(const std::filesystem::path &directory, std::span<Wrapper> wrappers);

/// Whether `text` begins as a log of `TORCH_TRACE` does.
bool isStructuredLog(std::string_view text);

/// The wrappers in a log of `TORCH_TRACE`, with their module paths and source lines.
std::vector<Wrapper> parseStructuredLog(std::string_view text);

} // namespace warptally
