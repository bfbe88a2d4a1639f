#include "analyze/stalls/history/futex_waits.h"

#include "analyze/model/code/code_log.h"
#include "analyze/stalls/history/futex_callers.h"

#include <errno.h>
#include <linux/futex.h>

#include "analyze/model/reasons/reasons.h"
#include "analyze/model/subscriptions.h"

enum {
	COUNTER_BITS = 12
};

#define LONGEST_PAUSE_NS (5 * NS_PER_MS) /* between two tries of one wait */
/* A thread that checks a condition less often than this is idle, not kept waiting. */
#define LONGEST_EAGER_TRY_NS (40 * NS_PER_MS)
/* One longer try that runs out, and then a wake, is rather a sleep that another wait follows. */
#define LONGEST_ONLY_TRY_NS (10 * NS_PER_MS)
#define SHORTEST_HOLD_NS NS_PER_MS

/* From when somebody waited, or the wake before, to the next wake. */
struct hold {
	int64_t start_ns, end_ns;
	int32_t tid;
};

/* Eight bytes with waiters: a condition, and a readers' and writers' lock, use two futexes each. */
struct word {
	uint64_t process, address;
	uint32_t waiters;
	int64_t since_ns;
	struct hold longest; /* of late */
};

/* What a scan of the waiters found. */
struct listing {
	int64_t time_ns;
	uint64_t address;
	int32_t owner;
};

struct thread_wait {
	struct word *word; /* NULL unless it waits, or may try again */
	struct futex_call futex;
	int64_t start_ns, tried_ns; /* the first entry, and the latest return */
	struct listing early;       /* a light recording tells of a call later than that */
	int32_t listed_owner;
	uint32_t timeouts;
	bool in_call;
	bool only_listed; /* its call is older than the trace */
};

struct futex_waits {
	struct model *model;
	struct syscalls *syscalls;
	struct code_log *code_log; /* may be NULL */
	struct track *track;
	struct task_slot slot;
	const char *label;
	struct map words;
	/*
	 * Futexes that count, as a barrier's does, and so pass through a lock's values by chance.
	 */
	uint64_t counters[1 << COUNTER_BITS];
};

static inline struct thread_wait *wait_of(const struct futex_waits *self, const struct task *task)
{
	return task_slot(task, self->slot);
}

static uint64_t process_key(const struct task *task, const struct futex_call *futex)
{
	return futex->is_private ? (uint64_t)task->process->pid : 0;
}

static uint64_t counter_key(const struct task *task, const struct futex_call *futex,
			    uint32_t command)
{
	return (futex->address ^ process_key(task, futex) << 42 ^ (uint64_t)command << 60) *
	       GOLDEN_RATIO_64;
}

static void mark_counter(struct futex_waits *self, uint64_t key)
{
	self->counters[key >> (64 - COUNTER_BITS)] = key;
}

static bool is_counter(const struct futex_waits *self, uint64_t key)
{
	return self->counters[key >> (64 - COUNTER_BITS)] == key;
}

static enum futex_use use_of(const struct futex_waits *self, const struct task *task)
{
	const struct futex_call *futex = &wait_of(self, task)->futex;
	struct futex_call twin = { .address = futex->address ^ sizeof(uint32_t),
				   .is_private = futex->is_private };
	/* glibc's conditions count in their two futexes by turns. */
	bool may_have_twin = futex->use == FUTEX_USE_MUTEX && futex->command == FUTEX_WAIT_BITSET;

	return is_counter(self, counter_key(task, futex, futex->command)) ||
			       (may_have_twin &&
				is_counter(self, counter_key(task, &twin, futex->command)))
		       ? FUTEX_USE_OTHER
		       : futex->use;
}

/* Some libraries' timed conditions have a mutex's arguments, and run out when idle. */
static bool is_timed_lock(const struct futex_waits *self, const struct task *task)
{
	const struct futex_call *futex = &wait_of(self, task)->futex;

	return futex->has_timeout && futex->command != FUTEX_WAIT &&
	       use_of(self, task) == FUTEX_USE_MUTEX;
}

