/* Perfetto's protobuf. tests/data/perfetto.proto has the part of its schema that is used. */
#include "analyze/commands/export/format.h"

#include <ctype.h>

#include "analyze/commands/export/canonical_event.h"
#include "analyze/commands/export/perfetto_stacks.h"
#include "analyze/commands/export/protobuf.h"
#include "analyze/model/code/code_log.h"
#include "analyze/model/process_details.h"
#include "analyze/model/spans/spans.h"
#include "analyze/trace/payload_cache.h"
#include "analyze/trace/symbolizer.h"
#include "common/printable.h"

enum {
	BUNDLE_SIZE = 32 << 10,
	INTERNING_STARTS = 1,
	USES_INTERNING = 2,
	MODE_KERNEL = 1,
	MODE_USER = 2,
};

/* Field numbers, named MESSAGE_FIELD. */
enum {
	TRACE_PACKET = 1,
	PACKET_BUNDLE = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_INTERNED = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_SAMPLE = 66,
	SAMPLE_CPU = 1,
	SAMPLE_PID = 2,
	SAMPLE_TID = 3,
	SAMPLE_CALLSTACK = 4,
	SAMPLE_MODE = 5,
	SYSTEM_UTSNAME = 1,
	UTSNAME_SYSNAME = 1,
	UTSNAME_RELEASE = 3,
	UTSNAME_MACHINE = 4,
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	BUNDLE_LOST_EVENTS = 3,
	EVENT_TIMESTAMP = 1,
	EVENT_PID = 2,
	EVENT_PRINT = 3,
	EVENT_COMMON_FLAGS = 5,
	EVENT_GENERIC = 327,
	PRINT_BUF = 2,
	GENERIC_NAME = 1,
	GENERIC_FIELD = 2,
	GENERIC_FIELD_NAME = 1,
	GENERIC_FIELD_TEXT = 3,
	GENERIC_FIELD_SIGNED = 4,
	GENERIC_FIELD_UNSIGNED = 5,
	TREE_PROCESS = 1,
	TREE_THREAD = 2,
	PROCESS_PID = 1,
	PROCESS_PPID = 2,
	PROCESS_CMDLINE = 3,
	THREAD_TID = 1,
	THREAD_NAME = 2,
	THREAD_TGID = 3,
};

#define WAKEUP_FIELDS "comm", "pid", "prio", "success", "target_cpu"

/* The events that Perfetto draws, with their fields from number 1 on. The rest are generic. */
static const struct message {
	const char *name;
	unsigned number;
	const char *fields[7];
} messages[] = {
	{ "sched_switch",
	  4,
	  { "prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid",
	    "next_prio" } },
	{ "sched_waking", 20, { WAKEUP_FIELDS } },
	{ "sched_wakeup", 17, { WAKEUP_FIELDS } },
	{ "sched_wakeup_new", 114, { WAKEUP_FIELDS } },
	{ "cpu_frequency", 11, { "state", "cpu_id" } },
	{ "cpu_idle", 13, { "state", "cpu_id" } },
	{ "softirq_entry", 24, { "vec" } },
	{ "softirq_exit", 25, { "vec" } },
	{ "softirq_raise", 26, { "vec" } },
	{ "irq_handler_entry", 36, { "irq", "name" } },
	{ "irq_handler_exit", 37, { "irq", "ret" } },
	{ "task_newtask", 235, { "pid", "comm", "clone_flags", "oom_score_adj" } },
	{ "task_rename", 236, { "pid", "oldcomm", "newcomm", "oom_score_adj" } },
};

struct bundle {
	struct bytes events;
	bool follows_loss;
};

struct writer {
	struct run *run;
	struct canonical_event canonical;
	struct bundle *bundles;    /* by CPU */
	struct code_log *code_log; /* may be NULL */
	struct perfetto_stacks stacks;
	struct payload_cache messages;
	/* Messages under construction, outermost first, and a string. */
	struct bytes packet, event, payload, text;
};

static void write_packet(struct writer *writer)
{
	put_number(&writer->packet, PACKET_SEQUENCE_ID, 1);
	put_length(&writer->text, TRACE_PACKET, writer->packet.size);
	fwrite(writer->text.data, 1, writer->text.size, writer->run->file);
	fwrite(writer->packet.data, 1, writer->packet.size, writer->run->file);
	writer->text.size = writer->packet.size = 0;
}

