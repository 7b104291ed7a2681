#include "model/sql/virtual_table.h"

#include "model/base/text.h"
#include "model/sql/label_order.h"

#include <absl/strings/ascii.h>
#include <sqlite3.h>

#include <cmath>
#include <format>
#include <set>
#include <sstream>

namespace warptally {
namespace {

struct Module {
    const SqlTableKind &kind;
    const SqlSource &source;
};

struct VirtualTable : sqlite3_vtab {
    const Trace &trace;
    SqlTable table;
};

struct Cursor : sqlite3_vtab_cursor {
    std::size_t part = 0;
    std::size_t endPart = 0;
    Row row = 0;
    Row endRow = 0;
    std::optional<double> rank;
    /// Both ends count.
    TimeRange starts;
    /// While it is not empty, the scan goes through these instead.
    std::vector<RowLocation> ordered;
    std::size_t nextOrdered = 0;

    [[nodiscard]] const VirtualTable &owner() const { return *static_cast<const VirtualTable *>(pVtab); }

    void enterPart()
    {
        const SqlTable::Part &rows = owner().table.parts[part];
        row = 0;
        endRow = !rank || *rank == owner().trace.ranks[rows.rank].number ? rows.size : 0;
        if (endRow > 0 && !rows.starts.empty()) {
            row = std::ranges::lower_bound(rows.starts, starts.start) - rows.starts.begin();
            endRow = std::ranges::upper_bound(rows.starts, starts.end) - rows.starts.begin();
        }
    }

    /// Moves on until it is at a row, or at the end.
    void skipAbsentRows()
    {
        const SqlTable &table = owner().table;
        while (part < endPart) {
            while (row < endRow && table.has && !table.has(table.parts[part], row))
                ++row;
            if (row < endRow)
                return;
            if (++part < endPart)
                enterPart();
        }
    }

    void advance()
    {
        if (ordered.empty()) {
            ++row;
            skipAbsentRows();
        } else if (nextOrdered < ordered.size()) {
            part = ordered[nextOrdered].part;
            row = ordered[nextOrdered++].row;
        } else {
            part = endPart;
        }
    }

