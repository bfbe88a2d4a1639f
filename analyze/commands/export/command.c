/* Chooses the events to export, and hands them to a format with what the model knows of them. */
#include <unistd.h>

#include "analyze/commands/commands.h"
#include "analyze/commands/export/format.h"
#include "analyze/commands/sql/export.h"
#include "analyze/model/prefetch.h"
#include "common/log.h"

#define FORMAT_NAMES "trace.dat, perfetto, ftrace, folded, pprof, sqlite or clickhouse"

static const struct export_format sqlite_export = { "sqlite", " .db .sqlite .sqlite3 ",
						    .load = export_to_sqlite },
				  clickhouse_export = { "clickhouse", "",
							.load = export_to_clickhouse };

static const struct export_format *const formats[] = { &dat_export,       &perfetto_export,
						       &ftrace_export,    &folded_export,
						       &pprof_export,     &sqlite_export,
						       &clickhouse_export };

/* A CPU's gaps, until an event past their end has been written. */
struct loss {
	bool open;
	int64_t end_ns, count;
};

/* What the format was last told about a thread. */
struct identity {
	bool introduced;
	int32_t pid;
	bool kernel_thread, user_thread;
	struct comm comm;
	int32_t parent_pid;
};

struct export
{
	const struct export_format *format;
	table_set tables;
	const char *architecture, *loaded_path;
	void *writer;
	struct run *run;
	struct task_slot identities;
	int64_t events;
	struct loss losses[MAX_CPUS];
};

static void take_gap(struct export *self, int64_t time_ns, const struct event *event)
{
	const struct filter *filter = &self->run->filter;
	struct loss *loss = &self->losses[event->cpu];

	if (event->gap.end_ns < filter->begin_ns)
		return;
	loss->open = true;
	loss->end_ns = MAX(loss->end_ns, event->gap.end_ns);
	loss->count = loss->count < 0 || event->gap.lost < 0
			      ? -1
			      : saturating_add(loss->count, event->gap.lost);
	if (self->format->note)
		self->format->note(self->writer, MAX(time_ns, filter->begin_ns), event);
}

static void introduce(struct export *self, int64_t time_ns, struct task *task)
{
	if (!task || !self->format->thread)
		return;

	struct identity *known = task_slot(task, self->identities);
	int32_t parent_pid = task->process->parent ? task->process->parent->pid : TID_UNKNOWN;

	if (known->introduced && known->pid == task->pid && known->parent_pid == parent_pid &&
	    known->kernel_thread == task->kernel_thread &&
	    known->user_thread == task->user_thread &&
	    memcmp(&known->comm, &task->comm, sizeof(known->comm)) == 0)
		return;
	*known = (struct identity){ true,       task->pid, task->kernel_thread, task->user_thread,
				    task->comm, parent_pid };
	self->format->thread(self->writer, time_ns, task);
}

/* The thread that an event is about, apart from the one on its CPU. */
static struct task *subject_of(const struct model *model, const struct event *event)
{
	const kind_set about_tasks = KIND(EVENT_NEW_TASK) | KIND(EVENT_RENAME) | KIND(EVENT_EXEC) |
				     KIND(EVENT_TASK_INFO);

	if (event->kind == EVENT_SWITCH)
		return model_find(model, event->sched_switch.next_tid);
	if (event->kind == EVENT_WAKEUP)
		return model_find(model, event->wakeup.tid);
	return KIND(event->kind) & about_tasks ? model_find(model, event->task.tid) : NULL;
}

static void write_event(struct export *self, int64_t time_ns, const struct event *event,
			const struct task *task)
{
	const struct cpu *cpu = &self->run->model->cpus[event->cpu];
	struct loss *loss = &self->losses[event->cpu];
	bool is_idle = !event->tid || (event->kind == EVENT_SWITCH ? !task : cpu->idle);
	struct exported exported = {
		.time_ns = time_ns,
		.event = event,
		.task = task,
		.tid = task      ? task->tid
		       : is_idle ? 0
				 : TID_UNKNOWN,
		.context = event->context != CONTEXT_UNKNOWN ? event->context
			   : cpu->hardirq.open               ? CONTEXT_HARDIRQ
			   : cpu->softirq.open               ? CONTEXT_SOFTIRQ
							     : CONTEXT_TASK,
		.follows_loss = loss->open,
		.lost = loss->count,
	};

	loss->open &= time_ns < loss->end_ns;
	loss->count = 0;
	self->events++;
	self->format->event(self->writer, &exported);
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct export *self = context;
	struct run *run = self->run;

	if (event->kind == EVENT_GAP)
		take_gap(self, time_ns, event);
	if (event->kind == EVENT_GAP || run->failed || !filter_when(&run->filter, time_ns, time_ns))
		return;

	/* The model has already put the next thread on the CPU. */
	struct task *task = !event->type ? NULL
			    : event->kind == EVENT_SWITCH
				    ? model_find(run->model, event->sched_switch.prev_tid)
				    : model_task_of(run->model, event);
	struct task *subject = subject_of(run->model, event);

	if ((event->kind == EVENT_FD_INFO || event->kind == EVENT_SCAN) && self->format->note)
		self->format->note(self->writer, time_ns, event);
	if (!filter_where(&run->filter, task, event->cpu) &&
	    !filter_where(&run->filter, subject, event->cpu))
		return;
	if (event->type)
		write_event(self, time_ns, event, task);
	introduce(self, time_ns, task);
	introduce(self, time_ns, subject);
}