static void write_bundle(struct writer *writer, int cpu)
{
	struct bundle *bundle = &writer->bundles[cpu];

	if (!bundle->events.size && !bundle->follows_loss)
		return;
	put_number(&writer->event, BUNDLE_CPU, (uint64_t)cpu);
	if (bundle->follows_loss)
		put_number(&writer->event, BUNDLE_LOST_EVENTS, true);
	put_length(&writer->packet, PACKET_BUNDLE, writer->event.size + bundle->events.size);
	bytes_append(&writer->packet, writer->event.data, writer->event.size);
	bytes_append(&writer->packet, bundle->events.data, bundle->events.size);
	writer->event.size = bundle->events.size = 0;
	bundle->follows_loss = false;
	write_packet(writer);
}

static void note_loss(void *context, int cpu, int64_t lost)
{
	struct writer *writer = context;

	if (!lost)
		return;
	write_bundle(writer, cpu);
	writer->bundles[cpu].follows_loss = true;
}

static void begin_event(struct writer *writer, const struct exported *exported)
{
	put_number(&writer->event, EVENT_TIMESTAMP, (uint64_t)exported->time_ns);
	put_number(&writer->event, EVENT_PID, (uint64_t)MAX(exported->tid, 0));
	if (exported->context > CONTEXT_TASK)
		put_number(&writer->event, EVENT_COMMON_FLAGS, common_flags_of(exported));
}

static void end_event(struct writer *writer, int cpu)
{
	put_bytes(&writer->bundles[cpu].events, BUNDLE_EVENT, &writer->event);
	if (writer->bundles[cpu].events.size >= BUNDLE_SIZE)
		write_bundle(writer, cpu);
}

/* Wraps the payload, which is the message NUMBER. */
static void add_event(struct writer *writer, int cpu, const struct exported *exported,
		      unsigned number)
{
	begin_event(writer, exported);
	put_bytes(&writer->event, number, &writer->payload);
	end_event(writer, cpu);
}

static unsigned put_marker(struct writer *writer, const char *text)
{
	printable_append(&writer->text, text);
	bytes_puts(&writer->text, "\n");
	put_bytes(&writer->payload, PRINT_BUF, &writer->text);
	return EVENT_PRINT;
}

static void put_known_field(struct writer *writer, unsigned number, const char *name)
{
	const struct canonical_field *field = canonical_find(&writer->canonical, name);
	bool wants_text = strstr(name, "comm") || strcmp(name, "name") == 0;

	if (!field)
		return;

	const char *text = canonical_text(&writer->canonical, field->text);

	if (field->kind == FIELD_TEXT && wants_text)
		put_text(&writer->payload, number, text);
	else if (field->kind == FIELD_TEXT && strcmp(name, "ret") == 0)
		put_number(&writer->payload, number, strcmp(text, "handled") == 0);
	else if (field->kind != FIELD_TEXT && !wants_text)
		put_number(&writer->payload, number, field->number);
}

/* NAME needs no escapes. */
static void put_generic_field(struct writer *writer, const char *name, enum field_kind kind,
			      uint64_t number, const char *text)
{
	struct bytes *out = &writer->payload;
	size_t start = begin_message(out, GENERIC_FIELD), length = strlen(name);

	put_length(out, GENERIC_FIELD_NAME, length);
	bytes_append(out, name, length);
	if (kind == FIELD_TEXT)
		put_text(out, GENERIC_FIELD_TEXT, text);
	else
		put_number(out,
			   kind == FIELD_SIGNED ? GENERIC_FIELD_SIGNED : GENERIC_FIELD_UNSIGNED,
			   number);
	end_message(out, start);
}

