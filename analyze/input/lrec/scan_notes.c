/* The notes of what the recorder found while it ran. Most are delivered among the events. */
#include "analyze/input/lrec/code_payload.h"
#include "analyze/input/lrec/note_kinds.h"

void recording_forget_notes(struct input_recording *recording)
{
	while (recording->notes.count)
		free(recording->notes.at[--recording->notes.count].owned);
}

static struct event *add_event(struct input_recording *recording, enum event_kind kind)
{
	struct timed_note *note = vector_push(&recording->notes);

	memset(note, 0, sizeof(*note));
	note->time_ns = recording->scan_ns;
	note->event.kind = (uint8_t)kind;
	note->event.tid = TID_UNKNOWN;
	return &note->event;
}

static void take_task(struct input_recording *recording, const char *const *field)
{
	if (recording->skips_scan)
		return;

	struct event *event = add_event(recording, EVENT_TASK_INFO);

	event->task.tid = id(field[0]);
	event->task.pid = id(field[1]);
	event->task.comm = comm_from(field[2], strlen(field[2]));
	event->task.kernel_thread = number(field[3]) == 1;
	event->task.user_thread = !event->task.kernel_thread;
	event->task.state = *field[4];
}

static void take_affinity(struct input_recording *recording, const char *const *field)
{
	struct event *event = add_event(recording, EVENT_TASK_INFO);
	struct cpuset allowed;

	event->task.tid = id(field[0]);
	event->task.pid = TID_UNKNOWN;
	event->task.has_affinity = true;
	event->task.confined = cpuset_parse(&allowed, field[1]);
	cpuset_for_each(cpu, &allowed)
		event->task.confined &= cpuset_has(&recording->trace->recorded_cpus, cpu);
}

static void take_fd(struct input_recording *recording, const char *const *field)
{
	int32_t pid = id(field[0]), fd = (int32_t)number_below(field[1], INT32_MAX);

	if (pid <= 0 || fd < 0 || recording->skips_scan)
		return;

	struct event *event = add_event(recording, EVENT_FD_INFO);

	event->fd.pid = pid;
	event->fd.fd = fd;
	event->fd.path = recording->notes.at[recording->notes.count - 1].owned = xstrdup(field[2]);
	event->fd.close_on_exec = number(field[3]) == 1;
	event->fd.class = strcmp(field[4], "disk") == 0      ? FD_DISK
			  : strcmp(field[4], "network") == 0 ? FD_NETWORK
							     : FD_OTHER;
}

static void take_cgroups(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	for (size_t i = 0; recording->following && i < trace->quotas.capacity; i++) {
		struct trace_quota *quota = trace->quotas.slots[i].value;

		if (quota && quota->scan < trace->quota_scans)
			quota->listed_until_ns = MIN(quota->listed_until_ns, recording->scan_ns);
	}
	trace->quota_scans++;
	trace->cgroup_hierarchy = number(field[0]);
}

static void take_quota(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;
	const char *path = trace_transient(trace, field[0], strlen(field[0]));
	struct trace_quota *quota = map_get(&trace->quotas, (uintptr_t)path, 0);

	if (!quota) {
		map_put(&trace->quotas, (uintptr_t)path, 0, quota = xcalloc(1, sizeof(*quota)));
		quota->path = path;
		quota->first_throttled = trace->quota_scans > 1 ? 0 : number(field[2]);
	}
	quota->scan = trace->quota_scans;
	quota->listed_until_ns = INT64_MAX;
	quota->is_set = number(field[1]) == 1;
	quota->last_throttled = number(field[2]);
}

static void name_container(struct input_recording *recording, const char *cgroup, const char *name,
			   const char *pod)
{
	const char *container = trace_container_of(recording->trace, cgroup);

	if (container)
		trace_containers_name(&recording->trace->containers, container, name, pod,
				      recording->scan_ns);
}