static enum futex_use use_by_callers(const struct futex_waits *self, const struct call *call,
				     enum futex_use by_arguments)
{
	return futex_use_by_callers(code_log_long_wait(self->code_log, call->task->tid,
						       call->start_ns, self->model->now_ns),
				    by_arguments);
}

enum futex_use futex_waits_use(const struct futex_waits *self, const struct task *task,
			       bool *is_episode)
{
	const struct call *call = syscalls_current(self->syscalls, task);
	bool waits = call && call->type->wait == WAITS_ON_FUTEX && wait_of(self, task)->in_call;

	if (is_episode)
		*is_episode = waits && (is_timed_lock(self, task) || wait_of(self, task)->timeouts);
	/* The wait for a condition's mutex, between two tries, has only its arguments to go by. */
	enum futex_use use = waits  ? use_of(self, task)
			     : call ? futex_call_of(call).use
				    : FUTEX_USE_UNKNOWN;

	if (waits)
		use = use_by_callers(self, call, use);
	return waits && use == FUTEX_USE_OTHER && wait_of(self, task)->futex.has_timeout
		       ? FUTEX_USE_TIMED
		       : use;
}

static struct episode episode_of(const struct futex_waits *self, const struct task *task,
				 int64_t end_ns)
{
	const struct thread_wait *wait = wait_of(self, task);

	return (struct episode){
		.start_ns = wait->start_ns,
		.end_ns = end_ns,
		.label = self->label,
		.victim = wait->only_listed || is_timed_lock(self, task) ? task->tid : 0,
		.holder = wait->listed_owner,
		.class = WAIT_FUTEX,
		.futex_use = FUTEX_USE_MUTEX,
		.next_try_ns = wait->timeouts ? saturating_add(end_ns, LONGEST_PAUSE_NS) : 0,
	};
}

static bool covers_half(const struct hold *hold, int64_t start_ns, int64_t end_ns)
{
	return hold->tid &&
	       (MIN(hold->end_ns, end_ns) - MAX(hold->start_ns, start_ns)) * 2 > end_ns - start_ns;
}

/* A wait needs no episode if its sleep says it all: one try, ended by the holder. */
static bool find_episode(const struct futex_waits *self, const struct task *task,
			 struct episode *episode)
{
	const struct thread_wait *wait = wait_of(self, task);
	const struct hold *hold = &wait->word->longest;
	bool is_lock = use_of(self, task) == FUTEX_USE_MUTEX;

	*episode = episode_of(self, task, wait->tried_ns);
	if (!covers_half(hold, wait->start_ns, wait->tried_ns) || hold->tid == task->tid ||
	    (!is_lock && wait->timeouts == 1 &&
	     wait->tried_ns - wait->start_ns > LONGEST_ONLY_TRY_NS))
		return episode->victim || episode->holder;
	episode->holder = hold->tid;
	episode->end_ns = MIN(episode->end_ns, hold->end_ns);
	episode->next_try_ns = 0;
	if (is_lock)
		return episode->victim || task->wake.id != hold->tid;
	episode->futex_use = FUTEX_USE_UNKNOWN;
	episode->victim = task->tid;
	return wait->timeouts;
}

static void leave_word(struct futex_waits *self, struct thread_wait *wait)
{
	if (wait->word && !--wait->word->waiters)
		free(map_remove(&self->words, wait->word->process, wait->word->address));
	*wait = (struct thread_wait){ 0 };
}

static void end_wait(struct futex_waits *self, const struct task *task)
{
	struct thread_wait *wait = wait_of(self, task);
	struct episode episode;

	if (wait->word && !wait->in_call && find_episode(self, task, &episode)) {
		track_open(self->track, task, -1, episode);
		track_close(self->track, task, -1, episode.end_ns);
	} else if (wait->futex.has_timeout || wait->listed_owner) {
		track_close(self->track, task, -1, -1);
	}
	leave_word(self, wait);
}

