/* How long threads slept, and why. */
#include "analyze/passes/sleep.h"

#include "analyze/model/code/code_log.h"
#include "analyze/model/reasons/rules_file.h"
#include "analyze/replay/pass.h"
#include "analyze/views/group_by.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/listing.h"
#include "common/units.h"

#define NOTABLE_UNFINISHED_NS (100 * NS_PER_MS)

struct amount {
	int64_t count, total_ns;
};

/* What a row says of its sleeps. */
struct sleep_site {
	const struct reason *reason;
	const struct stack *code; /* of the longest that has a user stack; or NULL */
	int64_t code_ns;
};

struct sleep {
	int64_t max_interruptible_ns;
	const char *rules_path;
	bool by_stack;
	struct group_by by;

	struct run *run;
	struct reasons *reasons; /* its own if there are rules, which are not for other passes */
	struct grouped_stats *reason_stats, *threads; /* the second only for BY_THREAD */
	struct table *listing;
	struct code_log *code_log;          /* may be NULL */
	struct map stack_texts, code_texts; /* by reason and user stack, and by the latter */
	struct column details[4];
	struct amount counted, left_out;
	int64_t unnamed_ns;
	struct interval unfinished; /* the oldest uninterruptible sleep */
};

static const struct column thread_columns[] = {
	TASK_COLUMNS,
	{ "reason", COLUMN_TEXT, SHOW_TO_PEOPLE_ONLY },
	{ "share", COLUMN_SHARE, SHOW_TO_PEOPLE_ONLY },
	{ 0 },
};

static const struct column reason_columns[] = {
	{ "tid", COLUMN_ID, SHOW_IN_DATA_ONLY },
	{ "comm", COLUMN_TEXT, SHOW_IN_DATA_ONLY },
	{ "reason", COLUMN_TEXT, SHOW_ALWAYS },
	{ "share", COLUMN_SHARE, SHOW_ALWAYS },
	{ 0 },
};

static const struct column *const columns_without_thread = reason_columns + 2;

static const struct column class_column = { "class", COLUMN_TEXT, SHOW_IF_WIDE };
static const struct column stack_column = { "stack", COLUMN_TEXT, SHOW_ALWAYS };
static const struct column code_column = { "code", COLUMN_TEXT, SHOW_IF_ROOM };

static const struct column sleep_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_IF_WIDE },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ "state", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "reason", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

/* The program's own frames. Interned; NULL without a user stack. */
static const char *code_text(struct sleep *self, const struct stack *code, size_t width)
{
	const char *text = map_get(&self->code_texts, (uintptr_t)code, width);
	struct bytes joined = { 0 };

	if (text || !code)
		return text;

	place_list places =
		places_of(code_log_debug_info(self->code_log), code->frames, code->depth);

	places_describe(&places, 0, width, &joined);
	text = trace_string(self->run->trace, bytes_text(&joined));
	map_put(&self->code_texts, (uintptr_t)code, width, (void *)text);
	bytes_free(&joined);
	free(places.at);
	return text;
}

/* Interned, so stacks that differ only in the tracer's frames count as one. NULL if it is empty. */
static const char *stack_text(struct sleep *self, const struct sleep_site *site)
{
	const struct reason *reason = site->reason;
	const char *text = map_get(&self->stack_texts, (uintptr_t)reason, (uintptr_t)site->code);
	struct bytes joined = { 0 };

	if (text || (!reason->depth && !site->code))
		return text;
	for (uint32_t i = 0; i < reason->depth; i++)
		bytes_printf(&joined, "%s%s", i ? " < " : "", reason->frames[i]);
	if (site->code)
		bytes_printf(&joined, "%s%s", joined.size ? " < " : "",
			     code_text(self, site->code, SIZE_MAX));
	text = trace_string(self->run->trace, bytes_text(&joined));
	map_put(&self->stack_texts, (uintptr_t)reason, (uintptr_t)site->code, (void *)text);
	bytes_free(&joined);
	return text;
}

static void detail_cells(struct sleep *self, const struct sleep_site *site, struct cell *cells)
{
	*cells++ = cell_text(wait_class_name(site->reason->class));
	if (self->by_stack)
		*cells++ = cell_text(stack_text(self, site));
	if (self->code_log)
		*cells = cell_text(code_text(self, site->code, 0));
}

static void describe_thread(void *context, const struct group *group, struct cell *cells)
{
	(void)context;
	task_cells(group->key.task, cells);
}

static void describe_reason(void *context, const struct group *group, struct cell *cells)
{
	struct sleep *self = context;
	struct task *task = group->key.task;
	const struct sleep_site *site = group_extra(group);
	const struct reason *reason = site->reason;
	int64_t whole_ns = task ? grouped_stats_task_group(self->threads, task)->stats.total_ns
				: self->counted.total_ns;

	if (task) {
		*cells++ = cell_integer(task->tid);
		*cells++ = cell_text(task->comm.text);
	}
	*cells++ = cell_text(reason->label);
	*cells++ = whole_ns ? cell_real((double)group->stats.total_ns / (double)whole_ns)
			    : cell_null();
	detail_cells(self, site, cells);
}

