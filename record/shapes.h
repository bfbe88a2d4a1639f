/* The little that a writer needs to know about each type of event, taken from its format. */
#pragma once

#include <string.h>

#include "common/mem.h"

struct extent {
	uint32_t offset, size;
};

struct shape {
	bool lifecycle; /* a thread's birth, name, exec or exit */
	bool stale;     /* some bytes need shape_scrub() */
	VECTOR(struct extent) holes;
	VECTOR(uint32_t) data_locs; /* offsets of the fields that locate data of varying length */
	uint32_t fields_end;        /* 0 if the last field runs to the end of the payload */
	struct extent text;         /* a string whose rest is stale; size 0 runs to the end */
	VECTOR(struct extent) addresses; /* fields that point to kernel functions */
	struct extent stack;             /* the first of the addresses that fill the payload */
};

/* Indexed by event id. Starts as { 0 }, and is only read once the writers run. */
struct shapes {
	struct shape *by_id;
	size_t count;
};

typedef VECTOR(uint64_t) address_list;

/* An event whose format cannot be parsed is recorded as it is. */
void shapes_add(struct shapes *shapes, const char *system, const char *format);
void shapes_free(struct shapes *shapes);

/* NULL for an unknown event. */
static inline const struct shape *shape_of(const struct shapes *shapes, const uint8_t *payload,
					   uint32_t size)
{
	uint16_t id;

	if (unlikely(size < sizeof(id)))
		return NULL;
	memcpy(&id, payload, sizeof(id));
	return likely(id < shapes->count) ? &shapes->by_id[id] : NULL;
}

/* Zeroes the bytes that the kernel did not write, which would make equal events differ. */
void shape_scrub(const struct shape *shape, uint8_t *payload, uint32_t size);
/* Appends the kernel addresses in PAYLOAD. */
void shape_addresses(const struct shape *shape, const uint8_t *payload, uint32_t size,
		     address_list *out);
