/*
 * Who waits for what, when the command is cut off. No wakeup will tell, so each sleep leads to the
 * threads that could end it. If none that can be reached so is able to go on, that is a deadlock.
 */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"

#include <unistd.h>

enum {
	SEARCHED_FDS = 256,
	/* Each is compared with all the others. Of more threads, the first are looked at. */
	MOST_THREADS = 512,
	MOST_SUSPECTS = 8,
};

/* How well a thread explains a wait for it. */
enum prospect {
	IS_STUCK,  /* unless another thread of the command ends its sleep */
	MAY_GO_ON, /* a timeout or a stranger could end it too */
	HAS_TIMER,
	AWAITS_WORLD, /* a peer, a person or another program */
	IS_AT_WORK,
};

struct node {
	struct task *task;
	const struct call *call; /* may be NULL */
	const struct reason *reason;
	int32_t holder; /* of its lock; 0 if unknown */
	enum awaiting awaiting;
	enum prospect prospect;
	bool is_reached;
	struct node *from, *next; /* the second is the likeliest of those that it waits for */
};

struct graph {
	struct command *command;
	int64_t now_ns;
	VECTOR(struct node) nodes;
};

static void add_node(void *context, struct task *task)
{
	struct graph *graph = context;
	const struct member *member = living_member(graph->command, task);

	if (member && task->state != TASK_DEAD &&
	    (graph->nodes.count < MOST_THREADS || task->process->pid == first_pid(graph->command)))
		*vector_push(&graph->nodes) = (struct node){ .task = task };
}

static bool holds_file(const struct graph *graph, const struct node *node,
		       const struct node *waiter)
{
	bool wants_reader = waiter->awaiting == AWAITS_PIPE_READER;

	/* The trace does not tell the two ends apart, but the standard streams go one way. */
	for (int32_t fd = 0; fd < SEARCHED_FDS; fd++)
		if ((fd > STDERR_FILENO || (fd == STDIN_FILENO) == wants_reader) &&
		    (node->task->process != waiter->task->process || fd != waiter->call->fd) &&
		    syscalls_file(graph->command->syscalls, node->task, fd) == waiter->call->file)
			return true;
	return false;
}

static bool could_end(const struct graph *graph, const struct node *node, const struct node *waiter)
{
	const struct process *own = waiter->task->process, *other = node->task->process;

	if (node == waiter)
		return false;
	switch (waiter->awaiting) {
	case AWAITS_CHILD:
		return other->parent == own;
	case AWAITS_PIPE_READER:
	case AWAITS_PIPE_WRITER:
		/* One that waits in the same way has the same end. */
		return !(node->call && node->call->file == waiter->call->file &&
			 node->awaiting == waiter->awaiting) &&
		       holds_file(graph, node, waiter);
	case AWAITS_LOCK_HOLDER:
		return waiter->holder ? node->task->tid == waiter->holder : other == own;
	case AWAITS_THREAD:
		return other == own || other->parent == own;
	default:
		return false;
	}
}

/* One that the command inherited has its inode's number in its name. */
static bool is_on_own_pipe(const struct call *call)
{
	return call && call->file && strcmp(call->file->path, "pipe") == 0;
}

/* Any process may end a wait on a shared futex, such as a named semaphore's. */
static bool is_ended_within(const struct node *node, const struct futex_call *futex)
{
	return futex->is_private || node->holder ||
	       (futex->may_be_join && futex->use != FUTEX_USE_MUTEX);
}

static void classify_futex(const struct graph *graph, struct node *node)
{
	const struct walker *walker = graph->command->walker;
	int64_t end_ns = INT64_MAX;
	const struct episode *episode = tracks_find(walker->tracks, node->task, -1, TASK_SLEEPING,
						    graph->now_ns - 1, &end_ns);
	bool is_lock = node->reason->class != WAIT_FUTEX ||
		       futex_is_lock(futex_waits_use(walker->futex_waits, node->task, NULL));

	node->holder = episode ? episode->holder : 0;
	node->awaiting = is_lock ? AWAITS_LOCK_HOLDER : AWAITS_THREAD;
	if (node->holder ? !member_of(graph->command, model_find(walker->model, node->holder))
			 : node->reason->class == WAIT_FILE_LOCK) {
		node->awaiting = AWAITS_OTHER;
		node->prospect = AWAITS_WORLD;
	} else if (node->reason->class != WAIT_FILE_LOCK) {
		struct futex_call futex =
			node->call ? futex_call_of(node->call) : (struct futex_call){ 0 };

		if (futex.does != FUTEX_DOES_WAIT || futex.has_timeout ||
		    !is_ended_within(node, &futex))
			node->prospect = MAY_GO_ON;
	}
}

