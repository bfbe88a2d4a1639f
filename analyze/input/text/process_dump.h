/* The output of ps that systrace puts in its page, before the trace. */
#pragma once

#include "analyze/input/listed_threads.h"
#include "analyze/input/slice.h"

enum dump_table {
	DUMP_OTHER,
	DUMP_PROCESSES,
	DUMP_THREADS,
};

/* Takes one line, and returns the table that the next is in. */
enum dump_table process_dump_take(struct listed_threads *threads, enum dump_table table,
				  struct slice line);
