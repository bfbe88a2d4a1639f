#include "analyze/stalls/history/progress.h"

/* A time in which a thread neither read a request nor answered one. */
struct pause {
	int64_t start_ns, end_ns;
};

struct thread_progress {
	int64_t answered_ns, read_ns;
	int64_t other_read_ns;  /* its latest of another connection than `connection` */
	const void *connection; /* only compared */
	struct pause halt;      /* the longest of late, from when somebody waited */
	struct pause backed_up; /* the longest, from 1 ms, whose backlog it is working off */
};

struct progress {
	struct model *model;
	struct task_slot slot;
};

static inline struct thread_progress *thread_of(const struct progress *self,
						const struct task *task)
{
	return task_slot(task, self->slot);
}

/* A halt that is older than its own length is no longer half of any wait that ends now. */
static inline void offer_halt(struct pause *halt, struct pause pause, int64_t wanted_ns)
{
	int64_t start_ns = MAX(wanted_ns, pause.start_ns);

	if (pause.end_ns - MIN(start_ns, halt->end_ns) > halt->end_ns - halt->start_ns)
		*halt = (struct pause){ MIN(start_ns, pause.end_ns), pause.end_ns };
}

/* A backlog is read in any order, so a later request may show that a halt began earlier. */
static inline bool offer_backlog(struct thread_progress *thread, int64_t wanted_ns)
{
	bool is_backlog = wanted_ns < thread->backed_up.end_ns;

	if (is_backlog)
		offer_halt(&thread->halt, thread->backed_up, wanted_ns);
	return is_backlog;
}

static void note_halt(struct thread_progress *thread, int64_t wanted_ns, int64_t now_ns)
{
	struct pause pause = { MAX(thread->answered_ns, thread->read_ns), now_ns };
	struct pause *backed_up = &thread->backed_up;
	bool is_backlog = offer_backlog(thread, wanted_ns);

	offer_halt(&thread->halt, pause, wanted_ns);
	if (now_ns - pause.start_ns >
	    (is_backlog ? backed_up->end_ns - backed_up->start_ns : NS_PER_MS))
		*backed_up = pause;
}

static void take_read(void *context, struct task *task, struct connection *connection,
		      int64_t arrived_ns)
{
	struct progress *self = context;
	struct thread_progress *thread = thread_of(self, task);
	int64_t now_ns = self->model->now_ns;

	if (connection->role != ROLE_IN)
		return;
	/* What arrived before calls were shed may have been read unseen. */
	note_halt(thread,
		  arrived_ns < MAX(self->model->shed_end_ns[GAP_SYSCALLS], 0) ? now_ns : arrived_ns,
		  now_ns);
	if (thread->connection != connection)
		thread->other_read_ns = thread->read_ns;
	thread->connection = connection;
	thread->read_ns = now_ns;
}

void progress_note_answer(struct progress *self, const struct request *request)
{
	struct thread_progress *thread = thread_of(self, request->task);

	if (request->counted || request->outcome == REQUEST_UNFINISHED)
		return;
	note_halt(thread, request->start_ns, request->end_ns);
	thread->answered_ns = MAX(thread->answered_ns, request->end_ns);
}

struct progress_seen progress_before(const struct progress *self, const struct request *request)
{
	struct thread_progress thread = *thread_of(self, request->task);
	int64_t read_ns =
		thread.connection == request->connection ? thread.other_read_ns : thread.read_ns;
	int64_t others_ns = MIN(MAX(thread.answered_ns, read_ns), request->end_ns);

	/* The watch tells when a request arrived only with its answer. */
	offer_backlog(&thread, request->start_ns);
	if (request->outcome == REQUEST_UNFINISHED)
		note_halt(&thread, request->start_ns, request->end_ns);
	return (struct progress_seen){ others_ns, thread.halt.start_ns, thread.halt.end_ns,
				       thread.read_ns };
}

bool progress_serves(const struct progress *self, const struct task *task)
{
	return task && (thread_of(self, task)->read_ns || thread_of(self, task)->answered_ns);
}

struct progress *progress_new(struct model *model)
{
	struct progress *self = xmalloc(sizeof(*self));

	*self = (struct progress){ model, model_reserve(model, sizeof(struct thread_progress)) };
	if (model_requests(model))
		requests_listen_to_reads(model_requests(model), take_read, self);
	model_observe(model, &(struct observer){ .self = self, .free = free });
	return self;
}