static void finish(void *context)
{
	struct export *self = context;
	const struct export_format *format = self->format;
	struct run *run = self->run;

	if (!run->is_last || run->failed)
		return;
	if (format->event && !self->events) {
		log_error("no event of %s was selected, so there is nothing to export",
			  run->trace->path);
		run->failed = true;
		return;
	}
	for (int cpu = 0; format->last_loss && cpu < MAX_CPUS; cpu++)
		if (self->losses[cpu].open)
			format->last_loss(self->writer, cpu, self->losses[cpu].count);
	if (format->finish)
		format->finish(self->writer);
	if (format->event && run->trace->has_unrecorded_cpus)
		log_warning("some CPUs were not recorded, which the export cannot say. Threads "
			    "that ran "
			    "on them will seem to have waited.");
}

static const char *opt_export_format(void *field, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(text, formats[i]->name) == 0) {
			*(const struct export_format **)field = formats[i];
			return NULL;
		}
	}
	return FORMAT_NAMES;
}

static const struct export_format *format_for_file(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;
	char *suffix = xasprintf(" %s ", dot ? dot : "");
	const struct export_format *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strstr(formats[i]->suffixes, suffix))
			found = formats[i];
	free(suffix);
	return found;
}

static bool check_usage(const struct export_format *format, const struct run *run)
{
	if (!format)
		return fail("say what to export with --to: " FORMAT_NAMES);
	if (format->is_binary && isatty(fileno(run->file)))
		return fail(
			"--to %s is binary, and would garble the terminal. Name a file with -o.",
			format->name);
	return true;
}

static enum exit_status start(void *context, struct run *run)
{
	struct export *self = context;

	if (!self->format)
		self->format = format_for_file(run->options->output_path);
	if (!check_usage(self->format, run))
		return STATUS_USAGE;
	if (self->format->needs_time && run->trace->time_unit) {
		log_error("--to %s needs times, but the clock of %s counts %s. For cycles, give "
			  "their rate "
			  "with --cycles-per-us.",
			  self->format->name, run->trace->path, run->trace->time_unit);
		return STATUS_FAILED;
	}
	if (self->architecture)
		run->trace->architecture = trace_string(run->trace, self->architecture);
	self->run = run;
	self->writer = self->format->open(run);
	if (!self->writer)
		return STATUS_FAILED;
	self->identities = model_reserve(run->model, sizeof(struct identity));
	if (self->format->event) {
		model_observe(run->model, &(struct observer){ .self = self,
							      .kinds = ALL_KINDS,
							      .event = take_event });
		model_prefetch_payloads(run->model);
	}
	run_add_reporter(run, (struct reporter){ .self = self, .report = finish });
	run_add_reporter(run,
			 (struct reporter){ .self = self->writer, .free = self->format->free });
	return STATUS_OK;
}

static const struct opt opts[] = {
	{ "to", 0, "FORMAT", opt_export_format, offsetof(struct export, format), FORMAT_NAMES },
	{ "tables", 0, "LIST", opt_tables, offsetof(struct export, tables),
	  "for a database: only these, such as stalls,stacks" },
	{ "loaded", 0, "FILE", opt_text, offsetof(struct export, loaded_path),
	  "for ClickHouse: leave out the time that this recordings.tsv has" },
	{ "arch", 0, "NAME", opt_text, offsetof(struct export, architecture),
	  "of a trace that only numbers its system calls" },
	{ 0 },
};

static const struct pass export_pass = {
	.name = "export",
	.summary = EXPORT_SUMMARY,
	.examples = "  lrec analyze export --to trace.dat -o trace.dat\n"
		    "  lrec analyze export --to perfetto --begin +2s --end +3s -o stall.pftrace\n"
		    "  lrec analyze export --to folded --comm 'db*' | flamegraph.pl >db.svg\n"
		    "  lrec analyze export --to sqlite -o fleet.db lrec.data\n",
	.flags = PASS_SEEKS | PASS_ANY_CLOCK | PASS_NO_TABLE_OPTIONS,
	.size = sizeof(struct export),
	.opts = opts,
	.start = start,
};

static bool export_tables(const void *state, const struct run_options *options,
			  const text_list *inputs, enum exit_status *status)
{
	const struct export *self = state;
	const struct export_format *format =
		self->format ? self->format : format_for_file(options->output_path);

	if (self->loaded_path && (!format || strcmp(format->name, "clickhouse") != 0))
		log_error("--loaded is for --to clickhouse");
	else if (format && format->load)
		*status = format->load(&(struct load_request){
			inputs, self->tables ? self->tables : ALL_TABLES, options,
			.architecture = self->architecture, .loaded_path = self->loaded_path });
	else if (self->tables)
		log_error("--tables is for --to sqlite and --to clickhouse");
	return (format && format->load) || self->tables || self->loaded_path;
}

enum exit_status export_command(int argc, char **argv)
{
	return report_command_or(&export_pass, export_tables, argc, argv);
}