static void list_sleep(struct sleep *self, const struct interval *sleep,
		       const struct reason *reason)
{
	struct cell cells[MAX_COLUMNS], *cell = cells;

	*cell++ = cell_integer(sleep->start_ns);
	*cell++ = cell_integer(sleep->end_ns);
	*cell++ = cell_integer(sleep->end_ns - sleep->start_ns);
	cell = task_cells(sleep->task, cell);
	*cell++ = cell_text(task_state_name(sleep->state));
	*cell++ = cell_text(reason->label);
	detail_cells(self,
		     &(struct sleep_site){ reason, .code = code_log_sleep(self->code_log, sleep) },
		     cell);
	table_add(self->listing, cells);
}

static void count_sleep(struct sleep *self, const struct interval *sleep,
			const struct reason *reason)
{
	int64_t duration_ns = sleep->end_ns - sleep->start_ns;
	struct sleep_site site = { reason, code_log_sleep(self->code_log, sleep), duration_ns };
	const char *stack = self->by_stack ? stack_text(self, &site) : NULL;
	struct group *group = grouped_stats_group(
		self->reason_stats,
		grouping_key(self->by.key, sleep->task, sleep->cpu, stack ? stack : reason->label));
	struct sleep_site *shown = group_extra(group);

	shown->reason = reason;
	if (site.code && duration_ns > shown->code_ns)
		*shown = site;
	stats_add(&group->stats, duration_ns, sleep->start_ns, sleep->end_ns);
	if (self->threads)
		stats_add(&grouped_stats_task_group(self->threads, sleep->task)->stats, duration_ns,
			  sleep->start_ns, sleep->end_ns);
}

static void add_amount(struct amount *amount, int64_t duration_ns)
{
	amount->count++;
	amount->total_ns = saturating_add(amount->total_ns, duration_ns);
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct sleep *self = context;
	int64_t duration_ns = sleep->end_ns - sleep->start_ns;

	if (!run_accepts(self->run, sleep))
		return;
	if (sleep->state == TASK_SLEEPING && duration_ns > self->max_interruptible_ns) {
		add_amount(&self->left_out, duration_ns);
		return;
	}

	const struct reason *reason = reasons_of_sleep(self->reasons, sleep);

	add_amount(&self->counted, duration_ns);
	if (!reason->matched)
		self->unnamed_ns = saturating_add(self->unnamed_ns, duration_ns);
	if (!self->listing)
		count_sleep(self, sleep, reason);
	else if (listing_wants(self->listing, duration_ns))
		list_sleep(self, sleep, reason);
}

static void remark_on_reasons(const struct sleep *self)
{
	const struct trace *trace = self->run->trace;
	struct report *report = self->run->report;

	if (trace->is_android && !(trace->kinds & KIND(EVENT_STACK)))
		report_remark(
			report,
			"Android gives a reason only for uninterruptible sleeps, and only with "
			"the sched_blocked_reason event.");
	else if (!(trace->kinds & KIND(EVENT_STACK)))
		report_remark(report, "This trace has no kernel stacks, so it does not say why "
				      "threads slept. Record them with: lrec record -P stacks");
	else if (trace->symbols_hidden)
		report_remark(
			report,
			"The kernel hid its addresses from the recorder, so stacks have no "
			"function names. Record as root, with the sysctl kernel.kptr_restrict "
			"at 0 or 1.");
	else if (trace->slow.stack_ns)
		run_report_slow_only(self->run, "the reasons for sleeps", trace->slow.stack_ns,
				     "stacks");
	else if (self->unnamed_ns > self->counted.total_ns / 20)
		report_remark(report,
			      "No rule names %.0f%% of this time. --stacks shows whole stacks, and "
			      "--rules FILE adds rules.",
			      100 * (double)self->unnamed_ns / (double)self->counted.total_ns);
}

static void consider_unfinished(void *context, const struct interval *open)
{
	struct sleep *self = context;

	if (open->state != TASK_BLOCKED || open->damaged ||
	    !filter_where(&self->run->filter, open->task, open->cpu))
		return;
	if (!self->unfinished.task || open->start_ns < self->unfinished.start_ns)
		self->unfinished = *open;
}

/* A thread that hangs never ends its sleep, so no table has it. */
static void remark_on_unfinished(struct sleep *self)
{
	const struct interval *open = &self->unfinished;
	struct report *report = self->run->report;

	self->unfinished.task = NULL;
	model_visit_open(self->run->model, report->period_end_ns, consider_unfinished, self);
	if (open->task && open->end_ns - open->start_ns >= NOTABLE_UNFINISHED_NS)
		report_remark(report, "Still blocked at the end, after %s: %s (%d), %s",
			      format_duration(open->end_ns - open->start_ns).text,
			      open->task->comm.text, open->task->tid,
			      reasons_of_sleep(self->reasons, open)->label);
}

