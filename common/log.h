/* Messages for the user, on stderr. Each is one line, made printable, after "lrec: ". */
#pragma once

#include "common/base.h"

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);

/* `return fail("...")` reports an error and returns false. */
#define fail(...) (log_error(__VA_ARGS__), false)

/* Writes TEXT as it is, through the same sink. */
void log_raw(const char *text);

/*
 * Sends all messages to SINK instead of stderr; NULL restores stderr.
 * Returns the one before. Call it while no other thread can log.
 */
typedef void log_sink(const char *text);
log_sink *log_set_sink(log_sink *sink);
