#include "analyze/stalls/work/shift.h"

#define FIRST_OCTAVE_BITS 14
#define FIRST_EPOCH_NS (50 * NS_PER_MS)
/* See docs/format.md. */
#define SUM_BACKDATED_NS (200 * NS_PER_MS)
#define LONGEST_SUM_NS (600 * NS_PER_MS)
/* On a shared machine, a healthy server's usual time can double, and move by a millisecond. */
#define SHIFT_FACTOR 2.5
#define LEAST_SHIFT_NS (2.0 * NS_PER_MS)

enum {
	/* Before it, so that the quick messages that open connections are not taken as usual. */
	FEWEST_EPOCHS_BEFORE = 3,
	/* After it, since all that wait for one long delay end in an epoch or two. */
	FEWEST_EPOCHS_AFTER = 6,
	FEWEST_PIECES = 8,
	/* An epoch tells nothing if the recording's start has cut this part of its pieces short. */
	CUT_DIVISOR = 4,
};

struct stretch {
	struct epoch sum;
	int epochs;
};

static void merge(struct epoch *into, const struct epoch *later)
{
	into->first_start_ns = into->count ? into->first_start_ns : later->first_start_ns;
	into->count += later->count;
	into->cut += later->cut;
	for (size_t i = 0; i < OCTAVES; i++) {
		into->octaves[i].count += later->octaves[i].count;
		into->octaves[i].total_ns += later->octaves[i].total_ns;
	}
}

/* The mean of those in the median's octave. */
static double usual_ns(const struct epoch *epoch)
{
	const struct octave *octave = epoch->octaves;

	for (int64_t count = octave->count; 2 * count < epoch->count; count += octave->count)
		octave++;
	return octave->total_ns / (double)octave->count;
}

void trend_add(struct trend *trend, int64_t count, int64_t start_ns, int64_t end_ns, bool is_cut)
{
	if (!trend->epoch_ns)
		*trend = (struct trend){ end_ns, .epoch_ns = FIRST_EPOCH_NS };
	while (unlikely((end_ns - trend->start_ns) / EPOCHS >= trend->epoch_ns)) {
		for (size_t i = 1; i < EPOCHS; i++) {
			struct epoch moved = trend->epochs[i];

			trend->epochs[i] = (struct epoch){ 0 };
			merge(&trend->epochs[i / 2], &moved);
		}
		trend->epoch_ns *= 2;
	}

	struct epoch *epoch =
		&trend->epochs[MAX(end_ns - trend->start_ns, 0) / MAX(trend->epoch_ns, 1)];
	int64_t length_ns = MAX(end_ns - start_ns, 1);
	int bits = 63 - __builtin_clzll((uint64_t)length_ns >> FIRST_OCTAVE_BITS | 1);
	struct octave *octave = &epoch->octaves[MIN(bits, OCTAVES - 1)];

	epoch->first_start_ns = epoch->count ? epoch->first_start_ns : start_ns;
	epoch->count += count;
	epoch->cut += is_cut ? count : 0;
	octave->count += count;
	octave->total_ns += (double)count * (double)length_ns;
}

/* Otherwise the epochs between two sums would have only the slow ones, which come one by one. */
void trend_add_counted(struct trend *trend, int64_t count, int64_t start_ns, int64_t end_ns)
{
	int64_t before_ns =
		start_ns > trend->counted_ns ? trend->counted_ns : trend->counted_before_ns;
	int64_t span_ns = MIN(start_ns - before_ns, LONGEST_SUM_NS), length_ns = end_ns - start_ns;
	int64_t parts = MAX(span_ns / MAX(trend->epoch_ns, FIRST_EPOCH_NS), 0) + 1;

	for (int64_t part = parts; part > 0 && count; part--) {
		int64_t some = count / part,
			at_ns = start_ns + SUM_BACKDATED_NS - span_ns * (part - 1) / parts;

		if (some)
			trend_add(trend, some, at_ns - length_ns, at_ns, false);
		count -= some;
	}
	trend->counted_before_ns = before_ns;
	trend->counted_ns = MAX(trend->counted_ns, start_ns);
}

struct shift trend_shift(const struct trend *trend, int64_t since_ns)
{
	struct stretch before = { 0 }, after = { 0 };
	struct shift found = { 0 };
	int longest = FEWEST_EPOCHS_AFTER - 1, epochs_before = 0;

	for (const struct epoch *epoch = trend->epochs; epoch < trend->epochs + EPOCHS; epoch++) {
		if (epoch->count <= CUT_DIVISOR * epoch->cut)
			continue;

		bool is_slow = before.epochs >= FEWEST_EPOCHS_BEFORE &&
			       before.sum.count >= FEWEST_PIECES &&
			       usual_ns(epoch) >= MAX(SHIFT_FACTOR * usual_ns(&before.sum),
						      usual_ns(&before.sum) + LEAST_SHIFT_NS);
		struct stretch *stretch = is_slow ? &after : &before;

		merge(&stretch->sum, epoch);
		stretch->epochs++;
		if (!is_slow) {
			after = (struct stretch){ 0 };
			/* The last epoch may be cut short, so one proves nothing. */
			found.has_ended = before.epochs > epochs_before + 1;
		} else if (after.epochs > longest && after.sum.count >= FEWEST_PIECES &&
			   (since_ns - trend->start_ns) / trend->epoch_ns <=
				   epoch - trend->epochs) {
			epochs_before = before.epochs;
			longest = after.epochs;
			found = (struct shift){ after.sum.first_start_ns,
						(int64_t)usual_ns(&before.sum),
						(int64_t)usual_ns(&after.sum), false };
		}
	}
	return found;
}
