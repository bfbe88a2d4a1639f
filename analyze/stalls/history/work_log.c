#include "analyze/stalls/history/work_log.h"

#include <errno.h>

#include "analyze/model/pairing.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/slow_requests.h"
#include "analyze/model/subscriptions.h"

enum {
	LOGGED = 1 << 13,
	POLLER_BITS = 8,
	WORK_PER_STEP = 16,
	FEWEST_IN_ROW = 4,
};

#define SHORTEST_WORK_NS (2 * NS_PER_MS)
#define LONGEST_ROW_NS (10 * NS_PER_MS) /* in one piece */
#define ARRIVAL_TO_WAKEUP_NS (200 * NS_PER_US)

/* Times are 0 while there is none. */
struct thread_work {
	int64_t sleep_start_ns, sleep_end_ns; /* its latest, until a call shows what that was for */
	int64_t job_start_ns;
	struct connection *serving;
	int64_t serving_since_ns;
	int64_t turn_start_ns, turns_ns;
	uint32_t turns;
	struct piece *row; /* its latest short calls, which are not logged yet; or NULL */
	bool uses_epoll;
	bool shares_epoll; /* with other threads, which go on while it works */
	bool makes_calls;
};

struct poller {
	int32_t pid, fd, tid;
};

struct work_log {
	struct model *model;
	struct history *history;
	struct syscalls *syscalls;
	struct connections *connections; /* NULL without system calls */
	struct reasons *reasons;
	struct task_slot slot;
	LISTENERS(turn_listener) turn_listeners;
	struct poller pollers[1 << POLLER_BITS];
	struct poller refused[1 << POLLER_BITS]; /* descriptors whose latest write was */
	struct time_ring
		ring; /* in the order of their logging, which is nearly that of their ends */
};

static inline struct thread_work *thread_of(const struct work_log *log, const struct task *task)
{
	return task_slot(task, log->slot);
}

/* Returns it for further details. NULL if it is too short, or a gap could have changed it;
 * the model has seen to that for calls. */
static struct piece *add(struct work_log *log, enum piece_kind kind, const struct task *task,
			 int64_t start_ns, int64_t end_ns)
{
	if (likely(end_ns - start_ns < SHORTEST_WORK_NS) ||
	    (kind != PIECE_CALL && start_ns < model_gap_end(log->model, task, GAP_SYSCALLS)))
		return NULL;

	struct piece *work = time_ring_push(NULL, &log->ring, sizeof(*work), LOGGED, NULL);

	*work = (struct piece){ end_ns, start_ns, kind, task->process->pid, .tid = task->tid };
	return work;
}

static void add_for(struct work_log *log, enum piece_kind kind, const struct task *task,
		    int64_t start_ns, int64_t end_ns, const struct connection *connection)
{
	struct piece *work = add(log, kind, task, start_ns, end_ns);

	if (work && connection)
		work->peer = connection->peer;
}

static void log_row(struct work_log *log, struct piece *row)
{
	if (row->calls >= FEWEST_IN_ROW)
		*(struct piece *)time_ring_push(NULL, &log->ring, sizeof(*row), LOGGED, NULL) =
			*row;
	row->calls = 0;
}

static void add_to_row(struct work_log *log, const struct request *call)
{
	struct thread_work *thread = thread_of(log, call->task);
	struct piece *row = thread->row ? thread->row : (thread->row = xcalloc(1, sizeof(*row)));

	if (row->endpoint != call->connection->endpoint ||
	    call->start_ns - row->end_ns > SHORTEST_WORK_NS ||
	    call->end_ns - row->start_ns > LONGEST_ROW_NS)
		log_row(log, row);
	if (!row->calls)
		*row = (struct piece){ 0,
				       call->start_ns,
				       PIECE_CALLS,
				       call->task->process->pid,
				       call->task->tid,
				       .endpoint = call->connection->endpoint };
	row->end_ns = call->end_ns;
	row->answerer = call->answerer;
	row->is_answered = call->outcome == REQUEST_ANSWERED;
	row->calls++;
	row->calls_ns += call->end_ns - call->start_ns;
}

static void take_request(void *context, const struct request *request)
{
	struct work_log *log = context;
	struct piece *call, *row = thread_of(log, request->task)->row;

	if (request->counted)
		return;
	if (request_is_served(request)) {
		if (row && row->start_ns >= request->start_ns)
			log_row(log, row);
	} else if ((call = add(log, PIECE_CALL, request->task, request->start_ns,
			       request->end_ns))) {
		call->endpoint = request->connection->endpoint;
		call->answerer = request->answerer;
		call->retransmits = request->retransmits;
		call->is_answered = request->outcome == REQUEST_ANSWERED;
		call->calls = 1;
		call->calls_ns = request->end_ns - request->start_ns;
	} else if (request->end_ns - request->start_ns < SHORTEST_WORK_NS) {
		add_to_row(log, request);
	}
}

