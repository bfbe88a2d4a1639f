#include "analyze/input/ctf/lttng.h"

enum {
	PRIO_OFFSET = 100, /* LTTng takes it off the kernel's priorities */
	O_CLOEXEC_FLAG = 02000000,
};

/* Fields are known by their index plus 1, so 0 is none. */
struct ctf_class {
	struct ctf_type type;                /* first, so that an event's type leads back here */
	const struct tracepoint *tracepoint; /* or NULL */
	uint32_t known[TRACEPOINT_FIELDS];
	uint32_t tid_in_context, tid_in_payload;
	const char *syscall; /* interned; NULL if the event does not name it */
	uint32_t args[SYSCALL_ARGS];
	uint8_t arg_count;
};

/* LTTng's events that differ from the kernel's. "-" holds the place of a field that they lack. */
static const struct tracepoint own_events[] = {
	{ "",
	  "sched_process_fork",
	  EVENT_NEW_TASK,
	  0,
	  { "child_tid", "child_comm", "-", "child_pid" } },
	{ "", "sched_process_exec", EVENT_EXEC, 0, { "tid", "-", "old_tid", "filename" } },
	{ "", "lttng_logger", EVENT_MARKER, 0, { "msg" } },
	{ "",
	  "lttng_statedump_process_state",
	  EVENT_TASK_INFO,
	  0,
	  { "tid", "name", "type", "pid", "file_table_address" } },
	{ "",
	  "lttng_statedump_file_descriptor",
	  EVENT_FD_INFO,
	  0,
	  { "fd", "filename", "flags", "pid", "file_table_address" } },
	{ "", "lttng_statedump_block_device", EVENT_OTHER, 0, { "dev", "diskname" } },
};

/* Only a call that LTTng has no name for is numbered. Their variant says that none needs to be. */
static const struct tracepoint call_entry = {
	"", "", EVENT_SYSCALL_ENTRY, true, { "-", "-", "filename|pathname|path" }
};
static const struct tracepoint call_exit = { "", "", EVENT_SYSCALL_EXIT, true, { "-", "ret" } };

/* Since 2.6, an entry leaves out what the call only writes to. These fields follow such a hole. */
static const struct {
	const char *calls, *field;
	uint8_t position;
} after_holes[] = {
	{ " read pread64 getdents getdents64 ", "count", 2 },
	{ " recv recvfrom ", "size", 2 },
	{ " recvmsg ", "flags", 2 },
	{ " recvmmsg ", "vlen", 2 },
	{ " accept accept4 ", "upeer_addrlen", 2 },
	{ " accept4 ", "flags", 3 },
	{ " pipe2 ", "flags", 1 },
	{ " epoll_wait epoll_pwait ", "maxevents", 2 },
	{ " readlink ", "bufsiz", 2 },
	{ " readlinkat ", "bufsiz", 3 },
	{ " wait4 ", "options", 2 },
};

/* What follows PREFIX, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const struct tracepoint *find_call(const char *name, const char **call)
{
	bool is_compat = after(name, "compat_");
	const char *rest = is_compat ? after(name, "compat_") : name;
	const char *left = after(rest, "syscall_exit_");
	const char *entered =
		after(rest, "sys_") ? after(rest, "sys_") : after(rest, "syscall_entry_");

	*call = entered ? entered : left;
	if (!*call)
		return strcmp(rest, "exit_syscall") == 0 ? &call_exit : NULL;
	/* The number of a 32-bit call on a 64-bit kernel would be looked up in the wrong table. */
	if (strcmp(*call, "unknown") != 0 || is_compat)
		return entered ? &call_entry : &call_exit;
	*call = NULL;
	return tracepoint_find("", entered ? "sys_enter" : "sys_exit");
}

static const struct tracepoint *find_lttng_event(const char *name, const char **call)
{
	/* Newer versions put the subsystem before every name. */
	static const char *const prefixes[] = {
		"", "irq_", "kmem_", "timer_", "x86_irq_vectors_", "writeback_"
	};
	const struct tracepoint *found = find_call(name, call);

	for (size_t i = 0; !found && i < ARRAY_SIZE(own_events); i++)
		if (strcmp(name, own_events[i].name) == 0)
			found = &own_events[i];
	for (size_t i = 0; !found && i < ARRAY_SIZE(prefixes); i++)
		if (after(name, prefixes[i]))
			found = tracepoint_find("", after(name, prefixes[i]));
	return found;
}

static void place_argument(struct ctf_class *class, const char *field, uint32_t place)
{
	if (*field == '_' || after(field, "perf_") || after(field, "common_") ||
	    class->known[0] == place)
		return;

	char *call = xasprintf(" %s ", class->syscall ? class->syscall : "");

	for (size_t i = 0; i < ARRAY_SIZE(after_holes); i++)
		if (strstr(after_holes[i].calls, call) && strcmp(after_holes[i].field, field) == 0)
			class->arg_count = MAX(class->arg_count, after_holes[i].position);
	free(call);
	if (class->arg_count < SYSCALL_ARGS)
		class->args[class->arg_count++] = place;
}