static void take_wake(struct futex_waits *self, const struct call *call,
		      const struct futex_call *futex)
{
	struct word *word =
		map_get(&self->words, process_key(call->task, futex), futex->address / 8);

	if (!word)
		return;
	/* A mutex is handed to one thread. */
	if (futex->wakes_all)
		mark_counter(self, counter_key(call->task, futex, FUTEX_WAIT));

	int64_t held_ns = call->start_ns - word->since_ns;
	int64_t longest_ns = word->longest.end_ns - word->longest.start_ns;

	if (held_ns >= SHORTEST_HOLD_NS &&
	    (held_ns > longest_ns || call->start_ns - word->longest.end_ns > longest_ns))
		word->longest = (struct hold){ word->since_ns, call->start_ns, call->task->tid };
	word->since_ns = call->start_ns;
}

static void begin_wait(struct futex_waits *self, const struct call *call,
		       const struct futex_call *futex)
{
	struct thread_wait *wait = wait_of(self, call->task);
	uint64_t process = process_key(call->task, futex), address = futex->address / 8;
	struct word *word = map_get(&self->words, process, address);

	if (!word) {
		map_put(&self->words, process, address, word = xmalloc(sizeof(*word)));
		*word = (struct word){ process, address, .since_ns = call->start_ns };
	}
	if (wait->word != word || wait->in_call) {
		word->waiters++;
		end_wait(self, call->task);
		*wait = (struct thread_wait){ word, .start_ns = call->start_ns };
	}
	wait->futex = *futex;
	wait->in_call = true;
	if (futex->use == FUTEX_USE_OTHER)
		mark_counter(self, counter_key(call->task, futex, futex->command));
	if (is_timed_lock(self, call->task))
		track_open(self->track, call->task, -1,
			   episode_of(self, call->task, EPISODE_UNFINISHED));
}

static void apply_listing(struct futex_waits *self, const struct task *task, struct listing listing)
{
	struct thread_wait *wait = wait_of(self, task);

	if (!wait->only_listed && (futex_waits_use(self, task, NULL) != FUTEX_USE_MUTEX ||
				   wait->futex.address != listing.address)) {
		wait->early = listing;
		return;
	}
	wait->listed_owner = listing.owner;

	struct episode episode = episode_of(self, task, EPISODE_UNFINISHED);

	/* Its call may be older than the window. */
	episode.start_ns = MAX(episode.start_ns,
			       MIN(self->model->shed_end_ns[GAP_ALL_EVENTS], listing.time_ns));
	track_open(self->track, task, -1, episode);
}

/*
 * Ruby sleeps on the condition on which it then waits for the interpreter. So one that has run out
 * is only tried again with a timeout, and with no reading or writing in between.
 */
static bool has_given_up(const struct futex_waits *self, const struct call *call,
			 const struct futex_call *futex)
{
	const struct thread_wait *wait = wait_of(self, call->task);

	if (call->start_ns - wait->tried_ns > LONGEST_PAUSE_NS)
		return true;
	if (is_timed_lock(self, call->task))
		return false;
	return call->class == CALL_READ || call->class == CALL_WRITE ||
	       (futex->does == FUTEX_DOES_WAIT && futex->address / 8 == wait->word->address &&
		!futex->has_timeout);
}

static void take_entry(void *context, const struct call *call)
{
	struct futex_waits *self = context;
	const struct thread_wait *wait = wait_of(self, call->task);
	struct futex_call futex = futex_call_of(call);
	struct listing early = wait->early;

	if (wait->word && (wait->in_call || has_given_up(self, call, &futex)))
		end_wait(self, call->task);
	if (futex.does == FUTEX_DOES_WAKE)
		take_wake(self, call, &futex);
	/* Between two tries of a condition, a thread may have to wait for its mutex. */
	if (futex.does == FUTEX_DOES_WAIT &&
	    !(wait->word && futex.use == FUTEX_USE_MUTEX && !futex.has_timeout &&
	      wait->futex.use == FUTEX_USE_OTHER))
		begin_wait(self, call, &futex);
	if (early.owner && call->start_ns < early.time_ns)
		apply_listing(self, call->task, early);
}

