/* lrec's tables in SQLite. All of these report their errors. */
#pragma once

#include <sqlite3.h>

#include "analyze/commands/sql/load.h"

bool is_database(const char *path);
/* An empty PATH makes one that lasts until it is closed. FLAGS are SQLite's. NULL on failure. */
sqlite3 *database_open(const char *path, int flags);
/* Adds the TABLES and the columns that it lacks. */
bool database_add_schema(sqlite3 *database, table_set tables);
/* Adds the traces that it does not have: all of them, or after a failure none. */
enum exit_status database_load(sqlite3 *database, const struct load_request *request);
