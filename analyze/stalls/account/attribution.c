#include "analyze/stalls/account/attribution.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/sums_by_key.h"

struct cause_state {
	void *self;
	int64_t weight; /* on the present path */
};

struct attribution {
	struct walker *walker;
	unsigned served_waits;       /* those of the causes that include their servers */
	struct cause_state causes[]; /* by row */
};

struct culprit_sum {
	struct sum weight;
	struct thread_snapshot culprit;
	const struct segment *longest;
};

struct attribution *attribution_new(struct walker *walker)
{
	struct attribution *attribution =
		xcalloc(1, sizeof(*attribution) + cause_count * sizeof(struct cause_state));

	attribution->walker = walker;
	for (size_t row = 0; row < cause_count; row++) {
		attribution->causes[row].self =
			causes[row]->start ? causes[row]->start(walker) : walker;
		if (causes[row]->includes_servers)
			attribution->served_waits |= causes[row]->waits;
	}
	return attribution;
}

void attribution_free(struct attribution *attribution)
{
	free(attribution);
}

const struct cause *cause_of_wait(enum wait_class class)
{
	for (size_t row = 0; row < cause_count; row++)
		if (causes[row]->waits & WAIT_CLASS(class))
			return causes[row];
	return NULL;
}

size_t cause_row(const struct cause *cause)
{
	size_t row = 0;

	while (causes[row] != cause)
		row++;
	return row;
}

/* The cause of the nearest wait that SEGMENT is, or serves. NULL if there is none. */
static const struct cause *cause_served(const struct attribution *attribution,
					const struct segment *segment)
{
	if (!(WAIT_CLASS(segment->class) & attribution->served_waits))
		segment =
			link_above(&attribution->walker->path, segment, attribution->served_waits);
	return segment ? cause_of_wait(segment->class) : NULL;
}

/* Returns the row of the segment's cause. */
static size_t claim_row(const struct attribution *attribution, const struct segment *segment,
			struct blame *blame)
{
	const segment_list *path = &attribution->walker->path;
	const struct cause *served =
		segment->type->is_own ? cause_served(attribution, segment) : NULL;
	const struct blame nobody = { snapshot_of(NULL), segment_length(segment) };
	size_t row = cause_count - 1;

	*blame = nobody;
	if (served)
		return cause_row(served);
	while (!causes[row]->claim(attribution->causes[row].self, path, segment, blame)) {
		*blame = nobody;
		row--;
	}
	/* The thread only stands in for it. */
	if (segment->is_goroutine && causes[row] != &cause_gc)
		blame->culprit = segment->other;
	return row;
}

struct walker *attribution_walker(const struct attribution *attribution)
{
	return attribution->walker;
}

const struct cause *attribution_claim(const struct attribution *attribution,
				      const struct segment *segment, struct blame *blame)
{
	return causes[claim_row(attribution, segment, blame)];
}

/* The row that a verdict would name for the segment. */
static size_t claim(const struct attribution *attribution, const struct segment *segment,
		    struct blame *blame)
{
	size_t row = claim_row(attribution, segment, blame);

	return causes[row]->told_as ? cause_row(causes[row]->told_as) : row;
}

static size_t heaviest_cause(struct attribution *attribution)
{
	const segment_list *path = &attribution->walker->path;
	struct cause_state *states = attribution->causes;
	size_t heaviest = 0; /* unknown */

	for (size_t row = 0; row < cause_count; row++)
		states[row].weight = 0;
	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		struct blame blame;

		if (at->type->has_children)
			continue;

		size_t row = claim(attribution, at, &blame);

		states[row].weight += blame.weight;
	}
	for (size_t row = 1; row < cause_count; row++)
		if (states[row].weight > states[heaviest].weight)
			heaviest = row;
	return heaviest;
}

static void find_culprit(const struct attribution *attribution, size_t row, struct verdict *verdict)
{
	const segment_list *path = &attribution->walker->path;
	struct sums culprits = { 0 };

	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		struct blame blame;

		if (at->type->has_children || claim(attribution, at, &blame) != row)
			continue;

		struct culprit_sum first = { .culprit = blame.culprit, .longest = at };
		struct culprit_sum *sum =
			sums_find(&culprits, blame.culprit.tid, &first, sizeof(first));

		sums_add(&culprits, &sum->weight, blame.weight);
		if (segment_length(at) > segment_length(sum->longest))
			sum->longest = at;
	}

	const struct culprit_sum *heaviest = (const struct culprit_sum *)culprits.largest;

	if (heaviest) {
		verdict->culprit = heaviest->culprit;
		verdict->main_segment = (int32_t)(heaviest->longest - path->at);
	}
	sums_free(&culprits);
}

/* What lies below the outermost of the cause's waits only serves that wait. */
static void skip_servers(const segment_list *path, struct verdict *verdict)
{
	for (int32_t up = verdict->main_segment; up >= 0; up = path->at[up].parent)
		if (verdict->cause->waits & WAIT_CLASS(path->at[up].class))
			verdict->main_segment = up;
}

/* How much of the path bears the verdict out, and how much any shared machine would add. */
static void weigh_evidence(const struct attribution *attribution, size_t row,
			   struct verdict *verdict)
{
	const struct walker *walker = attribution->walker;
	int64_t noise_ns = 0;

	for (const struct segment *at = walker->path.at; at < vector_end(&walker->path); at++) {
		struct blame blame;
		size_t own = at->type->has_children ? cause_count : claim(attribution, at, &blame);
		bool took_turns = own != cause_count && at->type == &segment_queued &&
				  causes[own]->is_external && !outranks(&at->other, &at->thread);

		/* Turns with equals only stretch what the culprit had to do. */
		if (own == row || (took_turns && at->thread.tid == verdict->culprit.tid))
			verdict->cause_ns += segment_length(at);
		if (took_turns || (own != cause_count && causes[own]->is_noise))
			noise_ns += segment_length(at);
		if (own == row)
			verdict->steps += at->steps;
	}
	verdict->is_ordinary = noise_ns >= (walker->end_ns - walker->start_ns) / 2;
}

struct verdict attribute_path(struct attribution *attribution)
{
	size_t row = heaviest_cause(attribution);
	const struct cause *cause = causes[row];
	struct verdict verdict = {
		.cause = cause,
		.culprit = snapshot_of(NULL),
		.weight = 1,
	};

	find_culprit(attribution, row, &verdict);
	weigh_evidence(attribution, row, &verdict);
	if (cause->includes_servers)
		skip_servers(&attribution->walker->path, &verdict);
	if (cause->refine)
		cause->refine(attribution->causes[row].self, attribution->walker, &verdict);
	return verdict;
}
