/* The stalls and the requests that the triggers' process has counted, for the metrics. */
#pragma once

#include "common/format/notes.h"
#include "common/mem.h"
#include "common/request_buckets.h"

/* Those past it count under the last, which is "other". */
#define MAX_LABELS 20

struct labelled_counts {
	char *label; /* a cause or an address */
	int64_t total_ns;
	int64_t counts[REQUEST_BUCKETS]; /* stalls use only the first */
};

typedef VECTOR(struct labelled_counts) counts_list;

/* Adds a `stalls` or a `requests` note. */
void counts_add(counts_list *list, const struct note *note);
void counts_free(counts_list *list);
