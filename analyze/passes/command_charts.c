#include "analyze/passes/command_charts.h"

#include "analyze/model/process_lives.h"
#include "analyze/views/heat_maps.h"

enum {
	/* The longest are kept. A parent mostly outlives its children, so the tree stays whole. */
	MOST_PROCESSES = 3000,
	/* Each stack stands for at least this part of the path, which bounds their number. */
	NARROWEST_DIVISOR = 1000,
};

struct command_charts {
	struct run *run;
	const struct command_report *verdict;
	struct process_lives *lives;
	struct code_log *code_log; /* may be NULL */
	struct table *tree, *path, *stacks;
	VECTOR(struct process_life) processes;
	int64_t left_out;
};

static const struct column tree_columns[] = {
	{ "pid", COLUMN_ID, SHOW_ALWAYS },
	{ "parent_pid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "title", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "running_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS }, /* a row with no pid counts those left out */
	{ 0 },
};

static const struct column path_columns[] = {
	{ "pid", COLUMN_ID, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ 0 },
};

static const struct column stack_columns[] = {
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },         { "cause", COLUMN_TEXT, SHOW_ALWAYS },
	{ "doing", COLUMN_TEXT, SHOW_ALWAYS },        { "stack", COLUMN_TEXT, SHOW_ALWAYS },
	{ "total_ns", COLUMN_DURATION, SHOW_ALWAYS }, { 0 },
};

static int longest_first(const void *left, const void *right)
{
	const struct process_life *a = left, *b = right;
	int64_t x = a->end_ns - a->start_ns, y = b->end_ns - b->start_ns;

	return x != y ? (x < y ? 1 : -1) : a->pid - b->pid;
}

static void keep_longest(struct command_charts *self, size_t count)
{
	if (self->processes.count <= count)
		return;
	qsort(self->processes.at, self->processes.count, sizeof(struct process_life),
	      longest_first);
	for (; self->processes.count > count; self->left_out++)
		free(self->processes.at[--self->processes.count].title);
}

static void take_life(void *context, const struct process_life *life)
{
	struct command_charts *self = context;

	if (!life->is_target)
		return;

	struct process_life *kept = vector_push(&self->processes);

	*kept = *life;
	kept->title = life->title ? xstrdup(life->title) : NULL;
	kept->cgroup = NULL;
	if (self->processes.count == 2 * MOST_PROCESSES)
		keep_longest(self, MOST_PROCESSES);
}

static void report_tree(struct command_charts *self, const struct command_result *command)
{
	process_lives_finish(self->lives, self->run->report->period_end_ns);
	keep_longest(self, MOST_PROCESSES);
	for (const struct process_life *life = self->processes.at;
	     life < vector_end(&self->processes); life++) {
		int64_t start_ns = MAX(life->start_ns, command->start_ns);
		int64_t end_ns = MIN(life->end_ns, command->end_ns);

		if (end_ns >= start_ns)
			table_add(self->tree,
				  (struct cell[]){
					  cell_integer(life->pid), cell_known(life->parent_pid),
					  cell_text(life->comm.text), cell_text(life->title),
					  cell_integer(start_ns), cell_integer(end_ns - start_ns),
					  cell_integer(life->in_state_ns[TASK_RUNNING]),
					  cell_integer(1) });
	}
	if (self->left_out)
		table_add(self->tree, (struct cell[]){ [7] = cell_integer(self->left_out) });
}

static void add_stack(struct command_charts *self, const struct breakdown_row *row,
		      const char *stack, int64_t total_ns)
{
	if (total_ns > 0)
		table_add(self->stacks,
			  (struct cell[]){ cell_text(row->program.text),
					   cell_text(row->cause->name),
					   cell_text(row->cause->doing), cell_text(stack),
					   cell_integer(total_ns) });
}

static char *fold(const struct command_charts *self, const struct code_stack *stack)
{
	place_list places =
		places_of(code_log_debug_info(self->code_log), stack->frames, stack->depth);
	struct bytes text = { 0 };

	fold_places(&places, true, &text);
	free(places.at);
	return bytes_text(&text);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Returns the time that it gave to stacks. The samples share the row's, if they cover it. */
static int64_t add_samples(struct command_charts *self, const struct breakdown_row *row,
			   int64_t narrowest_ns)
{
	const struct samples *samples = &row->samples;
	int64_t sampled_ns = samples->offered * self->run->trace->code.sample_period_ns;
	int64_t shared_ns = sampled_ns >= row->duration_ns / 2 ? row->duration_ns : sampled_ns;
	size_t count = MIN(samples->kept.count, (size_t)(shared_ns / narrowest_ns));

	if (!count)
		return 0;

	char **texts = xcalloc(count, sizeof(char *));
	int64_t each_ns = shared_ns / (int64_t)count, run_ns = 0;

	for (size_t i = 0; i < count; i++)
		texts[i] = fold(self, samples->kept.at[i * samples->kept.count / count]);
	qsort(texts, count, sizeof(char *), by_text);
	for (size_t i = 0; i < count; i++) {
		run_ns += each_ns;
		if (i + 1 == count || strcmp(texts[i], texts[i + 1]) != 0) {
			add_stack(self, row, texts[i], run_ns);
			run_ns = 0;
		}
		free(texts[i]);
	}
	free(texts);
	return each_ns * (int64_t)count;
}

/* A row knows where its longest wait was, and no other. */
static void report_row(struct command_charts *self, const struct breakdown_row *row,
		       int64_t narrowest_ns)
{
	int64_t rest_ns = row->duration_ns - add_samples(self, row, narrowest_ns);

	if (rest_ns >= narrowest_ns && row->wait) {
		char *text = fold(self, row->wait);

		add_stack(self, row, text, MIN(row->wait_ns, rest_ns));
		rest_ns -= MIN(row->wait_ns, rest_ns);
		free(text);
	}
	add_stack(self, row, NULL, rest_ns);
}

static void report(void *context)
{
	struct command_charts *self = context;
	const struct command_result *command = command_report_told(self->verdict);

	if (!command)
		return;

	const struct path_sum *path = &command->path;

	report_tree(self, command);
	for (const struct path_span *span = path->spans.at; span < vector_end(&path->spans); span++)
		table_add(self->path,
			  (struct cell[]){ cell_integer(span->pid), cell_integer(span->start_ns),
					   cell_integer(span->end_ns - span->start_ns) });
	for (size_t i = 0; i < path->breakdown.rows.count; i++)
		report_row(self, &path->breakdown.rows.at[i],
			   path->breakdown.total_ns / NARROWEST_DIVISOR + 1);
}

static void free_charts(void *context)
{
	struct command_charts *self = context;

	keep_longest(self, 0);
	free(self->processes.at);
	free(self);
}

void command_charts_start(struct run *run, const struct command_report *verdict)
{
	const struct output *output = run->options->report.output;

	if (!output || !output->draws || !command_report_follows(verdict))
		return;

	struct command_charts *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->verdict = verdict;
	self->lives = process_lives_follow(run->model, take_life, self);
	self->code_log = model_code_log(run->model);
	self->tree = drawn_table_declare(run, "process_tree", tree_columns);
	self->path = drawn_table_declare(run, "path", path_columns);
	self->stacks = drawn_table_declare(run, "path_stacks", stack_columns);
	run_add_reporter(run, (struct reporter){ self, report, .free = free_charts });
}
