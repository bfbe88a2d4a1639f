#include "analyze/input/tracepoints.h"

#include <fnmatch.h>

#include "common/hash.h"

#define WAKEUP_FIELDS "pid|tid", "comm", "prio", "target_cpu"
#define BLOCK_FIELDS "dev", "sector", "nr_sector", "rwbs", "error|errors"
#define TIMER_FIELDS "hrtimer", "softexpires", "expires", "now", "pid"
#define INODE_FIELDS "ino", "name"

/* Essential fields come first. */
static const struct tracepoint tracepoints[] = {
	{ "sched",
	  "sched_switch",
	  EVENT_SWITCH,
	  0,
	  { "prev_pid|prev_tid", "next_pid|next_tid", "prev_state", "prev_comm", "next_comm",
	    "prev_prio", "next_prio" } },
	{ "sched", "sched_waking", EVENT_WAKEUP, WAKEUP_WAKING, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup", EVENT_WAKEUP, WAKEUP_WOKEN, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup_new", EVENT_WAKEUP, WAKEUP_NEW, { WAKEUP_FIELDS } },
	{ "sched",
	  "sched_blocked_reason",
	  EVENT_BLOCKED_REASON,
	  0,
	  { "pid", "caller", "io_wait|iowait" } },
	{ "task", "task_newtask", EVENT_NEW_TASK, 0, { "pid", "comm", "clone_flags" } },
	{ "sched", "sched_process_fork", EVENT_NEW_TASK, 0, { "child_pid", "child_comm" } },
	{ "task", "task_rename", EVENT_RENAME, 0, { "pid", "newcomm" } },
	{ "sched", "sched_process_exec", EVENT_EXEC, 0, { "pid|tid", "comm", "old_pid|old_tid" } },
	{ "sched", "sched_process_exit", EVENT_EXIT, 0, { "pid|tid", "comm" } },
	{ "ftrace", "kernel_stack", EVENT_STACK, 0, { NULL } },
	{ "ftrace", "print", EVENT_MARKER, 0, { "buf" } },
	{ "irq", "irq_handler_entry", EVENT_IRQ_ENTRY, 0, { "irq", "name" } },
	{ "irq", "irq_handler_exit", EVENT_IRQ_EXIT, 0, { "irq" } },
	{ "irq_vectors", "local_timer_entry", EVENT_IRQ_ENTRY, IRQ_LOCAL_TIMER, { NULL } },
	{ "irq_vectors", "local_timer_exit", EVENT_IRQ_EXIT, IRQ_LOCAL_TIMER, { NULL } },
	{ "irq_vectors", "call_function_entry", EVENT_IRQ_ENTRY, IRQ_IPI, { NULL } },
	{ "irq_vectors", "call_function_exit", EVENT_IRQ_EXIT, IRQ_IPI, { NULL } },
	{ "irq_vectors", "call_function_single_entry", EVENT_IRQ_ENTRY, IRQ_IPI, { NULL } },
	{ "irq_vectors", "call_function_single_exit", EVENT_IRQ_EXIT, IRQ_IPI, { NULL } },
	{ "irq", "softirq_raise", EVENT_SOFTIRQ_RAISE, 0, { "vec" } },
	{ "irq", "softirq_entry", EVENT_SOFTIRQ_ENTRY, 0, { "vec" } },
	{ "irq", "softirq_exit", EVENT_SOFTIRQ_EXIT, 0, { "vec" } },
	{ "timer", "hrtimer_start", EVENT_TIMER, TIMER_START, { TIMER_FIELDS } },
	{ "timer", "hrtimer_expire_entry", EVENT_TIMER, TIMER_EXPIRE, { TIMER_FIELDS } },
	{ "timer", "hrtimer_expire_exit", EVENT_TIMER, TIMER_RETURN, { TIMER_FIELDS } },
	{ "slow", "timer_wake", EVENT_TIMER, TIMER_WAKE, { TIMER_FIELDS } },
	{ "*syscalls", "sys_enter", EVENT_SYSCALL_ENTRY, false, { "id" } },
	{ "*syscalls", "sys_exit", EVENT_SYSCALL_EXIT, false, { "id", "ret" } },
	{ "syscalls",
	  "sys_enter_*",
	  EVENT_SYSCALL_ENTRY,
	  true,
	  { "__syscall_nr|nr", "ret", "__filename_val|__pathname_val" } },
	{ "syscalls", "sys_exit_*", EVENT_SYSCALL_EXIT, true, { "__syscall_nr|nr", "ret" } },
	{ "lrec_*", "path_*", EVENT_PATH, 0, { "path" } },
	{ "paths", "open", EVENT_PATH, 0, { "path" } },
	{ "block", "block_bio_queue", EVENT_BLOCK, BLOCK_QUEUE, { BLOCK_FIELDS } },
	{ "block", "block_getrq", EVENT_BLOCK, BLOCK_GET_REQUEST, { BLOCK_FIELDS } },
	{ "block", "block_bio_backmerge", EVENT_BLOCK, BLOCK_BACK_MERGE, { BLOCK_FIELDS } },
	{ "block", "block_bio_frontmerge", EVENT_BLOCK, BLOCK_FRONT_MERGE, { BLOCK_FIELDS } },
	{ "block", "block_rq_merge", EVENT_BLOCK, BLOCK_REQUEST_MERGE, { BLOCK_FIELDS } },
	{ "block", "block_rq_insert", EVENT_BLOCK, BLOCK_INSERT, { BLOCK_FIELDS } },
	{ "block", "block_rq_issue", EVENT_BLOCK, BLOCK_ISSUE, { BLOCK_FIELDS } },
	{ "block", "block_rq_requeue", EVENT_BLOCK, BLOCK_REQUEUE, { BLOCK_FIELDS } },
	{ "block", "block_rq_complete", EVENT_BLOCK, BLOCK_COMPLETE, { BLOCK_FIELDS } },
	{ "block", "block_bio_complete", EVENT_BLOCK, BLOCK_COMPLETE, { BLOCK_FIELDS } },
	{ "writeback", "writeback_dirty_inode", EVENT_INODE_DIRTY, 0, { INODE_FIELDS } },
	{ "writeback", "writeback_single_inode_start", EVENT_WRITEBACK_BEGIN, 0, { INODE_FIELDS } },
	{ "writeback", "writeback_single_inode", EVENT_WRITEBACK_END, 0, { INODE_FIELDS } },
	{ "kmem", "mm_page_alloc", EVENT_PAGE_ALLOC, 0, { "order", "pfn|page" } },
	{ "kmem", "mm_page_free", EVENT_PAGE_FREE, 0, { "order" } },
};