static void take_container(struct input_recording *recording, const char *const *field)
{
	name_container(recording, field[0], field[1], field[2]);
}

/* No event tells of these, so every scan has news. */
static bool is_always_news(const struct note *note)
{
	static const char *const kinds[] = { "process", "futex_owner",  "socket_queues",
					     "queued",  "listen_drops", "unsent" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(note->kind, kinds[i]) == 0)
			return true;
	return false;
}

/* It is for whoever subscribes to its kind. */
static void pass_on(struct input_recording *recording, const struct note *note)
{
	if (recording->skips_scan && !is_always_news(note))
		return;

	struct event *event = add_event(recording, EVENT_SCAN);

	event->note = recording->notes.at[recording->notes.count - 1].owned = note_copy(note);
}

static void take_waiting(struct input_recording *recording, const char *const *field)
{
	int64_t time_ns = number(field[0]);

	if (time_ns < 0 || recording->skips_code)
		return;
	recording->scan_ns = MAX(recording->scan_ns, time_ns - CODE_LEAD_NS);

	struct event *event = add_event(recording, EVENT_CODE);
	char *payload = recording->notes.at[recording->notes.count - 1].owned = xstrdup(field[1]);

	*event = code_event(time_ns, 0, payload, (uint32_t)strlen(payload));
}

static void take_unfinished(struct input_recording *recording, const char *const *field)
{
	size_t size = MIN(strlen(field[2]) / 2, UINT16_MAX);
	uint8_t *payload = xmalloc(size + 1);

	for (size_t i = 0; i < size; i++)
		payload[i] = (uint8_t)strtoul((char[]){ field[2][2 * i], field[2][2 * i + 1], 0 },
					      NULL, 16);
	recording->scan_ns = MAX(recording->scan_ns, number(field[0]));
	ftrace_decode(recording->decoder, payload, (uint32_t)size,
		      recording->trace->streams.at[0].cpu, add_event(recording, EVENT_OTHER));

	struct timed_note *note = &recording->notes.at[recording->notes.count - 1];

	note->owned = payload;
	note->since_ns = number(field[1]);
}

static void take_jit_symbol(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	if (!recording->skips_code)
		symbol_table_add(&code_jit(&trace->code, id(field[0]))->symbols,
				 strtoull(field[1], NULL, 16), 1, trace_string(trace, field[2]));
}

void recording_cut_notes(struct input_recording *recording, int64_t end_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < recording->notes.count; i++) {
		struct timed_note note = recording->notes.at[i];

		if (note.event.kind == EVENT_CODE || (note.since_ns && note.since_ns <= end_ns))
			note.time_ns = MIN(note.time_ns, end_ns);
		if (note.time_ns <= end_ns)
			recording->notes.at[kept++] = note;
		else
			free(note.owned);
	}
	recording->notes.count = kept;
}

static const struct note_kind kinds[] = {
	{ "task", take_task },
	{ "fd", take_fd },
	{ "affinity", take_affinity },
	{ "cgroups", take_cgroups },
	{ "quota", take_quota },
	{ "container", take_container },
	{ "process", NULL },
	{ "32_bit", NULL },
	{ "socket", NULL },
	{ "socket_queues", NULL },
	{ "queued", NULL },
	{ "listen_drops", NULL },
	{ "unsent", NULL },
	{ "file_lock", NULL },
	{ "futex_owner", NULL },
	{ "waiting", take_waiting },
	{ "unfinished", take_unfinished },
	{ "jit_symbol", take_jit_symbol },
};

void take_scan_note(struct input_recording *recording, const struct note *note)
{
	/* One that has no note of its own can still be chosen by its id. */
	if (strcmp(note->kind, "process") == 0)
		name_container(recording, note->field[2], "", "");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].name, note->kind) != 0)
			continue;
		if (kinds[i].take)
			kinds[i].take(recording, note->field);
		else
			pass_on(recording, note);
		return;
	}
}