/* Returns the number of the message. */
static unsigned put_payload(struct writer *writer, const struct event *event)
{
	struct canonical_event *canonical = &writer->canonical;

	canonical_fill(canonical, event);

	const char *name = canonical_text(canonical, canonical->name);

	if (event->kind == EVENT_MARKER)
		return put_marker(writer, canonical_text(canonical, canonical->fields.at[0].text));

	bool is_call = event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_EXIT;

	for (const struct message *message = messages;
	     !is_call && message < messages + ARRAY_SIZE(messages); message++) {
		if (strcmp(message->name, name) != 0)
			continue;
		for (unsigned i = 0; i < ARRAY_SIZE(message->fields) && message->fields[i]; i++)
			put_known_field(writer, i + 1, message->fields[i]);
		return message->number;
	}
	put_text(&writer->payload, GENERIC_NAME, name);
	for (size_t i = 0; i < canonical->fields.count; i++) {
		const struct canonical_field *field = &canonical->fields.at[i];

		put_generic_field(writer, canonical_text(canonical, field->name), field->kind,
				  field->number, canonical_text(canonical, field->text));
	}
	for (size_t i = 0; event->kind == EVENT_STACK && i < event->stack->depth; i++) {
		char label[24];

		snprintf(label, sizeof(label), "caller%03u", (unsigned)i);
		put_generic_field(writer, label, FIELD_TEXT, 0,
				  frame_locate(event->stack->frames[i]).name);
	}
	return EVENT_GENERIC;
}

static void write_event(void *context, const struct exported *exported)
{
	struct writer *writer = context;
	const struct event *event = exported->event;

	note_loss(writer, event->cpu, exported->lost);
	begin_event(writer, exported);
	if (!payload_cache_append(&writer->messages, writer->run->trace, event, &writer->event)) {
		put_bytes(&writer->event, put_payload(writer, event), &writer->payload);
		payload_cache_keep(&writer->messages, &writer->event);
	}
	end_event(writer, event->cpu);
}

static void write_thread(void *context, int64_t time_ns, const struct task *task)
{
	struct writer *writer = context;

	if (task->pid <= 0)
		return;
	if (task->pid == task->tid) {
		put_number(&writer->payload, PROCESS_PID, (uint64_t)task->pid);
		if (task->process->parent)
			put_number(&writer->payload, PROCESS_PPID,
				   (uint64_t)task->process->parent->pid);
		put_text(&writer->payload, PROCESS_CMDLINE, task->comm.text);
		put_bytes(&writer->event, TREE_PROCESS, &writer->payload);
	}
	put_number(&writer->payload, THREAD_TID, (uint64_t)task->tid);
	put_text(&writer->payload, THREAD_NAME, task->comm.text);
	put_number(&writer->payload, THREAD_TGID, (uint64_t)task->pid);
	put_bytes(&writer->event, TREE_THREAD, &writer->payload);
	/* Events of the same time come first, as they did in the trace. */
	put_number(&writer->packet, PACKET_TIMESTAMP, (uint64_t)time_ns + 1);
	put_bytes(&writer->packet, PACKET_PROCESS_TREE, &writer->event);
	write_packet(writer);
}

/* Markers are spans as they are. Those of `lrec record --span` become markers, which Perfetto
 * sorts. */
static void write_span(void *context, const struct span *span)
{
	struct writer *writer = context;
	const struct run *run = writer->run;
	bool is_probed = false;

	for (size_t i = 0; i < run->trace->spans.count; i++)
		is_probed |= run->trace->spans.at[i].name == span->name;
	if (!is_probed || !span->task ||
	    !filter_selects(&run->filter, span->task, span->cpu, span->start_ns, span->end_ns))
		return;

	int32_t pid = pid_or_tid(span->task->pid, span->task->tid);
	char *begin = xasprintf("B|%d|%s", pid, span->name), *end = xasprintf("E|%d", pid);
	struct exported marker = { span->start_ns, .tid = span->task->tid };

	add_event(writer, span->cpu, &marker, put_marker(writer, begin));
	marker.time_ns = span->end_ns;
	add_event(writer, span->cpu, &marker, put_marker(writer, end));
	free(begin);
	free(end);
}

static void write_sample(struct writer *writer, const struct code_stack *stack,
			 const struct task *task, const place_list *places)
{
	put_number(&writer->packet, PACKET_TIMESTAMP, (uint64_t)stack->end_ns);
	put_number(&writer->packet, PACKET_SEQUENCE_FLAGS,
		   USES_INTERNING | (writer->stacks.ids.count ? 0 : INTERNING_STARTS));
	put_number(&writer->event, SAMPLE_CPU, (uint64_t)stack->cpu);
	put_number(&writer->event, SAMPLE_PID, (uint64_t)pid_or_tid(task->pid, task->tid));
	put_number(&writer->event, SAMPLE_TID, (uint64_t)task->tid);
	put_number(&writer->event, SAMPLE_CALLSTACK,
		   perfetto_stack_id(&writer->stacks, places, &writer->payload));
	put_number(&writer->event, SAMPLE_MODE, stack->kernel_depth ? MODE_KERNEL : MODE_USER);
	if (writer->payload.size)
		put_bytes(&writer->packet, PACKET_INTERNED, &writer->payload);
	put_bytes(&writer->packet, PACKET_SAMPLE, &writer->event);
	write_packet(writer);
}

