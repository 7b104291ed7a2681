#pragma once

#include "model/sql/sql_tables.h"

struct sqlite3;

namespace warptally {

/// Makes a table known to SQLite. Both `kind` and `source` must outlive the connection.
void addVirtualTable(sqlite3 *connection, const SqlTableKind &kind, const SqlSource &source);

} // namespace warptally
