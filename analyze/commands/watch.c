/* Applies a flight recorder's triggers. common/trigger.h describes what it writes. */
#include "analyze/commands/commands.h"
#include "analyze/commands/watch_counts.h"
#include "analyze/model/block/requests.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/slow_requests.h"
#include "analyze/model/spans/spans.h"
#include "analyze/model/subscriptions.h"
#include "analyze/model/syscalls/syscalls.h"
#include "analyze/model/timers.h"
#include "common/format/notes.h"
#include "common/pattern.h"
#include "common/trigger.h"
#include "common/units.h"

/* One latency of any kind. */
struct latency {
	enum trigger_kind kind;
	int64_t start_ns, end_ns;
	struct thread_snapshot thread;
	int cpu;
	const char *name, *path; /* may be NULL */
	bool blocked, outgoing;
	bool may_be_idle; /* such a wait is normal for most threads */
	bool is_open;     /* END_NS is the present */
};

/* Of one trigger, in the present period. */
struct firings {
	int64_t count;
	int64_t start_ns, end_ns; /* of the longest, like the rest */
	int32_t tid;
	struct bytes sentence;
};

struct watch {
	trigger_list triggers;
	bool counts;
	struct run *run;
	struct reasons *reasons;
	struct firings *firings;
	int64_t least_ns[TRIGGER_KINDS]; /* INT64_MAX for a kind without triggers */
	struct syscalls *syscalls;       /* NULL without an io trigger */
	int64_t looked_ns;               /* for waits that have not ended */
};

static bool trigger_admits(const struct trigger *trigger, const struct model *model,
			   const struct latency *latency)
{
	bool is_specific =
		selector_has_identity(&trigger->selector) || trigger->name || trigger->path;

	return trigger->kind == latency->kind &&
	       latency->end_ns - latency->start_ns >= trigger->least_ns &&
	       (is_specific || !latency->may_be_idle) && (!trigger->blocked || latency->blocked) &&
	       trigger->outgoing == latency->outgoing &&
	       selector_matches(&trigger->selector, model, &latency->thread, latency->cpu) &&
	       pattern_matches(trigger->name, latency->name) &&
	       pattern_matches(trigger->path, latency->path);
}

static void describe(const struct latency *latency, struct bytes *out)
{
	static const char *const verbs[TRIGGER_KINDS][2] = {
		[TRIGGER_WAKEUP] = { "waited", "for a CPU" },
		[TRIGGER_SLEEP] = { "slept", "for: " },
		[TRIGGER_IO] = { "spent", "in " },
		[TRIGGER_BLOCK] = { "had a request take", "on " },
		[TRIGGER_SPAN] = { "spent", "in " },
		[TRIGGER_REQUEST] = { "took", "over a request to " },
		[TRIGGER_TIMER] = { "ran", "after its timer was due" },
	};

	out->size = 0;
	if (latency->thread.tid > 0)
		bytes_printf(out, "%s (%d)", latency->thread.comm.text, latency->thread.tid);
	else
		bytes_puts(out, "an unknown thread");
	bytes_printf(out, " %s %s %s%s", verbs[latency->kind][0],
		     format_duration(latency->end_ns - latency->start_ns).text,
		     verbs[latency->kind][1], latency->name ? latency->name : "");
	if (latency->path)
		bytes_printf(out, " of %s", latency->path);
	if (latency->is_open)
		bytes_puts(out, ", and still waits");
}

static bool has_become_overdue(const struct watch *self, const struct trigger *trigger,
			       const struct latency *latency)
{
	int64_t due_ns = saturating_add(latency->start_ns + TRIGGER_GRACE_NS, trigger->least_ns);

	return due_ns > self->looked_ns && due_ns <= latency->end_ns;
}

static void offer(struct watch *self, const struct latency *latency)
{
	/* Saving a snapshot must not lead to another. */
	if (latency->thread.is_lrec)
		return;
	for (size_t i = 0; i < self->triggers.count; i++) {
		struct firings *firings = &self->firings[i];

		if (!trigger_admits(&self->triggers.at[i], self->run->model, latency) ||
		    (latency->is_open &&
		     !has_become_overdue(self, &self->triggers.at[i], latency)) ||
		    (firings->count++ &&
		     latency->end_ns - latency->start_ns <= firings->end_ns - firings->start_ns))
			continue;
		firings->start_ns = latency->start_ns;
		firings->end_ns = latency->end_ns;
		firings->tid = latency->thread.tid;
		describe(latency, &firings->sentence);
	}
}

