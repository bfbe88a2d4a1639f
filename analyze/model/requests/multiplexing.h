/* Whether a connection carries several requests at once, as HTTP/2 does. */
#pragma once

#include "analyze/model/requests/endpoints.h"

/* Of one connection. Starts as { 0 }. */
struct overlaps {
	uint32_t owed;      /* requests that had no answer when the next came */
	int64_t since_ns;   /* when the oldest of those came */
	bool was_overtaken; /* since then, a further request came after an answer */
	bool is_multiplexed;
};

/* A message of SIZE bytes follows one of FORMER_SIZE that came at FORMER_NS and has no answer. */
void overlaps_add_unanswered(struct overlaps *self, int64_t former_ns, uint32_t former_size,
			     uint32_t size);
/* The server sends a further message, although it has answered the latest. */
void overlaps_add_unasked(struct overlaps *self, struct endpoint *endpoint, int64_t time_ns);

/* A message follows an answer. */
static inline void overlaps_add_question(struct overlaps *self)
{
	self->was_overtaken = self->owed;
}
