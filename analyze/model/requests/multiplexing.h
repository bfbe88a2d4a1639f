/* Whether a connection carries several requests at once, as HTTP/2 does. */
#pragma once

#include "analyze/model/requests/endpoints.h"

struct message {
	int64_t time_ns;
	uint32_t size;
};

/* Of one connection. Starts as { 0 }. */
struct overlaps {
	struct message latest, former; /* of the client; each has size 0 once it has an answer */
	uint32_t whole_size;           /* of its latest whole message */
	uint32_t first_sizes[4]; /* of answers that followed a question at once, latest first */
	uint32_t in_row;         /* alike questions that no answer has followed yet, less one */
	int64_t row_start_ns;
	uint8_t batched;    /* requests that seem to have been read with another */
	uint32_t owed;      /* requests that had no answer when the next came */
	int64_t since_ns;   /* when the oldest of those came */
	uint8_t pieces;     /* how often a message was rather the rest of the one before */
	bool was_overtaken; /* since `since_ns`, a further request came after an answer */

	bool is_opening; /* its start was seen, and might yet be HTTP/2's */
	uint8_t questions;
	uint32_t first_size; /* of the client's first message */
	bool has_acknowledged;

	bool is_multiplexed;
};

/* A message is what one end sends between two waits. These take its first piece. */
void overlaps_add_question(struct overlaps *self, struct endpoint *endpoint,
			   struct message message);
void overlaps_add_answer(struct overlaps *self, struct endpoint *endpoint, struct message message);

/* When the first question came, if an answer of SIZE bytes is to a whole pipeline; or else 0. */
int64_t overlaps_pipeline_start(const struct overlaps *self, uint32_t size);

static inline void overlaps_extend_question(struct overlaps *self, uint32_t size)
{
	self->latest.size = (uint32_t)MIN((uint64_t)self->latest.size + size, UINT32_MAX);
}
