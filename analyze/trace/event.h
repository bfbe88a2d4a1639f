/* One trace event, the same whichever tracer and kernel it came from. */
#pragma once

#include "analyze/trace/stack.h"
#include "common/bytes.h"
#include "common/prio.h"

#define TID_UNKNOWN (-1)
#define MAX_TID (1 << 22) /* PID_MAX_LIMIT; inputs turn anything else into TID_UNKNOWN */
#define MAX_TIME_NS                                                                                \
	(INT64_C(1) << 62) /* times are from 0 to this, so differences cannot overflow */
#define SYSCALL_ARGS 6

enum event_kind {
	EVENT_OTHER,     /* only its fields say anything */
	EVENT_DUPLICATE, /* what a second instance recorded too: listed, but never measured */
	EVENT_SWITCH,
	EVENT_WAKEUP,
	EVENT_NEW_TASK,
	EVENT_RENAME,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_STACK,          /* belongs to the event before it on its CPU */
	EVENT_BLOCKED_REASON, /* where a thread was blocked, as Android's kernels tell */
	EVENT_MARKER,
	EVENT_IRQ_ENTRY,
	EVENT_IRQ_EXIT,
	EVENT_SOFTIRQ_RAISE,
	EVENT_SOFTIRQ_ENTRY,
	EVENT_SOFTIRQ_EXIT,
	EVENT_TIMER,
	EVENT_SYSCALL_ENTRY,
	EVENT_SYSCALL_EXIT,
	EVENT_PATH, /* the file name of the system call that this thread is entering */
	EVENT_BLOCK,
	EVENT_INODE_DIRTY,
	EVENT_WRITEBACK_BEGIN,
	EVENT_WRITEBACK_END,
	EVENT_PAGE_ALLOC,
	EVENT_PAGE_FREE,
	EVENT_OVERHEAD,  /* a Feather-Trace record */
	EVENT_TASK_INFO, /* from /proc or a state dump */
	EVENT_FD_INFO,
	EVENT_SCAN, /* any other note on what /proc held; see subscriptions.h */
	EVENT_GAP,  /* delivered at the gap's start, before anything that it could have changed */
	EVENT_CODE, /* a user stack, ahead of its time; see code.h */
	EVENT_TICK, /* only moves the time on */
	EVENT_KINDS,
};

/* A set of kinds. */
typedef uint64_t kind_set;
#define KIND(kind) (UINT64_C(1) << (kind))
#define SYSCALL_KINDS (KIND(EVENT_SYSCALL_ENTRY) | KIND(EVENT_SYSCALL_EXIT))
#define ALL_KINDS (KIND(EVENT_KINDS) - 1)

enum context {
	CONTEXT_UNKNOWN,
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
};

/* How a thread leaves its CPU. */
enum leaving {
	LEAVES_RUNNABLE,
	LEAVES_SLEEPING, /* interruptible, parked or idle */
	LEAVES_STOPPED,  /* by a signal or a debugger */
	LEAVES_BLOCKED,  /* uninterruptible */
	LEAVES_DEAD,
	LEAVES_UNSEEN, /* the trace does not say who left, and gives thread 0 */
};

enum wakeup_step {
	WAKEUP_WAKING, /* sched_waking */
	WAKEUP_WOKEN,  /* sched_wakeup */
	WAKEUP_NEW,    /* sched_wakeup_new */
};

enum timer_step {
	TIMER_START,
	TIMER_EXPIRE, /* its callback begins */
	TIMER_RETURN,
	TIMER_WAKE, /* all of those and a wakeup in one, as a light recording has them */
};

enum block_step {
	BLOCK_QUEUE, /* a bio, in its submitter's context */
	BLOCK_GET_REQUEST,
	BLOCK_BACK_MERGE,
	BLOCK_FRONT_MERGE,
	BLOCK_REQUEST_MERGE,
	BLOCK_INSERT,
	BLOCK_ISSUE,
	BLOCK_REQUEUE,
	BLOCK_COMPLETE,
};

enum fd_class {
	FD_OTHER,
	FD_DISK,
	FD_NETWORK,
};

enum gap_scope {
	GAP_ALL_EVENTS,
	GAP_SYSCALLS, /* the ring held nothing but system calls */
};

/* Interrupts that have no number. */
#define IRQ_LOCAL_TIMER (-1)
#define IRQ_UNKNOWN (-2)
#define IRQ_IPI (-3)
#define IRQ_NMI (-4)

/* A thread's name, padded with zeros; empty when the trace does not give it. */
struct comm {
	char text[16];
};

enum field_kind {
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_TEXT,
	FIELD_LIST,
};

/* Valid during the visit only. */
struct field {
	const char *name;
	enum field_kind kind;
	uint64_t number;
	const char *text;
	const struct field *items;
	size_t item_count;
};

struct code_stack;
struct event;
struct trace;
typedef void field_visitor(void *context, const struct field *field);

/* Every event in a trace.dat needs a system, so an export makes up this one. */
#define MADE_UP_SYSTEM "other"

static inline bool system_is_known(const char *system)
{
	return *system && strcmp(system, MADE_UP_SYSTEM) != 0;
}

