/* What an output made of recent payloads. Most of them repeat. */
#pragma once

#include "analyze/trace/trace.h"

/* Starts as { 0 }. */
struct payload_cache {
	struct cached_payload *slots;
	struct cached_payload *missed; /* the slot for the latest event; may be NULL */
	size_t start;                  /* of that event's bytes in the output */
};

/*
 * Appends what was kept for an equal payload. If there is none it returns false, and the caller
 * appends its own and calls payload_cache_keep().
 */
bool payload_cache_append(struct payload_cache *cache, const struct trace *trace,
			  const struct event *event, struct bytes *out);
void payload_cache_keep(struct payload_cache *cache, const struct bytes *out);
void payload_cache_free(struct payload_cache *cache);
