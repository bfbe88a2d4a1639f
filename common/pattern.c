#include "common/pattern.h"

#include <fnmatch.h>
#include <string.h>

/* As a glob, a name such as "[a]" would not match itself. */
bool pattern_matches(const char *pattern, const char *text)
{
	return !pattern || (text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0));
}

bool patterns_match(const text_list *patterns, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (pattern_matches(patterns->at[i], text))
			return true;
	return !patterns->count;
}

bool text_starts_with_any(const char *text, const char *prefixes)
{
	for (size_t length; text && (length = strcspn(prefixes, " "));
	     prefixes += length + (prefixes[length] == ' '))
		if (strncmp(text, prefixes, length) == 0)
			return true;
	return false;
}

bool text_contains_any(const char *text, const char *const *parts, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (strstr(text, parts[i]))
			return true;
	return false;
}