static void find_fields(const struct babeltrace *bt, const bt_event_class *from,
			struct ctf_class *class)
{
	const bt_field_class *payload = bt->event_class_borrow_payload_field_class_const(from);
	const bt_field_class *context =
		bt->stream_class_borrow_event_common_context_field_class_const(
			bt->event_class_borrow_stream_class_const(from));

	for (uint32_t i = 0; i < ctf_member_count(bt, context); i++)
		if (strcmp(ctf_member_name(bt, context, i), "tid") == 0)
			class->tid_in_context = i + 1;
	for (uint32_t i = 0; i < ctf_member_count(bt, payload); i++) {
		const char *name = ctf_member_name(bt, payload, i);

		if (strcmp(name, "perf_tid") == 0)
			class->tid_in_payload = i + 1;
		if (!class->tracepoint)
			continue;

		int known = tracepoint_field(class->tracepoint, name, strlen(name));

		if (known >= 0 && !class->known[known])
			class->known[known] = i + 1;
		if (class->tracepoint->kind == EVENT_SYSCALL_ENTRY)
			place_argument(class, name, i + 1);
	}
}

static struct ctf_class *new_class(struct lttng *lttng, const bt_event_class *from)
{
	struct ctf_class *class = xcalloc(1, sizeof(*class));
	const char *given = lttng->bt->event_class_get_name(from), *call = NULL;
	const char *full_name = given ? given : "unknown", *colon = strchr(full_name, ':');
	const char *name = colon ? colon + 1 : full_name;

	class->type.bt = lttng->bt;
	class->type.type = (struct event_type){
		.system = trace_intern(lttng->trace, full_name,
				       colon ? (size_t)(colon - full_name) : 0),
		.name = trace_string(lttng->trace, name),
		.visit_fields = ctf_visit_fields,
	};
	trace_add_type(lttng->trace, &class->type.type);
	if (!lttng->is_lttng) {
		class->tracepoint = tracepoint_find(class->type.type.system, name);
		call = after(name, "sys_enter_") ? after(name, "sys_enter_")
						 : after(name, "sys_exit_");
	} else if (!colon) {
		class->tracepoint = find_lttng_event(name, &call);
	}
	/* Stacks are bare addresses here, which say nothing. */
	if (class->tracepoint && class->tracepoint->kind == EVENT_STACK)
		class->tracepoint = NULL;
	class->syscall = call ? trace_string(lttng->trace, call) : NULL;
	find_fields(lttng->bt, from, class);
	map_put(&lttng->classes, (uintptr_t)from, 0, class);
	return class;
}

static const bt_field *member(const struct babeltrace *bt, const bt_field *structure,
			      uint32_t place)
{
	return place ? bt->field_structure_borrow_member_field_by_index_const(structure, place - 1)
		     : NULL;
}

static void fill_arguments(const struct babeltrace *bt, const struct ctf_class *class,
			   const bt_field *payload, struct event *event)
{
	const bt_field *first = member(bt, payload, class->args[0]);
	bool in_array =
		!class->syscall && first &&
		bt_field_class_type_is(bt->field_get_class_type(first), BT_FIELD_CLASS_TYPE_ARRAY);
	size_t count =
		in_array ? MIN(bt->field_array_get_length(first), SYSCALL_ARGS) : class->arg_count;

	for (size_t i = 0; i < count; i++) {
		const bt_field *arg =
			in_array ? bt->field_array_borrow_element_field_by_index_const(first, i)
				 : member(bt, payload, class->args[i]);

		event->syscall.args[i] = (uint64_t)ctf_value(bt, arg).number;
	}
	event->syscall.arg_count = (uint8_t)count;
}

/* LTTng has bits for what the kernel spells out. */
static void spell_rwbs(uint64_t bits, char *letters)
{
	static const struct {
		uint16_t bit;
		char letter;
	} order[] = { { 0x400, 'F' }, { 0x100, 'F' }, { 0x01, 'W' }, { 0x02, 'D' },
		      { 0x04, 'R' },  { 0x200, 'F' }, { 0x08, 'A' }, { 0x10, 'B' },
		      { 0x20, 'S' },  { 0x40, 'M' },  { 0x80, 'E' } };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (bits & order[i].bit)
			*letters++ = order[i].letter;
	if (!bits)
		*letters = 'N';
}

static int16_t kernel_prio(int16_t prio)
{
	return (int16_t)(prio == PRIO_UNKNOWN ? prio : prio + PRIO_OFFSET);
}

