#pragma once

#include "model/attribution/evidence/wrapper.h"

namespace warptally {

/// Reads the wrappers in an `output_code.py`, or in a log written with `TORCH_LOGS=output_code`. Nothing is run.
/// Other text gives none.
std::vector<Wrapper> parseWrappers(std::string_view text);

} // namespace warptally
