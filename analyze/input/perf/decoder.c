#include "analyze/input/perf/decoder.h"

#include <inttypes.h>

#include "analyze/trace/fields.h"
#include "common/hash.h"

enum {
	PLAIN_EVENTS = 4096
};

struct perf_decoder {
	struct perf_file *file;
	struct event_type stack_type, switch_type;
	struct map stacks; /* by the hash of their addresses */
	/*
	 * The events whose samples are only a tracepoint's payload, by the low bits of their ids.
	 */
	struct plain_event {
		uint64_t id;
		uint8_t payload; /* where its size lies; 0 in a free slot */
	} plain_events[PLAIN_EVENTS];
	int32_t current[MAX_CPUS]; /* the thread that a switch record brought there, plus 1 */
};

static void visit_word(const struct event *event, const char *name, uint8_t offset,
		       field_visitor *visit, void *context)
{
	const struct perf_attr *attr = (const struct perf_attr *)event->type;

	if (offset)
		visit(context,
		      &(struct field){ name, FIELD_UNSIGNED,
				       .number = load_number((const uint8_t *)event->raw + offset,
							     8, attr->big_endian) });
}

static void visit_sample(const struct event *event, field_visitor *visit, void *context)
{
	const struct perf_attr *attr = (const struct perf_attr *)event->type;

	visit_word(event, "ip", attr->ip, visit, context);
	visit_word(event, "period", attr->period, visit, context);
}

static void visit_switch(const struct event *event, field_visitor *visit, void *context)
{
	if (event->kind != EVENT_SWITCH)
		return;
	visit(context, &(struct field){ "prev_pid", FIELD_SIGNED,
					.number = (uint64_t)event->sched_switch.prev_tid });
	visit(context, &(struct field){ "next_pid", FIELD_SIGNED,
					.number = (uint64_t)event->sched_switch.next_tid });
}

/* "sched:sched_switch" has a system, while "cycles:u" and "cpu/event=60/" have modifiers. */
static void name_type(struct trace *trace, struct perf_attr *attr)
{
	char *made_up = xasprintf("event_%" PRIu32 "_%" PRIu64, attr->kind, attr->config);
	const char *name = attr->name && *attr->name ? attr->name : made_up;
	const char *colon = attr->kind == PERF_TYPE_TRACEPOINT ? strchr(name, ':') : NULL;

	attr->type.system = trace_intern(trace, name, colon ? (size_t)(colon - name) : 0);
	name = colon ? colon + 1 : name;
	attr->type.name = trace_intern(trace, name, strcspn(name, ":"));
	attr->type.visit_fields = visit_sample;
	attr->type.lacks_cpu = !attr->sample.cpu;
	trace_add_type(trace, &attr->type);
	free(made_up);
}

/* A chain has the kernel's part first, after a mark. NULL if it has no such part. */
static const struct stack *kernel_stack_of(struct perf_decoder *self, struct scan chain)
{
	struct trace *trace = self->file->trace;

	if (scan_number(&chain, 8) != PERF_CONTEXT_KERNEL)
		return NULL;

	struct scan rest = chain;
	size_t depth = 0;

	while (depth < MAX_STACK_DEPTH && scan_left(&rest) &&
	       scan_number(&rest, 8) < PERF_CONTEXT_MAX)
		depth++;

	uint64_t hash = XXH3_64bits(chain.at, depth * 8);
	const struct stack *stack = map_get(&self->stacks, hash, depth);
	const struct frame *frames[MAX_STACK_DEPTH];

	if (stack || !depth)
		return stack;
	for (size_t i = 0; i < depth; i++)
		frames[i] = frame_at(&trace->stacks, &trace->kernel_image, scan_number(&chain, 8));
	stack = stack_intern(&trace->stacks, frames, depth);
	map_put(&self->stacks, hash, depth, (void *)stack);
	return stack;
}