static void classify(const struct graph *graph, struct node *node)
{
	struct command *command = graph->command;
	struct task *task = node->task;

	member_calls_are_current(command, task);
	node->call = syscalls_current(command->syscalls, task);
	node->reason = reasons_of_sleep(command->walker->reasons,
					&(struct interval){ task, .state = task->state,
							    .stopped = task->stopped,
							    .stack = task->stack });
	node->awaiting = AWAITS_OTHER;
	if (task->state != TASK_SLEEPING) {
		node->prospect = task->state == TASK_UNKNOWN ? MAY_GO_ON : IS_AT_WORK;
		return;
	}
	switch (node->reason->class) {
	case WAIT_CHILD:
		node->awaiting = AWAITS_CHILD;
		break;
	case WAIT_PIPE:
	case WAIT_FULL_PIPE:
		if (!is_on_own_pipe(node->call))
			node->prospect = AWAITS_WORLD;
		else
			node->awaiting = node->reason->class == WAIT_PIPE ? AWAITS_PIPE_WRITER
									  : AWAITS_PIPE_READER;
		break;
	case WAIT_FUTEX:
	case WAIT_PI_FUTEX:
	case WAIT_FILE_LOCK:
		classify_futex(graph, node);
		break;
	case WAIT_TIMER:
		node->prospect = HAS_TIMER;
		node->awaiting =
			member_of(command, task)->polling.count >= 2 ? AWAITS_CHILD : AWAITS_OTHER;
		break;
	case WAIT_POLL:
	case WAIT_SIGNAL:
	case WAIT_OTHER:
		node->prospect = calls_await_answer(command, task) || calls_poll_input(node->call)
					 ? AWAITS_WORLD
					 : MAY_GO_ON;
		node->awaiting = node->prospect == MAY_GO_ON ? AWAITS_THREAD : AWAITS_OTHER;
		break;
	default:
		node->prospect = AWAITS_WORLD;
	}
}

/* Of equals, the one that moved last. */
static bool is_likelier(const struct node *a, const struct node *b)
{
	return !b || a->prospect > b->prospect ||
	       (a->prospect == b->prospect && a->task->since_ns > b->task->since_ns);
}

/* For one that no other thread could wake. A pipe's end may have been passed to a stranger. */
static bool awaits_unseen(const struct graph *graph, const struct node *waiter)
{
	if (waiter->awaiting == AWAITS_CHILD || graph->nodes.count >= MOST_THREADS)
		return true;
	return (waiter->awaiting == AWAITS_PIPE_READER || waiter->awaiting == AWAITS_PIPE_WRITER) &&
	       !holds_file(graph, waiter, waiter);
}

/* Searches by breadth. Returns the node that best explains FIRST's wait. */
static struct node *search(struct graph *graph, struct node *first)
{
	VECTOR(struct node *) queue = { 0 };
	struct node *best = NULL;

	for (struct node *node = graph->nodes.at; node < vector_end(&graph->nodes); node++) {
		node->is_reached = false;
		node->from = node->next = NULL;
	}
	*vector_push(&queue) = first;
	first->is_reached = true;
	for (size_t i = 0; i < queue.count; i++) {
		struct node *waiter = queue.at[i];

		for (struct node *node = graph->nodes.at; node < vector_end(&graph->nodes);
		     node++) {
			if (!could_end(graph, node, waiter))
				continue;
			if (is_likelier(node, waiter->next))
				waiter->next = node;
			if (!node->is_reached) {
				node->is_reached = true;
				node->from = waiter;
				*vector_push(&queue) = node;
			}
		}
		if (!waiter->next && waiter->prospect == IS_STUCK && awaits_unseen(graph, waiter))
			waiter->prospect = MAY_GO_ON;
		/* One that polls is waiting for its child, if it has any. */
		if (waiter->next && waiter->prospect == HAS_TIMER)
			waiter->prospect = MAY_GO_ON;
		if (is_likelier(waiter, best) &&
		    !(best && waiter->next && !best->next && best->prospect == waiter->prospect))
			best = waiter;
	}
	free(queue.at);
	return best;
}

/*
 * A thread with a timer may only keep watch beside the ones that are stuck. So this looks for a
 * deadlock among those, which *FIRST then begins, or else for one that waits for a lock.
 */
