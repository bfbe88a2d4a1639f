#include "analyze/stalls/select/bursts.h"

#define MOST_KEPT 200
#define MOST_MISSED 2

static void remove_at(struct bursts *bursts, struct burst *burst)
{
	bursts->kept.count--;
	memmove(burst, burst + 1, (size_t)(vector_end(&bursts->kept) - burst) * sizeof(*burst));
}

static void drop_shortest(struct bursts *bursts)
{
	struct burst *shortest = bursts->kept.at;

	for (struct burst *at = shortest; at < vector_end(&bursts->kept); at++)
		shortest = at->longest_ns < shortest->longest_ns ? at : shortest;
	bursts->dropped++;
	bursts->dropped_ns += shortest->end_ns - shortest->start_ns;
	remove_at(bursts, shortest);
}

void bursts_add(struct bursts *bursts, struct burst burst)
{
	size_t place = bursts->kept.count;

	while (place && bursts->kept.at[place - 1].end_ns > burst.start_ns) {
		struct burst *old = &bursts->kept.at[--place];

		if (old->start_ns >= burst.end_ns)
			continue;
		burst.start_ns = MIN(burst.start_ns, old->start_ns);
		burst.end_ns = MAX(burst.end_ns, old->end_ns);
		burst.count += old->count;
		if (old->longest_ns >= burst.longest_ns) {
			burst.longest_start_ns = old->longest_start_ns;
			burst.longest_ns = old->longest_ns;
		}
		remove_at(bursts, old);
	}
	*vector_push(&bursts->kept) = burst;
	memmove(bursts->kept.at + place + 1, bursts->kept.at + place,
		(bursts->kept.count - 1 - place) * sizeof(burst));
	bursts->kept.at[place] = burst;
	if (bursts->kept.count > MOST_KEPT)
		drop_shortest(bursts);
}

void bursts_merge(struct bursts *into, const struct bursts *from)
{
	for (size_t i = 0; i < from->kept.count; i++)
		bursts_add(into, from->kept.at[i]);
	into->dropped += from->dropped;
	into->dropped_ns += from->dropped_ns;
}

int64_t bursts_cover_ns(const struct bursts *bursts, int64_t start_ns, int64_t end_ns)
{
	int64_t covered_ns = 0;

	for (const struct burst *at = bursts->kept.at; at < vector_end(&bursts->kept); at++)
		covered_ns += MAX(overlap_ns(at->start_ns, at->end_ns, start_ns, end_ns), 0);
	return covered_ns;
}

/* Some times may be missing, as when they fell between a light recording's windows. */
static bool are_multiples(const int64_t *gaps_ns, size_t count, int64_t period_ns)
{
	for (size_t i = 0; i < count; i++)
		if (llabs((gaps_ns[i] + period_ns / 2) % period_ns - period_ns / 2) >
		    period_ns / 10)
			return false;
	return true;
}

int64_t bursts_period_ns(const struct bursts *bursts)
{
	int64_t gaps_ns[MOST_KEPT];
	size_t count = bursts->kept.count;

	if (count < 3 || bursts->dropped > MOST_KEPT / 2)
		return 0;
	for (size_t i = 1; i < count; i++)
		gaps_ns[i - 1] = bursts->kept.at[i].start_ns - bursts->kept.at[i - 1].start_ns;
	qsort(gaps_ns, --count, sizeof(*gaps_ns), compare_int64);

	int64_t median_ns = gaps_ns[(count - 1) / 2];
	size_t near = 0;

	if (gaps_ns[0] && median_ns / gaps_ns[0] <= MOST_MISSED + 1 &&
	    median_ns - gaps_ns[0] > gaps_ns[0] / 2 && are_multiples(gaps_ns, count, gaps_ns[0]))
		return gaps_ns[0];
	for (size_t i = 0; i < count; i++)
		near += llabs(gaps_ns[i] - median_ns) <= median_ns / 4;
	return 2 * near > count ? median_ns : 0;
}
