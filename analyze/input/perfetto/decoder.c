#include "analyze/input/perfetto/decoder.h"

#include "analyze/input/perfetto/payload.h"
#include "analyze/trace/fields.h"
#include "analyze/trace/tracedat_format.h"
#include "common/hash.h"

enum {
	MAX_TYPES = 16384,
	MAX_NAME_LENGTH = 127,
	REMEMBERED_FIELDS = 8,
	/* The places of a switch's fields in the schema. */
	PREV_COMM = 0,
	PREV_PID,
	PREV_PRIO,
};

struct perfetto_type {
	struct event_type type; /* first, so that an event leads here */
	const struct tracepoint *tracepoint;
	const char *syscall;
	/* Which of the tracepoint's fields each one is, where the schema fixes their order. */
	int slots[REMEMBERED_FIELDS];
};

/* Who the latest switch brought to a CPU. */
struct current_thread {
	bool is_known;
	int16_t prio;
	int32_t tid;
	struct comm comm;
};

struct perfetto_decoder {
	struct perfetto_file *file;
	struct state_bits state_bits;
	struct map types;
	struct current_thread current[MAX_CPUS];
};

static int slot_of(const struct perfetto_type *type, const struct field *field)
{
	return tracepoint_field(type->tracepoint, field->name, strlen(field->name));
}

static struct perfetto_type *type_new(struct trace *trace, const struct payload *payload,
				      bool lacks_cpu)
{
	struct perfetto_type *type = xcalloc(1, sizeof(*type));
	char numbered[32];

	snprintf(numbered, sizeof(numbered), "ftrace_event_%u", payload->number);

	const char *name = payload->name && *payload->name ? payload->name : numbered;

	name = trace_intern(trace, name, strnlen(name, MAX_NAME_LENGTH));
	type->tracepoint = tracepoint_find("", name);
	type->type = (struct event_type){ "", name, .lacks_cpu = lacks_cpu,
					  .visit_fields = payload_visit };
	trace_add_type(trace, &type->type);
	if (!type->tracepoint)
		return type;
	if (type->tracepoint->kind == EVENT_STACK)
		type->type.visit_fields = stack_visit_fields;
	if (strchr(type->tracepoint->name, '*'))
		type->syscall = trace_string(trace, name + strcspn(type->tracepoint->name, "*"));
	for (size_t i = 0; i < MIN(payload->count, REMEMBERED_FIELDS); i++)
		type->slots[i] = slot_of(type, &payload->fields[i]);
	return type;
}

/* NULL if there are too many types. */
static struct perfetto_type *type_of(struct perfetto_decoder *self, const struct payload *payload,
				     bool lacks_cpu)
{
	uint64_t key = (uint64_t)payload->number * 2 + lacks_cpu;
	uint64_t hash = payload->number == PF__EVENT__PAYLOAD_GENERIC && payload->name
				? XXH3_64bits(payload->name, strlen(payload->name))
				: 0;
	struct perfetto_type *type = map_get(&self->types, key, hash);

	if (!type && self->types.count < MAX_TYPES)
		map_put(&self->types, key, hash,
			type = type_new(self->file->trace, payload, lacks_cpu));
	return type;
}

/* lrec's export gives each frame a field. */
static const struct stack *stack_of(struct trace *trace, const struct payload *payload)
{
	const struct frame *frames[MAX_STACK_DEPTH];
	size_t depth = 0;

	for (size_t i = 0; i < payload->count && depth < MAX_STACK_DEPTH; i++)
		if (payload->fields[i].text)
			frames[depth++] = frame_named(
				&trace->stacks,
				location_named(trace_string(trace, payload->fields[i].text)));
	return stack_intern(&trace->stacks, frames, depth);
}

/* They follow the call's number, in a list or as a field each. */
static void fill_arguments(const struct payload *payload, struct event *event)
{
	bool is_list = payload->count > 1 && payload->fields[1].kind == FIELD_LIST;
	const struct field *at =
		is_list ? payload->fields[1].items : payload->fields + MIN(payload->count, 1);
	const struct field *end =
		is_list ? at + payload->fields[1].item_count : payload->fields + payload->count;

	for (; at < end && !at->text && event->syscall.arg_count < SYSCALL_ARGS; at++)
		event->syscall.args[event->syscall.arg_count++] = at->number;
}