    /// Starts again, in the order of some columns, the last first. They count from 1, and are negative if descending.
    void orderBy(const char *columns)
    {
        std::vector<RowLocation> locations;
        for (; part < endPart; advance())
            locations.push_back({static_cast<std::uint32_t>(part), row});
        std::istringstream numbers(columns);
        for (int column = 0; numbers >> column;)
            sortByLabel(locations, owner().table, owner().table.columns[std::abs(column) - 1], column < 0);
        ordered = std::move(locations);
        nextOrdered = 0;
        advance();
    }
};

/// No exception may pass through SQLite.
template <typename Run>
int guarded(char **message, Run &&run) noexcept
{
    try {
        return run();
    } catch (const std::exception &error) {
        *message = sqlite3_mprintf("%s", error.what());
        return SQLITE_ERROR;
    }
}

std::string getDeclaration(const SqlTable &table)
{
    // A recipe's field may be called what another column is.
    std::set<std::string> taken;
    std::vector<std::string> columns;
    for (const SqlTable::Column &column : table.columns) {
        std::string name = column.name;
        while (!taken.insert(absl::AsciiStrToLower(name)).second)
            name += '_';
        columns.push_back(std::format("\"{}\" {}", name, column.type));
    }
    return std::format("CREATE TABLE x({})", joinText(columns, ", "));
}

int connect(sqlite3 *connection, void *data, int, const char *const *, sqlite3_vtab **table, char **message)
{
    return guarded(message, [&] {
        const Module &module = *static_cast<const Module *>(data);
        auto made = std::make_unique<VirtualTable>(
            VirtualTable{{}, *module.source.analysis.trace, module.kind.make(module.source)});
        const int status = sqlite3_declare_vtab(connection, getDeclaration(made->table).c_str());
        *table = status == SQLITE_OK ? made.release() : nullptr;
        return status;
    });
}

/// What a constraint lets a scan skip. A plan holds one of these in each pair of bits, for each argument in turn.
enum Shortcut { ById, ByRank, FromStart, UntilStart };

/// Takes over the sort that a `GROUP BY` of labels needs.
void planOrder(const SqlTable &table, sqlite3_index_info *info)
{
    constexpr int forGroupBy = 1;
    if (sqlite3_vtab_distinct(info) != forGroupBy)
        return;
    std::string columns;
    for (const auto &term : std::span(info->aOrderBy, info->nOrderBy)) {
        if (term.iColumn < 0 || !table.columns[term.iColumn].isLabel)
            return;
        columns.insert(0, std::format("{} ", (term.iColumn + 1) * (term.desc != 0 ? -1 : 1)));
    }
    info->idxStr = sqlite3_mprintf("%s", columns.c_str());
    info->needToFreeIdxStr = info->orderByConsumed = info->idxStr ? 1 : 0;
}

/// SQLite still tests every constraint, so a shortcut need only never skip too much.
int plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const SqlTable &table = static_cast<const VirtualTable *>(base)->table;
    const auto getColumn = [&](std::string_view name) {
        return std::ranges::find(table.columns, name, &SqlTable::Column::name) - table.columns.begin();
    };
    const bool isInOrder =
        std::ranges::any_of(table.parts, [](const SqlTable::Part &part) { return !part.starts.empty(); });
    double rows = 1;
    for (const SqlTable::Part &part : table.parts)
        rows += part.size;
    constexpr int maxArguments = 8;
    int arguments = 0;
    for (int index = 0; index < info->nConstraint && arguments < maxArguments; ++index) {
        const auto &constraint = info->aConstraint[index];
        const auto use = [&](Shortcut shortcut, double part) {
            info->idxNum |= shortcut << (2 * arguments);
            info->aConstraintUsage[index].argvIndex = ++arguments;
            rows = std::max(rows * part, 1.0);
        };
        const bool isEqual = constraint.op == SQLITE_INDEX_CONSTRAINT_EQ;
        const bool isOnStart = isInOrder && constraint.iColumn == getColumn("start");
        if (constraint.usable == 0)
            continue;
        if (isEqual && table.find && constraint.iColumn == getColumn("id"))
            use(ById, 0);
        else if (isEqual && constraint.iColumn == getColumn("rank"))
            use(ByRank, 0.5);
        else if (isOnStart &&
                 (constraint.op == SQLITE_INDEX_CONSTRAINT_GE || constraint.op == SQLITE_INDEX_CONSTRAINT_GT))
            use(FromStart, 0.01);
        else if (isOnStart &&
                 (constraint.op == SQLITE_INDEX_CONSTRAINT_LE || constraint.op == SQLITE_INDEX_CONSTRAINT_LT))
            use(UntilStart, 0.01);
    }
    planOrder(table, info);
    info->estimatedCost = rows;
    info->estimatedRows = std::llround(rows);
    return SQLITE_OK;
}

int beginScan(sqlite3_vtab_cursor *base, int shortcuts, const char *order, int count, sqlite3_value **arguments)
{
    Cursor &cursor = *static_cast<Cursor *>(base);
    const SqlTable &table = cursor.owner().table;
    cursor.part = 0;
    cursor.endPart = table.parts.size();
    cursor.rank.reset();
    cursor.ordered.clear();
    cursor.starts = {-maxTimestamp, maxTimestamp};
    std::optional<std::int64_t> id;
    for (int index = 0; index < count; ++index) {
        const int type = sqlite3_value_numeric_type(arguments[index]);
        if (type == SQLITE_NULL)
            cursor.endPart = 0;
        if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
            continue;
        const Ns number = std::clamp<Ns>(sqlite3_value_int64(arguments[index]), 1 - maxTimestamp, maxTimestamp - 1);
        const Ns time = number + cursor.owner().trace.origin();
        switch (static_cast<Shortcut>(shortcuts >> (2 * index) & 3)) {
        case ById:
            id = number;
            break;
        case ByRank:
            cursor.rank = sqlite3_value_double(arguments[index]);
            break;
        case FromStart:
            cursor.starts.start = std::max(cursor.starts.start, time - 1);
            break;
        case UntilStart:
            cursor.starts.end = std::min(cursor.starts.end, time + 1);
            break;
        }
    }
    if (id) {
        const auto found = table.find(*id);
        std::tie(cursor.part, cursor.row) = found.value_or(std::pair(0, 0));
        cursor.endPart = found ? cursor.part + 1 : 0;
        cursor.endRow = cursor.row + 1;
    } else if (cursor.endPart > 0) {
        cursor.enterPart();
    }
    cursor.skipAbsentRows();
    return guarded(&base->pVtab->zErrMsg, [&] {
        if (order)
            cursor.orderBy(order);
        return SQLITE_OK;
    });
}

int readColumn(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    return guarded(&base->pVtab->zErrMsg, [&] {
        const Cursor &cursor = *static_cast<const Cursor *>(base);
        const SqlTable &table = cursor.owner().table;
        const SqlField field = table.columns[column].read(table.parts[cursor.part], cursor.row);
        if (const auto *number = std::get_if<std::int64_t>(&field))
            sqlite3_result_int64(result, *number);
        else if (const auto *view = std::get_if<std::string_view>(&field))
            sqlite3_result_text64(result, view->empty() ? "" : view->data(), view->size(), SQLITE_STATIC, SQLITE_UTF8);
        else if (const auto *text = std::get_if<std::string>(&field))
            sqlite3_result_text64(result, text->data(), text->size(), SQLITE_TRANSIENT,
                                  SQLITE_UTF8); // NOLINT(performance-no-int-to-ptr)
        return SQLITE_OK;
    });
}

/// With no `xCreate` a table exists under its module's name, and with no `xUpdate` it cannot be written.
constexpr sqlite3_module callbacks{
    .xConnect = connect,
    .xBestIndex = plan,
    .xDisconnect =
        [](sqlite3_vtab *table) {
            delete static_cast<VirtualTable *>(table);
            return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab *, sqlite3_vtab_cursor **cursor) {
            *cursor = new (std::nothrow) Cursor();
            return *cursor ? SQLITE_OK : SQLITE_NOMEM;
        },
    .xClose =
        [](sqlite3_vtab_cursor *cursor) {
            delete static_cast<Cursor *>(cursor);
            return SQLITE_OK;
        },
    .xFilter = beginScan,
    .xNext =
        [](sqlite3_vtab_cursor *base) {
            static_cast<Cursor *>(base)->advance();
            return SQLITE_OK;
        },
    .xEof =
        [](sqlite3_vtab_cursor *base) {
            return int(static_cast<Cursor *>(base)->part >= static_cast<Cursor *>(base)->endPart);
        },
    .xColumn = readColumn,
    .xRowid =
        [](sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
            *id = sqlite3_int64(static_cast<Cursor *>(base)->part) << 32 | static_cast<Cursor *>(base)->row;
            return SQLITE_OK;
        },
};

} // namespace

void addVirtualTable(sqlite3 *connection, const SqlTableKind &kind, const SqlSource &source)
{
    sqlite3_create_module_v2(connection, std::string(kind.name).c_str(), &callbacks, new Module{kind, source},
                             [](void *module) { delete static_cast<Module *>(module); });
}

} // namespace warptally