/* Early versions gave a wakeup the kernel's own number. Mostly the range tells which it is. */
static int16_t wakeup_prio(const struct lttng *lttng, int16_t prio)
{
	return (int16_t)(prio >= 40 || (prio >= -1 && lttng->version < VERSION(2, 7, 0))
				 ? prio
				 : kernel_prio(prio));
}

static void finish_task(struct lttng *lttng, const struct value *values, struct event *event)
{
	if (event->kind == EVENT_EXEC) {
		const char *name = values[3].text ? basename(values[3].text) : "";

		event->task.comm = comm_from(name, strlen(name));
		return;
	}
	event->task.pid = values[3].present ? tid_from(values[3].number) : TID_UNKNOWN;
	if (event->kind == EVENT_NEW_TASK)
		return;
	event->task.kernel_thread = values[2].number == 1;
	event->task.user_thread = values[2].present && !values[2].text && !values[2].number;
	if (values[4].present && event->task.pid > 0 &&
	    !map_get(&lttng->fd_tables, (uint64_t)values[4].number, 0)) {
		int32_t *pid = xmalloc(sizeof(*pid));

		*pid = event->task.pid;
		map_put(&lttng->fd_tables, (uint64_t)values[4].number, 0, pid);
	}
}

/* Since 2.12 a descriptor names its table instead of its process. */
static void fill_descriptor(const struct lttng *lttng, const struct value *values,
			    struct event *event)
{
	const int32_t *owner = map_get(&lttng->fd_tables, (uint64_t)values[4].number, 0);
	const char *path = values[1].text ? values[1].text : "";
	bool on_disk = *path == '/' && !after(path, "/dev/") && !after(path, "/proc/") &&
		       !after(path, "/sys/");

	event->fd.pid = values[3].present ? tid_from(values[3].number)
			: owner           ? *owner
					  : TID_UNKNOWN;
	event->fd.fd = values[0].present ? (int32_t)values[0].number : -1;
	event->fd.close_on_exec = values[2].number & O_CLOEXEC_FLAG;
	event->fd.class = on_disk ? FD_DISK : after(path, "socket:") ? FD_NETWORK : FD_OTHER;
	event->fd.path = values[1].text;
}

static void convert_lttng_values(struct lttng *lttng, const struct ctf_class *class,
				 const struct value *values, struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		event->sched_switch.prev_prio = kernel_prio(event->sched_switch.prev_prio);
		event->sched_switch.next_prio = kernel_prio(event->sched_switch.next_prio);
		break;
	case EVENT_WAKEUP:
		event->wakeup.prio = wakeup_prio(lttng, event->wakeup.prio);
		break;
	case EVENT_NEW_TASK:
	case EVENT_EXEC:
	case EVENT_TASK_INFO:
		finish_task(lttng, values, event);
		break;
	case EVENT_FD_INFO:
		fill_descriptor(lttng, values, event);
		break;
	case EVENT_BLOCK:
		if (values[3].present && !values[3].text)
			spell_rwbs((uint64_t)values[3].number, event->block.rwbs);
		break;
	default:
		if (class->tracepoint->kind == EVENT_OTHER && values[1].text)
			trace_name_disk(lttng->trace, (uint32_t)values[0].number, values[1].text);
		break;
	}
}

void lttng_decode(struct lttng *lttng, struct event *event)
{
	const struct babeltrace *bt = lttng->bt;
	const bt_event_class *from = bt->event_borrow_class_const(event->raw);
	const bt_field *payload = bt->event_borrow_payload_field_const(event->raw);
	const struct ctf_class *class = map_get(&lttng->classes, (uintptr_t)from, 0);
	struct value values[TRACEPOINT_FIELDS];

	if (unlikely(!class))
		class = new_class(lttng, from);
	event->type = &class->type.type;

	struct value tid = ctf_value(
		bt, class->tid_in_context
			    ? member(bt, bt->event_borrow_common_context_field_const(event->raw),
				     class->tid_in_context)
			    : member(bt, payload, class->tid_in_payload));

	event->tid = tid.present ? tid_from(tid.number) : TID_UNKNOWN;
	if (!class->tracepoint)
		return;
	for (size_t i = 0; i < TRACEPOINT_FIELDS; i++)
		values[i] = ctf_value(bt, member(bt, payload, class->known[i]));
	tracepoint_fill(lttng->trace, class->tracepoint, values, &lttng->state_bits, event);
	if (event->kind == EVENT_SWITCH)
		event->tid = event->sched_switch.prev_tid;
	if (event->kind == EVENT_SYSCALL_ENTRY)
		fill_arguments(bt, class, payload, event);
	if (event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_EXIT)
		event->syscall.name = class->syscall;
	if (lttng->is_lttng)
		convert_lttng_values(lttng, class, values, event);
}

void lttng_free(struct lttng *lttng)
{
	map_clear(&lttng->classes, free);
	map_clear(&lttng->fd_tables, free);
}
