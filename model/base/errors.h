#pragma once

#include <stdexcept>

namespace warptally {

/// A fault that the user can act on. Its text is shown as it is.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The request is wrong: an option, a recipe, or a choice of files.
struct UsageError : Error {
    using Error::Error;
};

/// A file cannot be read.
struct InputError : Error {
    using Error::Error;
};

/// A file cannot be written.
struct OutputError : Error {
    using Error::Error;
};

/// Unwinds a job whose result is no longer needed.
struct Cancelled : std::exception {
};

} // namespace warptally
