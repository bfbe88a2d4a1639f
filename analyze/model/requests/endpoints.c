#include "analyze/model/requests/endpoints.h"

enum {
	KEPT_ANSWERS = 4096,
	HABIT_ANSWERS = 3,
};

struct endpoint *endpoints_get(struct map *endpoints, const char *name, bool is_served)
{
	struct endpoint *self = map_get(endpoints, (uintptr_t)name, is_served);

	if (!self) {
		map_put(endpoints, (uintptr_t)name, is_served, self = xmalloc(sizeof(*self)));
		*self = (struct endpoint){ name, .is_served = is_served };
	}
	return self;
}

static void free_endpoint(void *self)
{
	free(((struct endpoint *)self)->latest);
	free(self);
}

void endpoints_free(struct map *endpoints)
{
	map_clear(endpoints, free_endpoint);
}

void endpoint_add_answer(struct endpoint *self, struct answered request, uint32_t size)
{
	if (self->is_served && !self->latest)
		self->latest = xmalloc(KEPT_ANSWERS * sizeof(*self->latest));
	if (self->latest)
		self->latest[self->answers % KEPT_ANSWERS] = request;
	self->answers++;
	if (size <= TINY_MESSAGE_BYTES)
		self->answered_sizes |= UINT64_C(1) << size;
}

uint32_t endpoint_unanswered_at(const struct endpoint *self, int64_t time_ns)
{
	uint32_t count = self->waiting;

	for (int64_t i = self->answers - 1; i >= MAX(self->answers - KEPT_ANSWERS, 0); i--) {
		const struct answered *request = &self->latest[(uint64_t)i % KEPT_ANSWERS];

		if (request->answered_ns <= time_ns)
			break;
		count += request->start_ns <= time_ns;
	}
	return count;
}

void endpoint_add_parts(struct endpoint *self, uint8_t parts)
{
	self->parts_alike =
		parts == self->parts ? (uint8_t)MIN(self->parts_alike + 1, HABIT_ANSWERS) : 0;
	self->parts = parts;
}

uint8_t endpoint_usual_parts(const struct endpoint *self)
{
	return self->parts_alike == HABIT_ANSWERS ? self->parts : 1;
}
