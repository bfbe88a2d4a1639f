#include "analyze/commands/sql/clickhouse.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "analyze/commands/destination.h"
#include "common/log.h"

struct row_files {
	struct destination *tables;
	struct map seen; /* the recordings' ids */
};

static const char *type_of(const struct column *column)
{
	const char *type = sql_type_of(column);

	return *type == 'T'   ? "Nullable(String)"
	       : *type == 'R' ? "Nullable(Float64)"
			      : "Nullable(Int64)";
}

void clickhouse_print_schema(const char *cluster, FILE *file)
{
	fputs("CREATE DATABASE IF NOT EXISTS lrec;\n", file);
	for (size_t i = 0; i < sql_table_count; i++) {
		struct table_columns columns = columns_of(&sql_tables[i]);
		const char *name = sql_tables[i].name;

		fprintf(file, "CREATE TABLE IF NOT EXISTS lrec.%s%s (\n    " ID_COLUMN " Int64",
			name, cluster ? "_local" : "");
		for (size_t column = 1; column < columns.count; column++)
			fprintf(file, ",\n    `%s` %s", columns.at[column].name,
				type_of(&columns.at[column]));
		fputs("\n) ENGINE = MergeTree ORDER BY " ID_COLUMN ";\n", file);
		/* Ids are odd, so they are hashed. A recording's rows stay on one server, for
		 * joins. */
		if (cluster)
			fprintf(file,
				"CREATE TABLE IF NOT EXISTS lrec.%s AS lrec.%s_local\n"
				"ENGINE = Distributed(%s, lrec, %s_local, intHash64(" ID_COLUMN
				"));\n",
				name, name, cluster, name);
	}
}

static bool is_new(void *context, const struct trace *trace)
{
	return !map_put(&((struct row_files *)context)->seen, (uint64_t)trace->identity, 0,
			context);
}

/* Printable text has no tab and no line end, so only a backslash needs one. */
static bool write_row(void *context, size_t table, const struct cell *cells, size_t count)
{
	FILE *file = ((struct row_files *)context)->tables[table].file;

	for (size_t i = 0; i < count; i++) {
		if (cells[i].kind == CELL_INTEGER)
			fprintf(file, "%" PRId64, cells[i].integer);
		else if (cells[i].kind == CELL_REAL)
			fprintf(file, "%.17g", cells[i].real);
		else if (cells[i].kind == CELL_NULL)
			fputs("\\N", file);
		for (const char *at = cells[i].kind == CELL_TEXT ? cells[i].text : ""; *at; at++) {
			if (*at == '\\')
				putc_unlocked(*at, file);
			putc_unlocked(*at, file);
		}
		putc_unlocked(i + 1 < count ? '\t' : '\n', file);
	}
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

enum exit_status clickhouse_write_rows(const char *folder, const struct load_request *request)
{
	struct row_files self = { .tables = xcalloc(sql_table_count, sizeof(*self.tables)) };
	char **paths = xcalloc(sql_table_count, sizeof(*paths));
	bool ok = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST ||
		  fail("cannot make the folder %s: %m", folder);

	for (size_t i = 0; ok && i < sql_table_count; i++) {
		paths[i] = xasprintf("%s/%s.tsv", folder, sql_tables[i].name);
		ok = !((request->tables | 1) >> i & 1) ||
		     begin_file(&self.tables[i], paths[i], &sql_tables[i]);
	}

	enum exit_status status =
		ok ? load_traces(request, &(struct row_sink){ &self, is_new, write_row })
		   : STATUS_FAILED;

	for (size_t i = sql_table_count; i-- > 0;) {
		if (self.tables[i].file)
			status = destination_close(&self.tables[i], status);
		free(paths[i]);
	}
	map_clear(&self.seen, NULL);
	free(self.tables);
	free(paths);
	return status;
}
