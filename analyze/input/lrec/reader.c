/* The input for lrec's own recordings. docs/format.md describes them. */
#include "analyze/input/lrec/recording.h"

#include "analyze/input/lrec/loader.h"
#include "analyze/input/merge.h"

#include "common/log.h"

/* Replayed ahead of --begin, so that the threads' states are known by then. */
#define LEAD_IN_NS (250 * NS_PER_MS)
/* Some addresses have no symbol at all. For the first one, the recorder must read kallsyms. */
#define SYMBOL_PATIENCE_NS (2 * NS_PER_S)
#define FIRST_SYMBOL_PATIENCE_NS (20 * NS_PER_S)

/* Where payloads seldom repeat, decoding this many events at a time keeps them in the cache. */
#define WINDOW 64

struct cursor {
	struct decoded_chunk chunk;
	VECTOR(struct event) events; /* one for each payload, or else for each event of a window */
	bool windowed;
	int cpu;
	size_t next;         /* the first of the chunk's events not yet handed over */
	struct event single; /* a gap, a tick, or an event from before the seek */
	int64_t single_ns;
};

struct reader {
	struct recording recording;
	const atomic_bool *stop;
	struct merge *merge;
	struct cursor *cursors;
	struct loader *loader;
	int64_t start_ns;  /* what came before is no part of a rolling recording */
	int64_t resume_ns; /* before this, only births, names and execs are delivered */
	int64_t now_ns;
	size_t next_note;
	uint16_t in_order[WINDOW];
	struct map nameless; /* addresses that no symbol came for, by their interned text */
};

static bool give_single(struct cursor *cursor, int64_t time_ns, struct event_run *run)
{
	static const uint16_t first = 0;

	cursor->single_ns = time_ns;
	*run = (struct event_run){ &cursor->single_ns, &first, &cursor->single, 1 };
	return true;
}

static void adjust_totals(struct reader *reader, const struct stream_index *stream, int64_t events,
			  int64_t lost)
{
	struct trace *trace = reader->recording.trace;
	struct trace_stream *row = &trace->streams.at[stream->row];

	row->events = MAX(row->events + events, 0);
	trace->events = MAX(trace->events + events, 0);
	row->lost_events = MAX(saturating_add(row->lost_events, lost), 0);
	trace->lost_events = MAX(saturating_add(trace->lost_events, lost), 0);
}

static bool give_gap(struct reader *reader, size_t number, const struct piece *piece,
		     struct event_run *run)
{
	const struct stream_index *stream = &reader->recording.streams.at[number];
	struct cursor *cursor = &reader->cursors[number];

	cursor->single = (struct event){
		.kind = EVENT_GAP,
		.cpu = (int16_t)reader->recording.trace->streams.at[stream->row].cpu,
		.tid = TID_UNKNOWN,
		.gap = { piece->end_ns, piece->count, (uint8_t)stream->scope },
	};
	return give_single(cursor, MAX(piece->start_ns, reader->start_ns), run);
}

static bool is_stopped(const struct reader *reader)
{
	return reader->stop && atomic_load(reader->stop);
}

/* Leaves out what came after the end of a snapshot. */
static bool unpack_chunk(struct reader *reader, size_t number, const struct piece *piece)
{
	struct recording *recording = &reader->recording;
	struct cursor *cursor = &reader->cursors[number];
	struct decoded_chunk *chunk = &cursor->chunk;
	const struct stream_index *stream = &recording->streams.at[number];
	const struct piece *next = stream->next_piece < stream->pieces.count
					   ? &stream->pieces.at[stream->next_piece]
					   : NULL;

	cursor->next = 0;
	if (!loader_take(reader->loader, number, piece, next && !next->is_gap ? next : NULL,
			 chunk)) {
		chunk->times.count = 0;
		return false;
	}
	while (recording->snapshot_end_ns && chunk->times.count &&
	       chunk->times.at[chunk->times.count - 1] > recording->snapshot_end_ns)
		chunk->times.count--;
	return true;
}

static void decode(const struct reader *reader, const struct cursor *cursor, size_t number,
		   struct event *event)
{
	const struct payload *payload = &cursor->chunk.payloads.at[number];

	ftrace_decode(reader->recording.decoder, payload->data, payload->size, cursor->cpu, event);
}

