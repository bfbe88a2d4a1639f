#include "analyze/input/text/lines.h"

#include <inttypes.h>
#include <strings.h>

#include "analyze/input/text/event_header.h"
#include "common/log.h"
#include "common/mem.h"

enum {
	READ_SIZE = 128 << 10
};

bool is_html(struct slice head)
{
	while (head.at < head.end && (is_blank(*head.at) || *head.at == '\r' || *head.at == '\n'))
		head.at++;
	return slice_length(head) >= 14 && (strncasecmp(head.at, "<!doctype html", 14) == 0 ||
					    strncasecmp(head.at, "<html", 5) == 0);
}

char line_separator(struct slice head)
{
	return !find_char(head, '\n') && find_char(head, '\r') ? '\r' : '\n';
}

/* The inside of an old page's string, whose lines end in an escaped line feed and a backslash. */
static bool is_string(struct slice head)
{
	char separator = line_separator(head);
	const char *end = find_text(head, "\\n\\");

	if (!end || !(starts_with((struct slice){ end + 3, head.end }, "\r") ||
		      starts_with((struct slice){ end + 3, head.end }, "\n")))
		return false;
	/* Any line before that one is continued too. */
	for (const char *at = head.at; (at = find_char((struct slice){ at, end }, separator)); at++)
		if (!ends_with((struct slice){ head.at, at }, "\\") &&
		    !ends_with((struct slice){ head.at, at }, "\\\r"))
			return false;
	return true;
}

bool lines_open(struct lines *lines, struct input_file *input)
{
	*lines = (struct lines){
		.input = input,
		.part = is_html(slice_of_head(&input->head))     ? PAGE_VIEWER
			: is_string(slice_of_head(&input->head)) ? PAGE_STRING
								 : NOT_A_PAGE,
		.separator = line_separator(slice_of_head(&input->head)),
		.buffer = xmalloc(MAX_LINE_SIZE + READ_SIZE),
	};
	lines->next = lines->end = lines->buffer;
	lines->failed = !input_file_rewind(input);
	return !lines->failed;
}

void lines_close(struct lines *lines)
{
	free(lines->buffer);
}

static bool read_more(struct lines *lines)
{
	size_t kept = (size_t)(lines->end - lines->next);

	/* The viewer's scripts have very long lines, which say nothing about the trace. */
	if (kept > MAX_LINE_SIZE && (lines->part == PAGE_VIEWER || lines->part == PAGE_DATA_START))
		kept = READ_SIZE;
	if (kept > MAX_LINE_SIZE)
		return fail("%s: line %" PRId64 " is longer than %d MiB, which no tracer writes. "
			    "Remove it, or record again.",
			    lines->input->path, lines->number + 1, MAX_LINE_SIZE >> 20);
	memmove(lines->buffer, lines->next, kept);

	ssize_t got = input_file_read(lines->input, lines->buffer + kept, READ_SIZE);

	lines->next = lines->buffer;
	lines->end = lines->buffer + kept + MAX(got, 0);
	lines->drained = got < READ_SIZE;
	return got >= 0;
}

static bool next_of_file(struct lines *lines, struct slice *line)
{
	char *end;

	while (!(end = memchr(lines->next, lines->separator, (size_t)(lines->end - lines->next))) &&
	       !lines->drained) {
		lines->failed = !read_more(lines);
		if (lines->failed)
			return false;
	}
	if (lines->next == lines->end)
		return false;
	*line = (struct slice){ lines->next, end ? end : lines->end };
	lines->next = end ? end + 1 : lines->end;
	lines->unfinished = !end;
	lines->number++;
	while (take_last(line, "\r"))
		lines->unfinished = false;
	take(line, BYTE_ORDER_MARK);
	return true;
}

/* Undoes JavaScript's escapes in place. */
static void unescape(struct lines *lines, struct slice *line)
{
	const char *in = find_char(*line, '\\');

	if (!in)
		return;

	char *out = lines->buffer + (in - lines->buffer);

	for (; in < line->end; in++) {
		if (*in == '\\' && in + 1 < line->end && strchr("\\\"'/", in[1]))
			in++;
		*out++ = *in;
	}
	line->end = out;
}

static bool keep_of_string(struct lines *lines, struct slice *line)
{
	drop_last_blanks(line);
	if (take_last(line, "\";"))
		lines->part = PAGE_VIEWER;
	else
		take_last(line, "\\");
	take_last(line, "\\n");
	take_last(line, "\\r");
	unescape(lines, line);
	/* systrace adds an event of its own, at time 0. */
	return !starts_with(trimmed(*line), "dummy-0000 ");
}

static bool keep_of_data(struct lines *lines, struct slice *line)
{
	struct slice text = trimmed(*line);
	struct event_header header;

	if (lines->part == PAGE_DATA_START && text.at < text.end) {
		bool is_ftrace = starts_with(text, "#") || starts_with(text, "TRACE:") ||
				 event_header_parse(*line, &header);

		lines->part = is_ftrace                           ? PAGE_DATA
			      : starts_with(text, "PROCESS DUMP") ? PAGE_PROCESSES
								  : PAGE_VIEWER;
	}
	if (lines->part == PAGE_PROCESSES && ends_with(text, "</script>"))
		lines->part = PAGE_VIEWER;
	if (lines->part == PAGE_PROCESSES && lines->threads)
		lines->dump_table = process_dump_take(lines->threads, lines->dump_table, text);
	if (lines->part != PAGE_DATA)
		return false;
	if (take_last(&text, "</script>")) {
		lines->part = PAGE_VIEWER;
		*line = trimmed(text);
	}
	return true;
}

/* Cuts LINE down to what belongs to the trace; false if nothing does. */
static bool keep_of_page(struct lines *lines, struct slice *line)
{
	if (lines->part == PAGE_VIEWER) {
		skip_blanks(line);
		if (take(line, "var linuxPerfData = \""))
			lines->part = PAGE_STRING;
		else if (starts_with(*line, "<script") &&
			 take_through(line, "class=\"trace-data\"") && take_through(line, ">"))
			lines->part = PAGE_DATA_START;
		else
			return false;
	}
	return lines->part == PAGE_STRING ? keep_of_string(lines, line) : keep_of_data(lines, line);
}

bool lines_next(struct lines *lines, struct slice *line)
{
	while (next_of_file(lines, line))
		if (lines->part == NOT_A_PAGE || keep_of_page(lines, line))
			return true;
	return false;
}