/* CONNECTION is NULL for a new one. */
static void explain_sleep(struct work_log *log, struct task *task,
			  const struct connection *connection)
{
	struct thread_work *thread = thread_of(log, task);
	bool is_client = !connection || connection->role == ROLE_IN;

	if (!thread->sleep_end_ns || (connection && connection->role_is_guessed && !is_client))
		return;
	history_mark_sleep(log->history, task, thread->sleep_end_ns,
			   is_client ? AWAITED_CLIENT : AWAITED_PEER,
			   is_client ? NULL : connection->endpoint);
	if (is_client)
		add_for(log, PIECE_CLIENT_WAIT, task, thread->sleep_start_ns, thread->sleep_end_ns,
			connection);
	thread->sleep_end_ns = 0;
}

static void take_read(void *context, struct task *task, struct connection *connection,
		      int64_t arrived_ns)
{
	struct work_log *log = context;
	struct thread_work *thread = thread_of(log, task);

	if (connection->role != ROLE_UNKNOWN &&
	    arrived_ns <= thread->sleep_end_ns + ARRIVAL_TO_WAKEUP_NS)
		explain_sleep(log, task, connection);
	if (connection->role == ROLE_IN) {
		connection_hold(&thread->serving, connection);
		thread->serving_since_ns = log->model->now_ns;
	}
}

bool work_log_uses_epoll(const struct work_log *log, const struct task *task)
{
	return log->connections && thread_of(log, task)->uses_epoll;
}

bool work_log_open_turn(const struct work_log *log, struct task *task, int64_t end_ns,
			struct turn *turn)
{
	const struct thread_work *thread = log->connections ? thread_of(log, task) : NULL;

	if (!thread || !thread->turn_start_ns ||
	    thread->turn_start_ns < model_gap_end(log->model, task, GAP_SYSCALLS))
		return false;
	*turn = (struct turn){ task, thread->turn_start_ns, end_ns, thread->turns,
			       thread->turns_ns };
	return !thread->shares_epoll;
}

static void end_turn(struct work_log *log, struct task *task, int64_t end_ns)
{
	struct thread_work *thread = thread_of(log, task);
	struct turn turn;

	if (work_log_open_turn(log, task, end_ns, &turn)) {
		thread->turns++;
		thread->turns_ns += turn.end_ns - turn.start_ns;
		if (add(log, PIECE_TURN, task, turn.start_ns, turn.end_ns))
			listeners_call(&log->turn_listeners, &turn);
	}
	thread->turn_start_ns = 0;
}

static size_t place_of(const struct call *call)
{
	return (uint32_t)(call->task->process->pid * 31 + call->fd) % (1U << POLLER_BITS);
}

static void take_poll(struct work_log *log, const struct call *call)
{
	struct thread_work *thread = thread_of(log, call->task);
	struct poller own = { call->task->process->pid, call->fd, call->task->tid };
	struct poller *latest = &log->pollers[place_of(call)];

	thread->uses_epoll = call->type->wait == WAITS_IN_EPOLL;
	if (thread->uses_epoll) {
		thread->shares_epoll |=
			latest->pid == own.pid && latest->fd == own.fd && latest->tid != own.tid;
		*latest = own;
	}
	end_turn(log, call->task, call->start_ns);
}

static bool is_poll(const struct call *call)
{
	return call->type->wait == WAITS_IN_POLL || call->type->wait == WAITS_IN_EPOLL;
}

static void take_entry(void *context, const struct call *call)
{
	struct work_log *log = context;
	struct thread_work *thread = thread_of(log, call->task);
	const struct call_connections *current = connections_of(log->connections, call->task);

	thread->makes_calls = true;
	if (thread->serving && (current->reads || current->other || is_poll(call))) {
		add_for(log, PIECE_SERVING, call->task, thread->serving_since_ns, call->start_ns,
			thread->serving);
		/* An event loop reads until there is no more before it gets to work. */
		thread->serving_since_ns = call->start_ns;
		if (current->reads != thread->serving)
			connection_hold(&thread->serving, NULL);
	}
	if (is_poll(call))
		take_poll(log, call);
	if (call->class != CALL_WRITE)
		return;

	struct poller *refused = &log->refused[place_of(call)];

	if (unlikely(refused->pid == call->task->process->pid && refused->fd == call->fd)) {
		if (thread->sleep_end_ns && thread->uses_epoll)
			history_mark_sleep(log->history, call->task, thread->sleep_end_ns,
					   AWAITED_ROOM, NULL);
		refused->pid = 0;
	}
	thread->sleep_end_ns = 0;
	if ((current->other && !current->other->role_is_guessed) ||
	    (call->file && call->file->class == FD_DISK))
		return;
	if (thread->job_start_ns)
		add(log, PIECE_JOB, call->task, thread->job_start_ns, call->start_ns);
	thread->job_start_ns = call->start_ns;
}