static void decode_payloads(struct reader *reader, size_t number)
{
	struct recording *recording = &reader->recording;
	struct cursor *cursor = &reader->cursors[number];
	const struct decoded_chunk *chunk = &cursor->chunk;

	cursor->cpu = recording->trace->streams.at[recording->streams.at[number].row].cpu;
	cursor->windowed = !recording->following && chunk->payloads.count * 2 > chunk->times.count;
	cursor->events.at = array_reserve(cursor->events.at, &cursor->events.capacity,
					  cursor->windowed ? WINDOW : chunk->payloads.count,
					  sizeof(struct event));
	for (size_t i = 0; !cursor->windowed && i < chunk->payloads.count; i++)
		decode(reader, cursor, i, &cursor->events.at[i]);
}

/* Looks at the chunk's stacks from FIRST_ID on. With GIVE_UP, such addresses count only once. */
static bool lacks_symbols(struct reader *reader, const struct cursor *cursor, size_t first_id,
			  bool give_up)
{
	bool lacks = false;

	for (size_t i = 0; i < cursor->chunk.payloads.count; i++) {
		const struct event *event = &cursor->events.at[i];

		if (event->kind != EVENT_STACK || event->stack->id < first_id)
			continue;
		for (uint32_t depth = 0; depth < event->stack->depth; depth++) {
			const char *frame = event->stack->frames[depth];

			if (*frame != '0' || map_get(&reader->nameless, (uintptr_t)frame, 0))
				continue;
			lacks = true;
			if (give_up)
				map_put(&reader->nameless, (uintptr_t)frame, 0, (void *)frame);
		}
	}
	return lacks;
}

/* The recorder notes a symbol shortly after the first event that needs it, so a follower waits. */
static void decode_chunk(struct reader *reader, size_t number)
{
	struct recording *recording = &reader->recording;
	const struct trace *trace = recording->trace;
	size_t known_stacks = trace->stacks.count;

	decode_payloads(reader, number);
	if (!recording->following || trace->stacks.count == known_stacks)
		return;

	int64_t deadline_ns =
		monotonic_ns() +
		(recording->symbols.all.count ? SYMBOL_PATIENCE_NS : FIRST_SYMBOL_PATIENCE_NS);

	for (bool last = false;
	     lacks_symbols(reader, &reader->cursors[number], known_stacks, last) && !last;) {
		last = recording->is_sealed || trace->symbols_hidden || is_stopped(reader) ||
		       !recording_await(recording) || monotonic_ns() > deadline_ns;
		decode_payloads(reader, number);
	}
}

static struct event_run next_run(struct reader *reader, struct cursor *cursor)
{
	const struct decoded_chunk *chunk = &cursor->chunk;
	struct event_run run = { &chunk->times.at[cursor->next], &chunk->refs.at[cursor->next],
				 cursor->events.at, chunk->times.count - cursor->next };

	if (cursor->windowed) {
		run.count = MIN(run.count, WINDOW);
		for (size_t i = 0; i < run.count; i += 8)
			__builtin_prefetch(&run.times[i]);
		for (size_t i = 0; i < run.count; i++)
			__builtin_prefetch(chunk->payloads.at[run.refs[i]].data);
		for (size_t i = 0; i < run.count; i++)
			decode(reader, cursor, run.refs[i], &cursor->events.at[i]);
		run.refs = reader->in_order;
	}
	cursor->next += run.count;
	return run;
}

/* False when the chunk is used up. */
static bool give_events(struct reader *reader, size_t number, struct event_run *run)
{
	const kind_set identities = KIND(EVENT_NEW_TASK) | KIND(EVENT_RENAME) | KIND(EVENT_EXEC);
	struct cursor *cursor = &reader->cursors[number];
	const struct decoded_chunk *chunk = &cursor->chunk;

	while (cursor->next < chunk->times.count) {
		int64_t time_ns = chunk->times.at[cursor->next];

		if (time_ns >= reader->resume_ns) {
			*run = next_run(reader, cursor);
			return true;
		}

		uint16_t ref = chunk->refs.at[cursor->next++];
		struct event *event = &cursor->events.at[cursor->windowed ? 0 : ref];

		if (cursor->windowed)
			decode(reader, cursor, ref, event);
		if (time_ns < reader->start_ns)
			adjust_totals(reader, &reader->recording.streams.at[number], -1, 0);
		if (KIND(event->kind) & identities) {
			cursor->single = *event;
			cursor->single.type = NULL;
			return give_single(cursor, MAX(time_ns, reader->start_ns), run);
		}
	}
	return false;
}

