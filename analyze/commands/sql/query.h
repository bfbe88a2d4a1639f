/* One query, and its rows as a report's table. These report their errors. */
#pragma once

#include "analyze/commands/sql/database.h"

/* NULL unless QUERY is one statement that only reads. A mistake gets the nearest name. */
sqlite3_stmt *query_prepare(sqlite3 *database, const char *query);
/* Declares the table, fills it, and flushes the report. */
enum exit_status query_report(sqlite3_stmt *statement, struct report *report);
