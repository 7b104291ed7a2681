#pragma once

namespace warptally::agent {

/// The `dlopen` handle of the libcupti that this process should use. Throws std::runtime_error, which says where it
/// looked.
void *openCuptiLibrary();

} // namespace warptally::agent
