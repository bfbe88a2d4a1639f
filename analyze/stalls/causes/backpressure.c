/* A thread could not write, because the reader of a pipe or a socket had fallen behind. */
#include "analyze/stalls/causes/causes.h"

#define FULL (WAIT_CLASS(WAIT_FULL_PIPE) | WAIT_CLASS(WAIT_FULL_SOCKET))

/* Whom a write last woke. That is the reader, even if it never reads again. */
struct reader {
	int32_t pid, fd, tid;
};

struct readers {
	struct model *model;
	const struct syscalls *syscalls;
	struct reader recent[1024];
};

static struct reader *reader_at(struct readers *self, const struct call *write)
{
	return &self->recent[(uint32_t)(write->task->process->pid * 31 + write->fd) %
			     ARRAY_SIZE(self->recent)];
}

static void take_wakeup(void *context, int64_t time_ns, const struct event *event)
{
	struct readers *self = context;
	const struct task *waker = self->model->cpus[event->cpu].current;
	const struct call *call = waker ? syscalls_current(self->syscalls, waker) : NULL;

	(void)time_ns;
	if (!call || call->class != CALL_WRITE ||
	    model_origin(self->model, event).source != WAKE_TASK)
		return;

	const struct task *woken = model_find(self->model, event->wakeup.tid);

	/* Another writer of the same process may be next in line. */
	if (woken && woken->process != waker->process)
		*reader_at(self, call) =
			(struct reader){ waker->process->pid, call->fd, woken->tid };
}

static void *start(struct walker *walker)
{
	struct readers *self = xcalloc(1, sizeof(*self));

	self->model = walker->model;
	self->syscalls = model_syscalls(walker->model);
	model_observe(walker->model, &(struct observer){ self,
							 .kinds = syscalls_may_exist(self->syscalls)
									  ? KIND(EVENT_WAKEUP)
									  : 0,
							 .event = take_wakeup, .free = free });
	return self;
}

static const struct segment *full_write(const segment_list *path, const struct segment *segment)
{
	return WAIT_CLASS(segment->class) & FULL ? segment : link_above(path, segment, FULL);
}

/* A reader that waits for a lock is no more to blame than the writer. */
static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct segment *write = full_write(path, segment),
			     *link = segment_parent(path, segment);

	(void)self;
	if (!write || (write != segment && is_surely_lock(link)))
		return false;
	blame->culprit = write->other;
	return segment->type->is_own || segment->type == &segment_unknown;
}

static void refine(void *context, struct walker *walker, struct verdict *verdict)
{
	struct readers *self = context;
	const struct segment *write =
		full_write(&walker->path, &walker->path.at[verdict->main_segment]);
	const struct task *writer = model_find(self->model, write->thread.tid);
	const struct call *call = writer ? syscalls_current(self->syscalls, writer) : NULL;

	verdict->resource = write->resource;
	if (verdict->culprit.tid != TID_UNKNOWN || !call || call->start_ns > write->asleep_since_ns)
		return;

	const struct reader *reader = reader_at(self, call);

	if (reader->pid == writer->process->pid && reader->fd == call->fd)
		verdict->culprit = snapshot_of(model_find(self->model, reader->tid));
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *write = full_write(finding->path, finding->main);
	const struct thread_snapshot *reader = &finding->verdict->culprit;

	bytes_printf(&out->verdict, "backpressure: %s wrote to a full %s",
		     write->parent >= 0 ? thread_name(&write->thread) : "it",
		     write->class == WAIT_FULL_PIPE ? "pipe" : "socket");
	if (reader->tid == TID_UNKNOWN) {
		bytes_puts(&out->next_step, "find the reader, or write without blocking");
		return;
	}
	bytes_puts(&out->verdict, ", which ");
	describe_thread(reader, &out->verdict);
	bytes_puts(&out->verdict, finding->main->class == WAIT_STOPPED
					  ? " did not read while it was stopped"
					  : " did not read");
	out->inferred =
		write->type->has_children ? NULL : "the reader, from whom an earlier write woke";
	bytes_printf(&out->next_step, "see why %s falls behind, or write without blocking",
		     thread_name(reader));
}

const struct cause cause_backpressure = {
	.name = "backpressure",
	.doing = "not reading a full pipe or socket",
	.is_imposed = true,
	.title = "Backpressure",
	.meaning = "It wrote to a pipe or a socket whose reader had fallen behind.",
	.waits = FULL,
	.start = start,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
