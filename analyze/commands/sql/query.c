#include "analyze/commands/sql/query.h"

#include <math.h>

#include "analyze/report/fail_if.h"
#include "common/log.h"
#include "common/pattern.h"
#include "common/suggest.h"

/* Of all tables, or else of those that QUERY names. */
static void offer_names(struct suggestion *suggestion, const char *message, const char *query)
{
	static const char *const functions[] = { "percentile", "overlap", "count",
						 "sum",        "total",   "avg",
						 "min",        "max",     "group_concat" };
	table_set named = strstr(message, "no such column") ? tables_named_in(query) : 0;

	for (size_t i = 0; strstr(message, "no such function") && i < ARRAY_SIZE(functions); i++)
		suggest_offer(suggestion, functions[i]);
	for (size_t i = 0; i < sql_table_count; i++) {
		struct table_columns columns = named >> i & 1
						       ? columns_of(&sql_tables[i])
						       : (struct table_columns){ .count = 0 };
		int found = columns_find(columns.at, columns.count, suggestion->typed);
		const char *with_unit = found < 0 ? NULL : columns.at[found].name;

		if (strstr(message, "no such table"))
			suggest_offer(suggestion, sql_tables[i].name);
		if (with_unit && strcmp(with_unit, suggestion->typed) != 0) {
			suggestion->best = with_unit;
			return;
		}
		for (size_t column = 0; !with_unit && column < columns.count; column++)
			suggest_offer(suggestion, columns.at[column].name);
	}
}

static void refuse(sqlite3 *database, const char *query)
{
	const char *message = sqlite3_errmsg(database), *name = message + strlen(message);

	while (name > message && name[-1] != ' ' && name[-1] != '.')
		name--;

	struct suggestion suggestion = { .typed = name };

	offer_names(&suggestion, message, query);
	log_error("%s.%s 'lrec analyze sql' lists the tables.", message,
		  suggest_hint(&suggestion, ""));
}

sqlite3_stmt *query_prepare(sqlite3 *database, const char *query)
{
	sqlite3_stmt *statement, *next = NULL;
	const char *rest;

	if (sqlite3_prepare_v2(database, query, -1, &statement, &rest) != SQLITE_OK) {
		refuse(database, query);
		return NULL;
	}

	bool is_alone = sqlite3_prepare_v2(database, rest, -1, &next, NULL) == SQLITE_OK && !next;
	int columns = sqlite3_column_count(statement);

	sqlite3_finalize(next);
	if (!is_alone || !columns || !sqlite3_stmt_readonly(statement))
		log_error("QUERY must be one SELECT. To change tables, export them: lrec analyze "
			  "export -o lrec.db");
	else if (columns >= MAX_COLUMNS)
		log_error("the query has %d columns, and the most is %d", columns, MAX_COLUMNS - 1);
	else
		return statement;
	sqlite3_finalize(statement);
	return NULL;
}

/* People are shown times and sizes by a column's name. FIRST is the type of its first value. */
static enum column_type type_of(const char *name, const char *declared, int first)
{
	if (first == SQLITE_TEXT || first == SQLITE_BLOB ||
	    (declared && strcmp(declared, "TEXT") == 0))
		return COLUMN_TEXT;
	if (text_ends_with(name, "start_ns") || text_ends_with(name, "end_ns") ||
	    text_ends_with(name, "first_ns"))
		return COLUMN_TIME;
	return text_ends_with(name, "_ns") ? COLUMN_DURATION
	       : strcmp(name, "prio") == 0 ? COLUMN_ID
					   : COLUMN_NUMBER;
}

/* JSON needs each name once. The caller frees them. */
static void name_columns(sqlite3_stmt *statement, bool has_row, struct column *columns)
{
	for (int i = 0; i < sqlite3_column_count(statement); i++) {
		const char *name = sqlite3_column_name(statement, i);
		int earlier = 0;

		for (int other = 0; other < i; other++)
			earlier += strcmp(sqlite3_column_name(statement, other), name) == 0;
		columns[i] = (struct column){
			earlier ? xasprintf("%s:%d", name, earlier) : xstrdup(name),
			type_of(name, sqlite3_column_decltype(statement, i),
				has_row ? sqlite3_column_type(statement, i) : SQLITE_NULL),
			SHOW_ALWAYS,
		};
	}
}

static struct cell cell_at(sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_NULL:
		return cell_null();
	case SQLITE_INTEGER:
		return cell_integer(sqlite3_column_int64(statement, column));
	case SQLITE_FLOAT:
		return isfinite(sqlite3_column_double(statement, column))
			       ? cell_real(sqlite3_column_double(statement, column))
			       : cell_null();
	default:
		return cell_text((const char *)sqlite3_column_text(statement, column));
	}
}

static enum exit_status add_rows(sqlite3_stmt *statement, int result, struct table *table)
{
	struct cell cells[MAX_COLUMNS];

	for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
		for (size_t i = 0; i < table->column_count; i++)
			cells[i] = cell_at(statement, (int)i);
		table_add(table, cells);
	}
	if (result != SQLITE_DONE) {
		log_error("%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
		return STATUS_FAILED;
	}
	fail_if_allow_no_rows(table->report->fail_if);
	report_flush(table->report);
	return fail_if_failed(table->report->fail_if) ? STATUS_FAIL_IF : STATUS_OK;
}

enum exit_status query_report(sqlite3_stmt *statement, struct report *report)
{
	struct column columns[MAX_COLUMNS] = { 0 };
	int result = sqlite3_step(statement);

	name_columns(statement, result == SQLITE_ROW, columns);

	struct table *table =
		report_table(report, &(struct table_spec){ "results", .columns = columns,
							   .flags = TABLE_STREAMED });
	enum exit_status status =
		report_check_options(report) ? add_rows(statement, result, table) : STATUS_USAGE;

	for (size_t i = 0; columns[i].name; i++)
		free((char *)columns[i].name);
	return status;
}
