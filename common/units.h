/* Numbers with units, read from and written for people. */
#pragma once

#include "common/base.h"

/* A decimal integer and nothing else. */
bool parse_integer(const char *text, int64_t *value);
/* "500us", "1.5ms", "2s", "10min" or "10m", "1h", "2d". A bare number is in seconds. */
bool parse_duration(const char *text, int64_t *ns);
/* "4096", "512K", "8M", "1.5GiB": powers of 1024. */
bool parse_size(const char *text, int64_t *bytes);

/* Returned by value, so that `printf("%s", format_size(n).text)` needs no buffer. */
struct short_text {
	char text[56];
};

struct short_text format_duration(int64_t ns);                     /* "850 ns", "32.2 ms" */
struct short_text format_size(int64_t bytes);                      /* "512 B", "1.5 MiB" */
struct short_text format_count(int64_t count);                     /* "1,234,567" */
struct short_text format_counted(int64_t count, const char *noun); /* "1 row", "2 rows" */
struct short_text format_seconds(int64_t ns);                      /* "453.076700123" */
