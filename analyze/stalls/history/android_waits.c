#include "analyze/stalls/history/android_waits.h"

#include "analyze/model/reasons/reasons.h"
#include "analyze/model/spans/spans.h"
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/history/futex_waits.h"

#define MONITOR_SPAN "monitor contention with owner "
#define MUTEX_SPAN "Lock contention on "
#define MUTEX_OWNER " (owner tid: "

enum {
	ONE_WAY = 1, /* a transaction's flag */
	MOST_UNRECEIVED = 65536,
};

const char binder_call_label[] = "a binder call";

struct binder_call {
	int32_t client;
	int64_t start_ns;
};

struct android_waits {
	struct model *model;
	struct track *calls, *locks;
	struct map unreceived; /* by the transaction's id */
};

/* Text names some fields otherwise than the kernel's own formats. */
static int64_t either_amount(const struct event *event, const char *name, const char *printed)
{
	return MAX(event_amount(event, name), event_amount(event, printed));
}

static void take_transaction(void *context, int64_t time_ns, struct task *task,
			     const struct event *event)
{
	struct android_waits *self = context;

	if (event_amount(event, "reply")) {
		const struct task *client = model_find(
			self->model, tid_from(either_amount(event, "to_thread", "dest_thread")));

		if (client)
			track_close(self->calls, client, -1, time_ns);
		return;
	}
	if (!task || (event_amount(event, "flags") & ONE_WAY))
		return;
	if (self->unreceived.count == MOST_UNRECEIVED)
		map_clear(&self->unreceived, free);

	struct binder_call *call = xmalloc(sizeof(*call));

	*call = (struct binder_call){ task->tid, time_ns };
	free(map_put(&self->unreceived, (uint64_t)either_amount(event, "debug_id", "transaction"),
		     0, call));
}

static void take_reception(void *context, int64_t time_ns, struct task *server,
			   const struct event *event)
{
	struct android_waits *self = context;
	struct binder_call *call = map_remove(
		&self->unreceived, (uint64_t)either_amount(event, "debug_id", "transaction"), 0);
	const struct task *client = call ? model_find(self->model, call->client) : NULL;

	(void)time_ns;
	if (client && server)
		track_open(self->calls, client, -1,
			   (struct episode){ EPISODE_UNFINISHED, call->start_ns,
					     .label = binder_call_label, .holder = server->tid,
					     .is_only_sleeps = true });
	free(call);
}

/* "monitor contention with owner main (7) at METHOD(File.java:5) waiters=0 blocking from ..." */
static void read_monitor(struct trace *trace, const char *text, struct episode *episode)
{
	const char *end =
		strstr(text, ") at ") ? strstr(text, ") at ") : strstr(text, ") waiters=");
	const char *owner = end ? memrchr(text, '(', (size_t)(end - text)) : NULL;
	const char *waiters = owner ? strstr(end + 1, ") waiters=") : NULL;
	const char *place = waiters ? memrchr(end, '(', (size_t)(waiters - end)) : NULL;

	episode->label = "waiting for a monitor";
	episode->holder = owner ? tid_from(strtoll(owner + 1, NULL, 10)) : 0;
	if (!place)
		return;

	char *name = xasprintf("a monitor taken at %.*s", (int)(waiters - place - 1), place + 1);

	episode->resource = trace_transient(trace, name, strlen(name));
	free(name);
}

/* "Lock contention on thread list lock (owner tid: 7)" */
static void read_mutex(struct trace *trace, const char *text, struct episode *episode)
{
	const char *owner = strstr(text, MUTEX_OWNER);

	episode->label = "waiting for a lock of the run-time system";
	episode->holder = owner ? tid_from(strtoll(owner + strlen(MUTEX_OWNER), NULL, 10)) : 0;
	episode->resource =
		trace_transient(trace, text, owner ? (size_t)(owner - text) : strlen(text));
}

/* A monitor's span has a mutex's inside, which ends first and says less. */
static void take_span(void *context, const struct span *span)
{
	struct android_waits *self = context;
	struct episode episode = { span->end_ns, span->start_ns, .class = WAIT_FUTEX,
				   .futex_use = FUTEX_USE_MUTEX, .is_only_sleeps = true };

	if (strncmp(span->name, MONITOR_SPAN, strlen(MONITOR_SPAN)) == 0)
		read_monitor(self->model->trace, span->name, &episode);
	else if (strncmp(span->name, MUTEX_SPAN, strlen(MUTEX_SPAN)) == 0 &&
		 !strstr(span->name, "a monitor lock"))
		read_mutex(self->model->trace, span->name + strlen(MUTEX_SPAN), &episode);
	if (!episode.label || !span->task)
		return;
	episode.victim = span->task->tid;
	track_open(self->locks, span->task, -1, episode);
	track_close(self->locks, span->task, -1, span->end_ns);
}

static void free_waits(void *self)
{
	map_clear(&((struct android_waits *)self)->unreceived, free);
	free(self);
}

void android_waits_observe(struct model *model, struct tracks *tracks)
{
	const struct track_spec asleep = { TRACK_THREAD, .states = STATE(TASK_SLEEPING) };
	struct android_waits *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->calls = track_new(tracks, &asleep);
	self->locks = track_new(tracks, &asleep);
	model_subscribe(model, "binder/binder_transaction", take_transaction, self);
	model_subscribe(model, "binder/binder_transaction_received", take_reception, self);
	spans_listen(model_spans(model), take_span, self);
	model_observe(model, &(struct observer){ self, .free = free_waits });
}