const struct state_bits modern_state_bits = {
	.sleeping = 0x01 | 0x04 | 0x08 | 0x40 | 0x80,
	.stopped = 0x04 | 0x08,
	.blocked = 0x02,
	.dead = 0x10 | 0x20,
};

void state_bits_add(struct state_bits *bits, char letter, uint64_t mask)
{
	if (letter == 'T' || letter == 't')
		bits->stopped |= mask;
	if (letter == 'D')
		bits->blocked |= mask;
	else if (letter == 'N')
		bits->no_load |= mask;
	else if (letter == 'X' || letter == 'Z' || letter == 'x')
		bits->dead |= mask;
	else if (letter && strchr("STtPIKW", letter))
		bits->sleeping |= mask;
}

const struct tracepoint *tracepoint_find(const char *system, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		const char *pattern = tracepoints[i].name;
		size_t length = strcspn(pattern, "*");

		if (strncmp(pattern, name, length) == 0 && !pattern[length] == !name[length] &&
		    (!system_is_known(system) || fnmatch(tracepoints[i].system, system, 0) == 0))
			return &tracepoints[i];
	}
	return NULL;
}

int tracepoint_field(const struct tracepoint *tracepoint, const char *name, size_t length)
{
	for (int i = 0; i < TRACEPOINT_FIELDS && tracepoint->fields[i]; i++) {
		for (const char *next = tracepoint->fields[i];; next++) {
			size_t size = strcspn(next, "|");

			if (size == length && memcmp(next, name, length) == 0)
				return i;
			next += size;
			if (!*next)
				break;
		}
	}
	return -1;
}

static int32_t tid_of(const struct value *value)
{
	return value->present ? tid_from(value->number) : TID_UNKNOWN;
}

static int32_t int_of(const struct value *value, int32_t missing)
{
	return value->present ? (int32_t)value->number : missing;
}

static int16_t prio_of(const struct value *value)
{
	return (int16_t)(value->present ? value->number : PRIO_UNKNOWN);
}

static struct comm comm_of(const struct value *value)
{
	return value->text ? comm_from(value->text, value->length) : (struct comm){ { 0 } };
}

static enum leaving leaving_of(const struct value *value, const struct state_bits *bits)
{
	struct state_bits letters = { 0 };
	uint64_t state = (uint64_t)value->number;

