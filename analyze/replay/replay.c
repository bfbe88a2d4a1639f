#include "analyze/replay/replay.h"

#include <unistd.h>

#include "analyze/model/sweeper.h"
#include "analyze/replay/trace_reader.h"
#include "analyze/report/fail_if.h"
#include "common/log.h"
#include "common/units.h"

/* Fewer empty periods than this are reported one by one, which keeps a time series regular. */
#define LONG_SILENCE_PERIODS 100

struct active_pass {
	const struct replay_pass *request;
	struct run run;
};

struct replay {
	const struct replay_request *request;
	const struct run_options *options; /* for what all passes agree on */
	struct trace_reader reader;
	struct model *model;
	struct sweeper *sweeper; /* NULL unless it follows */
	struct active_pass *passes, *passes_end;

	bool started;    /* the trace's start is known, and so are the window and the period */
	bool is_of_part; /* a period is not the whole trace */
	int64_t begin_ns, end_ns;
	int64_t period_start_ns, period_end_ns;
	bool past_end; /* of the window: events are only counted from here on */
};

#define FOR_EACH_PASS(each, replay)                                                                \
	for (struct active_pass * (each) = (replay)->passes; (each) < (replay)->passes_end;        \
	     (each)++)

static bool has_failed(const struct replay *replay)
{
	FOR_EACH_PASS(pass, replay)
		if (pass->run.failed)
			return true;
	return false;
}

static bool all_passes_have(const struct replay *replay, enum pass_flag flag)
{
	FOR_EACH_PASS(pass, replay)
		if (!(pass->request->pass->flags & flag))
			return false;
	return true;
}

static bool check_needs(const struct replay *replay)
{
	FOR_EACH_PASS(pass, replay)
		if (!pass->request->optional &&
		    !pass_check_needs(pass->request->pass, pass->request->state, pass->run.trace))
			return false;
	return true;
}

static bool was_stopped(const struct replay *replay)
{
	return replay->request->stop && atomic_load(replay->request->stop);
}

static void set_period(struct replay *replay, int64_t start_ns, int64_t end_ns)
{
	replay->period_start_ns = start_ns;
	replay->period_end_ns = end_ns;
	FOR_EACH_PASS(pass, replay) {
		pass->run.report->period_start_ns = start_ns;
		pass->run.report->period_end_ns = end_ns;
	}
}

static void begin_period(struct replay *replay, int64_t start_ns)
{
	const struct replay_request *request = replay->request;
	int64_t length_ns = replay->options->interval_ns;
	int64_t end_ns = request->period_end ? request->period_end(request->context, start_ns)
			 : length_ns         ? saturating_add(start_ns, length_ns)
					     : INT64_MAX;

	set_period(replay, start_ns, MIN(end_ns, replay->end_ns));
}

static void end_period(struct replay *replay, bool is_last)
{
	FOR_EACH_PASS(pass, replay) {
		const struct replay_pass *request = pass->request;

		if (is_last && request->optional &&
		    !pass_has_needs(request->pass, request->state, pass->run.trace))
			continue;
		pass->run.is_last = is_last;
		run_end_period(&pass->run);
		if (pass->run.failed)
			return;
	}
	replay->model->holes = (struct holes){ 0 };
	if (!is_last)
		begin_period(replay, replay->period_end_ns);
}

/* The period has just begun. If it starts a long run with no event, it becomes that whole run. */
static void span_silence(struct replay *replay, int64_t next_event_ns)
{
	int64_t length_ns = replay->options->interval_ns, start_ns = replay->period_start_ns;
	int64_t periods =
		length_ns ? (MIN(next_event_ns, replay->end_ns) - start_ns) / length_ns : 0;

	if (periods < LONG_SILENCE_PERIODS)
		return;
	set_period(replay, start_ns, start_ns + periods * length_ns);
	FOR_EACH_PASS(pass, replay)
		report_remark(pass->run.report, "These %s periods hold no events.",
			      format_count(periods).text);
}

static void start_clock(struct replay *replay)
{
	const struct filter_options *window = &replay->options->filter;
	int64_t start_ns = replay->reader.trace.start_ns;

	replay->started = true;
	replay->is_of_part =
		window->begin.given || window->end.given || replay->options->interval_ns;
	replay->begin_ns = time_option_resolve(&window->begin, &replay->reader.trace, 0);
	replay->end_ns = time_option_resolve(&window->end, &replay->reader.trace, INT64_MAX);
	FOR_EACH_PASS(pass, replay) {
		pass->run.filter.begin_ns = replay->begin_ns;
		pass->run.filter.end_ns = replay->end_ns;
		pass->run.report->is_of_part = replay->is_of_part;
	}
	begin_period(replay, MAX(start_ns, replay->begin_ns));
}

