#include "analyze/commands/sql/clickhouse.h"

#include <errno.h>
#include <sys/stat.h>

#include "analyze/commands/destination.h"
#include "common/digits.h"
#include "common/log.h"
#include "common/printable.h"

struct row_files {
	struct destination *tables;
	struct map seen; /* the recordings' ids */
	struct bytes line;
};

static const char *type_of(const struct column *column)
{
	const char *type = sql_type_of(column);

	return *type == 'T'   ? "Nullable(String)"
	       : *type == 'R' ? "Nullable(Float64)"
			      : "Nullable(Int64)";
}

/* EXISTING has a line "TABLE<tab>COLUMN" for each, and starts with a line end. */
static bool exists(const char *existing, const char *table, const char *column)
{
	char *line = xasprintf("\n%s\t%s\n", table, column);
	bool found = strstr(existing, line);

	free(line);
	return found;
}

/*
 * ClickHouse 18 has no ADD COLUMN IF NOT EXISTS. It also ignores the header of a file of rows, so
 * the columns must keep their order.
 */
static void add_columns(const char *existing, const char *table,
			const struct table_columns *columns, FILE *file)
{
	for (size_t i = 1; exists(existing, table, ID_COLUMN) && i < columns->count; i++)
		if (!exists(existing, table, columns->at[i].name))
			fprintf(file, "ALTER TABLE lrec.%s ADD COLUMN `%s` %s AFTER `%s`;\n", table,
				columns->at[i].name, type_of(&columns->at[i]),
				columns->at[i - 1].name);
}

static void print_table(const struct sql_table *table, const char *cluster, const char *existing,
			FILE *file)
{
	struct table_columns columns = columns_of(table);
	char *stored = xasprintf("%s%s", table->name, cluster ? "_local" : "");

	fprintf(file, "CREATE TABLE IF NOT EXISTS lrec.%s (\n    " ID_COLUMN " Int64", stored);
	for (size_t column = 1; column < columns.count; column++)
		fprintf(file, ",\n    `%s` %s", columns.at[column].name,
			type_of(&columns.at[column]));
	fputs("\n) ENGINE = MergeTree ORDER BY " ID_COLUMN ";\n", file);
	add_columns(existing, stored, &columns, file);
	/* Ids are odd, so they are hashed. A recording's rows stay on one server, for joins. */
	if (cluster) {
		fprintf(file,
			"CREATE TABLE IF NOT EXISTS lrec.%s AS lrec.%s\n"
			"ENGINE = Distributed('%s', lrec, %s, intHash64(" ID_COLUMN "));\n",
			table->name, stored, cluster, stored);
		add_columns(existing, table->name, &columns, file);
	}
	free(stored);
}

bool clickhouse_print_schema(const char *cluster, FILE *columns, FILE *file)
{
	struct bytes existing = { 0 };

	bytes_puts(&existing, "\n");
	for (char part[BUFSIZ]; columns && fgets(part, sizeof(part), columns);)
		bytes_puts(&existing, part);

	const char *text = bytes_text(&existing);
	bool has_tables = text[1];
	bool is_distributed = exists(text, "recordings_local", ID_COLUMN), ok = true;

	if (has_tables && !exists(text, "recordings", ID_COLUMN))
		ok = fail(
			"--upgrade found no table of lrec's on standard input. Give it the output "
			"of: SELECT table, name FROM system.columns WHERE database = 'lrec'");
	else if (has_tables && is_distributed != (cluster != NULL))
		ok = fail("these tables were made %s --cluster, so upgrade them that way",
			  is_distributed ? "with" : "without");
	else
		fputs("CREATE DATABASE IF NOT EXISTS lrec;\n", file);
	for (size_t i = 0; ok && i < sql_table_count; i++)
		print_table(&sql_tables[i], cluster, text, file);
	bytes_free(&existing);
	return ok;
}

static bool is_new(void *context, const struct trace *trace)
{
	return !map_put(&((struct row_files *)context)->seen, (uint64_t)trace->identity, 0,
			context);
}

/* Printable text has no tab and no line end, so only a backslash needs one. */
static bool write_row(void *context, size_t table, const struct cell *cells, size_t count)
{
	struct row_files *self = context;
	struct bytes *line = &self->line;

	line->size = 0;
	for (size_t i = 0; i < count; i++) {
		if (cells[i].kind == CELL_INTEGER)
			put_integer(line, cells[i].integer);
		else if (cells[i].kind == CELL_REAL)
			bytes_printf(line, "%.17g", cells[i].real);
		else if (cells[i].kind == CELL_NULL)
			bytes_puts(line, "\\N");
		else if (cells[i].kind == CELL_TEXT)
			put_doubling(line, cells[i].text, '\\');
		bytes_append(line, i + 1 < count ? "\t" : "\n", 1);
	}
	fwrite(line->data, 1, line->size, self->tables[table].file);
	return true;
}

static bool begin_file(struct destination *destination, const char *path,
		       const struct sql_table *table)
{
	struct table_columns columns = columns_of(table);

	if (!destination_open(destination, path, "", false))
		return false;
	for (size_t i = 0; i < columns.count; i++)
		fprintf(destination->file, "%s%c", columns.at[i].name,
			i + 1 < columns.count ? '\t' : '\n');
	return true;
}

static bool make_folder(const char *path)
{
	if (mkdir(path, S_IRWXU) < 0)
		return errno == EEXIST || fail("cannot make the folder %s: %m", path);
	destination_give_to_caller(path);
	return true;
}

enum exit_status clickhouse_write_rows(const char *folder, const struct load_request *request)
{
	struct row_files self = { .tables = xcalloc(sql_table_count, sizeof(*self.tables)) };
	char **paths = xcalloc(sql_table_count, sizeof(*paths));
	span_list loaded = { 0 };
	bool ok = (!request->loaded_path || spans_read(&loaded, request->loaded_path)) &&
		  make_folder(folder);

	for (size_t i = 0; ok && i < sql_table_count; i++) {
		paths[i] = xasprintf("%s/%s.tsv", folder, sql_tables[i].name);
		ok = !((request->tables | 1) >> i & 1) ||
		     begin_file(&self.tables[i], paths[i], &sql_tables[i]);
	}

	enum exit_status status =
		ok ? load_traces(request, &(struct row_sink){ &self, is_new, write_row, &loaded })
		   : STATUS_FAILED;

	for (size_t i = sql_table_count; i-- > 0;) {
		if (self.tables[i].file)
			status = destination_close(&self.tables[i], status);
		free(paths[i]);
	}
	bytes_free(&self.line);
	map_clear(&self.seen, NULL);
	free(self.tables);
	free(paths);
	free(loaded.at);
	return status;
}
