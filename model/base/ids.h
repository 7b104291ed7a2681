#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace warptally {

/// A position in a table's columns.
using Row = std::uint32_t;

template <typename Id>
concept StrongId = std::is_enum_v<Id>;

template <StrongId Id>
constexpr std::size_t indexOf(Id id)
{
    return std::to_underlying(id);
}

/// A vector that only its own kind of id can index.
template <StrongId Id, typename Value>
class IdVector : public std::vector<Value>
{
    using Base = std::vector<Value>;

public:
    using Base::Base;

    typename Base::reference operator[](Id id) { return Base::operator[](indexOf(id)); }
    typename Base::const_reference operator[](Id id) const { return Base::operator[](indexOf(id)); }

    [[nodiscard]] Id nextId() const { return static_cast<Id>(Base::size()); }

    Id add(Value value)
    {
        const Id id = nextId();
        Base::push_back(std::move(value));
        return id;
    }

    /// `for (const Id id : table.ids())`
    [[nodiscard]] auto ids() const
    {
        struct Iterator {
            std::size_t index;
            Id operator*() const { return static_cast<Id>(index); }
            void operator++() { ++index; }
            bool operator!=(const Iterator &other) const { return index != other.index; }
        };
        struct Range {
            std::size_t count;
            [[nodiscard]] Iterator begin() const { return {0}; }
            [[nodiscard]] Iterator end() const { return {count}; }
        };
        return Range{Base::size()};
    }
};

/// The value that `cache` holds for `key`, made by `make` on first use.
template <typename Cache, typename Make>
const auto &getOrCompute(Cache &cache, const typename Cache::key_type &key, Make &&make)
{
    auto found = cache.find(key);
    if (found == cache.end())
        found = cache.emplace(key, make()).first;
    return found->second;
}

} // namespace warptally
