/* The fields of one of Perfetto's ftrace events, in each of its three encodings. */
#pragma once

#include "analyze/input/perfetto/survey.h"

/* What an event's `raw` points to. */
struct payload {
	uint32_t number;  /* of its field in an event */
	const char *name; /* NULL if the schema lacks it */
	size_t count;
	struct field *fields;
};

/* It lies in STORAGE. NULL if the event has no payload. */
struct payload *payload_of(const struct perfetto_file *file, const Pf__Event *event,
			   struct obstack *storage);
void payload_visit(const struct event *event, field_visitor *visit, void *context);
