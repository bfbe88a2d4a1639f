/* How long each system call took, and how it failed. */
#include "analyze/replay/pass.h"
#include "analyze/views/group_by.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/listing.h"
#include "analyze/views/selected_calls.h"
#include "common/pattern.h"

/* How often the calls of one row failed in one way. */
struct failure {
	const struct group *group;
	int error;
	int64_t count;
	struct failure *next;
};

struct failures {
	int64_t count;
	struct failure *first;
};

struct syscalls_report {
	const char *architecture;
	text_list patterns;
	bool failed_only;
	struct group_by by;

	struct run *run;
	struct grouped_stats *stats;
	struct table *listing, *errors;
	struct map matches; /* by type: the type if --syscall selects it, or else the report */
	VECTOR(struct failure *) failures;
	struct bytes text;
};

#define SYSCALL_COLUMN                                                                             \
	{                                                                                          \
		"syscall", COLUMN_TEXT, SHOW_ALWAYS                                                \
	}

/* This and error_columns come after the columns of the key. */
static const struct column group_columns[] = {
	SYSCALL_COLUMN,
	{ "errors", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column error_summary[] = { { "error_names", COLUMN_TEXT, SHOW_ALWAYS }, { 0 } };

static const struct column error_columns[] = {
	SYSCALL_COLUMN,
	{ "error", COLUMN_TEXT, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column call_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_IN_DATA_ONLY },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ "cpu", COLUMN_ID, SHOW_IF_WIDE },
	SYSCALL_COLUMN,
	{ "result", COLUMN_ID, SHOW_IF_ROOM },
	{ "error", COLUMN_TEXT, SHOW_ALWAYS },
	{ "fd", COLUMN_ID, SHOW_IF_ROOM },
	{ "path", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static struct cell *key_cells(const struct syscalls_report *self, const struct group *group,
			      struct cell *cells)
{
	cells = grouping_cells(self->by.key, &group->key, cells);
	*cells = cell_text(group->key.name);
	return cells + 1;
}

static void describe(void *context, const struct group *group, struct cell *cells)
{
	struct syscalls_report *self = context;
	const struct failures *failures = group_extra(group);

	self->text.size = 0;
	for (const struct failure *failure = failures->first; failure; failure = failure->next)
		bytes_printf(&self->text, "%s%s %lld", self->text.size ? ", " : "",
			     error_text(self->run->trace, failure->error).text,
			     (long long)failure->count);
	cells = key_cells(self, group, cells);
	cells[0] = cell_integer(failures->count);
	cells[1] = cell_text(bytes_text(&self->text));
}

static void count_failure(struct syscalls_report *self, const struct group *group, int error)
{
	struct failures *failures = group_extra(group);
	struct failure **link = &failures->first;

	while (*link && (*link)->error != error)
		link = &(*link)->next;
	if (!*link) {
		*link = *vector_push(&self->failures) = xmalloc(sizeof(**link));
		**link = (struct failure){ .group = group, .error = error };
	}
	(*link)->count++;
	failures->count++;
}

static void list_call(const struct syscalls_report *self, const struct call *call)
{
	struct short_text error = error_text(self->run->trace, call->error);
	struct cell cells[ARRAY_SIZE(call_columns)], *cell = cells;

	*cell++ = cell_integer(call->start_ns);
	*cell++ = cell_integer(call->end_ns);
	*cell++ = cell_integer(call->end_ns - call->start_ns);
	cell = task_cells(call->task, cell);
	*cell++ = cell_integer(call->cpu);
	*cell++ = cell_text(call->type->name);
	*cell++ = call->result == RESULT_UNKNOWN ? cell_null() : cell_integer(call->result);
	*cell++ = cell_text(error.text);
	*cell++ = cell_known(call->fd);
	*cell = cell_text(file_path(call->file));
	table_add(self->listing, cells);
}

static bool is_wanted(struct syscalls_report *self, const struct call_type *type)
{
	const void *match = map_get(&self->matches, (uintptr_t)type, 0);

	if (unlikely(!match)) {
		match = patterns_match(&self->patterns, type->name) ? (const void *)type : self;
		map_put(&self->matches, (uintptr_t)type, 0, (void *)match);
	}
	return match == type;
}

static void take_call(void *context, const struct call *call)
{
	struct syscalls_report *self = context;
	int64_t duration_ns = call->end_ns - call->start_ns;

	if ((self->failed_only && !call->error) ||
	    (self->patterns.count && !is_wanted(self, call->type)))
		return;
	if (self->listing) {
		if (listing_wants(self->listing, duration_ns))
			list_call(self, call);
		return;
	}

	struct group *group = grouped_stats_group(
		self->stats, grouping_key(self->by.key, call->task, call->cpu, call->type->name));

	stats_add(&group->stats, duration_ns, call->start_ns, call->end_ns);
	if (call->error)
		count_failure(self, group, call->error);
}

static bool has_io_calls_only(const struct trace *trace)
{
	for (size_t i = 0; i < trace->properties.count; i++) {
		const struct trace_property *property = &trace->properties.at[i];

		if (strcmp(property->name, "profiles") == 0)
			return strstr(property->value, "io") &&
			       !strstr(property->value, "syscalls");
	}
	return false;
}

static void report(void *context)
{
	const struct syscalls_report *self = context;

	for (size_t i = 0; self->errors && i < self->failures.count; i++) {
		const struct failure *failure = self->failures.at[i];
		struct short_text error = error_text(self->run->trace, failure->error);
		struct cell cells[MAX_COLUMNS];
		struct cell *cell = key_cells(self, failure->group, cells);

		cell[0] = cell_text(error.text);
		cell[1] = cell_integer(failure->count);
		table_add(self->errors, cells);
	}
	if (has_io_calls_only(self->run->trace))
		report_remark(self->run->report, "Only I/O and futex calls were recorded. For all "
						 "calls: lrec record -P sched,syscalls");
}

static void reset(void *context)
{
	struct syscalls_report *self = context;

	while (self->failures.count)
		free(self->failures.at[--self->failures.count]);
}

static enum exit_status start(void *context, struct run *run)
{
	struct syscalls_report *self = context;
	struct column columns[MAX_COLUMNS];
	size_t key_count = grouping_columns(self->by.key, columns, 0);

	columns_append(columns, key_count, group_columns);
	self->run = run;
	self->listing = listing_new(run, "calls", call_columns);
	self->stats = grouped_stats_new(run, &(struct grouped_stats_spec){
						     .table = { .name = "syscalls",
								.title = "System calls",
								.columns = columns,
								.sort_by = "total" },
						     .columns_after = error_summary,
						     .describe = describe,
						     .context = self,
						     .extra_size = sizeof(struct failures),
						     .histogram = self->by.key == BY_THREAD
									  ? HISTOGRAM_MERGED
									  : HISTOGRAM_PER_GROUP,
					     });
	columns_append(columns, key_count, error_columns);
	if (run->options->view == VIEW_STATS)
		self->errors = report_table(run->report, &(struct table_spec){
								 .name = "errors",
								 .columns = columns,
								 .sort_by = "count",
								 .flags = TABLE_NOT_IN_TEXT,
							 });
	run_add_reporter(run, (struct reporter){ .self = self, .report = report, .reset = reset });
	selected_calls_observe(run,
			       &(struct selected_calls_spec){ .architecture = self->architecture,
							      .selected = take_call,
							      .context = self });
	return STATUS_OK;
}

static void free_report(void *context)
{
	struct syscalls_report *self = context;

	reset(self);
	free(self->failures.at);
	free(self->patterns.at);
	map_clear(&self->matches, NULL);
	bytes_free(&self->text);
}

#define AT(member) offsetof(struct syscalls_report, member)

static const struct opt opts[] = {
	{ "group-by", 0, "WHAT", opt_group_by, AT(by), "thread (default) or syscall" },
	{ "syscall", 0, "GLOB", opt_texts, AT(patterns), "only calls of this name; repeatable" },
	{ "failed", 0, NULL, opt_flag, AT(failed_only), "only calls that failed" },
	ARCH_OPTION(AT(architecture)),
	{ 0 },
};

const struct pass syscalls_pass = {
	.name = "syscalls",
	.summary = "how long system calls took, and how they failed",
	.examples = "  lrec analyze syscalls --group-by syscall\n"
		    "  lrec analyze syscalls --log --failed --syscall 'open*'\n",
	.flags = PASS_VIEWS,
	.needs = { NEED_CALLS("syscalls") },
	.size = sizeof(struct syscalls_report),
	.defaults = &(const struct syscalls_report){ .by = GROUP_BY(BY_THREAD, BY_SYSCALL) },
	.opts = opts,
	.start = start,
	.free = free_report,
};
