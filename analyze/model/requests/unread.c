/* At the end of the trace: the requests that have arrived, but whose reading is not in it. */
#include "analyze/model/requests/tracker.h"

struct unread {
	struct connection connection; /* a copy, or made up */
	struct task *task;
};

struct search {
	struct requests *requests;
	int64_t end_ns;
	VECTOR(struct unread) found;
	struct map stuck; /* by pid: a thread that is at work, and has made no call */
};

static struct task *living(const struct model *model, int32_t tid)
{
	struct task *task = model_find(model, tid);

	return task && task->state != TASK_DEAD ? task : NULL;
}

/* Who last read the connection; or else at its address; or else its process's first thread. */
static struct task *expected_reader(struct requests *self, struct connection *connection,
				    int32_t pid)
{
	struct task *task = living(self->model, connection->exchange.reader_tid);

	if (task)
		return task;
	task = living(self->model, connection_habits(self, connection)->reader_tid);
	return task && (task->process->pid == pid || !connection->descriptors)
		       ? task
		       : living(self->model, pid);
}

static void add(struct search *search, const struct connection *connection, struct task *task,
		struct exchange exchange)
{
	if (!task || search->end_ns - exchange.start_ns < LONG_ANSWER_NS)
		return;

	struct unread *unread = vector_push(&search->found);

	*unread = (struct unread){ *connection, task };
	unread->connection.exchange = exchange;
}

/* Then the request before it is the unfinished one. */
static bool is_busy(const struct exchange *exchange)
{
	return exchange->is_open &&
	       (!exchange->first_write_ns || exchange->is_writing || exchange->room == ROOM_NONE);
}

/* An arrival may also be the peer's closing, or of data that was read already. Scans know. */
static void add_by_arrival(void *context, struct connection *connection)
{
	struct search *search = context;
	const struct exchange *exchange = &connection->exchange;
	int64_t arrived_ns = connection->inbox.first.time_ns;

	if (connection->role != ROLE_IN || connection->role_is_guessed || is_busy(exchange) ||
	    !connection->inbox.count || !exchange->first_write_ns || exchange->left_ns ||
	    arrived_ns < exchange->last_write_ns)
		return;
	add(search, connection, living(search->requests->model, exchange->reader_tid),
	    (struct exchange){ .start_ns = arrived_ns });
	connection->inbox.count = 0;
}

static void note_if_stuck(void *context, struct task *task)
{
	struct search *search = context;

	if ((task->state == TASK_RUNNING || task->state == TASK_RUNNABLE ||
	     task->state == TASK_BLOCKED) &&
	    task->born_ns < 0 && !thread_of(search->requests, task)->has_called &&
	    !task->process->served)
		map_put(&search->stuck, (uint64_t)task->process->pid, 0, task);
}

static void add_by_scan(void *context, const struct queued *queued)
{
	struct search *search = context;
	struct requests *self = search->requests;
	struct task *leader = model_find(self->model, queued->pid);
	const struct file *file =
		leader ? syscalls_file(model_syscalls(self->model), leader, queued->fd) : NULL;
	struct connection made_up = { .role = ROLE_IN,
				      .local = queued->local,
				      .peer = queued->peer };
	struct connection *known = file ? file->connection : NULL;
	struct exchange exchange = { .start_ns = queued->since_ns,
				     .began_earlier = queued->began_earlier };

	made_up.endpoint = addresses_endpoint(self->addresses, &queued->local);
	if (file && file->endpoint && !*queued->peer.text)
		made_up.endpoint = file->endpoint;
	/* An idle server has such connections too, where the last message needed no answer. */
	if (queued->state == QUEUED_UNANSWERED) {
		struct task *stuck = map_get(&search->stuck, (uint64_t)queued->pid, 0);

		exchange.read_ns = queued->since_ns;
		exchange.reader_tid = stuck ? stuck->tid : 0;
		add(search, &made_up, stuck, exchange);
		return;
	}
	if (queued->state == QUEUED_UNACCEPTED || !known) {
		made_up.descriptors = queued->state == QUEUED_UNREAD;
		known = &made_up;
	} else if (is_busy(&known->exchange)) {
		return;
	} else if (known->inbox.count && !known->exchange.left_ns &&
		   known->inbox.first.time_ns < queued->since_ns + LONG_ANSWER_NS) {
		exchange = (struct exchange){ .start_ns = known->inbox.first.time_ns };
	}
	made_up.answers = known->answers;
	add(search, known->inbox.address ? known : &made_up,
	    expected_reader(self, known, queued->pid), exchange);
}

static int by_start(const void *left, const void *right)
{
	const struct unread *a = left, *b = right;

	return (a->connection.exchange.start_ns > b->connection.exchange.start_ns) -
	       (a->connection.exchange.start_ns < b->connection.exchange.start_ns);
}

void unread_finish(struct requests *self, int64_t end_ns)
{
	struct search search = { self, .end_ns = end_ns };

	if (queues_were_scanned(self->queues)) {
		model_visit_tasks(self->model, note_if_stuck, &search);
		queues_visit(self->queues, add_by_scan, &search);
	} else {
		connections_visit(self->connections, add_by_arrival, &search);
	}
	if (search.found.count)
		qsort(search.found.at, search.found.count, sizeof(struct unread), by_start);
	for (struct unread *unread = search.found.at; unread < vector_end(&search.found);
	     unread++) {
		struct endpoint *endpoint = connection_habits(self, &unread->connection);

		unread->connection.exchange.ahead =
			endpoint_unanswered_at(endpoint, unread->connection.exchange.start_ns);
		endpoint->waiting++;
		exchange_finish(self, &unread->connection,
				(struct request){ unread->task, .end_ns = end_ns,
						  .outcome = REQUEST_UNFINISHED, .is_awaited = true,
						  .is_listed = queues_were_scanned(self->queues) });
	}
	map_clear(&search.stuck, NULL);
	free(search.found.at);
}
