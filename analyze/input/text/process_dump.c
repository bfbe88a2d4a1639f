#include "analyze/input/text/process_dump.h"

static struct slice take_column(struct slice *line)
{
	skip_blanks(line);
	return take_word(line);
}

static int32_t id_in(struct slice column)
{
	uint64_t number;

	return take_decimal(&column, &number) && number < MAX_TID ? (int32_t)number : TID_UNKNOWN;
}

enum dump_table process_dump_take(struct listed_threads *threads, enum dump_table table,
				  struct slice line)
{
	struct slice user = take_column(&line), first = take_column(&line),
		     second = take_column(&line);

	line = trimmed(line);
	/* An old ps has no COMM, and lists threads as if they were children. */
	if (slice_is(user, "USER"))
		return slice_is(second, "TID")   ? DUMP_THREADS
		       : ends_with(line, "COMM") ? DUMP_PROCESSES
						 : DUMP_OTHER;
	if (table == DUMP_PROCESSES)
		listed_threads_set_parent(threads, id_in(first), id_in(second));
	if (table == DUMP_THREADS)
		listed_threads_add(threads, id_in(second), id_in(first),
				   comm_from(line.at, slice_length(line)));
	return table;
}
