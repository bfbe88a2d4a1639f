/* What lrec adds to SQL: percentile() and overlap(). */
#pragma once

#include <sqlite3.h>

void add_sql_functions(sqlite3 *database);
