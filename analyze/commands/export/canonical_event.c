#include "analyze/commands/export/canonical_event.h"

#include "analyze/trace/fields.h"

enum {
	MAX_NAME = 100,
	STATE_IDLE = 0x80,
	OLD_STATE_IDLE = 0x402, /* uninterruptible, but no load */
};

/* A NULL name keeps the event's own. */
static const struct {
	const char *system, *name;
} kernel_names[EVENT_KINDS] = {
	[EVENT_SWITCH] = { "sched", "sched_switch" },
	[EVENT_WAKEUP] = { "sched", NULL },
	[EVENT_RENAME] = { "task", NULL },
	[EVENT_EXEC] = { "sched", NULL },
	[EVENT_EXIT] = { "sched", NULL },
	[EVENT_STACK] = { "ftrace", "kernel_stack" },
	[EVENT_BLOCKED_REASON] = { "sched", NULL },
	[EVENT_MARKER] = { "ftrace", "print" },
	[EVENT_IRQ_ENTRY] = { "irq", "irq_handler_entry" },
	[EVENT_IRQ_EXIT] = { "irq", "irq_handler_exit" },
	[EVENT_SOFTIRQ_RAISE] = { "irq", "softirq_raise" },
	[EVENT_SOFTIRQ_ENTRY] = { "irq", "softirq_entry" },
	[EVENT_SOFTIRQ_EXIT] = { "irq", "softirq_exit" },
	[EVENT_SYSCALL_ENTRY] = { "raw_syscalls", "sys_enter" },
	[EVENT_SYSCALL_EXIT] = { "raw_syscalls", "sys_exit" },
	[EVENT_BLOCK] = { "block", NULL },
	[EVENT_INODE_DIRTY] = { "writeback", "writeback_dirty_inode" },
	[EVENT_WRITEBACK_BEGIN] = { "writeback", "writeback_single_inode_start" },
	[EVENT_WRITEBACK_END] = { "writeback", "writeback_single_inode" },
	[EVENT_PAGE_ALLOC] = { "kmem", "mm_page_alloc" },
	[EVENT_PAGE_FREE] = { "kmem", "mm_page_free" },
};

static size_t add_string(struct canonical_event *canonical, const char *text, size_t length)
{
	size_t offset = canonical->strings.size;

	bytes_append(&canonical->strings, text, strnlen(text, length));
	bytes_append(&canonical->strings, "", 1);
	return offset;
}

static inline uint8_t *copy_identifier(uint8_t *to, const char *from)
{
	for (size_t left = MAX_NAME; *from && left; from++, left--) {
		bool is_kept = (uint8_t)((*from | 0x20) - 'a') < 26 || (uint8_t)(*from - '0') < 10;

		*to++ = is_kept ? (uint8_t)*from : '_';
	}
	return to;
}

/* Every format wants names that C would accept. */
static size_t add_name(struct canonical_event *canonical, const char *prefix, const char *name)
{
	size_t offset = canonical->strings.size;
	uint8_t *at = copy_identifier(bytes_extend(&canonical->strings, 2 * MAX_NAME + 1), prefix);

	if (!*prefix && (!*name || (uint8_t)(*name - '0') < 10))
		*at++ = '_';
	at = copy_identifier(at, name);
	*at++ = '\0';
	canonical->strings.size = (size_t)(at - canonical->strings.data);
	return offset;
}

static struct canonical_field *add(struct canonical_event *canonical, const char *name,
				   enum field_kind kind, uint8_t size)
{
	struct canonical_field *field = vector_push(&canonical->fields);

	*field = (struct canonical_field){ add_name(canonical, "", name), .kind = kind,
					   .size = size };
	return field;
}

static void add_int(struct canonical_event *canonical, const char *name, int64_t number,
		    uint8_t size)
{
	add(canonical, name, FIELD_SIGNED, size)->number = (uint64_t)number;
}

static void add_text(struct canonical_event *canonical, const char *name, const char *text,
		     size_t length, uint8_t size)
{
	struct canonical_field *field = add(canonical, name, FIELD_TEXT, size);

	field->text = add_string(canonical, text, length);
}

static void add_comm(struct canonical_event *canonical, const char *name, const struct comm *comm)
{
	add_text(canonical, name, comm->text, sizeof(comm->text), sizeof(comm->text));
}

const struct canonical_field *canonical_find(const struct canonical_event *canonical,
					     const char *name)
{
	for (size_t i = 0; i < canonical->fields.count; i++)
		if (strcmp(canonical_text(canonical, canonical->fields.at[i].name), name) == 0)
			return &canonical->fields.at[i];
	return NULL;
}