static void take_return(void *context, const struct call *call)
{
	struct futex_waits *self = context;
	struct thread_wait *wait = wait_of(self, call->task);
	struct episode episode;

	if (likely(!wait->in_call))
		return;
	wait->in_call = false;
	wait->tried_ns = call->end_ns;
	if (is_timed_lock(self, call->task) &&
	    !futex_is_lock(use_by_callers(self, call, FUTEX_USE_MUTEX)))
		mark_counter(self, counter_key(call->task, &wait->futex, wait->futex.command));
	/* Whoever woke it had the lock last, which may not be who had it when it was listed. */
	if (!call->error && wait->listed_owner) {
		wait->listed_owner = 0;
		track_close(self->track, call->task, -1, -1);
	}
	if (call->error != ETIMEDOUT || (!is_timed_lock(self, call->task) &&
					 call->end_ns - call->start_ns > LONGEST_EAGER_TRY_NS)) {
		end_wait(self, call->task);
		return;
	}
	wait->timeouts++;
	if (find_episode(self, call->task, &episode))
		track_open(self->track, call->task, -1, episode);
}

static void take_owner(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	enum {
		WAITER,
		ADDRESS,
		OWNER
	};
	struct futex_waits *self = context;
	const struct note *note = event->note;

	if (!(task = model_find(self->model, tid_from(note_number(note, WAITER)))))
		return;

	if (task->state == TASK_UNKNOWN && task->cpu < 0)
		*wait_of(self, task) =
			(struct thread_wait){ .start_ns = task->since_ns, .only_listed = true };
	apply_listing(self, task,
		      (struct listing){ time_ns, strtoull(note->field[ADDRESS], NULL, 16),
					MAX(tid_from(note_number(note, OWNER)), 0) });
}

static void take_first_interval(void *context, const struct interval *interval)
{
	struct futex_waits *self = context;
	struct thread_wait *wait = wait_of(self, interval->task);

	if (!wait->only_listed)
		return;
	track_close(self->track, interval->task, -1,
		    model_slept_from_start(self->model, interval) ? interval->end_ns : -1);
	*wait = (struct thread_wait){ 0 };
}

static void take_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct futex_waits *self = context;
	const struct task *task = model_task_of(self->model, event);

	(void)time_ns;
	if (task)
		end_wait(self, task);
}

static void retire(void *context, struct task *task)
{
	leave_word(context, wait_of(context, task));
}

static void free_waits(void *context)
{
	struct futex_waits *self = context;

	map_clear(&self->words, NULL);
	free(self);
}

struct futex_waits *futex_waits_new(struct model *model, struct tracks *tracks)
{
	struct futex_waits *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->syscalls = model_syscalls(model);
	self->code_log = model_code_log(model);
	model_observe(model, &(struct observer){ .self = self, .free = free_waits });
	if (!syscalls_may_exist(self->syscalls))
		return self;
	self->track = track_new(tracks, &(struct track_spec){ TRACK_THREAD, .states = ~0U });
	self->slot = model_reserve(model, sizeof(struct thread_wait));
	self->label = trace_string(model->trace, "waiting on a futex");
	syscalls_listen_to_entries(self->syscalls, take_entry, self);
	syscalls_listen_to_class(self->syscalls, CALL_OTHER, take_return, self);
	model_subscribe(model, "scan/futex_owner", take_owner, self);
	model_observe(model, &(struct observer){ .self = self,
						 .kinds = KIND(EVENT_EXIT),
						 .event = take_exit,
						 .states = STATE(TASK_UNKNOWN),
						 .interval = take_first_interval,
						 .retire = retire });
	return self;
}
