/* The input for CTF traces. Each of babeltrace's streams has a sink, and lrec merges them. */
#include "analyze/input/input.h"

#include <sys/resource.h>

#include "analyze/input/ctf/folders.h"
#include "analyze/input/ctf/lttng.h"
#include "analyze/input/merge.h"
#include "common/log.h"

enum {
	RUN = 16
};

#define EARLIEST_DATE_NS (946684800 * NS_PER_S) /* the year 2000 */

struct cursor {
	bt_message_iterator *iterator;
	/* The library's latest batch. Events point into the messages before `next`. */
	bt_message_array_const messages;
	uint64_t message_count, next;
	bool ended;
	int16_t cpu;
	int64_t first_packet_ns; /* -1 until there is one */
	int64_t last_ns;
	struct event events[RUN];
	int64_t times[RUN];
	size_t count; /* not yet handed over */
	struct event late_start;
};

struct reader {
	struct babeltrace bt;
	struct lttng lttng;
	const bt_plugin *plugin;
	bt_graph *graph;
	struct cursor *cursors;
	size_t cursor_count;
	struct merge *merge;
	uint16_t in_order[RUN];
	bool knows_environment;
	int64_t start_ns;
};

static int64_t time_of(const struct babeltrace *bt, const bt_clock_snapshot *snapshot)
{
	int64_t ns = 0;

	bt->clock_snapshot_get_ns_from_origin(snapshot, &ns);
	return MIN(MAX(ns, 0), MAX_TIME_NS - 1);
}

static struct event *add_event(struct cursor *cursor, int64_t time_ns)
{
	cursor->times[cursor->count] = cursor->last_ns = MAX(time_ns, cursor->last_ns);
	cursor->events[cursor->count] = (struct event){ .cpu = cursor->cpu, .tid = TID_UNKNOWN };
	return &cursor->events[cursor->count++];
}

static void add_gap(struct cursor *cursor, int64_t start_ns, int64_t end_ns, int64_t lost)
{
	struct event *event = add_event(cursor, start_ns);

	event->kind = EVENT_GAP;
	event->gap.end_ns = MAX(end_ns, cursor->last_ns);
	event->gap.lost = lost;
}

/* A loss with no times could lie anywhere from here on. */
static void take_lost_events(const struct babeltrace *bt, struct cursor *cursor,
			     const bt_message *message)
{
	const bt_stream_class *class = bt->stream_borrow_class_const(
		bt->message_discarded_events_borrow_stream_const(message));
	int64_t start_ns = 0, end_ns = MAX_TIME_NS - 1;
	uint64_t count = 0;

	if (bt->stream_class_discarded_events_have_default_clock_snapshots(class)) {
		start_ns = time_of(
			bt,
			bt->message_discarded_events_borrow_beginning_default_clock_snapshot_const(
				message));
		end_ns = time_of(
			bt, bt->message_discarded_events_borrow_end_default_clock_snapshot_const(
				    message));
	}
	bt->message_discarded_events_get_count(message, &count);
	add_gap(cursor, start_ns, end_ns, count && count <= INT64_MAX ? (int64_t)count : -1);
}

static void take_lost_packets(const struct babeltrace *bt, struct cursor *cursor,
			      const bt_message *message)
{
	const bt_stream_class *class = bt->stream_borrow_class_const(
		bt->message_discarded_packets_borrow_stream_const(message));
	int64_t start_ns = 0, end_ns = MAX_TIME_NS - 1;

	if (bt->stream_class_discarded_packets_have_default_clock_snapshots(class)) {
		start_ns = time_of(
			bt,
			bt->message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				message));
		end_ns = time_of(
			bt, bt->message_discarded_packets_borrow_end_default_clock_snapshot_const(
				    message));
	}
	add_gap(cursor, start_ns, end_ns, -1);
}

static void take_packet(const struct babeltrace *bt, struct cursor *cursor,
			const bt_message *message)
{
	const bt_packet *packet = bt->message_packet_beginning_borrow_packet_const(message);
	const bt_stream_class *class =
		bt->stream_borrow_class_const(bt->packet_borrow_stream_const(packet));
	const bt_field *context = bt->packet_borrow_context_field_const(packet);
	struct value cpu = ctf_value(
		bt,
		context ? bt->field_structure_borrow_member_field_by_name_const(context, "cpu_id")
			: NULL);

	if (cpu.number >= 0 && cpu.number < MAX_CPUS)
		cursor->cpu = (int16_t)cpu.number;
	if (cursor->first_packet_ns >= 0)
		return;
	/* A loss may be told before the first packet says which CPU this is. */
	for (size_t i = 0; i < cursor->count; i++)
		cursor->events[i].cpu = cursor->cpu;
	cursor->first_packet_ns =
		bt->stream_class_packets_have_beginning_default_clock_snapshot(class)
			? time_of(bt,
				  bt->message_packet_beginning_borrow_default_clock_snapshot_const(
					  message))
			: 0;
}