/* What all events of one tracepoint share. It lives until the input is closed. */
struct event_type {
	const char *system; /* "" if the trace does not say; see system_is_known() */
	const char *name;
	uint32_t index; /* set by trace_add_type(); counts from 0 */
	bool lacks_cpu; /* its events give CPU 0 */
	/* The tracefs format file, when `raw` is an ftrace payload in the trace's byte order. */
	const char *format;
	void (*visit_fields)(const struct event *event, field_visitor *visit, void *context);
	/* Visits only the fields of this name, for speed. May be NULL. */
	void (*visit_field)(const struct event *event, const char *name, field_visitor *visit,
			    void *context);
	/* Likewise for event_number(). False if NAME is no plain number. May be NULL. */
	bool (*read_number)(const struct event *event, const char *name, uint64_t *number);
	/* Appends the fields as the kernel would print them. May be NULL. */
	void (*describe)(const struct event *event, struct bytes *out);
};

/*
 * An event has no time of its own, so that a payload that repeats is decoded once. It and the text
 * that it points to are valid until the next read from its input: intern what you keep.
 */
struct event {
	uint8_t kind;    /* enum event_kind */
	uint8_t context; /* enum context */
	int16_t cpu;     /* below MAX_CPUS, never negative */
	int32_t tid;     /* the thread on the CPU, or TID_UNKNOWN */
	/* NULL for what is not in the trace as an event: gaps, ticks and notes. */
	const struct event_type *type;
	union {
		/* An event takes two whole cache lines, and most reports read only the first. */
		uint8_t details[96];
		struct {
			int32_t prev_tid, next_tid; /* never TID_UNKNOWN */
			int16_t prev_prio, next_prio;
			uint8_t leaving; /* enum leaving */
			struct comm prev_comm, next_comm;
		} sched_switch;
		struct {
			int32_t tid, target_cpu; /* target_cpu may be -1 */
			int16_t prio;
			uint8_t step; /* enum wakeup_step */
			struct comm comm;
		} wakeup;
		/* EVENT_NEW_TASK, EVENT_RENAME, EVENT_EXEC, EVENT_EXIT and EVENT_TASK_INFO */
		struct {
			int32_t tid;
			int32_t pid;     /* or TID_UNKNOWN */
			int32_t old_tid; /* before an exec */
			bool has_flags;  /* of a new task */
			uint64_t clone_flags;
			bool kernel_thread; /* information only, like the next three */
			bool user_thread;   /* neither is set if the trace does not say */
			bool has_affinity;
			bool confined; /* may run on recorded CPUs alone */
			char state;    /* its letter in /proc, or 0 */
			struct comm comm;
		} task;
		const struct stack *stack; /* as recorded; symbolizer.h names its frames */
		struct {
			int32_t tid;
			const struct stack *stack;
		} blocked;
		/* EVENT_MARKER and EVENT_PATH. Not terminated. */
		struct {
			const char *text;
			uint32_t length;
		} string;
		/* Hard and soft; `number` is a softirq's vector. */
		struct {
			int32_t number;
			const char *name; /* interned; may be NULL */
		} irq;
		/* Its times are by the timer's own clock. */
		struct {
			uint8_t step; /* enum timer_step */
			int32_t wakee;
			uint64_t id;
			int64_t earliest_ns, latest_ns; /* they differ by the slack */
			int64_t now_ns;                 /* when the kernel found it due */
		} timer;
		/* Raw events have a number only; named ones may lack it (-1). */
		struct {
			int32_t number;
			uint8_t arg_count;
			const char *name; /* interned, without "sys_"; may be NULL */
			const char *path; /* not terminated; may be NULL */
			uint32_t path_length;
			int64_t result;
			uint64_t args[SYSCALL_ARGS];
		} syscall;
		struct {
			uint8_t step;    /* enum block_step */
			uint32_t device; /* major << 20 | minor */
			uint64_t sector;
			uint32_t sectors;
			int32_t error;
			char rwbs[12];
		} block;
		/* EVENT_INODE_DIRTY and EVENT_WRITEBACK_* */
		struct {
			uint32_t device; /* of the whole disk; 0 if it is none */
			uint64_t number;
		} inode;
		uint32_t page_order;
		const struct note *note; /* EVENT_SCAN */
		struct {
			uint64_t timestamp; /* or the value, in a single-value record */
			uint32_t sequence;
			uint8_t id, task_type;
			bool interrupted;
		} overhead;
		struct {
			int32_t pid, fd;
			bool close_on_exec;
			uint8_t class; /* enum fd_class */
			const char *path;
		} fd;
		struct {
			int64_t end_ns;
			int64_t lost;  /* -1 if unknown */
			uint8_t scope; /* enum gap_scope */
		} gap;
		struct {
			int64_t time_ns;
			/* On the reports' thread. A new reference, or NULL if there is no stack. */
			struct code_stack *(*read)(struct trace *trace, const struct event *event);
		} code;
	};
	const void *raw; /* for the type's functions */
	uint32_t raw_size;
};

struct timed_event {
	int64_t time_ns;
	const struct event *event;
};

/* At most LENGTH bytes of TEXT, up to its first NUL. */
static inline struct comm comm_from(const char *text, size_t length)
{
	struct comm comm = { { 0 } };

	memcpy(comm.text, text, strnlen(text, MIN(length, sizeof(comm.text) - 1)));
	return comm;
}

static inline int32_t tid_from(int64_t number)
{
	return number >= 0 && number < MAX_TID ? (int32_t)number : TID_UNKNOWN;
}
