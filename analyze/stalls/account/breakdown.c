#include "analyze/stalls/account/breakdown.h"

#include "analyze/stalls/causes/causes.h"

#define MOST_NAMED_ROWS 256

static struct breakdown_row *row_of(struct breakdown *breakdown, const struct cause *cause,
				    const struct comm *program, int32_t pid)
{
	static const struct comm rest;
	struct breakdown_row *row = breakdown->rows.at;

	for (; row < vector_end(&breakdown->rows); row++) {
		if (row->cause == cause && memcmp(&row->program, program, sizeof(*program)) == 0) {
			row->pid = row->pid == pid ? pid : TID_UNKNOWN;
			return row;
		}
	}
	if (breakdown->rows.count >= MOST_NAMED_ROWS && *program->text)
		return row_of(breakdown, cause, &rest, TID_UNKNOWN);
	row = vector_push(&breakdown->rows);
	*row = (struct breakdown_row){ cause, *program, pid, .latest_step = -1 };
	return row;
}

static void vote_for_run(struct breakdown_row *row, struct vote vote)
{
	struct program_run *former = (struct program_run *)row->run.choice;

	vote_merge(&row->run, vote);
	program_run_hold((struct program_run *)row->run.choice);
	program_run_release(former);
}

static void offer_wait(struct breakdown_row *row, struct code_stack *stack, int64_t wait_ns)
{
	if (!stack || wait_ns <= row->wait_ns)
		return;
	code_stack_release(row->wait);
	row->wait = code_stack_hold(stack);
	row->wait_ns = wait_ns;
}

static int64_t scaled(int64_t amount, double scale)
{
	return scale == 1 ? amount
			  : (int64_t)MIN((double)amount * scale + 0.5, (double)MAX_TIME_NS);
}

static struct vote scaled_vote(struct vote vote, double scale)
{
	return (struct vote){ vote.choice, scaled(vote.had_ns, scale),
			      scaled(vote.lead_ns, scale) };
}

static void add_sums(struct breakdown *breakdown, struct breakdown_row *row, int64_t duration_ns,
		     int64_t count, int64_t beside_ns)
{
	row->duration_ns = saturating_add(row->duration_ns, duration_ns);
	breakdown->total_ns = saturating_add(breakdown->total_ns, duration_ns);
	row->count = saturating_add(row->count, count);
	row->beside_ns = saturating_add(row->beside_ns, beside_ns);
}

struct breakdown_row *breakdown_add_step(struct breakdown *breakdown,
					 const struct breakdown_step *step)
{
	struct breakdown_row *row = row_of(breakdown, step->cause, &step->program, step->pid);

	add_sums(breakdown, row, step->duration_ns, step->count, step->beside_ns);
	for (size_t i = 0; i < STEP_DETAILS; i++)
		vote_cast(&row->details[i], step->details[i], step->duration_ns);
	vote_for_run(row, (struct vote){ step->run, step->duration_ns, step->duration_ns });
	return row;
}

void breakdown_add_code(struct breakdown_row *row, const struct code_log *log,
			const struct segment *segment, int32_t tid)
{
	if (segment->state != TASK_SLEEPING && segment->state != TASK_BLOCKED)
		samples_add(&row->samples, log, tid, segment->start_ns, segment->end_ns);
	else if (log && segment_length(segment) > row->wait_ns && !segment->is_summed)
		offer_wait(
			row,
			code_log_wait(log, segment->thread.tid, segment->start_ns, segment->end_ns),
			segment_length(segment));
}

static void add_leaf(struct breakdown *breakdown, const struct attribution *attribution,
		     const struct segment *leaf, int32_t step, int64_t count, double scale)
{
	const struct walker *walker = attribution_walker(attribution);
	int64_t duration_ns = scaled(segment_length(leaf), scale);
	struct blame blame;
	const struct cause *cause = attribution_claim(attribution, leaf, &blame);
	/* Many calls are their caller's doing, whoever answered them. */
	const struct thread_snapshot *blamed = blame.culprit.tid > 0 && leaf->type != &segment_calls
						       ? &blame.culprit
						       : &leaf->thread;
	const struct segment *named = leaf;

	while (!named->resource && named->parent >= 0)
		named = segment_parent(&walker->path, named);

	struct breakdown_row *row = breakdown_add_step(
		breakdown,
		&(struct breakdown_step){ cause, program_of(walker->model, blamed),
					  pid_or_tid(blamed->pid, blamed->tid), duration_ns,
					  .details[DETAIL_RESOURCE] = named->resource });

	if (row->latest_step != step)
		row->count = saturating_add(row->count,
					    scaled(walker->path.at[step].steps, (double)count));
	row->latest_step = step;
	if (cause == &cause_lock &&
	    !is_surely_lock(leaf->parent < 0 ? leaf : segment_parent(&walker->path, leaf)))
		row->inferred_ns = saturating_add(row->inferred_ns, duration_ns);
	if (leaf->is_goroutine)
		offer_wait(row, walker->goroutine.stack, segment_length(leaf));
	else
		breakdown_add_code(row, walker->code_log, leaf, blamed->tid);
}