static void offer_interval(struct watch *self, const struct interval *interval, bool is_open)
{
	bool is_wait = interval->state == TASK_RUNNABLE;
	enum trigger_kind kind = is_wait ? TRIGGER_WAKEUP : TRIGGER_SLEEP;

	if (likely(interval->end_ns - interval->start_ns < self->least_ns[kind]) ||
	    interval->damaged || (is_wait && interval->preempted))
		return;
	offer(self,
	      &(struct latency){
		      .kind = kind,
		      .start_ns = interval->start_ns,
		      .end_ns = interval->end_ns,
		      .thread = snapshot_of(interval->task),
		      .cpu = interval->cpu,
		      .name = is_wait ? NULL : reasons_of_sleep(self->reasons, interval)->label,
		      .blocked = interval->state == TASK_BLOCKED,
		      .may_be_idle = interval->state == TASK_SLEEPING,
		      .is_open = is_open,
	      });
}

static void take_interval(void *context, const struct interval *interval)
{
	offer_interval(context, interval, false);
}

static void offer_call(struct watch *self, const struct call *call, int64_t end_ns, bool is_open)
{
	if (likely(end_ns - call->start_ns < self->least_ns[TRIGGER_IO]) ||
	    call->class == CALL_OTHER || call->class == CALL_CLOSE)
		return;
	offer(self, &(struct latency){
			    .kind = TRIGGER_IO,
			    .start_ns = call->start_ns,
			    .end_ns = end_ns,
			    .thread = snapshot_of(call->task),
			    .cpu = call->cpu,
			    .name = call->type->name,
			    .path = file_path(call->file),
			    .may_be_idle = call->class != CALL_SYNC &&
					   (!call->file || call->file->class != FD_DISK),
			    .is_open = is_open,
		    });
}

static void take_call(void *context, const struct call *call)
{
	offer_call(context, call, call->end_ns, false);
}

static void take_open_interval(void *context, const struct interval *interval)
{
	struct watch *self = context;
	const struct call *call =
		self->syscalls ? syscalls_current(self->syscalls, interval->task) : NULL;

	if (interval->state != TASK_SLEEPING && interval->state != TASK_BLOCKED)
		return;
	offer_interval(self, interval, true);
	if (call && !interval->damaged)
		offer_call(self, call, interval->end_ns, true);
}

/* A deadlock never ends. In a trace of some CPUs or threads, though, its end may just be unseen. */
static void look_for_overdue(struct watch *self, int64_t now_ns)
{
	const struct model *model = self->run->model;

	if ((self->least_ns[TRIGGER_SLEEP] == INT64_MAX && !self->syscalls) ||
	    now_ns - self->looked_ns < TRIGGER_GRACE_NS || model->trace->has_unrecorded_cpus ||
	    model->elusive)
		return;
	model_visit_open(model, now_ns, take_open_interval, self);
	self->looked_ns = now_ns;
}

static void take_block_request(void *context, const struct block_request *request)
{
	struct watch *self = context;

	if (likely(request->completed_ns - request->start_ns < self->least_ns[TRIGGER_BLOCK]))
		return;
	offer(self, &(struct latency){
			    .kind = TRIGGER_BLOCK,
			    .start_ns = request->start_ns,
			    .end_ns = request->completed_ns,
			    .thread = request->owner,
			    .cpu = request->cpu,
			    .name = trace_disk(self->run->trace, request->device),
		    });
}

static void take_span(void *context, const struct span *span)
{
	struct watch *self = context;

	if (likely(span->end_ns - span->start_ns < self->least_ns[TRIGGER_SPAN]))
		return;
	offer(self, &(struct latency){
			    .kind = TRIGGER_SPAN,
			    .start_ns = span->start_ns,
			    .end_ns = span->end_ns,
			    .thread = snapshot_of(span->task),
			    .cpu = span->cpu,
			    .name = span->name,
		    });
}

static void take_request(void *context, const struct request *request)
{
	struct watch *self = context;
	const char *endpoint = request->connection->endpoint;

	if (likely(request->end_ns - request->start_ns < self->least_ns[TRIGGER_REQUEST]) ||
	    request->outcome != REQUEST_ANSWERED || request->counted)
		return;
	offer(self, &(struct latency){
			    .kind = TRIGGER_REQUEST,
			    .start_ns = request->start_ns,
			    .end_ns = request->end_ns,
			    .thread = snapshot_of(request->task),
			    .cpu = request->task->cpu,
			    .name = endpoint ? endpoint : "an unknown address",
			    .outgoing = !request_is_served(request),
		    });
}