	if (value->text) {
		for (size_t i = 0; i < value->length; i++)
			state_bits_add(&letters, value->text[i], 1);
		/* Old kernels show a preempted thread's own state, followed by a plus. */
		state = !memchr(value->text, '+', value->length);
		bits = &letters;
	}
	return leaving_from_bits(state, bits);
}

static bool fill_switch(const struct value *values, const struct state_bits *bits,
			struct event *event)
{
	event->sched_switch.prev_tid = tid_of(&values[0]);
	event->sched_switch.next_tid = tid_of(&values[1]);
	event->sched_switch.leaving = (uint8_t)leaving_of(&values[2], bits);
	event->sched_switch.prev_comm = comm_of(&values[3]);
	event->sched_switch.next_comm = comm_of(&values[4]);
	event->sched_switch.prev_prio = prio_of(&values[5]);
	event->sched_switch.next_prio = prio_of(&values[6]);
	return event->sched_switch.prev_tid != TID_UNKNOWN &&
	       event->sched_switch.next_tid != TID_UNKNOWN && values[2].present;
}

static bool fill_wakeup(int step, const struct value *values, struct event *event)
{
	event->wakeup.step = (uint8_t)step;
	event->wakeup.tid = tid_of(&values[0]);
	event->wakeup.comm = comm_of(&values[1]);
	event->wakeup.prio = prio_of(&values[2]);
	event->wakeup.target_cpu = int_of(&values[3], -1);
	return event->wakeup.tid != TID_UNKNOWN;
}

static bool fill_task(enum event_kind kind, const struct value *values, struct event *event)
{
	memset(&event->task, 0, sizeof(event->task));
	/* Some kernels leave the id out of task_rename, where a thread mostly renames itself. */
	event->task.tid =
		values[0].present || kind != EVENT_RENAME ? tid_of(&values[0]) : event->tid;
	event->task.pid = TID_UNKNOWN;
	event->task.comm = comm_of(&values[1]);
	event->task.old_tid = kind == EVENT_EXEC ? tid_of(&values[2]) : TID_UNKNOWN;
	event->task.has_flags = kind == EVENT_NEW_TASK && values[2].present;
	event->task.clone_flags = event->task.has_flags ? (uint64_t)values[2].number : 0;
	return event->task.tid != TID_UNKNOWN;
}

/* The event names only the function that called the scheduler, and whether that was for I/O. */
static bool fill_blocked(struct trace *trace, const struct value *values, struct event *event)
{
	const struct value *caller = &values[1];
	const struct frame *frames[2];
	size_t depth = 0;

	if (values[2].number)
		frames[depth++] = frame_named(&trace->stacks,
					      location_named(trace_string(trace, "io_schedule")));
	if (caller->text) {
		const char *offset = memchr(caller->text, '+', caller->length);
		size_t length = offset ? (size_t)(offset - caller->text) : caller->length;

		frames[depth++] = frame_named(
			&trace->stacks, location_named(trace_intern(trace, caller->text, length)));
	} else if (caller->number) {
		frames[depth++] =
			frame_at(&trace->stacks, &trace->kernel_image, (uint64_t)caller->number);
	}
	event->blocked.tid = tid_of(&values[0]);
	event->blocked.stack = stack_intern(&trace->stacks, frames, depth);
	return event->blocked.tid > 0;
}

static bool fill_string(const struct value *value, struct event *event)
{
	size_t length = value->text ? strnlen(value->text, value->length) : 0;

	event->string.text = value->text;
	event->string.length = (uint32_t)(length - (length && value->text[length - 1] == '\n'));
	return value->text;
}

/* One without a number is named after its event. */
static bool fill_irq(struct trace *trace, const struct tracepoint *tracepoint,
		     const struct value *values, struct event *event)
{
	const char *name = tracepoint->name;

	if (tracepoint->variant) {
		event->irq.number = tracepoint->variant;
		event->irq.name = trace_intern(trace, name, (size_t)(strrchr(name, '_') - name));
		return true;
	}
	event->irq.number = int_of(&values[0], 0);
	event->irq.name =
		values[1].text ? trace_intern(trace, values[1].text, values[1].length) : NULL;
	return values[0].present;
}

static int64_t time_of(const struct value *value)
{
	return value->present ? MAX(MIN(value->number, MAX_TIME_NS), 0) : 0;
}

