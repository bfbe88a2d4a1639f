/*
 * The one model of what every thread and CPU is doing. It sees all events and accounts for every
 * nanosecond of every thread. Passes observe it, as do the trackers in the folders below.
 */
#pragma once

#include "analyze/model/tasks.h"

/* The time that a thread spent in one state. Its intervals tile its time in the trace. */
struct interval {
	struct task *task;
	int64_t start_ns, end_ns;
	uint8_t state; /* enum task_state */
	/* Missing events could have changed it: count it as discarded, and its time as unknown. */
	bool damaged;
	bool preempted;            /* runnable without having slept */
	bool stopped;              /* a sleep that a signal or a debugger imposed */
	int16_t cpu;               /* where it ran, went to sleep, or went on to run */
	struct wake wake;          /* what ended a sleep or began a wait for the CPU */
	const struct stack *stack; /* of a sleep, from stack_by_function(); may be NULL */
};

struct irq_interval {
	int64_t start_ns, end_ns;
	int64_t raised_ns; /* of a softirq; -1 if unknown */
	bool soft;
	int16_t cpu;
	int32_t number;
	const char *name; /* interned; may be NULL */
};

/* The beginnings and ends that made no pair, since the start of the trace. See pairing.h. */
struct pairing {
	int64_t without_begin, without_end, across_gap;
};

struct open_interval {
	int64_t start_ns;
	bool open;
};

#define SOFTIRQ_VECTORS 16
#define NET_RX_SOFTIRQ 3

struct cpu {
	struct task *current; /* NULL if unknown or idle */
	bool idle;            /* known to be idle */
	bool seen;
	bool hardirq_is_timer;
	int64_t since_ns;     /* of `current` or `idle` */
	int64_t gap_end_ns;   /* of the latest gap that has begun on this CPU */
	int32_t awaits_stack; /* the thread that has just gone to sleep here, or 0 */
	struct open_interval hardirq, softirq;
	int32_t hardirq_number, softirq_vector;
	const char *hardirq_name;
	int64_t softirq_raised_ns;
	/* The thread whose own packet raised NET_RX, as on loopback; otherwise 0. */
	int32_t pending_sender, softirq_sender;
};

/* Softirqs that await their entry. Few events need them, so they are no part of a struct cpu. */
struct raises {
	struct open_interval by_vector[SOFTIRQ_VECTORS];
};

/* Every member may be left out. */
struct observer {
	void *self;
	kind_set kinds;
	/* Called after the model has taken the event in. */
	void (*event)(void *self, int64_t time_ns, const struct event *event);
	unsigned states; /* a set of STATE(); 0 means all */
	void (*interval)(void *self, const struct interval *interval);
	/* A CPU has left the idle thread. */
	void (*idle)(void *self, int cpu, int64_t start_ns, int64_t end_ns);
	void (*irq)(void *self, const struct irq_interval *interval);
	/* The task is about to be freed, unless it is held: free what you hung on it. */
	void (*retire)(void *self, struct task *task);
	/* Calls string_mark() for each transient string that it holds. */
	void (*mark)(void *self, struct string_table *strings);
	/* Called last, when the model is freed. */
	void (*free)(void *self);
};

#define STATE(state) (1U << (state))

/* Functions of one type, each with its context, that are called in the order of their adding. */
#define LISTENERS(function_type)                                                                   \
	VECTOR(struct {                                                                            \
		__typeof__(function_type) *call;                                                   \
		void *context;                                                                     \
	})

#define listeners_add(list, function, its_context)                                                 \
	(*vector_push(list) = (__typeof__(*(list)->at)){ function, its_context })

#define listeners_call(list, ...)                                                                  \
	for (size_t next_ = 0; next_ < (list)->count; next_++)                                     \
	(list)->at[next_].call((list)->at[next_].context, __VA_ARGS__)

typedef void interval_listener(void *context, const struct interval *interval);
typedef void event_listener(void *context, int64_t time_ns, const struct event *event);
typedef void idle_listener(void *context, int cpu, int64_t start_ns, int64_t end_ns);
typedef void irq_listener(void *context, const struct irq_interval *interval);
typedef void task_prefetcher(void *context, const struct task *task);

struct model;
typedef void *tracker_constructor(struct model *model);

struct tracker {
	tracker_constructor *create;
	void *self;
};

/* Where the events contradict each other, although no loss was reported. */
struct holes {
	int64_t count, total_ns;
	struct cpuset cpus;
};

/* Where a light recording stands. A time that has not come is MAX_TIME_NS. */
struct windows {
	unsigned parts;  /* that are shed now */
	int64_t edge_ns; /* when that last changed; or 0 */
	int64_t shed_ns; /* for how long any was, before that */
	int64_t timers_since_ns;
	int64_t counted_since_ns; /* before that, the watch missed requests */
	/* It had all detail from the first. From the second the watch told of requests, and then
	 * detail was shed. */
	int64_t complete_since_ns, watched_since_ns, first_shed_ns;
	kind_set ever_shed_kinds;
	bool has_untraced_request; /* it is unanswered, and nothing shows who has it */
	id_list exited;
};

