/* Feather-Trace files as events. The clock counts cycles. */
#include "analyze/feather/time_order.h"
#include "analyze/input/input.h"

enum {
	BATCH = 256
};

struct feather {
	struct trace *trace;
	int64_t last_timestamp; /* with the wraps so far added */
	int64_t now;
	struct event_type types[OVERHEAD_IDS]; /* each is named when first used */
	struct event events[BATCH];
	struct feather_order order;
};

static bool probe(const struct input_file *input)
{
	return feather_likeness(input) == FEATHER_LIKELY;
}

static void visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	static const char *const task_types[] = { "best_effort", "real_time", "unknown",
						  "unknown" };
	const struct field fields[] = {
		{ event->overhead.id >= OVERHEAD_FIRST_VALUE ? "value_ns" : "cycles", FIELD_SIGNED,
		  .number = event->overhead.timestamp },
		{ "sequence", FIELD_UNSIGNED, .number = event->overhead.sequence },
		{ "task_type", FIELD_TEXT, .text = task_types[event->overhead.task_type] },
		{ "interrupted", FIELD_UNSIGNED, .number = event->overhead.interrupted },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		visit(context, &fields[i]);
}

static const struct event_type *type_of(struct feather *feather, uint8_t id)
{
	struct event_type *type = &feather->types[id];

	if (unlikely(!type->name)) {
		const char *name = overhead_event_name(id);
		char number[4];

		snprintf(number, sizeof(number), "%d", id);
		*type = (struct event_type){
			.system = "",
			.name = trace_string(feather->trace, name ? name : number),
			.visit_fields = visit_fields,
		};
		trace_add_type(feather->trace, type);
	}
	return type;
}

/* The value nearest to the last timestamp that has these low bits. */
static int64_t widen_timestamp(struct feather *feather, int64_t timestamp)
{
	const int unused_bits = 64 - FEATHER_TIMESTAMP_BITS;
	int64_t last = feather->last_timestamp;
	int64_t widened =
		last + ((int64_t)((uint64_t)(timestamp - last) << unused_bits) >> unused_bits);

	if (widened < 0 || widened >= MAX_TIME_NS)
		widened = timestamp;
	return feather->last_timestamp = widened;
}

static void fill_event(struct feather *feather, const struct overhead_record *record,
		       struct event *event)
{
	int64_t timestamp = record->timestamp;

	/* CPUs' counters differ a little, so the time of events is that of the latest so far. */
	if (record->id < OVERHEAD_FIRST_VALUE) {
		timestamp = widen_timestamp(feather, timestamp);
		feather->now = MAX(feather->now, timestamp);
	}
	event->kind = EVENT_OVERHEAD;
	event->cpu = record->cpu;
	event->tid = record->pid;
	event->type = type_of(feather, record->id);
	event->overhead.timestamp = (uint64_t)timestamp;
	event->overhead.sequence = record->sequence;
	event->overhead.id = record->id;
	event->overhead.task_type = record->task_type;
	event->overhead.interrupted = record->interrupted;
}

static ssize_t read_events(void *self, struct timed_event *events, size_t capacity)
{
	struct feather *feather = self;
	const uint8_t *bytes;
	size_t count = 0;
	int64_t lost;

	while (count + 2 <= MIN(capacity, BATCH) &&
	       (bytes = feather_next_in_order(&feather->order, &lost))) {
		struct overhead_record record = feather_decode(bytes);
		int64_t before = feather->now;
		struct event *gap = &feather->events[count], *event = gap + (lost != 0);

		fill_event(feather, &record, event);
		if (unlikely(lost)) {
			*gap = (struct event){
				.kind = EVENT_GAP,
				.cpu = record.cpu,
				.tid = TID_UNKNOWN,
				.gap = { feather->now, lost, GAP_ALL_EVENTS },
			};
			events[count++] = (struct timed_event){ before, gap };
		}
		events[count++] = (struct timed_event){ feather->now, event };
	}
	feather->trace->complete =
		!feather->order.file.cut && !feather->order.file.input->cut_short;
	return feather->order.file.failed ? -1 : (ssize_t)count;
}

/* Values have no time of their own, so those at the very start take that of the first timestamp. */
static int64_t first_timestamp(const struct bytes *head)
{
	int64_t timestamp = 0;
	uint32_t sequence = 0;

	for (size_t at = 0; at + FEATHER_RECORD_SIZE <= head->size; at += FEATHER_RECORD_SIZE) {
		struct overhead_record record = feather_decode(head->data + at);

		if (record.id && record.id < OVERHEAD_FIRST_VALUE &&
		    (!timestamp || sequence - record.sequence < FEATHER_WINDOW)) {
			timestamp = record.timestamp;
			sequence = record.sequence;
		}
	}
	return timestamp;
}

static void *open_feather(struct input_file *input, struct trace *trace,
			  const struct input_request *request)
{
	struct feather *feather = xcalloc(1, sizeof(*feather));

	(void)request;
	feather->trace = trace;
	feather->order.file.input = input;
	feather->last_timestamp = feather->now = first_timestamp(&input->head);
	trace->time_unit = "cycles";
	trace->declares_kinds = true;
	trace->kinds = KIND(EVENT_OVERHEAD);
	return feather;
}

static double progress(const void *self)
{
	return input_file_progress(((const struct feather *)self)->order.file.input);
}

const struct input feather_input = {
	.name = "feather-trace",
	.is_doubtful = true,
	.probe = probe,
	.open = open_feather,
	.read = read_events,
	.progress = progress,
	.close = free,
};