static inline void decode_sample(struct perf_decoder *self, const struct record_id *id,
				 const uint8_t *record, uint32_t size, struct decoded_block *out)
{
	struct perf_file *file = self->file;
	int cpu = MAX(id->cpu, 0);
	struct event *event = decoded_block_add(out, id->time_ns, cpu);
	struct scan chain, raw;

	perf_split_sample(id->attr, record, size, &chain, &raw);
	if (likely(id->attr->kind == PERF_TYPE_TRACEPOINT && scan_left(&raw) && file->has_formats &&
		   id->cpu >= 0)) {
		ftrace_decode(file->decoder, raw.at, (uint32_t)scan_left(&raw), cpu, event);
	} else {
		*event = (struct event){ .cpu = (int16_t)cpu,
					 .tid = id->tid,
					 .type = &id->attr->type,
					 .raw = record,
					 .raw_size = size };
	}

	int32_t tid = event->tid;
	const struct stack *stack =
		scan_left(&chain) && id->cpu >= 0 ? kernel_stack_of(self, chain) : NULL;

	if (stack)
		*decoded_block_add(out, id->time_ns, cpu) =
			(struct event){ .kind = EVENT_STACK,
					.cpu = (int16_t)cpu,
					.tid = tid,
					.type = &self->stack_type,
					.stack = stack };
}

/* Each switch has a record of who leaves, and one of who comes. A thread's own name no other. */
static void decode_switch(struct perf_decoder *self, const struct record_id *id,
			  const uint8_t *record, uint32_t size, struct decoded_block *out)
{
	const struct perf_file *file = self->file;
	uint64_t flags = perf_number(file, record + 4, 2);
	bool is_wide = perf_number(file, record, 4) == PERF_RECORD_SWITCH_CPU_WIDE && size >= 16;
	bool leaves = flags & PERF_RECORD_MISC_SWITCH_OUT;
	int32_t other = is_wide ? tid_from((int64_t)perf_number(file, record + 12, 4)) : 0;
	/* The thread that has exited has no id by then. */
	enum leaving leaving = !leaves                                       ? LEAVES_UNSEEN
			       : id->tid == TID_UNKNOWN                      ? LEAVES_DEAD
			       : flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LEAVES_RUNNABLE
									     : LEAVES_SLEEPING;

	if (!file->has_switch_records || id->cpu < 0)
		return;
	*decoded_block_add(out, id->time_ns, id->cpu) = (struct event){
		.kind = EVENT_SWITCH,
		.context = CONTEXT_TASK,
		.cpu = (int16_t)id->cpu,
		.tid = leaves ? id->tid : TID_UNKNOWN,
		.type = &self->switch_type,
		.sched_switch = { leaves ? MAX(id->tid, 0) : 0, MAX(leaves ? other : id->tid, 0),
				  PRIO_UNKNOWN, PRIO_UNKNOWN, .leaving = (uint8_t)leaving },
	};
}

/* The usual sample, without the general way's lookups. Returns its size, or else 0. */
static inline uint32_t decode_plain(const struct perf_decoder *self, const uint8_t *record,
				    size_t left, struct decoded_block *out)
{
	struct id_layout layout = self->file->common_layout;
	uint64_t header = load_le64(record);
	uint32_t size = (uint32_t)(header >> 48);

	if ((uint32_t)header != PERF_RECORD_SAMPLE || size > left || size < layout.id + 8U)
		return 0;

	uint64_t id = layout.id ? load_le64(record + layout.id) : 0;
	const struct plain_event *plain = &self->plain_events[id % PLAIN_EVENTS];

	if (plain->id != id || !plain->payload || size < plain->payload + 4U)
		return 0;

	uint64_t time_ns = load_le64(record + layout.time);
	uint32_t cpu = load_le32(record + layout.cpu),
		 payload_size = load_le32(record + plain->payload);

	if (time_ns >= MAX_TIME_NS || cpu >= MAX_CPUS || payload_size > size - plain->payload - 4)
		return 0;
	ftrace_decode(self->file->decoder, record + plain->payload + 4, payload_size, (int)cpu,
		      decoded_block_add(out, (int64_t)time_ns, (int)cpu));
	return size;
}

