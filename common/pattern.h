/* Matching text. A name that a user selects by is a glob, and also stands for itself. */
#pragma once

#include <string.h>

#include "common/opts.h"

/* A NULL pattern matches all. Otherwise a NULL text matches nothing. */
bool pattern_matches(const char *pattern, const char *text);
/* An empty list matches all. */
bool patterns_match(const text_list *patterns, const char *text);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* PREFIXES has spaces between them. TEXT may be NULL. */
bool text_starts_with_any(const char *text, const char *prefixes);
/* TEXT may be NULL. */
bool text_contains_any(const char *text, const char *const *parts, size_t count);