/* A field that is there already is left as it is. */
static void add_own_field(void *context, const struct field *from)
{
	struct canonical_event *canonical = context;

	if (canonical_find(canonical, from->name))
		return;
	if (from->kind == FIELD_SIGNED || from->kind == FIELD_UNSIGNED) {
		add(canonical, from->name, from->kind, 8)->number = from->number;
		return;
	}

	struct canonical_field *field = add(canonical, from->name, FIELD_TEXT, 0);

	field->text = canonical->strings.size;
	field_format(from, &canonical->strings);
	bytes_append(&canonical->strings, "", 1);
}

/* TEXT starts with a state, such as "I", "R+" or an old kernel's "D|N". -1 if it says nothing. */
static int64_t state_from_letters(const char *text)
{
	size_t length = strcspn(text, " ");
	const char *letter = length == 1 ? strchr(STATE_LETTERS, *text) : NULL;

	if (memchr(text, '+', length))
		return STATE_PREEMPTED;
	if (memchr(text, 'N', length))
		return STATE_IDLE;
	return letter ? 1 << (letter - STATE_LETTERS) : -1;
}

/* Its bits differ between kernels, but the print format knows their letters. */
static int64_t printed_state(struct canonical_event *canonical, const struct event *event,
			     uint64_t bits)
{
	struct known_state *known = &canonical->states[bits % ARRAY_SIZE(canonical->states)];

	if (known->type == event->type && known->bits == bits)
		return known->state;

	struct bytes text = { 0 };
	const char *letters = NULL;

	event_describe(event, &text);
	/* The thread's name comes earlier, and could hold anything. */
	for (const char *at = bytes_text(&text); !letters && (at = strstr(at, " prev_prio=")); at++)
		if (strncmp(at + 1 + strcspn(at + 1, " "), " prev_state=", 12) == 0)
			letters = at + 1 + strcspn(at + 1, " ") + 12;
	*known = (struct known_state){ event->type, bits,
				       letters ? state_from_letters(letters) : -1 };
	bytes_free(&text);
	return known->state;
}

/* The state itself says more than how the thread left. */
static int64_t state_of(struct canonical_event *canonical, const struct event *event)
{
	/* The first is the plainest, for a trace that says no more. */
	static const int64_t states[][3] = {
		[LEAVES_RUNNABLE] = { 0, STATE_PREEMPTED },
		[LEAVES_SLEEPING] = { 0x01, 0x40, STATE_IDLE },
		[LEAVES_BLOCKED] = { 0x02 },
		[LEAVES_STOPPED] = { 0x04, 0x08 },
		[LEAVES_DEAD] = { 0x10, 0x20 },
		[LEAVES_UNSEEN] = { 0 },
	};
	const int64_t *possible = states[event->sched_switch.leaving];
	char letters[16] = "";
	uint64_t bits = 0;
	int64_t state = -1;

	if (!event_number(event, "prev_state", &bits)) {
		event_bytes(event, "prev_state", letters, sizeof(letters) - 1);
		state = state_from_letters(letters);
	} else if (event->type->format) {
		state = printed_state(canonical, event, bits);
	}
	if (state < 0)
		state = event->sched_switch.leaving == LEAVES_RUNNABLE && bits ? STATE_PREEMPTED
			: bits == OLD_STATE_IDLE                               ? STATE_IDLE
									       : (int64_t)bits;
	return state && (state == possible[1] || state == possible[2]) ? state : possible[0];
}

static void add_switch(struct canonical_event *canonical, const struct event *event)
{
	int64_t state = state_of(canonical, event);

	add_comm(canonical, "prev_comm", &event->sched_switch.prev_comm);
	add_int(canonical, "prev_pid", event->sched_switch.prev_tid, 4);
	add_int(canonical, "prev_prio", event->sched_switch.prev_prio, 4);
	add_int(canonical, "prev_state", state, 8);
	add_comm(canonical, "next_comm", &event->sched_switch.next_comm);
	add_int(canonical, "next_pid", event->sched_switch.next_tid, 4);
	add_int(canonical, "next_prio", event->sched_switch.next_prio, 4);
}

static void add_wakeup(struct canonical_event *canonical, const struct event *event)
{
	add_comm(canonical, "comm", &event->wakeup.comm);
	add_int(canonical, "pid", event->wakeup.tid, 4);
	add_int(canonical, "prio", event->wakeup.prio, 4);
	add_int(canonical, "target_cpu", event->wakeup.target_cpu, 4);
}

struct listed_names {
	struct canonical_event *canonical;
	size_t count, at[1 + SYSCALL_ARGS];
};

