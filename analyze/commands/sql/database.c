#include "analyze/commands/sql/database.h"

#include <sys/stat.h>

#include "common/log.h"

#define MAGIC "SQLite format 3"

enum {
	BUSY_TIMEOUT_MS = 30000
};

struct inserter {
	sqlite3 *database;
	sqlite3_stmt **inserts; /* by table */
};

bool is_database(const char *path)
{
	struct stat status;
	FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	char head[sizeof(MAGIC)];
	bool found = file && fread(head, sizeof(head), 1, file) &&
		     memcmp(head, MAGIC, sizeof(head)) == 0;

	if (file)
		fclose(file);
	return found;
}

static const char *file_of(sqlite3 *database)
{
	const char *name = sqlite3_db_filename(database, "main");

	return name && *name ? name : NULL;
}

static bool fail_in(sqlite3 *database)
{
	return file_of(database) ? fail("%s: %s. It is left as it was.", file_of(database),
					sqlite3_errmsg(database))
				 : fail("the query's tables: %s. Set TMPDIR to a folder with room, "
					"or filter the input.",
					sqlite3_errmsg(database));
}

static bool execute(sqlite3 *database, const char *sql)
{
	return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK || fail_in(database);
}

sqlite3 *database_open(const char *path, int flags)
{
	/* SQLite would take some names for other things than files. */
	char *name = xasprintf("%s%s", *path && *path != '/' ? "./" : "", path);
	sqlite3 *database;
	bool opened =
		sqlite3_open_v2(name, &database, flags | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK;

	free(name);
	if (!opened)
		log_error("cannot open %s: %s", path, sqlite3_errmsg(database));
	sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
	if (opened && execute(database, "PRAGMA cache_size = -32768; PRAGMA trusted_schema = OFF"))
		return database;
	sqlite3_close(database);
	return NULL;
}

static bool has_column(sqlite3 *database, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(database, "main", table, column, NULL, NULL, NULL,
					     NULL, NULL) == SQLITE_OK;
}

static bool add_table(sqlite3 *database, const struct sql_table *table)
{
	struct table_columns columns = columns_of(table);
	bool exists = has_column(database, table->name, NULL);
	struct bytes sql = { 0 };

	if (exists && !has_column(database, table->name, ID_COLUMN))
		return fail("%s has a table '%s' that is not lrec's. Name another file.",
			    file_of(database), table->name);
	for (const struct column *column = columns.at; column < columns.at + columns.count;
	     column++) {
		if (!exists && column == columns.at)
			bytes_printf(&sql, "CREATE TABLE %s (", table->name);
		else if (!exists)
			bytes_puts(&sql, ", ");
		else if (!has_column(database, table->name, column->name))
			bytes_printf(&sql, "; ALTER TABLE %s ADD ", table->name);
		else
			continue;
		bytes_printf(&sql, "\"%s\" %s", column->name, sql_type_of(column));
	}
	bytes_puts(&sql, exists ? "" : ")");

	bool ok = execute(database, bytes_text(&sql));

	bytes_free(&sql);
	return ok;
}

bool database_add_schema(sqlite3 *database, table_set tables)
{
	for (size_t i = 0; i < sql_table_count; i++)
		if ((tables >> i & 1) && !add_table(database, &sql_tables[i]))
			return false;
	return true;
}

static bool prepare_insert(struct inserter *self, size_t table)
{
	struct table_columns columns = columns_of(&sql_tables[table]);
	struct bytes sql = { 0 };

	bytes_printf(&sql, "INSERT INTO %s", sql_tables[table].name);
	for (size_t i = 0; i < columns.count; i++)
		bytes_printf(&sql, "%s\"%s\"", i ? ", " : " (", columns.at[i].name);
	for (size_t i = 0; i < columns.count; i++)
		bytes_puts(&sql, i ? ", ?" : ") VALUES (?");
	bytes_puts(&sql, ")");

	bool ok = sqlite3_prepare_v2(self->database, bytes_text(&sql), -1, &self->inserts[table],
				     NULL) == SQLITE_OK;

	bytes_free(&sql);
	return ok || fail_in(self->database);
}

static bool insert(void *context, size_t table, const struct cell *cells, size_t count)
{
	struct inserter *self = context;

	if (unlikely(!self->inserts[table]) && !prepare_insert(self, table))
		return false;

	sqlite3_stmt *statement = self->inserts[table];

	for (int i = 0; i < (int)count; i++) {
		if (cells[i].kind == CELL_INTEGER)
			sqlite3_bind_int64(statement, i + 1, cells[i].integer);
		else if (cells[i].kind == CELL_TEXT)
			sqlite3_bind_text(statement, i + 1, cells[i].text, -1, SQLITE_STATIC);
		else if (cells[i].kind == CELL_REAL)
			sqlite3_bind_double(statement, i + 1, cells[i].real);
		else
			sqlite3_bind_null(statement, i + 1);
	}
	sqlite3_step(statement);
	return sqlite3_reset(statement) == SQLITE_OK || fail_in(self->database);
}

static bool is_new(void *context, const struct trace *trace)
{
	const struct inserter *self = context;
	sqlite3_stmt *search;

	sqlite3_prepare_v2(self->database, "SELECT 1 FROM recordings WHERE " ID_COLUMN " = ?", -1,
			   &search, NULL);
	sqlite3_bind_int64(search, 1, trace->identity);

	bool is_known = sqlite3_step(search) == SQLITE_ROW;

	sqlite3_finalize(search);
	if (is_known)
		log_info("%s is loaded already", trace->path);
	return !is_known;
}

static bool find_spans(sqlite3 *database, span_list *spans)
{
	sqlite3_stmt *search;
	int result = sqlite3_prepare_v2(
		database,
		"SELECT series_id, start_ns, end_ns FROM recordings WHERE series_id AND complete",
		-1, &search, NULL);

	while (result == SQLITE_OK && sqlite3_step(search) == SQLITE_ROW)
		*vector_push(spans) = (struct loaded_span){ sqlite3_column_int64(search, 0),
							    sqlite3_column_int64(search, 1),
							    sqlite3_column_int64(search, 2) };
	return (result == SQLITE_OK && sqlite3_finalize(search) == SQLITE_OK) || fail_in(database);
}

enum exit_status database_load(sqlite3 *database, const struct load_request *request)
{
	if (!execute(database, "BEGIN IMMEDIATE"))
		return STATUS_FAILED;

	struct inserter self = { database, xcalloc(sql_table_count, sizeof(sqlite3_stmt *)) };
	span_list loaded = { 0 };
	enum exit_status status =
		database_add_schema(database, request->tables | 1) && find_spans(database, &loaded)
			? load_traces(request, &(struct row_sink){ &self, is_new, insert, &loaded })
			: STATUS_FAILED;

	for (size_t i = 0; i < sql_table_count; i++)
		sqlite3_finalize(self.inserts[i]);
	free(self.inserts);
	free(loaded.at);
	if (status == STATUS_OK && execute(database, "COMMIT"))
		return STATUS_OK;
	sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
	return status == STATUS_OK ? STATUS_FAILED : status;
}
