#include "analyze/input/feather/order.h"

static bool is_padding(const struct overhead_record *record)
{
	return !record->id && !record->sequence && !record->timestamp;
}

/* False if its place is outside the window, or taken. */
static bool hold(struct feather_order *order, const struct overhead_record *record)
{
	uint32_t slot = record->sequence % FEATHER_WINDOW;
	uint64_t bit = UINT64_C(1) << slot % 64;

	if (record->sequence - order->next >= FEATHER_WINDOW || (order->present[slot / 64] & bit))
		return false;
	order->present[slot / 64] |= bit;
	order->window[slot] = *record;
	order->held++;
	return true;
}

/* Something is held. */
static void take_lowest(struct feather_order *order, struct overhead_record *record)
{
	uint32_t slot = order->next % FEATHER_WINDOW;
	uint64_t bits;

	while (!(bits = order->present[slot / 64] >> slot % 64))
		slot = (slot / 64 + 1) * 64 % FEATHER_WINDOW;
	slot += (uint32_t)__builtin_ctzll(bits);
	order->present[slot / 64] &= ~(UINT64_C(1) << slot % 64);
	order->held--;
	*record = order->window[slot];
}

/* Reads until the window can take no more, or the file ends. */
static void fill(struct feather_order *order)
{
	while (order->is_waiting || feather_read(&order->file, &order->waiting)) {
		order->is_waiting = !is_padding(&order->waiting) &&
				    !(order->started && hold(order, &order->waiting));
		if (!order->is_waiting)
			continue;
		if (order->held)
			return;

		/* A jump. Lower numbers may still follow this one. */
		order->went_back |=
			order->started && order->waiting.sequence - order->next > INT32_MAX;
		order->next = order->waiting.sequence - FEATHER_WINDOW / 2;
		order->started = true;
	}
}

bool feather_next_in_order(struct feather_order *order, struct overhead_record *record,
			   int64_t *lost)
{
	bool is_first = !order->started;

	fill(order);
	if (!order->held)
		return false;
	take_lowest(order, record);
	*lost = is_first ? 0 : (int64_t)(uint32_t)(record->sequence - order->next_expected);
	if (*lost && order->went_back)
		*lost = FEATHER_LOSS_UNKNOWN;
	order->next_expected = order->next = record->sequence + 1;
	return true;
}
