/* Runs a report in this process, and parses its JSON. */
#pragma once

#include <yajl/yajl_tree.h>

#include "common/base.h"

/*
 * ARGUMENTS is the report and its options, separated by spaces. Returns NULL if the report failed.
 * What it said on stderr is in report_messages(). Free the result with yajl_tree_free().
 */
yajl_val report_json(const char *arguments, const char *path);
/* The same, but unparsed and in any format. Free it with free(). */
char *report_output(const char *arguments, const char *path);
const char *report_messages(void);

/* PATH is like "trace.events". */
yajl_val json_at(yajl_val value, const char *path);
/* -1 for null. */
int64_t json_integer(yajl_val value, const char *path);