static void fill_meaning(struct perfetto_decoder *self, const struct perfetto_type *type,
			 const struct payload *payload, bool is_in_schema, struct event *event)
{
	struct value values[TRACEPOINT_FIELDS] = { 0 };

	for (size_t i = 0; i < payload->count; i++) {
		const struct field *field = &payload->fields[i];
		int slot = is_in_schema && i < REMEMBERED_FIELDS ? type->slots[i]
								 : slot_of(type, field);

		if (slot >= 0)
			values[slot] = (struct value){ true, (int64_t)field->number, field->text,
						       field->text ? strlen(field->text) : 0 };
	}
	tracepoint_fill(self->file->trace, type->tracepoint, values, &self->state_bits, event);
	if (event->kind == EVENT_STACK)
		event->stack = stack_of(self->file->trace, payload);
	if (event->kind == EVENT_SYSCALL_ENTRY)
		fill_arguments(payload, event);
	if (KIND(event->kind) & SYSCALL_KINDS)
		event->syscall.name = type->syscall;
}

/* Asked to name the kernel's functions, the recorder gives the id of a name for an address. */
static void name_caller(const struct perfetto_file *file, uint32_t state, struct field *caller)
{
	for (uint32_t back = 0; !caller->text && back <= MIN(state, 1U); back++)
		caller->text = map_get(&file->kernel_symbols, caller->number, state - back);
	if (caller->text)
		caller->kind = FIELD_TEXT;
}

struct bundle_reading {
	struct perfetto_decoder *decoder;
	const struct indexed_block *block;
	struct decoded_block *out;
	uint32_t cpu;
};

static void add_event(const struct bundle_reading *reading, const Pf__Event *from)
{
	struct perfetto_decoder *self = reading->decoder;
	bool lacks_cpu = reading->cpu == NO_CPU;
	struct payload *payload = payload_of(self->file, from, &reading->out->storage);
	const struct perfetto_type *type = payload ? type_of(self, payload, lacks_cpu) : NULL;
	int cpu = lacks_cpu ? 0 : (int)reading->cpu;

	if (!type)
		return;
	if (from->payload_case == PF__EVENT__PAYLOAD_SCHED_BLOCKED_REASON)
		name_caller(self->file, reading->block->state, &payload->fields[1]);

	struct event *event = decoded_block_add(
		reading->out,
		valid_time(from->timestamp + (lacks_cpu ? 0 : self->file->ftrace_offset_ns)), cpu);

	*event = (struct event){
		.context = !from->has_common_flags                      ? CONTEXT_UNKNOWN
			   : from->common_flags & (IN_HARDIRQ | IN_NMI) ? CONTEXT_HARDIRQ
			   : from->common_flags & IN_SOFTIRQ            ? CONTEXT_SOFTIRQ
									: CONTEXT_TASK,
		.cpu = (int16_t)cpu,
		.tid = tid_from(from->pid),
		.type = &type->type,
		.raw = payload,
	};
	if (type->tracepoint)
		fill_meaning(self, type, payload,
			     from->payload_case && from->payload_case != PF__EVENT__PAYLOAD_GENERIC,
			     event);
}

static char *name_at(const Pf__CompactSched *compact, uint32_t index)
{
	return index < compact->n_names ? compact->names[index] : NULL;
}

