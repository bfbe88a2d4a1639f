#include "record/budget.h"

enum {
	CLOSING_ROOM = 2048,
	CLOSING_ROOM_PER_STREAM = 128,
	MOST_NOTES_ROOM = 1 << 20,
	BACKLOG_PER_STREAM = 1 << 20,
};

void budget_init(struct budget *budget, int64_t max_size, size_t streams)
{
	int64_t size = max_size ? max_size : INT64_MAX, count = (int64_t)streams;
	int64_t *limit = budget->limit;

	atomic_init(&budget->used, 0);
	limit[SPEND_CLOSING] = size;
	limit[SPEND_NOTES] = size - CLOSING_ROOM - CLOSING_ROOM_PER_STREAM * count;
	limit[SPEND_EVENTS] = limit[SPEND_NOTES] - MIN(size / 16, MOST_NOTES_ROOM);
	budget->stop_at = limit[SPEND_EVENTS] - MIN(size / 4, BACKLOG_PER_STREAM * count);
}

bool budget_take(struct budget *budget, size_t size, enum spending kind)
{
	int64_t used = atomic_load(&budget->used);

	do {
		if ((int64_t)size > budget->limit[kind] - used)
			return false;
	} while (!atomic_compare_exchange_weak(&budget->used, &used, used + (int64_t)size));
	return true;
}

bool budget_nearly_spent(const struct budget *budget)
{
	return atomic_load(&budget->used) >= budget->stop_at;
}
