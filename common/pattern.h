/* Names that a user selects by: each is a glob, and also stands for itself. */
#pragma once

#include "common/opts.h"

/* A NULL pattern matches all. Otherwise a NULL text matches nothing. */
bool pattern_matches(const char *pattern, const char *text);
/* An empty list matches all. */
bool patterns_match(const text_list *patterns, const char *text);

/* PREFIXES has spaces between them. TEXT may be NULL. */
bool text_starts_with_any(const char *text, const char *prefixes);
/* TEXT may be NULL. */
bool text_contains_any(const char *text, const char *const *parts, size_t count);