static void report(void *context)
{
	struct sleep *self = context;
	struct report *report = self->run->report;

	remark_on_unfinished(self);
	report_count(report, "long_sleeps_left_out", self->left_out.count);
	report_count(report, "long_sleeps_left_out_ns", self->left_out.total_ns);
	if (self->left_out.count)
		report_remark(report,
			      "Left out: %s longer than %s, %s in all. "
			      "--max-interruptible all counts them.",
			      format_counted(self->left_out.count, "interruptible sleep").text,
			      format_duration(self->max_interruptible_ns).text,
			      format_duration(self->left_out.total_ns).text);
	remark_on_reasons(self);
}

static void reset(void *context)
{
	struct sleep *self = context;

	self->counted = self->left_out = (struct amount){ 0 };
	self->unnamed_ns = 0;
}

static void declare_tables(struct sleep *self, struct run *run)
{
	struct column headings[ARRAY_SIZE(self->details)] = { 0 };
	size_t count = 1;

	self->details[0] = class_column;
	if (self->by_stack)
		self->details[count++] = stack_column;
	if (self->code_log)
		self->details[count++] = code_column;
	for (size_t i = 1; i < count; i++)
		headings[i - 1] =
			(struct column){ self->details[i].name, COLUMN_TEXT, SHOW_TO_PEOPLE_ONLY };

	struct grouped_stats_spec reasons = {
		.table = { .name = grouping_table(BY_REASON), .columns = reason_columns },
		.columns_after = self->details,
		.describe = describe_reason,
		.context = self,
		.extra_size = sizeof(struct sleep_site),
		.histogram = HISTOGRAM_NONE,
	};
	struct column columns[MAX_COLUMNS];

	columns_append(columns, columns_append(columns, 0, sleep_columns), reasons.columns_after);
	self->listing = listing_new(run, "sleeps", columns);
	if (self->by.key == BY_REASON) {
		reasons.table.title = "Time asleep";
		reasons.table.columns = columns_without_thread;
		reasons.table.sort_by = "total";
		reasons.histogram = HISTOGRAM_PER_GROUP;
		self->reason_stats = grouped_stats_new(run, &reasons);
		return;
	}
	self->threads = reasons.parent =
		grouped_stats_new(run, &(struct grouped_stats_spec){
					       .table = { .name = "threads",
							  .title = "Time asleep",
							  .columns = thread_columns },
					       .columns_after = headings,
					       .describe = describe_thread,
					       .by_thread = true,
				       });
	self->reason_stats = grouped_stats_new(run, &reasons);
}

static enum exit_status start(void *context, struct run *run)
{
	struct sleep *self = context;

	self->run = run;
	self->reasons = self->rules_path ? reasons_new(run->trace) : model_reasons(run->model);
	if (self->rules_path && !rules_file_load(self->reasons, self->rules_path))
		return STATUS_FAILED;
	self->code_log = model_code_log(run->model);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report, .reset = reset });
	declare_tables(self, run);
	model_observe(run->model, &(struct observer){
					  .self = self,
					  .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
					  .interval = take_sleep,
				  });
	return STATUS_OK;
}

static void free_sleep(void *context)
{
	struct sleep *self = context;

	if (self->rules_path)
		reasons_free(self->reasons);
	map_clear(&self->stack_texts, NULL);
	map_clear(&self->code_texts, NULL);
}

void sleep_set_max_interruptible(void *state, int64_t duration_ns)
{
	((struct sleep *)state)->max_interruptible_ns = duration_ns;
}

static const char *opt_limit(void *field, const char *text)
{
	*(int64_t *)field = INT64_MAX;
	return strcmp(text, "all") == 0 || parse_duration(text, field)
		       ? NULL
		       : "a time such as 20ms, or all";
}

static const struct opt opts[] = {
	{ "max-interruptible", 0, "TIME", opt_limit, offsetof(struct sleep, max_interruptible_ns),
	  "leave out longer interruptible sleeps (5ms; or all)" },
	{ "group-by", 0, "WHAT", opt_group_by, offsetof(struct sleep, by),
	  "thread (default) or reason" },
	{ "stacks", 0, NULL, opt_flag, offsetof(struct sleep, by_stack),
	  "one row for each stack, with its functions" },
	{ "rules", 0, "FILE", opt_text, offsetof(struct sleep, rules_path),
	  "name stacks by these rules first (latencytop's format)" },
	{ 0 },
};

const struct pass sleep_pass = {
	.name = "sleep",
	.summary = "how long threads slept, and what they waited for",
	.examples = "  lrec analyze sleep --sort total --comm 'db*'\n"
		    "  lrec analyze sleep --group-by reason --max-interruptible all\n"
		    "  lrec analyze sleep --top --stacks\n",
	.flags = PASS_VIEWS | PASS_SEEKS,
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct sleep),
	.defaults = &(const struct sleep){ .max_interruptible_ns = DEFAULT_MAX_INTERRUPTIBLE_NS,
					   .by = GROUP_BY(BY_THREAD, BY_REASON) },
	.opts = opts,
	.start = start,
	.free = free_sleep,
};
