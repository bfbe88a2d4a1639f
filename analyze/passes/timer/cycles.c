#include "analyze/passes/timer/cycles.h"

enum {
	/*
	 * A thread that sleeps for a time is periodic if most cycles are within this part of one.
	 */
	TOLERANCE_DIVISOR = 10,
	MOST_ODD_CYCLES = 3, /* of those that it learns from */
};

/* Periods that are no whole number of nanoseconds are rounded now this way, now that. */
#define GRID_TOLERANCE_NS NS_PER_US

static int64_t periods_in(int64_t length_ns, int64_t period_ns)
{
	return length_ns / period_ns + (length_ns % period_ns > period_ns / 2);
}

static bool is_on_grid(int64_t planned_ns, int64_t period_ns)
{
	int64_t off_ns = planned_ns % period_ns;

	return planned_ns > period_ns / 2 && MIN(off_ns, period_ns - off_ns) <= GRID_TOLERANCE_NS;
}

static bool is_regular(const struct cycles *cycles, const struct cycle *cycle)
{
	return cycles->keeps_grid ? is_on_grid(cycle->planned_ns, cycles->period_ns)
				  : llabs(cycle->planned_ns - cycles->period_ns) <=
					    cycles->period_ns / TOLERANCE_DIVISOR;
}

/* Without a grid, a long cycle may be the thread's own choice, so only lateness misses periods. */
static void count_cycle(struct cycles *cycles, const struct cycle *cycle)
{
	bool fits = is_regular(cycles, cycle);

	cycles->regular += fits;
	cycles->irregular += !fits;
	if (!cycles->keeps_grid)
		cycles->missed += cycle->late_ns / cycles->period_ns;
	else if (fits)
		cycles->missed +=
			periods_in(cycle->planned_ns, cycles->period_ns) - 1 + cycle->overran;
	if (fits)
		cycles->jitter_ns =
			MAX(cycles->jitter_ns,
			    llabs(cycle->taken_ns -
				  (cycles->keeps_grid ? cycle->planned_ns : cycles->period_ns)));
}

static bool fits_first(const struct cycles *cycles)
{
	int odd = 0;

	for (size_t i = 0; i < CYCLES_TO_LEARN; i++)
		odd += !is_regular(cycles, &cycles->first[i]);
	return odd <= (cycles->keeps_grid ? 1 : MOST_ODD_CYCLES);
}

/* A grid's period is the shortest cycle that the others are multiples of. */
static bool find_period(struct cycles *cycles)
{
	int64_t planned_ns[CYCLES_TO_LEARN];

	for (size_t i = 0; i < CYCLES_TO_LEARN; i++)
		planned_ns[i] = cycles->first[i].planned_ns;
	qsort(planned_ns, CYCLES_TO_LEARN, sizeof(*planned_ns), compare_int64);
	for (size_t i = 0; i < 3; i++) {
		cycles->keeps_grid = i < 2;
		cycles->period_ns = planned_ns[cycles->keeps_grid ? i : CYCLES_TO_LEARN / 2];
		if (cycles->period_ns > TOLERANCE_DIVISOR * GRID_TOLERANCE_NS && fits_first(cycles))
			return true;
	}
	cycles->period_ns = 0;
	return false;
}

static void learn(struct cycles *cycles, struct cycle cycle)
{
	cycles->first[cycles->learnt++] = cycle;
	if (cycles->learnt < CYCLES_TO_LEARN)
		return;
	cycles->learnt = 0;
	if (!find_period(cycles))
		return;
	for (size_t i = 0; i < CYCLES_TO_LEARN; i++)
		count_cycle(cycles, &cycles->first[i]);
}

void cycles_add(struct cycles *cycles, const struct timer_wake *wake)
{
	struct cycle cycle = { MAX(wake->programmed_ns - cycles->programmed_ns, 0),
			       wake->running_ns - cycles->running_ns,
			       wake->running_ns - wake->expiry.due_ns, wake->was_overdue };

	cycles->all += cycles->running_ns != 0;
	if (cycles->running_ns && cycles->period_ns)
		count_cycle(cycles, &cycle);
	else if (cycles->running_ns)
		learn(cycles, cycle);
	if (cycles->irregular > cycles->regular)
		*cycles = (struct cycles){ .all = cycles->all };
	cycles->programmed_ns = wake->programmed_ns;
	cycles->running_ns = wake->running_ns;
}

void cycles_interrupt(struct cycles *cycles)
{
	cycles->running_ns = 0;
}
