#include "analyze/stalls/account/samples.h"

/* Half as many still give a function's share to within 2 points. */
#define MOST_KEPT 1024

static void halve(struct samples *samples)
{
	for (size_t i = 0; i < samples->kept.count; i++) {
		if (i % 2)
			code_stack_release(samples->kept.at[i]);
		else
			samples->kept.at[i / 2] = samples->kept.at[i];
	}
	samples->kept.count = (samples->kept.count + 1) / 2;
	samples->halvings++;
}

static void offer(struct samples *samples, struct code_stack *stack, unsigned halvings)
{
	int64_t before = samples->offered;

	samples->offered += INT64_C(1) << halvings;
	if (samples->offered >> samples->halvings == before >> samples->halvings)
		return;
	*vector_push(&samples->kept) = code_stack_hold(stack);
	if (samples->kept.count == MOST_KEPT)
		halve(samples);
}

static void offer_one(void *samples, struct code_stack *stack)
{
	offer(samples, stack, 0);
}

void samples_add(struct samples *samples, const struct code_log *log, int32_t tid, int64_t start_ns,
		 int64_t end_ns)
{
	if (log)
		code_log_visit(log, CODE_SAMPLE, tid, start_ns, end_ns - 1, offer_one, samples);
}

void samples_merge(struct samples *into, const struct samples *from)
{
	while (into->halvings < from->halvings)
		halve(into);
	for (size_t i = 0; i < from->kept.count; i++)
		offer(into, from->kept.at[i], from->halvings);
}

static int by_time(const void *left, const void *right)
{
	const struct code_stack *a = *(struct code_stack *const *)left,
				*b = *(struct code_stack *const *)right;

	return a->end_ns != b->end_ns ? (a->end_ns > b->end_ns ? 1 : -1) : a->tid - b->tid;
}

void samples_drop_repeats(struct samples *samples)
{
	struct code_stack **all = samples->kept.at;
	size_t count = 0;

	if (!all)
		return;
	qsort(all, samples->kept.count, sizeof(struct code_stack *), by_time);
	for (size_t i = 0; i < samples->kept.count; i++) {
		if (count && all[i] == all[count - 1])
			code_stack_release(all[i]);
		else
			all[count++] = all[i];
	}
	samples->kept.count = count;
}

void samples_move(struct samples *into, struct samples *from,
		  bool (*is_wanted)(const void *context, const struct code_stack *stack),
		  const void *context)
{
	struct samples moved = { .halvings = from->halvings };
	size_t kept = 0;

	for (size_t i = 0; i < from->kept.count; i++) {
		if (is_wanted(context, from->kept.at[i]))
			*vector_push(&moved.kept) = from->kept.at[i];
		else
			from->kept.at[kept++] = from->kept.at[i];
	}
	from->kept.count = kept;
	from->offered = (int64_t)kept << from->halvings;
	samples_merge(into, &moved);
	samples_clear(&moved);
}

void samples_clear(struct samples *samples)
{
	for (size_t i = 0; i < samples->kept.count; i++)
		code_stack_release(samples->kept.at[i]);
	free(samples->kept.at);
	*samples = (struct samples){ 0 };
}