static struct node *search_past_timers(struct graph *graph, struct node **first)
{
	struct node *best = search(graph, *first), *suspects[MOST_SUSPECTS], *locked = NULL;
	size_t count = 0;

	if (best->prospect != MAY_GO_ON && best->prospect != HAS_TIMER)
		return best;
	for (struct node *node = graph->nodes.at; node < vector_end(&graph->nodes); node++)
		if (node->is_reached &&
		    (node->prospect == IS_STUCK || node->awaiting == AWAITS_LOCK_HOLDER) &&
		    node->awaiting != AWAITS_THREAD && count < MOST_SUSPECTS)
			suspects[count++] = node;
	for (size_t i = 0; i < count; i++) {
		struct node *found = search(graph, suspects[i]);

		if (found->prospect == IS_STUCK) {
			*first = suspects[i];
			return found;
		}
		if (suspects[i]->awaiting == AWAITS_LOCK_HOLDER && !suspects[i]->holder)
			locked = suspects[i];
	}
	best = search(graph, *first);
	return locked && best->prospect == MAY_GO_ON ? locked : best;
}

static void add_wait(const struct graph *graph, const struct node *node, bool is_last)
{
	struct command *command = graph->command;
	const struct member *member = member_of(command, node->task);
	const struct code_log *log = command->walker->code_log;
	struct task *task = node->task;

	*vector_push(&command->result.waits) = (struct open_wait){
		snapshot_of(task),
		program_run_hold(member->job->run),
		member->job->program->name,
		is_last ? AWAITS_OTHER : node->awaiting,
		node->holder,
		task->state == TASK_SLEEPING ? task->since_ns : graph->now_ns,
		task->stack ? node->reason->label : NULL,
		.fd = node->call ? node->call->fd : -1,
		.stack = log ? code_stack_hold(
				       code_log_wait(log, task->tid, task->since_ns, graph->now_ns))
			     : NULL,
	};
}

static void add_waits_down_to(const struct graph *graph, const struct node *node, bool is_last)
{
	if (node->from)
		add_waits_down_to(graph, node->from, false);
	add_wait(graph, node, is_last);
}

/* Returns the last of the circle to have gone to sleep. One without a next waits for itself. */
static struct node *add_circle(struct graph *graph, struct node *first)
{
	struct command_result *result = &graph->command->result;
	struct node *latest = first, *node = first;

	for (; node->is_reached; node = node->next ? node->next : node) {
		node->is_reached = false;
		add_wait(graph, node, false);
		latest = is_likelier(node, latest) ? node : latest;
	}
	while (result->waits.at[++result->circle].thread.tid != node->task->tid)
		;
	return latest;
}

static void note_work(const struct graph *graph, const struct task *task)
{
	int64_t *until_ns = &graph->command->result.worked_until_ns;

	if (member_is_worker(graph->command, task, graph->now_ns))
		*until_ns = MAX(*until_ns,
				task->state == TASK_RUNNING ? graph->now_ns : task->since_ns);
}

struct task *open_waits_resolve(struct command *command, int64_t end_ns)
{
	struct graph graph = { command, .now_ns = end_ns };
	int32_t pid = first_pid(command);
	struct node *first = NULL;

	model_visit_tasks(command->model, add_node, &graph);
	for (struct node *node = graph.nodes.at; node < vector_end(&graph.nodes); node++) {
		classify(&graph, node);
		note_work(&graph, node->task);
		if (!first || node->task->tid == pid ||
		    (node->task->process->pid == pid && first->task->process->pid != pid))
			first = node;
	}
	if (!first)
		return NULL;

	struct node *last = search_past_timers(&graph, &first);
	bool is_deadlock = search(&graph, first)->prospect == IS_STUCK;

	if (is_deadlock)
		last = add_circle(&graph, first);
	else
		add_waits_down_to(&graph, last, true);

	struct task *task = last->task;
	struct member *member = member_of(command, task);

	if (task->state == TASK_SLEEPING) {
		steps_advance(command, task, MIN(task->since_ns, end_ns));
		member->sleep = (struct own_sleep){ 0 };
		calls_explain_sleep(command, task, last->reason);
		steps_add_open_wait(command, task, end_ns, is_deadlock ? &cause_deadlock : NULL);
		if (!is_deadlock)
			vector_end(&command->result.waits)[-1].resource = member->sleep.resource;
	}
	free(graph.nodes.at);
	return task;
}