static void list_name(void *context, const struct field *field)
{
	struct listed_names *names = context;

	if (names->count < ARRAY_SIZE(names->at))
		names->at[names->count++] = add_name(names->canonical, "", field->name);
}

/* The arguments keep their names if the event lists them all, between its number and its path. */
static void add_arguments(struct canonical_event *canonical, const struct event *event)
{
	struct listed_names own = { .canonical = canonical };

	if (event->syscall.name)
		event->type->visit_fields(event, list_name, &own);

	size_t skipped = event->syscall.number >= 0;
	bool keeps_names = own.count >= skipped + event->syscall.arg_count;

	for (size_t i = 0; i < event->syscall.arg_count; i++) {
		char numbered[] = { 'a', 'r', 'g', (char)('0' + i), '\0' };
		size_t name = keeps_names ? own.at[skipped + i] : add_name(canonical, "", numbered);

		*vector_push(&canonical->fields) =
			(struct canonical_field){ name, .kind = FIELD_SIGNED, .size = 8,
						  .number = event->syscall.args[i] };
	}
	if (event->syscall.path)
		add_text(canonical, "__filename_val", event->syscall.path,
			 event->syscall.path_length, 0);
}

static void add_syscall(struct canonical_event *canonical, const struct event *event)
{
	bool is_entry = event->kind == EVENT_SYSCALL_ENTRY;

	if (event->syscall.name) {
		canonical->system = "syscalls";
		canonical->name = add_name(canonical, is_entry ? "sys_enter_" : "sys_exit_",
					   event->syscall.name);
	}
	add_int(canonical, event->syscall.name ? "__syscall_nr" : "id", event->syscall.number, 4);
	if (is_entry)
		add_arguments(canonical, event);
	else
		add_int(canonical, "ret", event->syscall.result, 8);
}

/* Fields that other tracers name or encode in their own way. The event's own come after them. */
static void add_corrections(struct canonical_event *canonical, const struct event *event)
{
	bool is_irq = event->kind == EVENT_IRQ_ENTRY || event->kind == EVENT_IRQ_EXIT;

	if (is_irq && event->irq.name &&
	    (event->irq.number == IRQ_LOCAL_TIMER || event->irq.number == IRQ_IPI)) {
		canonical->system = "irq_vectors";
		canonical->name = add_name(canonical, event->irq.name,
					   event->kind == EVENT_IRQ_ENTRY ? "_entry" : "_exit");
	} else if (event->kind == EVENT_TIMER && event->timer.step != TIMER_WAKE) {
		canonical->system = "timer";
		canonical->name = add_name(canonical, "", strstr(event->type->name, "hrtimer_"));
	} else if (event->kind == EVENT_NEW_TASK) {
		canonical->system = event->task.has_flags ? "task" : "sched";
		add_int(canonical, event->task.has_flags ? "pid" : "child_pid", event->task.tid, 4);
	} else if (event->kind == EVENT_EXEC || event->kind == EVENT_EXIT ||
		   event->kind == EVENT_RENAME) {
		add_int(canonical, "pid", event->task.tid, 4);
	} else if (event->kind == EVENT_BLOCK) {
		add_text(canonical, "rwbs", event->block.rwbs, sizeof(event->block.rwbs), 0);
	}
}

void canonical_fill(struct canonical_event *canonical, const struct event *event)
{
	const struct event_type *type = event->type;
	const char *system = kernel_names[event->kind].system,
		   *name = kernel_names[event->kind].name;

	canonical->fields.count = canonical->strings.size = 0;
	/* Viewers expect their own layouts of what is in the system "ftrace". */
	canonical->system = system                                                 ? system
			    : *type->system && strcmp(type->system, "ftrace") != 0 ? type->system
										   : MADE_UP_SYSTEM;
	canonical->name = add_name(canonical, "", name ? name : type->name);
	if (event->kind == EVENT_SWITCH) {
		add_switch(canonical, event);
	} else if (event->kind == EVENT_WAKEUP) {
		add_wakeup(canonical, event);
	} else if (event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_EXIT) {
		add_syscall(canonical, event);
	} else if (event->kind == EVENT_MARKER) {
		add_text(canonical, "buf", event->string.text, event->string.length, 0);
	} else if (event->kind != EVENT_STACK) {
		add_corrections(canonical, event);
		if (!event_is_printk(event))
			type->visit_fields(event, add_own_field, canonical);
		if (canonical->fields.count || !type->describe)
			return;

		struct bytes text = { 0 };

		type->describe(event, &text);
		add_text(canonical, "text", bytes_text(&text), text.size, 0);
		bytes_free(&text);
	}
}

void canonical_free(struct canonical_event *canonical)
{
	free(canonical->fields.at);
	bytes_free(&canonical->strings);
}