/* Each becomes the event that it stands for, of a thread that is unknown as yet. */
static void add_compact(const struct bundle_reading *reading, const Pf__CompactSched *compact)
{
	Pf__Event event = PF__EVENT__INIT;
	Pf__Wakeup waking = PF__WAKEUP__INIT;
	Pf__Switch change = PF__SWITCH__INIT;

	event.pid = UINT32_MAX;
	event.payload_case = PF__EVENT__PAYLOAD_SCHED_WAKING;
	event.sched_waking = &waking;
	for (size_t i = 0, count = compact_wakings(compact); i < count; i++) {
		event.timestamp += compact->waking_time[i];
		event.has_common_flags = i < compact->n_waking_flags;
		event.common_flags = event.has_common_flags ? compact->waking_flags[i] : 0;
		waking.comm = name_at(compact, compact->waking_name[i]);
		waking.pid = compact->waking_pid[i];
		waking.prio = compact->waking_prio[i];
		waking.target_cpu = compact->waking_target_cpu[i];
		add_event(reading, &event);
	}
	event.timestamp = 0;
	event.has_common_flags = false;
	event.payload_case = PF__EVENT__PAYLOAD_SCHED_SWITCH;
	event.sched_switch = &change;
	for (size_t i = 0, count = compact_switches(compact); i < count; i++) {
		event.timestamp += compact->switch_time[i];
		change.prev_state = compact->switch_prev_state[i];
		change.next_comm = name_at(compact, compact->switch_next_name[i]);
		change.next_pid = compact->switch_next_pid[i];
		change.next_prio = compact->switch_next_prio[i];
		add_event(reading, &event);
	}
}

void perfetto_decode_block(void *context, const struct indexed_block *block,
			   struct decoded_block *out)
{
	const uint8_t *at = out->data.data;
	size_t left = out->data.size, header;

	for (uint64_t length;
	     (header = packet_header(at, left, &length)) && length <= left - header;) {
		const Pf__Packet *packet =
			packet_unpack(at + header, (size_t)length, &out->storage);
		const Pf__Bundle *bundle = packet ? packet->bundle : NULL;

		at += header + length;
		left -= header + (size_t)length;
		if (!bundle || (bundle->cpu >= MAX_CPUS && bundle->cpu != NO_CPU))
			continue;

		struct bundle_reading reading = { context, block, out, bundle->cpu };

		for (size_t i = 0; i < bundle->n_events; i++)
			add_event(&reading, bundle->events[i]);
		add_compact(&reading, bundle->compact);
	}
}

static void complete_switch(struct event *event, const struct current_thread *current)
{
	struct field *fields = ((const struct payload *)event->raw)->fields;

	if (!current->is_known) {
		event->sched_switch.leaving = LEAVES_UNSEEN;
		return;
	}
	event->sched_switch.prev_tid = current->tid;
	event->sched_switch.prev_prio = current->prio;
	event->sched_switch.prev_comm = current->comm;
	fields[PREV_COMM].text = event->sched_switch.prev_comm.text;
	fields[PREV_PID].number = (uint64_t)current->tid;
	fields[PREV_PRIO].number = (uint64_t)(int64_t)current->prio;
}

static bool is_compact_switch(const struct event *event)
{
	return event->kind == EVENT_SWITCH && event->tid == TID_UNKNOWN &&
	       ((const struct payload *)event->raw)->number == PF__EVENT__PAYLOAD_SCHED_SWITCH;
}

void perfetto_complete(struct perfetto_decoder *self, const struct timed_event *events,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct event *event = (struct event *)events[i].event;
		struct current_thread *current = &self->current[event->cpu];

		if (event->kind == EVENT_GAP)
			current->is_known = false;
		if (!event->type || event->type->lacks_cpu)
			continue;
		if (is_compact_switch(event))
			complete_switch(event, current);
		if (event->tid == TID_UNKNOWN && current->is_known)
			event->tid = current->tid;
		if (event->kind == EVENT_SWITCH)
			*current = (struct current_thread){ true, event->sched_switch.next_prio,
							    event->sched_switch.next_tid,
							    event->sched_switch.next_comm };
		else if (!current->is_known && event->tid != TID_UNKNOWN)
			*current = (struct current_thread){ true, PRIO_UNKNOWN, .tid = event->tid };
	}
}

struct perfetto_decoder *perfetto_decoder_new(struct perfetto_file *file)
{
	struct perfetto_decoder *self = xcalloc(1, sizeof(*self));
	const char *release = file->trace->kernel;

	self->file = file;
	self->state_bits = release && strverscmp(release, "4.14") >= 0
				   ? modern_state_bits
				   : state_bits_from(&file->states);
	return self;
}

void perfetto_decoder_free(struct perfetto_decoder *self)
{
	if (self)
		map_clear(&self->types, free);
	free(self);
}
