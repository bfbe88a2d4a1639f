#include "common/log.h"

#include <stdio.h>

#include "common/mem.h"
#include "common/printable.h"

static log_sink *present_sink;

log_sink *log_set_sink(log_sink *sink)
{
	log_sink *before = present_sink;

	present_sink = sink;
	return before;
}

void log_raw(const char *text)
{
	if (present_sink)
		present_sink(text);
	else
		fputs(text, stderr);
}

static void log_line(const char *prefix, const char *format, va_list args)
{
	char *message = xvasprintf(format, args);
	struct bytes line = { 0 };

	bytes_puts(&line, prefix);
	printable_append(&line, message);
	bytes_puts(&line, "\n");
	log_raw(bytes_text(&line));
	bytes_free(&line);
	free(message);
}

void log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("lrec: error: ", format, args);
	va_end(args);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("lrec: warning: ", format, args);
	va_end(args);
}

void log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("lrec: ", format, args);
	va_end(args);
}
