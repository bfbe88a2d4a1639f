/* The end of an answer that Nagle's algorithm kept in the socket after it was written. */
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/work/kinds.h"

struct sightings {
	struct finder *finder;
	bool has_any;
};

static void walk(struct walker *walker, struct task *task, struct work *work)
{
	const char *peer = work->request.peer.text;

	request_path_add_network(walker, task, work->start_ns, work->end_ns, &segment_unsent,
				 trace_transient(walker->model->trace, peer, strlen(peer)), 1);
}

static const struct work_kind work_unsent = {
	.name = "request",
	.verb = "kept a client waiting",
	.object = " for the end of an answer",
	.directness = AWAITED_WORK,
	.is_only_sampled = true,
	.walk = walk,
};

/* A scan only meets what is common, unless by chance. So the first does not count. */
static void take_unsent(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	enum {
		PID,
		PEER,
		SINCE
	};
	struct sightings *self = context;
	struct model *model = self->finder->run->model;
	const struct note *note = event->note;
	int64_t since_ns = note_number(note, SINCE);

	task = model_find(model, tid_from(note_number(note, PID)));
	if (task && self->has_any && since_ns >= model->trace->start_ns && since_ns < time_ns)
		finder_offer(self->finder, task, task->cpu,
			     &(struct work){ &work_unsent, NULL, since_ns, time_ns,
					     .began_earlier = true,
					     .request.peer = address_named(note->field[PEER]) });
	self->has_any = true;
}

void find_unsent(struct finder *finder)
{
	struct sightings *self = xmalloc(sizeof(*self));

	*self = (struct sightings){ .finder = finder };
	model_subscribe(finder->run->model, "scan/unsent", take_unsent, self);
	model_observe(finder->run->model, &(struct observer){ self, .free = free });
}