static void note_if_plain(struct perf_decoder *self, uint64_t id, const struct perf_attr *attr)
{
	const struct perf_file *file = self->file;

	if (attr && file->has_formats && file->common_layout.time && file->common_layout.cpu &&
	    attr->kind == PERF_TYPE_TRACEPOINT &&
	    (attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)) ==
		    PERF_SAMPLE_RAW)
		self->plain_events[id % PLAIN_EVENTS] =
			(struct plain_event){ id, attr->variable_part };
}

void perf_decode_block(void *context, const struct indexed_block *block, struct decoded_block *out)
{
	struct perf_decoder *self = context;
	const uint8_t *record = out->data.data, *end = record + out->data.size;

	(void)block;
	for (uint32_t size; end - record >= RECORD_HEADER_SIZE; record += size) {
		if (likely(size = decode_plain(self, record, (size_t)(end - record), out)))
			continue;

		uint32_t type = (uint32_t)perf_number(self->file, record, 4);
		struct record_id id;

		size = MAX(perf_record_size(self->file, record), RECORD_HEADER_SIZE);
		if (size > (size_t)(end - record))
			return;
		if (!perf_identify(self->file, record, size, type == PERF_RECORD_SAMPLE, &id) ||
		    id.time_ns < 0)
			continue;
		if (likely(type == PERF_RECORD_SAMPLE))
			decode_sample(self, &id, record, size, out);
		else
			decode_switch(self, &id, record, size, out);
	}
}

/* False if the record only repeats the one before. */
static bool complete_switch(struct perf_decoder *self, struct event *event)
{
	int32_t *current = &self->current[event->cpu];
	uint8_t *leaving = &event->sched_switch.leaving;

	if (*leaving == LEAVES_UNSEEN && *current == event->sched_switch.next_tid + 1)
		return false;
	if (*leaving == LEAVES_DEAD)
		event->sched_switch.prev_tid = MAX(*current - 1, 0);
	if (*leaving == LEAVES_UNSEEN && *current == 1 && !self->file->trace->hides_other_threads)
		*leaving = LEAVES_RUNNABLE;
	*current = event->sched_switch.next_tid + 1;
	return true;
}

size_t perf_complete_switches(struct perf_decoder *self, struct timed_event *events, size_t count)
{
	size_t kept = 0;

	if (likely(!self->file->has_switch_records))
		return count;
	for (size_t i = 0; i < count; i++) {
		const struct event *event = events[i].event;

		if (event->kind == EVENT_GAP)
			self->current[event->cpu] = 0;
		if (event->type != &self->switch_type ||
		    complete_switch(self, (struct event *)event))
			events[kept++] = events[i];
	}
	return kept;
}

struct perf_decoder *perf_decoder_new(struct perf_file *file)
{
	struct perf_decoder *self = xcalloc(1, sizeof(*self));

	self->file = file;
	self->stack_type =
		(struct event_type){ "", "kernel_stack", .visit_fields = stack_visit_fields };
	self->switch_type =
		(struct event_type){ "", "context_switch", .visit_fields = visit_switch };
	trace_add_type(file->trace, &self->stack_type);
	trace_add_type(file->trace, &self->switch_type);
	for (size_t i = 0; i < file->attrs.count; i++)
		name_type(file->trace, file->attrs.at[i]);
	for (size_t i = 0; i < file->attrs_by_id.capacity; i++)
		note_if_plain(self, file->attrs_by_id.slots[i].a, file->attrs_by_id.slots[i].value);
	if (file->attrs.count == 1)
		note_if_plain(self, 0, file->attrs.at[0]);
	return self;
}

void perf_decoder_free(struct perf_decoder *self)
{
	if (self)
		map_clear(&self->stacks, NULL);
	free(self);
}
