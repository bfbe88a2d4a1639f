/* The lines of a text trace, taken out of a systrace page if need be. */
#pragma once

#include "analyze/file/input_file.h"
#include "analyze/input/text/process_dump.h"

#define MAX_LINE_SIZE (1 << 20)

enum page_part {
	NOT_A_PAGE,
	PAGE_VIEWER,
	PAGE_DATA_START, /* of a block that may hold another tracer's data */
	PAGE_DATA,
	PAGE_PROCESSES,
	PAGE_STRING, /* old pages keep the trace in a JavaScript string */
};

struct lines {
	int64_t number;                 /* of the last line given, from 1 */
	bool unfinished;                /* that line has no line end */
	bool failed;                    /* and an error was reported */
	struct listed_threads *threads; /* the caller may set it, to get a page's process dump */

	/* Private. */
	enum dump_table dump_table;
	struct input_file *input;
	enum page_part part;
	char separator;
	bool drained;
	char *buffer, *next, *end;
};

bool is_html(struct slice head);
char line_separator(struct slice head);

/* Starts at the first line. Reports an error if INPUT cannot go back there. */
bool lines_open(struct lines *lines, struct input_file *input);
/* LINE has no line end, and is valid until the next call. False at the end, or on failure. */
bool lines_next(struct lines *lines, struct slice *line);
void lines_close(struct lines *lines);