static void count_in_period(struct replay *replay, const struct timed_event *events, size_t count)
{
	FOR_EACH_PASS(pass, replay) {
		struct event_totals *totals = &pass->run.report->in_period;

		for (const struct timed_event *at = events; at < events + count; at++) {
			const struct event *event = at->event;

			totals->events += event->type && at->time_ns >= replay->begin_ns;
			if (event->kind != EVENT_GAP || event->gap.end_ns < replay->begin_ns)
				continue;
			totals->lost = saturating_add(totals->lost, MAX(event->gap.lost, 0));
			totals->has_uncounted_loss |= event->gap.lost < 0;
		}
	}
}

/* An event at a period's end belongs to the next period, but one at --end is in the window. */
static void take_events(struct replay *replay, const struct timed_event *events, size_t count)
{
	while (!replay->past_end && !has_failed(replay)) {
		bool is_last = replay->period_end_ns == replay->end_ns;
		size_t within = count;

		while (within && events[within - 1].time_ns > replay->period_end_ns - !is_last)
			within--;
		if (replay->is_of_part)
			count_in_period(replay, events, within);
		model_take_events(replay->model, events, within);
		events += within;
		count -= within;
		if (!count)
			return;
		replay->past_end = is_last;
		if (is_last)
			return;
		end_period(replay, false);
		span_silence(replay, events->time_ns);
	}
}

/* False once nothing more can be written. */
static bool tend_outputs(struct replay *replay, bool wants_progress)
{
	FOR_EACH_PASS(pass, replay) {
		FILE *file = pass->run.file;

		if (file && replay->options->follow)
			fflush(file);
		if (file && ferror(file))
			return false;
		wants_progress &= !pass->run.report->open_table;
	}
	if (wants_progress)
		trace_reader_show_progress(&replay->reader);
	return true;
}

static bool read_events(struct replay *replay)
{
	bool wants_progress =
		isatty(STDERR_FILENO) && !replay->options->follow && !replay->options->interval_ns;
	struct timed_event events[EVENTS_IN_BATCH];
	ssize_t count = 0;

	while (!has_failed(replay) && !was_stopped(replay) &&
	       !(replay->past_end && replay->reader.trace.has_totals) &&
	       (count = trace_reader_read(&replay->reader, events)) > 0) {
		if (!replay->started)
			start_clock(replay);
		take_events(replay, events, (size_t)count);
		if (replay->sweeper)
			sweeper_run(replay->sweeper);
		if (!tend_outputs(replay, wants_progress))
			break;
	}
	trace_reader_hide_progress(&replay->reader);
	return count >= 0 && !has_failed(replay);
}

static bool finish(struct replay *replay)
{
	const struct trace *trace = &replay->reader.trace;
	int64_t end_ns = was_stopped(replay) ? replay->model->now_ns : trace->end_ns;

	if (!replay->started)
		return fail("%s holds no events", trace->path);
	if (!check_needs(replay))
		return false;
	if (replay->begin_ns > trace->end_ns || replay->end_ns < trace->start_ns)
		return fail("--begin and --end lie outside the trace, which runs from %s to %s. "
			    "Write +2s for a time from its start.",
			    format_seconds(trace->start_ns).text,
			    format_seconds(trace->end_ns).text);

	/* The trace may go on after its last event. */
	while (replay->period_end_ns < MIN(end_ns, replay->end_ns)) {
		end_period(replay, false);
		if (has_failed(replay))
			return false;
		span_silence(replay, end_ns);
	}
	set_period(replay, replay->period_start_ns,
		   MAX(MIN(replay->period_end_ns, end_ns), replay->period_start_ns));
	end_period(replay, true);
	return !has_failed(replay);
}

static bool settle_clock(struct replay *replay)
{
	const struct trace *trace = &replay->reader.trace;
	bool is_cycles = trace_counts_cycles(trace);

	if (replay->options->cycles_per_us > 0)
		return trace_reader_scale(&replay->reader, replay->options->cycles_per_us);
	if (!trace->time_unit || all_passes_have(replay, PASS_ANY_CLOCK))
		return true;
	if (trace->kinds == KIND(EVENT_OVERHEAD))
		return fail("%s holds Feather-Trace's overheads. Read it with: lrec analyze pairs",
			    trace->path);
	return fail("the clock of %s counts %s, not time. %s", trace->path,
		    is_cycles ? "cycles" : "events",
		    is_cycles ? "Give its rate with --cycles-per-us."
			      : "Record again with the mono or local clock.");
}