static void take_return(void *context, const struct call *call)
{
	struct work_log *log = context;
	struct thread_work *thread = thread_of(log, call->task);

	if (is_poll(call))
		thread->turn_start_ns = call->end_ns;
	else if (unlikely(call->error == EAGAIN && call->class == CALL_WRITE))
		log->refused[place_of(call)] =
			(struct poller){ call->task->process->pid, .fd = call->fd };
	else if (call->type->effect == EFFECT_ACCEPT && call->result >= 0)
		explain_sleep(log, call->task, NULL);
	else if (call->class == CALL_READ && call->result > 0 &&
		 !connections_of(log->connections, call->task)->reads)
		thread->sleep_end_ns = 0;
}

/* In the other sleeps a thread waits for more to do, or may. */
static bool is_part_of_work(const struct work_log *log, const struct interval *sleep,
			    enum wait_class class)
{
	const unsigned imposed = 1U << WAIT_PI_FUTEX | 1U << WAIT_LOCK | 1U << WAIT_BLOCK_IO |
				 1U << WAIT_MEMORY | 1U << WAIT_FILE_LOCK | 1U << WAIT_FULL_PIPE |
				 1U << WAIT_FULL_SOCKET | 1U << WAIT_STOPPED | 1U << WAIT_FROZEN;
	const struct call *call = syscalls_current(log->syscalls, sleep->task);

	return (imposed & 1U << class) || (call && futex_call_of(call).use == FUTEX_USE_MUTEX);
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct work_log *log = context;
	struct thread_work *thread = thread_of(log, sleep->task);

	if (sleep->state == TASK_UNKNOWN
		    ? !model_slept_from_start(log->model, sleep)
		    : !thread->makes_calls &&
			      !(log->model->trace->slow.call_ns && task_is_target(sleep->task)))
		return;

	enum wait_class class = reasons_of_sleep(log->reasons, sleep)->class;
	bool awaits_data =
		!sleep->stack || class == WAIT_POLL || class == WAIT_SOCKET || class == WAIT_ACCEPT;

	thread->sleep_start_ns = sleep->start_ns;
	thread->sleep_end_ns = awaits_data ? sleep->end_ns : 0;
	if (is_part_of_work(log, sleep, class))
		return;
	if (class != WAIT_TIMER || !thread->uses_epoll)
		thread->turn_start_ns = 0;
	if (class != WAIT_TIMER && class != WAIT_SOCKET)
		thread->job_start_ns = sleep->end_ns;
}

/* In a light recording the kernel does what the functions above do, and tells only of long work. */
static void take_slow_work(void *context, int64_t time_ns, struct task *task,
			   const struct event *event)
{
	struct work_log *log = context;
	struct connection connection = slow_connection(model_addresses(log->model), event);
	const char *name = event->type->name;

	if (task && strcmp(name, "awaited") == 0)
		explain_sleep(log, task, connection.role == ROLE_UNKNOWN ? NULL : &connection);
	else if (task)
		add_for(log, strcmp(name, "job") == 0 ? PIECE_JOB : PIECE_SERVING, task,
			event_amount(event, "since"), time_ns, &connection);
}

static void take_slow_turn(void *context, int64_t time_ns, struct task *task,
			   const struct event *event)
{
	struct work_log *log = context;

	if (!task)
		return;

	struct thread_work *thread = thread_of(log, task);

	thread->turn_start_ns = MIN(event_amount(event, "since"), time_ns);
	thread->turns = (uint32_t)event_amount(event, "earlier");
	thread->turns_ns = MIN(event_amount(event, "earlier_ns"), time_ns);
	if (event_amount(event, "is_doubtful")) {
		/* It may be many turns, so it can explain a slow request but is no stall itself. */
		add(log, PIECE_TURN, task, thread->turn_start_ns, time_ns);
		thread->turn_start_ns = 0;
	} else if (!event_amount(event, "is_unfinished")) {
		end_turn(log, task, time_ns);
	}
}

static int64_t shared_ns(const struct piece *piece, const struct work_query *query)
{
	return overlap_ns(piece->start_ns, piece->end_ns, query->start_ns, query->end_ns);
}