/* As a sample it would count as time on the CPU, so it is an event like a kernel stack. */
static void write_wait(struct writer *writer, const struct code_stack *stack,
		       const place_list *places)
{
	struct bytes name = { 0 };
	char label[24];

	put_text(&writer->payload, GENERIC_NAME,
		 stack->role == CODE_WAIT ? "user_stack_of_wait" : "user_stack_of_waker");
	for (size_t i = 0; i < places->count; i++, name.size = 0) {
		snprintf(label, sizeof(label), "caller%03u", (unsigned)i);
		place_describe(&places->at[i], &name);
		put_generic_field(writer, label, FIELD_TEXT, 0, bytes_text(&name));
	}
	add_event(writer, stack->cpu, &(struct exported){ stack->end_ns, .tid = stack->tid },
		  EVENT_GENERIC);
	bytes_free(&name);
}

static void write_code(void *context, struct code_stack *stack)
{
	struct writer *writer = context;
	const struct filter *filter = &writer->run->filter;
	struct task *task = model_find(writer->run->model, stack->tid);

	if (!task || !stack->depth || !filter_when(filter, stack->end_ns, stack->end_ns) ||
	    !filter_where(filter, task, stack->cpu))
		return;

	place_list places =
		places_of(code_log_debug_info(writer->code_log), stack->frames, stack->depth);

	if (stack->role == CODE_SAMPLE)
		write_sample(writer, stack, task, &places);
	else
		write_wait(writer, stack, &places);
	free(places.at);
}

/* Perfetto reads prev_state by the kernel's version, and ours has the bits of 4.14 and later. */
static void write_system_info(struct writer *writer)
{
	const char *release = writer->run->trace->kernel;
	bool is_modern =
		release && isdigit((unsigned char)*release) && strverscmp(release, "4.14") >= 0;

	put_text(&writer->payload, UTSNAME_SYSNAME, "Linux");
	put_text(&writer->payload, UTSNAME_RELEASE, is_modern ? release : "4.14.0");
	if (writer->run->trace->architecture)
		put_text(&writer->payload, UTSNAME_MACHINE, writer->run->trace->architecture);
	put_bytes(&writer->event, SYSTEM_UTSNAME, &writer->payload);
	put_bytes(&writer->packet, PACKET_SYSTEM_INFO, &writer->event);
	write_packet(writer);
}

static void *open_writer(struct run *run)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->run = run;
	writer->bundles = xcalloc(MAX_CPUS, sizeof(*writer->bundles));
	model_process_details(run->model);
	write_system_info(writer);
	if (run->trace->spans.count)
		spans_listen(model_spans(run->model), write_span, writer);
	writer->code_log = model_code_log(run->model);
	if (writer->code_log)
		code_log_listen(writer->code_log, write_code, writer);
	return writer;
}

static void finish(void *context)
{
	struct writer *writer = context;

	if (writer->code_log)
		code_log_flush(writer->code_log);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		write_bundle(writer, cpu);
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		bytes_free(&writer->bundles[cpu].events);
	free(writer->bundles);
	payload_cache_free(&writer->messages);
	map_clear(&writer->stacks.ids, NULL);
	map_clear(&writer->stacks.frames, NULL);
	canonical_free(&writer->canonical);
	bytes_free(&writer->packet);
	bytes_free(&writer->event);
	bytes_free(&writer->payload);
	bytes_free(&writer->text);
	free(writer);
}

const struct export_format perfetto_export = {
	.name = "perfetto",
	.suffixes = " .pftrace .perfetto-trace .perfetto .pb ",
	.is_binary = true,
	.needs_time = true,
	.open = open_writer,
	.event = write_event,
	.thread = write_thread,
	.last_loss = note_loss,
	.finish = finish,
	.free = free_writer,
};
