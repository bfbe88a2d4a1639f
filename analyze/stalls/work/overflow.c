/* Connections that a full listen queue dropped. The server never sees how long they wait. */
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/work/kinds.h"

/* A client sends its SYN again after this, at the soonest. */
#define FIRST_RETRY_NS NS_PER_S

struct overflows {
	struct finder *finder;
	int64_t repeated_ns; /* the latest SYN that was sent again */
};

static void walk(struct walker *walker, struct task *task, struct work *work)
{
	request_path_add_network(walker, task, work->start_ns, work->end_ns, &segment_dropped,
				 work->series->address, work->request.retransmits.count);
}

static const struct work_kind work_overflow = {
	.name = "request",
	.verb = "kept a client waiting",
	.object = " to connect",
	.noun = "connections",
	.directness = REFUSED_WORK,
	.has_deadline = true,
	.walk = walk,
};

/* The kernel's count is the proof. A SYN that was seen again tells the time more exactly. */
static void take_overflow(void *context, const struct overflow *overflow)
{
	struct overflows *self = context;
	struct finder *finder = self->finder;
	struct task *task = model_find(finder->run->model, overflow->pid);
	struct series *series =
		series_get(&finder->series, &work_overflow, (uintptr_t)overflow->endpoint);
	int64_t start_ns = MAX(overflow->end_ns - FIRST_RETRY_NS, finder->run->trace->start_ns);

	series->address = overflow->endpoint;
	if (overflow->is_repeated_syn)
		self->repeated_ns = overflow->end_ns;
	else
		series_add(series, overflow->count, start_ns, start_ns + FIRST_RETRY_NS);
	if (task && (overflow->is_repeated_syn || self->repeated_ns < overflow->start_ns))
		finder_offer(
			finder, task, task->cpu,
			&(struct work){ &work_overflow, series, start_ns, start_ns + FIRST_RETRY_NS,
					.began_earlier = true,
					.request.retransmits.count = (uint32_t)overflow->count });
}

static void take_listener(void *finder, int64_t time_ns, struct task *task,
			  const struct event *event)
{
	(void)time_ns, (void)task, (void)event;
	((struct finder *)finder)->saw_listener = true;
}

void find_overflows(struct finder *finder)
{
	struct requests *requests = model_requests(finder->run->model);

	if (!requests)
		return;

	struct overflows *self = xcalloc(1, sizeof(*self));

	self->finder = finder;
	model_subscribe(finder->run->model, "scan/listen_drops", take_listener, finder);
	requests_listen_to_overflows(requests, take_overflow, self);
	model_observe(finder->run->model, &(struct observer){ self, .free = free });
}
