#pragma once

#include "model/analysis/analysis.h"

#include <functional>
#include <variant>

// The trace as tables. They read its columns in place; nothing is copied.
namespace warptally {

/// A view's text outlives the query.
using SqlField = std::variant<std::monostate, std::int64_t, std::string_view, std::string>;

/// Gives every slice with a duration one number, by which tables join and results lead to the timeline.
class SliceNumbers
{
public:
    explicit SliceNumbers(const Trace &trace);

    [[nodiscard]] std::int64_t getNumber(EventRef event) const
    {
        return m_first[event.rank][event.slice.track] + event.slice.row;
    }
    [[nodiscard]] std::optional<EventRef> getEvent(std::int64_t number) const;

private:
    IdVector<RankId, IdVector<TrackId, std::int64_t>> m_first;
    /// The first number of each track that has any, and then the count of all.
    std::vector<std::pair<std::int64_t, EventRef>> m_tracks;
};

struct SqlTable {
    /// Rows of one rank.
    struct Part {
        RankId rank{};
        TrackId track{};
        Row size = 0;
        /// The column `start` on the trace's clock, if the rows are in its order.
        std::span<const Ns> starts;
    };
    struct Column {
        std::string name;
        /// SQLite converts what a column is compared with to this type.
        std::string_view type;
        std::function<SqlField(const Part &, Row)> read;
        /// Its values are few, and each is a number or a view.
        bool isLabel = false;
    };

    std::vector<Part> parts;
    std::vector<Column> columns;
    /// If it is set, the rows for which it is false are left out.
    std::function<bool(const Part &, Row)> has;
    /// If it is set, the part and row with this `id`.
    std::function<std::optional<std::pair<std::size_t, Row>>(std::int64_t)> find;
};

struct SqlSource {
    const Analysis &analysis;
    const WindowSet &windows;
    const Progress &progress;
    SliceNumbers numbers;
};

struct SqlTableKind {
    std::string_view name;
    /// Called when a query first names the table.
    SqlTable (*make)(const SqlSource &);
};

std::span<const SqlTableKind> getSqlTables();

} // namespace warptally
