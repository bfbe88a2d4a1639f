/* The time that is loaded already, of recordings that one run of the recorder wrote. */
#pragma once

#include "common/mem.h"

struct loaded_span {
	int64_t series, start_ns, end_ns;
};

typedef VECTOR(struct loaded_span) span_list;

/* Adds those of a recordings.tsv, or of several that were joined. Reports its errors. */
bool spans_read(span_list *spans, const char *path);

/* A stretch of time that is either all loaded, or all new. */
struct stretch {
	int64_t end_ns; /* INT64_MAX for the last */
	bool is_loaded;
};

struct stretch stretch_from(const span_list *spans, int64_t series, int64_t start_ns);
