/* User stacks as Perfetto interns them: each name, module, frame and stack is written once. */
#pragma once

#include "analyze/symbols/places.h"

/* Starts as { 0 }. */
struct perfetto_stacks {
	struct map ids;    /* by the content of a message */
	struct map frames; /* their ids, by a place's frame and function */
};

/* Returns the stack's id. What is new goes to INTERNED, an InternedData message. */
uint64_t perfetto_stack_id(struct perfetto_stacks *self, const place_list *places,
			   struct bytes *interned);