/* A light recording tells of a request that is well past a trigger's limit, and may never end. */
static void take_overdue(void *context, int64_t time_ns, struct task *task,
			 const struct event *event)
{
	struct watch *self = context;
	struct connection connection = slow_connection(model_addresses(self->run->model), event);

	/* A message that needs no answer looks the same, on a connection that has had none. */
	if (task && (connection.role == ROLE_IN || event_amount(event, "answers")))
		take_request(self,
			     &(struct request){ task, &connection, event_amount(event, "since"),
						time_ns, .outcome = REQUEST_ANSWERED });
}

static void take_timer(void *context, const struct timer_wake *wake)
{
	struct watch *self = context;

	if (likely(wake->running_ns - wake->expiry.due_ns < self->least_ns[TRIGGER_TIMER]) ||
	    wake->damaged)
		return;
	offer(self, &(struct latency){
			    .kind = TRIGGER_TIMER,
			    .start_ns = wake->expiry.due_ns,
			    .end_ns = wake->running_ns,
			    .thread = snapshot_of(wake->task),
			    .cpu = wake->cpu,
		    });
}

static void report(void *context)
{
	struct watch *self = context;
	struct bytes notes = { 0 };

	look_for_overdue(self, self->run->report->period_end_ns);
	for (size_t i = 0; i < self->triggers.count; i++) {
		struct firings *firings = &self->firings[i];

		if (firings->count)
			note_add(&notes, "fired", note_int((int)i), note_int(firings->count),
				 note_int(firings->start_ns), note_int(firings->end_ns),
				 note_int(firings->tid), note_text(bytes_text(&firings->sentence)));
		firings->count = 0;
	}
	note_add(&notes, "until", note_int(self->run->report->period_end_ns));
	fputs(bytes_text(&notes), self->run->file);
	bytes_free(&notes);
}

static enum exit_status start(void *context, struct run *run)
{
	struct watch *self = context;
	int64_t *least_ns = self->least_ns;

	self->run = run;
	self->reasons = model_reasons(run->model);
	self->firings = xcalloc(self->triggers.count, sizeof(*self->firings));
	for (size_t kind = 0; kind < TRIGGER_KINDS; kind++)
		least_ns[kind] = INT64_MAX;
	for (size_t i = 0; i < self->triggers.count; i++) {
		const struct trigger *trigger = &self->triggers.at[i];

		least_ns[trigger->kind] = MIN(least_ns[trigger->kind], trigger->least_ns);
	}
	model_observe(run->model, &(struct observer){
					  .self = self,
					  .states = STATE(TASK_RUNNABLE) | STATE(TASK_SLEEPING) |
						    STATE(TASK_BLOCKED),
					  .interval = take_interval,
				  });
	if (least_ns[TRIGGER_IO] < INT64_MAX) {
		self->syscalls = model_syscalls(run->model);
		syscalls_listen(self->syscalls, take_call, self);
	}
	if (least_ns[TRIGGER_BLOCK] < INT64_MAX)
		block_requests_listen(model_block_requests(run->model), take_block_request, self);
	if (least_ns[TRIGGER_SPAN] < INT64_MAX)
		spans_listen(model_spans(run->model), take_span, self);
	if (least_ns[TRIGGER_REQUEST] < INT64_MAX && model_requests(run->model)) {
		requests_listen(model_requests(run->model), take_request, self);
		model_subscribe(run->model, "light/overdue", take_overdue, self);
	}
	if (least_ns[TRIGGER_TIMER] < INT64_MAX && model_timers(run->model))
		timers_listen(model_timers(run->model), take_timer, self);
	if (self->counts)
		watch_counts_start(run);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report });
	return STATUS_OK;
}

static void free_watch(void *context)
{
	struct watch *self = context;

	for (size_t i = 0; self->firings && i < self->triggers.count; i++)
		bytes_free(&self->firings[i].sentence);
	free(self->firings);
	triggers_free(&self->triggers);
}

static const struct opt opts[] = {
	{ "trigger", 0, "EXPR", opt_trigger, offsetof(struct watch, triggers),
	  "as for lrec record; repeatable" },
	{ "counts", 0, NULL, opt_flag, offsetof(struct watch, counts),
	  "also count stalls and requests" },
	{ 0 },
};

static const struct pass watch_pass = {
	.name = "watch",
	.summary = "when a flight recorder's triggers fire",
	.examples = "  lrec analyze watch --follow --interval 250ms --trigger 'wakeup>15ms'\n",
	.size = sizeof(struct watch),
	.opts = opts,
	.start = start,
	.free = free_watch,
};

enum exit_status watch_command(int argc, char **argv)
{
	return report_command(&watch_pass, argc, argv);
}
