#pragma once

#include "model/base/errors.h"

#include <concepts>
#include <cstdint>
#include <utility>

namespace warptally {

/// The JSON library's own conversion would cut a fraction off, or wrap a number that is too large.
template <std::integral Integer, typename Json>
Integer parseExactInteger(const Json &value)
{
    const bool fits = value.is_number_unsigned()
                          ? std::in_range<Integer>(value.template get<std::uint64_t>())
                          : value.is_number_integer() && std::in_range<Integer>(value.template get<std::int64_t>());
    if (!fits)
        throw InputError("a number is out of range");
    return value.template get<Integer>();
}

} // namespace warptally
