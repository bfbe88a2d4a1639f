#include "analyze/commands/sql/export.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/commands/destination.h"
#include "analyze/commands/sql/clickhouse.h"
#include "analyze/commands/sql/database.h"
#include "common/log.h"

#define DATABASE_MODE 0644 /* as SQLite would make it */

/* A database could not tell a part of a recording from all of it. */
static bool check_usage(const struct run_options *options, const char *output)
{
	const struct filter_options *filter = &options->filter;

	if (!options->output_path || strcmp(options->output_path, "-") == 0)
		return fail("name %s with -o", output);
	return !(filter->begin.given || filter->end.given || filter->min_ns ||
		 filter->max_ns != INT64_MAX || selector_has_identity(&filter->selector) ||
		 selector_has_prio(&filter->selector) || cpuset_count(&filter->selector.cpus)) ||
	       fail("a database takes whole recordings, without filters. --tables makes it "
		    "smaller.");
}

/*
 * Waits for any other load, and returns a descriptor that keeps the next one waiting; or -1. A load
 * that fails removes a file that it made, which SQLite's own locks cannot guard. They lie elsewhere
 * in the file.
 */
static int wait_for_turn(const char *path, bool *is_new)
{
	for (;;) {
		struct flock first_byte = { .l_type = F_WRLCK, .l_len = 1 };
		struct stat locked, named;

		*is_new = access(path, F_OK) != 0;

		int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DATABASE_MODE);

		if (fd < 0 || fcntl(fd, F_OFD_SETLKW, &first_byte) < 0 || fstat(fd, &locked) < 0) {
			log_error("cannot open %s: %m", path);
			if (fd >= 0)
				close(fd);
			return -1;
		}
		if (stat(path, &named) == 0 && named.st_ino == locked.st_ino)
			return fd;
		close(fd);
	}
}

enum exit_status export_to_sqlite(const struct load_request *request)
{
	const char *path = request->options->output_path;

	if (!check_usage(request->options, "the database"))
		return STATUS_USAGE;

	destination_keep_private(path, request->paths->at, request->paths->count);

	bool is_new;
	int turn = wait_for_turn(path, &is_new);

	if (turn < 0)
		return STATUS_FAILED;

	sqlite3 *database = database_open(path, SQLITE_OPEN_READWRITE);
	enum exit_status status = database ? database_load(database, request) : STATUS_FAILED;

	sqlite3_close(database);
	if (status != STATUS_OK && is_new && !is_database(path))
		unlink(path);
	else if (is_new)
		destination_give_to_caller(path);
	close(turn);
	return status;
}

enum exit_status export_to_clickhouse(const struct load_request *request)
{
	return check_usage(request->options, "a folder for the rows")
		       ? clickhouse_write_rows(request->options->output_path, request)
		       : STATUS_USAGE;
}