/* False if the piece has nothing to hand over by itself. */
static bool take_piece(struct reader *reader, size_t number, struct piece piece,
		       struct event_run *run)
{
	struct stream_index *stream = &reader->recording.streams.at[number];

	if (!piece.is_gap)
		reader->recording.files.at[piece.file].unread--;
	if (piece.end_ns < reader->resume_ns && !piece.has_lifecycle &&
	    (piece.end_ns < reader->start_ns || piece.start_ns >= reader->start_ns)) {
		int64_t trimmed = piece.end_ns < reader->start_ns ? -MAX(piece.count, 0) : 0;

		adjust_totals(reader, stream, piece.is_gap ? 0 : trimmed,
			      piece.is_gap ? trimmed : 0);
		return false;
	}
	if (piece.is_gap)
		return give_gap(reader, number, &piece, run);
	if (unpack_chunk(reader, number, &piece)) {
		decode_chunk(reader, number);
		return false;
	}
	recording_name_absence(&reader->recording, &piece, "is damaged");
	adjust_totals(reader, stream, -piece.count, piece.count);
	return give_gap(reader, number, &piece, run);
}

static bool refill(void *context, size_t number, struct event_run *run)
{
	struct reader *reader = context;
	struct cursor *cursor = &reader->cursors[number];
	struct stream_index *stream = &reader->recording.streams.at[number];

	while (!give_events(reader, number, run)) {
		if (stream->next_piece < stream->pieces.count) {
			if (take_piece(reader, number, stream->pieces.at[stream->next_piece++],
				       run))
				return true;
			continue;
		}
		stream->next_piece = stream->pieces.count = 0;
		if (!stream->declared || stream->ended) {
			run->count = 0;
			return true;
		}
		/* An idle stream lets the others go on as far as it has promised to be empty. */
		if (cursor->single.kind != EVENT_TICK || cursor->single_ns < stream->end_ns) {
			cursor->single = (struct event){ .kind = EVENT_TICK, .tid = TID_UNKNOWN };
			return give_single(cursor, MAX(stream->end_ns, reader->start_ns), run);
		}
		/* The same tick again lets new notes go first, and the caller stop. */
		return recording_await(&reader->recording) &&
		       give_single(cursor, cursor->single_ns, run);
	}
	return true;
}

static size_t give_notes(struct reader *reader, struct timed_event *events, size_t capacity)
{
	const struct recording *recording = &reader->recording;
	size_t count = 0;

	for (; count < capacity && reader->next_note < recording->notes.count;
	     reader->next_note++) {
		const struct timed_note *note = &recording->notes.at[reader->next_note];

		if (note->time_ns > reader->now_ns)
			break;
		events[count++] = (struct timed_event){ reader->now_ns, &note->event };
	}
	return count;
}

static ssize_t read_recording(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *reader = context;
	struct recording *recording = &reader->recording;

	for (;;) {
		ssize_t count = (ssize_t)give_notes(reader, events, capacity);

		if (count)
			return count;

		bool has_note = reader->next_note < recording->notes.count;
		int64_t until_ns =
			has_note ? recording->notes.at[reader->next_note].time_ns : INT64_MAX;

		if (!has_note) {
			recording_forget_notes(recording);
			reader->next_note = 0;
		}
		count = merge_read(reader->merge, events, capacity, until_ns);
		if (count > 0)
			reader->now_ns = events[count - 1].time_ns;
		if (count || !has_note || until_ns > recording->trace->end_ns)
			return count;
		reader->now_ns = until_ns;
	}
}

static void seek_recording(void *context, int64_t begin_ns)
{
	struct reader *reader = context;

	reader->resume_ns = MAX(reader->resume_ns, begin_ns - LEAD_IN_NS);
}

static double progress(const void *context)
{
	const struct reader *reader = context;

	return (double)(reader->now_ns - reader->start_ns) /
	       (double)MAX(reader->recording.trace->end_ns - reader->start_ns, 1);
}