/* The next older piece that QUERY finds, before *INDEX. NULL if there is none. */
static const struct piece *next_piece(const struct work_log *log, const struct work_query *query,
				      unsigned kinds, uint32_t *index, int64_t *steps)
{
	while (*index) {
		const struct piece *piece = time_ring_at(&log->ring, sizeof(*piece), --*index);

		*steps += *index % WORK_PER_STEP == 0;
		/* The others are logged late. */
		if (piece->end_ns < query->start_ns && !piece->calls &&
		    piece->kind != PIECE_CLIENT_WAIT)
			break;
		if ((kinds & 1U << piece->kind) && piece->pid == query->pid &&
		    (!query->tid || piece->tid == query->tid) && shared_ns(piece, query) > 0 &&
		    (!query->accepts || query->accepts(query, piece)))
			return piece;
	}
	return NULL;
}

static const struct piece *find_largest(const struct work_log *log, const struct work_query *query,
					unsigned kinds, int64_t *steps)
{
	const struct piece *found = NULL, *piece;
	/* No piece is shorter, so this spares the usual request the search. */
	uint32_t index = query->end_ns - query->start_ns < SHORTEST_WORK_NS ? 0 : log->ring.count;

	while ((piece = next_piece(log, query, kinds, &index, steps)))
		if (!found || shared_ns(piece, query) > shared_ns(found, query))
			found = piece;
	return found;
}

const struct piece *work_log_find(const struct work_log *log, const struct work_query *query,
				  int64_t *steps)
{
	return find_largest(log, query, 1U << query->kind, steps);
}

struct piece_sum work_log_sum(const struct work_log *log, const struct work_query *query,
			      int64_t *steps)
{
	unsigned kinds = 1U << query->kind | (query->kind == PIECE_CALL ? 1U << PIECE_CALLS : 0);
	const struct piece *piece = find_largest(log, query, kinds, steps);
	struct piece_sum sum = { .start_ns = query->end_ns };
	uint32_t index = piece ? log->ring.count : 0;
	double count = 0;

	if (piece)
		sum.largest = *piece;
	while ((piece = next_piece(log, query, kinds, &index, steps))) {
		if (piece->endpoint != sum.largest.endpoint)
			continue;

		int64_t start_ns = MAX(piece->start_ns, query->start_ns);
		int64_t end_ns = MIN(piece->end_ns, query->end_ns);
		double share =
			(double)(end_ns - start_ns) / (double)(piece->end_ns - piece->start_ns);

		count += share * MAX(piece->calls, 1U);
		sum.own_ns += (int64_t)(share * (double)piece->calls_ns);
		/* They come nearly in the order of their ends, latest first. */
		sum.covered_ns += MAX(MIN(end_ns, sum.start_ns) - start_ns, 0);
		sum.start_ns = MIN(sum.start_ns, start_ns);
		sum.end_ns = MAX(sum.end_ns, end_ns);
	}
	sum.count = (int64_t)(count + 0.5);
	return sum;
}

void work_log_listen_to_turns(struct work_log *log, turn_listener *listener, void *context)
{
	listeners_add(&log->turn_listeners, listener, context);
}

static void retire(void *context, struct task *task)
{
	struct thread_work *thread = thread_of(context, task);

	connection_hold(&thread->serving, NULL);
	free(thread->row);
	thread->row = NULL;
}

static void free_log(void *context)
{
	struct work_log *log = context;

	free(log->ring.records);
	free(log->turn_listeners.at);
	free(log);
}

struct work_log *work_log_new(struct model *model, struct history *history)
{
	struct work_log *log = xcalloc(1, sizeof(*log));
	struct requests *requests = model_requests(model);

	model_observe(model, &(struct observer){ .self = log, .free = free_log });
	if (!requests)
		return log;
	log->model = model;
	log->history = history;
	log->syscalls = model_syscalls(model);
	log->connections = model_connections(model);
	log->reasons = model_reasons(model);
	log->slot = model_reserve(model, sizeof(struct thread_work));
	log->ring = time_ring_fixed(xmalloc(LOGGED * sizeof(struct piece)), LOGGED);
	requests_listen(requests, take_request, log);
	requests_listen_to_reads(requests, take_read, log);
	if (model->trace->slow.call_ns) {
		model_subscribe(model, "slow/turn", take_slow_turn, log);
		model_subscribe(model, "slow/job", take_slow_work, log);
		model_subscribe(model, "slow/serving", take_slow_work, log);
		model_subscribe(model, "slow/awaited", take_slow_work, log);
	} else {
		syscalls_listen_to_entries(log->syscalls, take_entry, log);
		syscalls_listen(log->syscalls, take_return, log);
	}
	model_observe(model,
		      &(struct observer){ .self = log,
					  .states = STATE(TASK_SLEEPING) | STATE(TASK_UNKNOWN),
					  .interval = take_sleep,
					  .retire = retire });
	return log;
}