/* One that is followed may yet come to have it. */
static bool check_container(const struct replay *replay)
{
	const struct trace *trace = &replay->reader.trace;

	return replay->options->follow ||
	       trace_containers_check(&trace->containers,
				      &replay->options->filter.selector.container, trace->path);
}

static enum exit_status run_passes(struct replay *replay)
{
	const struct trace *trace = &replay->reader.trace;

	if (!time_option_check(&replay->options->filter.begin, trace) ||
	    !time_option_check(&replay->options->filter.end, trace) || !settle_clock(replay) ||
	    !check_container(replay) || (trace->declares_kinds && !check_needs(replay)))
		return STATUS_FAILED;
	FOR_EACH_PASS(pass, replay) {
		pass->run.needed_kinds = pass_needed_kinds(pass->request->pass);

		enum exit_status status =
			pass->request->pass->start(pass->request->state, &pass->run);

		if (status != STATUS_OK)
			return status;
		if (!report_check_options(pass->run.report))
			return STATUS_USAGE;
	}
	if (trace->start_ns >= 0)
		start_clock(replay);
	if (replay->started && all_passes_have(replay, PASS_SEEKS))
		trace_reader_seek(&replay->reader, replay->begin_ns);
	if (!read_events(replay) || !finish(replay))
		return STATUS_FAILED;

	bool condition_met = false;

	FOR_EACH_PASS(pass, replay)
		condition_met |= fail_if_failed(pass->run.report->fail_if);
	return condition_met ? STATUS_FAIL_IF : STATUS_OK;
}

static void add_pass(struct replay *replay, const struct replay_pass *request)
{
	struct trace *trace = &replay->reader.trace;

	if (request->optional && trace->declares_kinds &&
	    !pass_has_needs(request->pass, request->state, trace))
		return;

	struct active_pass *pass = replay->passes_end++;

	pass->request = request;
	pass->run = (struct run){
		.options = request->options,
		.trace = trace,
		.model = replay->model,
		.report = report_new(request->pass->name, trace, &request->options->report,
				     request->file),
		.file = request->file,
		.is_optional = request->optional,
	};
	filter_init(&pass->run.filter, &request->options->filter, pass->run.model,
		    (size_t)(pass - replay->passes));
}

static enum exit_status replay_open_trace(struct replay *replay)
{
	const struct replay_request *request = replay->request;

	replay->reader.trace.code.debug_dirs = &replay->options->debug_dirs;
	replay->reader.trace.is_followed = replay->options->follow;
	replay->model = model_new(&replay->reader.trace);
	model_follow_windows(replay->model);
	if (replay->reader.input->coverage) {
		const struct coverage *coverage =
			replay->reader.input->coverage(replay->reader.input_state);

		replay->model->elusive = coverage->elusive;
		replay->model->untraced_cpus = coverage->untraced_cpus;
	}
	if (replay->options->follow)
		replay->sweeper = sweeper_new(replay->model);
	replay->passes = replay->passes_end = xcalloc(request->pass_count, sizeof(*replay->passes));
	for (size_t i = 0; i < request->pass_count; i++)
		add_pass(replay, &request->passes[i]);

	enum exit_status status = run_passes(replay);

	model_free(replay->model);
	FOR_EACH_PASS(pass, replay)
		run_free(&pass->run);
	free(replay->passes);
	return status;
}

enum exit_status replay(const struct replay_request *request)
{
	struct replay replay = { .request = request, .options = request->passes[0].options };
	struct input_request input = { replay.options->follow, request->stop, request->is_wanted };
	enum exit_status status = STATUS_OK;

	if (!trace_reader_open(&replay.reader, request->path, &input))
		status = STATUS_FAILED;
	else if (!request->is_wanted || request->is_wanted(request->context, &replay.reader.trace))
		status = replay_open_trace(&replay);
	trace_reader_close(&replay.reader);
	return status;
}

void replay_visit_tables(const struct replay_pass *pass,
			 void (*visit)(void *context, const struct table *table), void *context)
{
	struct active_pass active;
	struct replay replay = { .passes = &active, .passes_end = &active };
	struct trace *trace = &replay.reader.trace;

	trace_init(trace, "");
	trace->kinds = ALL_KINDS & ~KIND(EVENT_OVERHEAD);
	trace->code.is_recorded = true;
	trace->code.debug_dirs = &pass->options->debug_dirs;
	replay.model = model_new(trace);
	add_pass(&replay, pass);
	pass->pass->start(pass->state, &active.run);
	for (size_t i = 0; i < active.run.report->tables.count; i++)
		visit(context, active.run.report->tables.at[i]);
	model_free(replay.model);
	run_free(&active.run);
	trace_free(trace);
}