/* In text, an address may not look like a number. */
static bool fill_timer(int step, const struct value *values, struct event *event)
{
	const struct value *id = &values[0];

	event->timer.step = (uint8_t)step;
	event->timer.id = id->text ? XXH3_64bits(id->text, id->length) : (uint64_t)id->number;
	event->timer.earliest_ns = time_of(&values[1]);
	event->timer.latest_ns = MAX(time_of(&values[2]), event->timer.earliest_ns);
	event->timer.now_ns = time_of(&values[3]);
	event->timer.wakee = tid_of(&values[4]);
	return (step == TIMER_WAKE || id->present) &&
	       (step == TIMER_RETURN || values[step == TIMER_START ? 1 : 3].present);
}

static bool fill_syscall(bool named, const struct value *values, struct event *event)
{
	const struct value *path = &values[2];

	memset(&event->syscall, 0, sizeof(event->syscall));
	event->syscall.number = int_of(&values[0], -1);
	event->syscall.result = values[1].present ? values[1].number : 0;
	event->syscall.path = path->text;
	event->syscall.path_length = path->text ? (uint32_t)strnlen(path->text, path->length) : 0;
	return named || values[0].present;
}

static bool fill_block(int step, const struct value *values, struct event *event)
{
	const struct value *rwbs = &values[3];

	memset(&event->block, 0, sizeof(event->block));
	event->block.step = (uint8_t)step;
	event->block.device = (uint32_t)values[0].number;
	event->block.sector = (uint64_t)values[1].number;
	event->block.sectors = (uint32_t)values[2].number;
	event->block.error = int_of(&values[4], 0);
	if (rwbs->text)
		memcpy(event->block.rwbs, rwbs->text,
		       strnlen(rwbs->text, MIN(rwbs->length, sizeof(event->block.rwbs) - 1)));
	return values[0].present && values[1].present && values[2].present;
}

/* The backing device of a disk is named "MAJOR:MINOR". */
static bool fill_inode(const struct value *values, struct event *event)
{
	struct comm name = comm_of(&values[1]);
	char *colon;
	uint64_t major = strtoul(name.text, &colon, 10);

	event->inode.number = (uint64_t)values[0].number;
	event->inode.device = *colon == ':' ? device_from(major, strtoul(colon + 1, NULL, 10)) : 0;
	return values[0].present;
}

/* A failed allocation is traced too, without a page. */
static bool fill_pages(const struct value *values, struct event *event)
{
	event->page_order = (uint32_t)values[0].number;
	return values[0].present && event->page_order < 32 &&
	       !(values[1].present && (values[1].number == -1 || values[1].number == UINT32_MAX));
}

static bool fill(struct trace *trace, const struct tracepoint *tracepoint,
		 const struct value *values, const struct state_bits *bits, struct event *event)
{
	switch (tracepoint->kind) {
	case EVENT_SWITCH:
		return fill_switch(values, bits, event);
	case EVENT_WAKEUP:
		return fill_wakeup(tracepoint->variant, values, event);
	case EVENT_NEW_TASK:
	case EVENT_RENAME:
	case EVENT_EXEC:
	case EVENT_EXIT:
	case EVENT_TASK_INFO:
		return fill_task(tracepoint->kind, values, event);
	case EVENT_BLOCKED_REASON:
		return fill_blocked(trace, values, event);
	case EVENT_MARKER:
	case EVENT_PATH:
		return fill_string(&values[0], event);
	case EVENT_IRQ_ENTRY:
	case EVENT_IRQ_EXIT:
	case EVENT_SOFTIRQ_RAISE:
	case EVENT_SOFTIRQ_ENTRY:
	case EVENT_SOFTIRQ_EXIT:
		return fill_irq(trace, tracepoint, values, event);
	case EVENT_TIMER:
		return fill_timer(tracepoint->variant, values, event);
	case EVENT_SYSCALL_ENTRY:
	case EVENT_SYSCALL_EXIT:
		return fill_syscall(tracepoint->variant, values, event);
	case EVENT_BLOCK:
		return fill_block(tracepoint->variant, values, event);
	case EVENT_INODE_DIRTY:
	case EVENT_WRITEBACK_BEGIN:
	case EVENT_WRITEBACK_END:
		return fill_inode(values, event);
	case EVENT_PAGE_ALLOC:
	case EVENT_PAGE_FREE:
		return fill_pages(values, event);
	default:
		return true;
	}
}

void tracepoint_fill(struct trace *trace, const struct tracepoint *tracepoint,
		     const struct value *values, const struct state_bits *bits, struct event *event)
{
	event->kind = (uint8_t)(fill(trace, tracepoint, values, bits, event) ? tracepoint->kind
									     : EVENT_OTHER);
}