/* Observers may read the first group. */
struct model {
	struct trace *trace;
	int64_t now_ns;
	int64_t gap_end_ns[2];  /* by enum gap_scope: the latest end of any gap that has begun */
	int64_t shed_end_ns[2]; /* likewise of the times between a light recording's windows */
	kind_set shed_kinds;
	struct windows windows;
	struct cpu *cpus; /* MAX_CPUS of them */
	int cpu_limit;    /* above the highest CPU seen */
	struct pairing irq_pairing;
	/* Of a trace of some threads or CPUs: by tid, who also ran out of its sight. Else NULL. */
	const bool *elusive;
	bool lacks_context; /* an event did not say whether an interrupt caused it */
	bool shows_timer_interrupts;

	struct raises *raises; /* by CPU */
	struct task **by_tid;  /* MAX_TID of them; only the pages in use take memory */
	struct map processes;  /* by pid */
	int32_t tid_limit, living;
	VECTOR(struct task *) dead;
	size_t oldest_dead;
	VECTOR(struct observer) observers;
	LISTENERS(interval_listener) listeners[TASK_STATES];
	LISTENERS(event_listener) event_listeners[EVENT_KINDS];
	LISTENERS(idle_listener) idle_listeners;
	LISTENERS(irq_listener) irq_listeners;
	kind_set observed_kinds;
	VECTOR(struct tracker) trackers;
	LISTENERS(task_prefetcher) prefetchers;
	size_t task_size, arena_size; /* the first is with the slots */
	bool has_late_stacks; /* that of a long sleep comes in the course of it, on any CPU */
	bool has_waking, prefetches_payloads;
	int cpus_seen;

	/* For the replay's remarks. */
	struct holes holes;
	struct cpuset untraced_cpus;
};

struct model *model_new(struct trace *trace);
void model_free(struct model *model);

/* Observers are called in the order in which they were added. */
void model_observe(struct model *model, const struct observer *observer);
/* Before the first event: adds SIZE bytes, which start as zeros, to every task. */
struct task_slot model_reserve(struct model *model, size_t size);

/*
 * A tracker follows one concept, such as system calls, for every pass that asks. This returns what
 * CREATE made for this model, and calls it the first time, which must be before the first event.
 * A tracker is freed by the `free` of its observer.
 */
void *model_tracker(struct model *model, tracker_constructor *create);

void model_take_events(struct model *model, const struct timed_event *events, size_t count);

/* NULL for the idle thread and for ids not seen. The dead are still found for a while. */
static inline struct task *model_find(const struct model *model, int32_t tid)
{
	return tid > 0 ? model->by_tid[tid] : NULL;
}

/* For model_task_of(), where the model has another thread on that CPU. */
struct task *model_task_by_id(struct model *model, const struct event *event);

/* The thread on the event's CPU. NULL if that is the idle thread, or unknown. */
static inline struct task *model_task_of(struct model *model, const struct event *event)
{
	struct task *current = model->cpus[event->cpu].current;

	return likely(current && current->tid == event->tid) || event->tid == TID_UNKNOWN
		       ? current
		       : model_task_by_id(model, event);
}

/* The thread or the interrupt that caused EVENT, as for a wakeup. */
struct wake model_origin(const struct model *model, const struct event *event);
/*
 * True if what seems to be a thread's wakeup may be that of an interrupt which hit the thread.
 * A trace of devices' interrupts proves nothing, since x86's timer has events of its own.
 */
static inline bool model_doubts_wakers(const struct model *model)
{
	return model->lacks_context && !model->shows_timer_interrupts;
}

/* Before any observer: lets the model follow the windows of a light recording. */
void model_follow_windows(struct model *model);
/* For how long a light recording has shed any part of its detail, up to END_NS. */
int64_t model_shed_ns(const struct model *model, int64_t end_ns);

/* True of the unknown time before a thread's first event, if that event woke it. */
bool model_slept_from_start(const struct model *model, const struct interval *interval);

/* The interval that TASK is in, cut off at END_NS. False if it is not alive. */
bool model_open_interval(const struct model *model, struct task *task, int64_t end_ns,
			 struct interval *interval);
/* Calls VISIT with that interval for each living thread, in the order of their ids. */
void model_visit_open(const struct model *model, int64_t end_ns, interval_listener *visit,
		      void *self);

/* Calls VISIT for each task that is not retired, living or dead. */
void model_visit_tasks(const struct model *model, void (*visit)(void *self, struct task *task),
		       void *self);

/* "NET_RX"; NULL for an unknown vector. */
const char *softirq_name(int32_t vector);