void breakdown_add_path(struct breakdown *breakdown, const struct attribution *attribution,
			int64_t count, int64_t total_ns)
{
	const struct walker *walker = attribution_walker(attribution);
	const segment_list *path = &walker->path;
	double scale = (double)total_ns / (double)MAX(walker->end_ns - walker->start_ns, 1);
	int32_t step = 0;

	for (size_t i = 0; i < breakdown->rows.count; i++)
		breakdown->rows.at[i].latest_step = -1;
	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		step = at->parent < 0 ? (int32_t)(at - path->at) : step;
		if (!at->type->has_children && segment_length(at) > 0)
			add_leaf(breakdown, attribution, at, step, count, scale);
	}
}

void breakdown_merge(struct breakdown *into, const struct breakdown *from, double scale)
{
	for (const struct breakdown_row *more = from->rows.at; more < vector_end(&from->rows);
	     more++) {
		struct breakdown_row *row = row_of(into, more->cause, &more->program, more->pid);

		add_sums(into, row, scaled(more->duration_ns, scale), scaled(more->count, scale),
			 scaled(more->beside_ns, scale));
		for (size_t i = 0; i < STEP_DETAILS; i++)
			vote_merge(&row->details[i], scaled_vote(more->details[i], scale));
		row->inferred_ns =
			saturating_add(row->inferred_ns, scaled(more->inferred_ns, scale));
		vote_for_run(row, scaled_vote(more->run, scale));
		offer_wait(row, more->wait, more->wait_ns);
		samples_merge(&row->samples, &more->samples);
	}
}

static int by_duration(const void *left, const void *right)
{
	const struct breakdown_row *a = left, *b = right;

	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return a->cause != b->cause ? strcmp(a->cause->name, b->cause->name)
				    : strcmp(a->program.text, b->program.text);
}

void breakdown_sort(struct breakdown *breakdown)
{
	if (breakdown->rows.count)
		qsort(breakdown->rows.at, breakdown->rows.count, sizeof(*breakdown->rows.at),
		      by_duration);
}

/*
 * What went on beside the row still has to be done: at worst in the row's place, and at best beside
 * the other rows. A trace does not tell which, so this is the middle.
 */
int64_t breakdown_saving_ns(const struct breakdown *breakdown, const struct breakdown_row *row)
{
	int64_t worst_ns = MIN(row->beside_ns, row->duration_ns);
	int64_t best_ns = MAX(worst_ns - (breakdown->total_ns - row->duration_ns), 0);

	return row->duration_ns - best_ns - (worst_ns - best_ns) / 2;
}

void breakdown_mark(const struct breakdown *breakdown, struct string_table *strings)
{
	for (size_t i = 0; i < breakdown->rows.count; i++)
		for (size_t detail = 0; detail < STEP_DETAILS; detail++)
			string_mark(strings, breakdown->rows.at[i].details[detail].choice);
}

void breakdown_clear(struct breakdown *breakdown)
{
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		samples_clear(&breakdown->rows.at[i].samples);
		code_stack_release(breakdown->rows.at[i].wait);
		program_run_release((struct program_run *)breakdown->rows.at[i].run.choice);
	}
	free(breakdown->rows.at);
	*breakdown = (struct breakdown){ 0 };
}

int64_t breakdown_move(struct breakdown_row *into, struct breakdown_row *from,
		       bool (*is_wanted)(const void *context, const struct code_stack *stack),
		       const void *context)
{
	size_t before = from->samples.kept.count;

	samples_move(&into->samples, &from->samples, is_wanted, context);

	double share = (double)(before - from->samples.kept.count) / (double)MAX(before, 1);
	int64_t moved_ns = scaled(from->duration_ns, share);

	from->duration_ns -= moved_ns;
	into->duration_ns += moved_ns;
	vote_merge(&into->details[DETAIL_LINEAGE],
		   scaled_vote(from->details[DETAIL_LINEAGE], share));
	into->run.had_ns +=
		into->run.choice == from->run.choice ? MIN(from->run.had_ns, moved_ns) : 0;
	return moved_ns;
}