static bool take_stream(struct reader *reader, const bt_message *message)
{
	const struct babeltrace *bt = &reader->bt;
	const bt_stream *stream = bt->message_stream_beginning_borrow_stream_const(message);

	if (!reader->knows_environment)
		lttng_read_environment(&reader->lttng, bt->stream_borrow_trace_const(stream));
	reader->knows_environment = true;
	return bt->stream_class_borrow_default_clock_class_const(
		       bt->stream_borrow_class_const(stream)) ||
	       fail("the events of %s have no times", reader->lttng.trace->path);
}

static bool take_message(struct reader *reader, struct cursor *cursor, const bt_message *message)
{
	const struct babeltrace *bt = &reader->bt;
	bt_message_type type = bt->message_get_type(message);

	if (likely(type == BT_MESSAGE_TYPE_EVENT)) {
		int64_t time_ns =
			time_of(bt, bt->message_event_borrow_default_clock_snapshot_const(message));

		add_event(cursor, time_ns)->raw = bt->message_event_borrow_event_const(message);
	} else if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING) {
		take_packet(bt, cursor, message);
	} else if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS) {
		take_lost_events(bt, cursor, message);
	} else if (type == BT_MESSAGE_TYPE_DISCARDED_PACKETS) {
		take_lost_packets(bt, cursor, message);
	}
	return type != BT_MESSAGE_TYPE_STREAM_BEGINNING || take_stream(reader, message);
}

static void release_messages(const struct babeltrace *bt, struct cursor *cursor)
{
	while (cursor->message_count)
		bt->message_put_ref(cursor->messages[--cursor->message_count]);
	cursor->next = 0;
}

static bool fill_run(struct reader *reader, struct cursor *cursor)
{
	while (!cursor->count && !cursor->ended) {
		if (cursor->next == cursor->message_count) {
			release_messages(&reader->bt, cursor);

			bt_message_iterator_next_status status = reader->bt.message_iterator_next(
				cursor->iterator, &cursor->messages, &cursor->message_count);

			if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
				cursor->message_count = 0;
			if (status < 0)
				return babeltrace_fail(&reader->bt, reader->lttng.trace->path);
			cursor->ended = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
		}
		while (cursor->next < cursor->message_count && cursor->count < RUN)
			if (!take_message(reader, cursor, cursor->messages[cursor->next++]))
				return false;
	}
	return true;
}

static bool refill(void *context, size_t stream, struct event_run *run)
{
	struct reader *reader = context;
	struct cursor *cursor = &reader->cursors[stream];

	/* In a snapshot, each CPU's oldest packets were overwritten up to a time of its own. */
	if (cursor->first_packet_ns > reader->start_ns) {
		cursor->late_start = (struct event){
			.kind = EVENT_GAP,
			.cpu = cursor->cpu,
			.tid = TID_UNKNOWN,
			.gap = { cursor->first_packet_ns, -1, GAP_ALL_EVENTS },
		};
		cursor->first_packet_ns = 0;
		*run = (struct event_run){ &reader->start_ns, reader->in_order, &cursor->late_start,
					   1 };
		return true;
	}
	if (!fill_run(reader, cursor))
		return false;
	*run = (struct event_run){ cursor->times, reader->in_order, cursor->events, cursor->count };
	cursor->count = 0;
	return true;
}

static ssize_t read_events(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *reader = context;
	ssize_t count = merge_read(reader->merge, events, capacity, INT64_MAX);

	for (ssize_t i = 0; i < count; i++)
		if (events[i].event->raw)
			lttng_decode(&reader->lttng, (struct event *)events[i].event);
	return count;
}

