/* A thread was stopped by a signal or a debugger, or frozen with its cgroup. */
#include <limits.h>
#include <signal.h>

#include "analyze/model/subscriptions.h"
#include "analyze/stalls/causes/cause.h"
#include "common/cgroup_path.h"

#define STOPS (WAIT_CLASS(WAIT_STOPPED) | WAIT_CLASS(WAIT_FROZEN))
/* A thread stops when it next gets a CPU and leaves the kernel. */
#define LONGEST_DELIVERY_NS (5 * NS_PER_S)

enum {
	REMEMBERED_ORDERS = 256
};

struct stop_order {
	int64_t end_ns; /* when it was given */
	struct thread_snapshot sender;
	int32_t pid;        /* of a signal */
	const char *cgroup; /* of a freeze */
};

struct stop_orders {
	struct model *model;
	struct time_ring ring;
	struct stop_order storage[REMEMBERED_ORDERS];
};

static void add_order(struct stop_orders *self, struct stop_order order)
{
	*(struct stop_order *)time_ring_push(NULL, &self->ring, sizeof(order), REMEMBERED_ORDERS,
					     NULL) = order;
}

static void take_signal(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct stop_orders *self = context;
	uint64_t signal, tid;

	if (!event_number(event, "sig", &signal) || signal < SIGSTOP || signal > SIGTTOU ||
	    !event_number(event, "pid", &tid))
		return;

	const struct task *receiver = model_find(self->model, tid_from((int64_t)tid));

	add_order(self, (struct stop_order){ time_ns, snapshot_of(task),
					     .pid = receiver ? receiver->process->pid
							     : tid_from((int64_t)tid) });
}

static void take_freeze(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct stop_orders *self = context;
	char path[PATH_MAX];
	size_t length = event_bytes(event, "path", path, sizeof(path));

	add_order(self, (struct stop_order){
				time_ns, snapshot_of(task),
				.cgroup = trace_transient(self->model->trace, path, length) });
}

static void mark(void *context, struct string_table *strings)
{
	const struct stop_orders *self = context;

	for (size_t i = 0; i < REMEMBERED_ORDERS; i++)
		string_mark(strings, self->storage[i].cgroup);
}

static void *start(struct walker *walker)
{
	struct stop_orders *self = xcalloc(1, sizeof(*self));

	self->model = walker->model;
	self->ring = time_ring_fixed(self->storage, REMEMBERED_ORDERS);
	model_subscribe(walker->model, "signal/signal_generate", take_signal, self);
	model_subscribe(walker->model, "cgroup/cgroup_freeze", take_freeze, self);
	model_observe(walker->model,
		      &(struct observer){ .self = self, .mark = mark, .free = free });
	return self;
}

static bool is_meant(const struct stop_order *order, const struct segment *stop,
		     const struct task *task)
{
	if (stop->class == WAIT_STOPPED)
		return order->pid == pid_or_tid(stop->thread.pid, stop->thread.tid);
	return order->cgroup && (!task || !task->process->cgroup ||
				 cgroup_contains(order->cgroup, task->process->cgroup));
}

static const struct stop_order *order_for(const struct stop_orders *self,
					  const struct segment *stop)
{
	const struct task *task = model_find(self->model, stop->thread.tid);

	for (uint32_t i = time_ring_search(&self->ring, sizeof(struct stop_order),
					   stop->asleep_since_ns);
	     i-- > 0;) {
		const struct stop_order *order = time_ring_at(&self->ring, sizeof(*order), i);

		if (stop->asleep_since_ns - order->end_ns <= LONGEST_DELIVERY_NS &&
		    is_meant(order, stop, task))
			return order;
	}
	return NULL;
}

static bool claim(void *context, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct stop_orders *self = context;

	(void)path;
	if (!(WAIT_CLASS(segment->class) & STOPS))
		return false;

	const struct stop_order *order = order_for(self, segment);

	if (order)
		blame->culprit = order->sender;
	else if (segment->wake.source == WAKE_TASK)
		blame->culprit = snapshot_of(model_find(self->model, segment->wake.id));
	return true;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct stop_order *order = order_for(self, &walker->path.at[verdict->main_segment]);

	verdict->resource = order ? order->cgroup : NULL;
	verdict->detail[0] = order != NULL;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *culprit = &finding->verdict->culprit;
	bool is_frozen = finding->main->class == WAIT_FROZEN,
	     saw_order = finding->verdict->detail[0];

	bytes_printf(&out->verdict, "stopped: %s was %s", finding_subject(finding),
		     is_frozen   ? "frozen"
		     : saw_order ? "stopped by a signal"
				 : "stopped by a signal or a debugger");
	if (culprit->tid == TID_UNKNOWN) {
		bytes_printf(
			&out->next_step,
			"see State and TracerPid in /proc/%d/status, and cgroup.freeze of its "
			"cgroup",
			trace_local_pid(&finding->trace->containers, finding->main->thread.tid));
		return;
	}
	bytes_puts(&out->verdict, !saw_order ? ", and resumed by " : is_frozen ? " by " : " from ");
	describe_thread(culprit, &out->verdict);
	out->inferred = saw_order ? NULL : "that whoever resumed it had stopped it";
	bytes_printf(&out->next_step, "find out why %s stops it", thread_name(culprit));
}

const struct cause cause_stopped = {
	.name = "stopped",
	.doing = "stopped",
	.is_imposed = true,
	.title = "Stopped",
	.meaning = "A signal, a debugger or the freezer had stopped it.",
	.waits = STOPS,
	.is_external = true,
	.is_process_wide = true,
	.start = start,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