static void close_recording(void *context)
{
	struct reader *reader = context;
	struct recording *recording = &reader->recording;

	loader_free(reader->loader);

	for (size_t i = 0; i < recording->streams.count; i++) {
		free(recording->streams.at[i].pieces.at);
		if (reader->cursors) {
			decoded_chunk_free(&reader->cursors[i].chunk);
			free(reader->cursors[i].events.at);
		}
	}
	for (size_t i = 0; i < recording->files.count; i++)
		free(recording->files.at[i].name);
	free(recording->files.at);
	free(recording->streams.at);
	recording_forget_notes(recording);
	free(recording->notes.at);
	map_clear(&recording->symbol_names, NULL);
	map_clear(&reader->nameless, NULL);
	bytes_free(&recording->scratch);
	ftrace_decoder_free(recording->decoder);
	symbols_free(&recording->symbols);
	merge_free(reader->merge);

	free(reader->cursors);
	free(reader);
}

/* The first notes say who is who, and on a busy machine they can come after the first events. */
static bool is_introduced(const struct recording *recording)
{
	return recording->has_header && (recording->trace->own_pids.count ||
					 !recording->source->is_directory || recording->is_sealed);
}

static bool find_header(struct reader *reader)
{
	struct recording *recording = &reader->recording;
	bool grew;

	if (!recording_scan(recording, &grew))
		return false;
	while (recording->following && !is_introduced(recording) && !is_stopped(reader) &&
	       recording_await(recording))
		;
	return recording->has_header ||
	       fail("%s: nothing recorded yet: no file in it has an intact header. Its recorder "
		    "stopped at the very start, or the files were damaged.",
		    recording->source->path);
}

/* The streams of a snapshot all go on a little past its end, each to a different time. */
static void cut_at_snapshot_end(struct reader *reader, size_t number)
{
	struct stream_index *stream = &reader->recording.streams.at[number];
	struct decoded_chunk *chunk = &reader->cursors[number].chunk;
	int64_t end_ns = reader->recording.snapshot_end_ns;

	for (; stream->pieces.count; stream->pieces.count--) {
		struct piece *last = &stream->pieces.at[stream->pieces.count - 1];
		int64_t count = MAX(last->count, 0);

		if (last->start_ns > end_ns) {
			adjust_totals(reader, stream, last->is_gap ? 0 : -count,
				      last->is_gap ? -count : 0);
			continue;
		}
		if (last->is_gap)
			last->end_ns = MIN(last->end_ns, end_ns);
		else if (unpack_chunk(reader, number, last))
			adjust_totals(reader, stream, (int64_t)chunk->times.count - count, 0);
		chunk->times.count = 0;
		return;
	}
}

static void *open_recording(struct source *source, struct trace *trace,
			    const struct input_request *request)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct recording *recording = &reader->recording;

	*recording = (struct recording){ trace, source, .following = request->follow };
	recording->decoder = ftrace_decoder_new(trace, &recording->symbols);
	reader->stop = request->stop;
	recording->grew_at_ns = monotonic_ns();
	trace->declares_kinds = trace->has_totals = true;
	if (!find_header(reader)) {
		close_recording(reader);
		return NULL;
	}
	recording_settle_start(recording);
	recording->following &= !recording->snapshot_end_ns;
	if (!recording->following && !recording->is_sealed)
		recording_seal(recording);
	reader->start_ns = reader->resume_ns = reader->now_ns = trace->start_ns;
	reader->cursors = xcalloc(recording->streams.count, sizeof(*reader->cursors));
	reader->merge = merge_new(recording->streams.count, refill, reader);
	reader->loader = loader_new(recording);
	for (size_t i = 0; i < WINDOW; i++)
		reader->in_order[i] = (uint16_t)i;
	for (size_t i = 0; recording->snapshot_end_ns && i < recording->streams.count; i++)
		cut_at_snapshot_end(reader, i);
	return reader;
}

const struct input lrec_input = {
	.name = "lrec",
	.can_follow = true,
	.probe = recording_probe,
	.open = open_recording,
	.seek = seek_recording,
	.read = read_recording,
	.progress = progress,
	.close = close_recording,
};