static bt_graph_simple_sink_component_initialize_func_status
keep_iterator(bt_message_iterator *iterator, void *cursor)
{
	((struct cursor *)cursor)->iterator = iterator;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

static bt_graph_simple_sink_component_consume_func_status
consume_nothing(bt_message_iterator *iterator, void *cursor)
{
	(void)iterator;
	(void)cursor;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* These return false when the library fails. */
static bool add_source(struct reader *reader, const bt_component_class_source *class,
		       const struct ctf_folders *folders, const bt_component_source **source)
{
	const struct babeltrace *bt = &reader->bt;
	bt_value *parameters = bt->value_map_create(), *inputs;
	bool done = parameters &&
		    !bt->value_map_insert_empty_array_entry(parameters, "inputs", &inputs);

	for (size_t i = 0; done && i < folders->paths.count; i++)
		done = !bt->value_array_append_string_element(inputs, folders->paths.at[i]);
	done = done && !bt->graph_add_source_component(reader->graph, class, "trace", parameters,
						       BT_LOGGING_LEVEL_NONE, source);
	bt->value_put_ref(parameters);
	return done;
}

static bool add_sinks(struct reader *reader, const bt_component_source *source)
{
	const struct babeltrace *bt = &reader->bt;

	reader->cursor_count = bt->component_source_get_output_port_count(source);
	reader->cursors = xcalloc(reader->cursor_count, sizeof(*reader->cursors));
	for (size_t i = 0; i < reader->cursor_count; i++) {
		const bt_component_sink *sink;
		char name[24];

		snprintf(name, sizeof(name), "%zu", i);
		reader->cursors[i].first_packet_ns = -1;
		if (bt->graph_add_simple_sink_component(reader->graph, name, keep_iterator,
							consume_nothing, NULL, &reader->cursors[i],
							&sink) ||
		    bt->graph_connect_ports(
			    reader->graph,
			    bt->component_source_borrow_output_port_by_index_const(source, i),
			    bt->component_sink_borrow_input_port_by_index_const(sink, 0), NULL))
			return false;
	}
	/* The first run makes the iterators. */
	return !reader->cursor_count || !bt->graph_run_once(reader->graph);
}

/* The library keeps a file open for each CPU of each channel. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static bool build_graph(struct reader *reader, const struct ctf_folders *folders, const char *path)
{
	const struct babeltrace *bt = &reader->bt;
	const bt_component_class_source *class = NULL;
	const bt_component_source *source;

	/* CTF 2 takes the second version of the library's protocol, which came with 2.1. */
	if (folders->is_ctf2 && !bt->get_maximal_mip_version())
		return fail(
			"%s is CTF 2, which takes libbabeltrace2 2.1 or later. Install that, or "
			"record with: lttng create --trace-format=ctf-1.8",
			path);
	if (!bt->plugin_find("ctf", true, true, true, true, false, &reader->plugin))
		class = bt->plugin_borrow_source_component_class_by_name_const(reader->plugin,
									       "fs");
	if (!class)
		return fail(
			"%s is a CTF trace, but libbabeltrace2 lacks its ctf plugin. On Debian: "
			"apt reinstall libbabeltrace2-0",
			path);
	allow_many_files();
	reader->graph = bt->graph_create(folders->is_ctf2);
	return (reader->graph && add_source(reader, class, folders, &source) &&
		add_sinks(reader, source)) ||
	       babeltrace_fail(bt, path);
}

static bool start_streams(struct reader *reader)
{
	reader->start_ns = INT64_MAX;
	for (size_t i = 0; i < reader->cursor_count; i++) {
		struct cursor *cursor = &reader->cursors[i];

		if (!fill_run(reader, cursor))
			return false;
		if (cursor->count)
			reader->start_ns = MIN(reader->start_ns, cursor->times[0]);
		reader->lttng.trace->cpu_count =
			MAX(reader->lttng.trace->cpu_count, cursor->cpu + 1);
	}
	/* A clock's origin is 1970 if its offset says so, as LTTng's does, and else the boot. */
	reader->lttng.trace->has_wall_clock =
		reader->start_ns > EARLIEST_DATE_NS && reader->start_ns != INT64_MAX;
	for (size_t i = 0; i < RUN; i++)
		reader->in_order[i] = (uint16_t)i;
	reader->merge = merge_new(reader->cursor_count, refill, reader);
	return true;
}

static void close_trace(void *context)
{
	struct reader *reader = context;

	for (size_t i = 0; i < reader->cursor_count; i++)
		release_messages(&reader->bt, &reader->cursors[i]);
	if (reader->graph)
		reader->bt.graph_put_ref(reader->graph);
	if (reader->plugin)
		reader->bt.plugin_put_ref(reader->plugin);
	lttng_free(&reader->lttng);
	merge_free(reader->merge);
	free(reader->cursors);
	free(reader);
}

static void *open_trace(struct input_file *input, struct trace *trace,
			const struct input_request *request)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct ctf_folders folders;

	(void)request;
	reader->lttng = (struct lttng){ &reader->bt, .trace = trace };
	ctf_folders_find(&folders, input);
	trace->big_endian = folders.big_endian;
	if (!ctf_folders_check(&folders, input) || !babeltrace_load(&reader->bt, input->path) ||
	    !build_graph(reader, &folders, input->path) || !start_streams(reader)) {
		close_trace(reader);
		reader = NULL;
	}
	ctf_folders_free(&folders);
	return reader;
}

static bool probe(const struct input_file *input)
{
	struct ctf_folders folders;

	ctf_folders_find(&folders, input);

	bool found = folders.paths.count;

	ctf_folders_free(&folders);
	return found;
}

const struct input ctf_input = {
	.name = "ctf",
	.probe = probe,
	.open = open_trace,
	.read = read_events,
	.close = close_trace,
};
