#include "analyze/commands/sql/export.h"

#include <unistd.h>

#include "analyze/commands/destination.h"
#include "analyze/commands/sql/clickhouse.h"
#include "analyze/commands/sql/database.h"
#include "common/log.h"

/* A database could not tell a part of a recording from all of it. */
static bool check_usage(const struct run_options *options, const char *output)
{
	const struct filter_options *filter = &options->filter;

	if (!options->output_path || strcmp(options->output_path, "-") == 0)
		return fail("name %s with -o", output);
	return !(filter->begin.given || filter->end.given || filter->min_ns ||
		 filter->max_ns != INT64_MAX || selector_has_identity(&filter->selector) ||
		 filter->selector.real_time || cpuset_count(&filter->selector.cpus)) ||
	       fail("a database takes whole recordings, without filters. --tables makes it "
		    "smaller.");
}

enum exit_status export_to_sqlite(const struct load_request *request)
{
	const char *path = request->options->output_path;

	if (!check_usage(request->options, "the database"))
		return STATUS_USAGE;

	destination_keep_private(path, request->paths->at, request->paths->count);

	bool is_new = access(path, F_OK) != 0;
	sqlite3 *database = database_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	enum exit_status status = database ? database_load(database, request) : STATUS_FAILED;

	sqlite3_close(database);
	if (status != STATUS_OK && is_new && !is_database(path))
		unlink(path);
	else if (is_new)
		destination_give_to_caller(path);
	return status;
}

enum exit_status export_to_clickhouse(const struct load_request *request)
{
	return check_usage(request->options, "a folder for the rows")
		       ? clickhouse_write_rows(request->options->output_path, request)
		       : STATUS_USAGE;
}
