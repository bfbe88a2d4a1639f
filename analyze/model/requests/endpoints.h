/*
 * What is usual at a server's address. One connection's reads and writes often fit several
 * readings, such as a lost request and a goodbye. The habits of the others decide.
 */
#pragma once

#include "analyze/model/model.h"

/* Goodbyes, pings and acknowledgements are no larger, even under TLS. */
#define TINY_MESSAGE_BYTES 40

struct answered {
	int64_t start_ns, answered_ns;
};

/* Its callers have one of these, and its server another. */
struct endpoint {
	const char *name; /* interned; NULL if unknown */
	bool is_served;
	bool is_multiplexed;
	uint8_t overlaps;           /* the weight of the evidence for that */
	uint8_t parts, parts_alike; /* of the latest answer, and how many before it had as many */
	int32_t reader_tid;         /* that last read or accepted */
	uint32_t waiting;           /* requests that are read and have no answer yet */
	int64_t answers, one_way_messages, prompt_greetings;
	uint64_t answered_sizes;  /* a bit for each size of a tiny request */
	int64_t retransmitted_ns; /* when an answer last was; or 0 */
	struct answered *latest;  /* a ring, by `answers`; NULL unless it is served */
};

/* ENDPOINTS starts as { 0 }. */
struct endpoint *endpoints_get(struct map *endpoints, const char *name, bool is_served);
void endpoints_free(struct map *endpoints);

/* The answer has begun to a request of SIZE bytes. */
void endpoint_add_answer(struct endpoint *self, struct answered request, uint32_t size);
/* How many of the requests that have been read so far were unanswered at TIME_NS. */
uint32_t endpoint_unanswered_at(const struct endpoint *self, int64_t time_ns);

/* An answer is in parts if its writer waits between writes. */
void endpoint_add_parts(struct endpoint *self, uint8_t parts);
uint8_t endpoint_usual_parts(const struct endpoint *self);

static inline bool endpoint_usually_answers(const struct endpoint *self)
{
	return self->answers > self->one_way_messages;
}

/* A message of SIZE bytes is tiny, and none of that size has had an answer. */
static inline bool endpoint_ignores(const struct endpoint *self, uint32_t size)
{
	return size <= TINY_MESSAGE_BYTES && !(self->answered_sizes >> size & 1);
}
