#include "analyze/input/lrec/cursors.h"

#include "analyze/input/lrec/code_payload.h"

struct cursor {
	struct loaded_chunk *chunk; /* may be NULL */
	size_t next, end;           /* the chunk's events that are not yet handed over */
	int cpu;
	bool is_code;
	bool lent;           /* events that were handed over point into the chunk */
	struct event single; /* a gap, a tick, or an event from before the seek */
	int64_t single_ns;
};

struct cursors {
	struct input_recording *recording;
	struct loader *loader;
	struct retired_chunks *retired; /* during a refill */
	int64_t start_ns;               /* what came before is no part of a rolling recording */
	int64_t resume_ns;

	struct cursor at[];
};

static void correct(struct cursors *cursors, struct correction correction)
{
	struct retired_chunks *retired = cursors->retired;
	struct correction *last = retired->corrections.count
					  ? &retired->corrections.at[retired->corrections.count - 1]
					  : NULL;

	if (last && last->stream == correction.stream && !last->lost && !correction.lost &&
	    !correction.is_damaged)
		last->events = -saturating_add(-last->events, -correction.events);
	else if (correction.events || correction.lost)
		*vector_push(&retired->corrections) = correction;
}

static bool give_single(const struct cursors *cursors, struct cursor *cursor, int64_t time_ns,
			struct packed_run *run)
{
	cursor->single_ns = MAX(time_ns, cursors->start_ns);
	*run = (struct packed_run){ &cursor->single_ns, 1, .events = &cursor->single };
	return true;
}

static bool give_gap(struct cursors *cursors, size_t number, const struct chunk_entry *entry,
		     struct packed_run *run)
{
	struct cursor *cursor = &cursors->at[number];

	cursor->single = (struct event){
		.kind = EVENT_GAP,
		.cpu = (int16_t)cursor->cpu,
		.tid = TID_UNKNOWN,
		.gap = { entry->end_ns, entry->count,
			 (uint8_t)cursors->recording->streams.at[number].scope },
	};
	return give_single(cursors, cursor, entry->start_ns, run);
}

static bool is_skipped(const struct cursors *cursors, const struct chunk_entry *entry)
{
	return entry->end_ns < cursors->resume_ns && !entry->has_lifecycle &&
	       (entry->end_ns < cursors->start_ns || entry->start_ns >= cursors->start_ns);
}

static void expect_next_chunk(struct cursors *cursors, size_t number)
{
	const struct stream_index *stream = &cursors->recording->streams.at[number];

	for (size_t i = stream->next_entry; i < stream->entries.count; i++) {
		if (!stream->entries.at[i].is_gap && !is_skipped(cursors, &stream->entries.at[i])) {
			loader_expect(cursors->loader, number, &stream->entries.at[i]);
			return;
		}
	}
}

static void drop_chunk(struct cursors *cursors, struct cursor *cursor)
{
	if (cursor->lent) {
		cursor->chunk->next = cursors->retired->chunks;
		cursors->retired->chunks = cursor->chunk;
	} else {
		loaded_chunk_free(cursor->chunk);
	}
	cursor->chunk = NULL;
	cursor->next = cursor->end = 0;
	cursor->lent = false;
}

/* Leaves out what came after the end of a snapshot. */
static bool load_chunk(struct cursors *cursors, size_t number, const struct chunk_entry *entry)
{
	int64_t snapshot_end_ns = cursors->recording->snapshot_end_ns;
	struct cursor *cursor = &cursors->at[number];

	drop_chunk(cursors, cursor);
	cursor->chunk = loader_take(cursors->loader, number, entry);
	if (!cursor->chunk)
		return false;
	cursor->end = cursor->chunk->content.times.count;
	while (snapshot_end_ns && !cursor->is_code && cursor->end &&
	       cursor->chunk->content.times.at[cursor->end - 1] > snapshot_end_ns)
		cursor->end--;
	return true;
}

static void decode(const struct cursors *cursors, const struct cursor *cursor,
		   struct payload payload, struct event *event)
{
	ftrace_decode(cursors->recording->decoder, payload.data, payload.size, cursor->cpu, event);
}

static void decode_payloads(const struct cursors *cursors, struct cursor *cursor)
{
	struct loaded_chunk *chunk = cursor->chunk;

	if (chunk->is_raw || cursor->is_code)
		return;
	vector_renew(&chunk->events, chunk->content.payloads.count);
	for (size_t i = 0; i < chunk->events.count; i++)
		decode(cursors, cursor, chunk->content.payloads.at[i], &chunk->events.at[i]);
}

static bool give_rest(struct cursor *cursor, struct packed_run *run)
{
	const struct loaded_chunk *chunk = cursor->chunk;

	*run = (struct packed_run){
		.times = &chunk->content.times.at[cursor->next],
		.count = cursor->end - cursor->next,
		.refs = chunk->is_raw ? NULL : &chunk->content.refs.at[cursor->next],
		.events = chunk->events.at,
		.locators = chunk->is_raw ? &chunk->locators.at[cursor->next] : NULL,
		.table = chunk->content.table.data,
		.cpu = cursor->cpu,
	};
	cursor->next = cursor->end;
	cursor->lent = true;
	return true;
}

/* It may be put in the cursor's `single`. */
static const struct event *take_one(const struct cursors *cursors, struct cursor *cursor)
{
	const struct loaded_chunk *chunk = cursor->chunk;
	size_t number = cursor->next++;

	if (!chunk->is_raw)
		return &chunk->events.at[chunk->content.refs.at[number]];
	decode(cursors, cursor, payload_at(chunk->content.table.data, chunk->locators.at[number]),
	       &cursor->single);
	return &cursor->single;
}

/* A snapshot keeps those from after its end, since their waits may have begun before. */
static bool give_code(struct cursors *cursors, struct cursor *cursor, struct packed_run *run)
{
	const struct loaded_chunk *chunk = cursor->chunk;
	int64_t end_ns = cursors->recording->snapshot_end_ns;

	while (cursor->next < cursor->end &&
	       chunk->content.times.at[cursor->next] < cursors->resume_ns)
		cursor->next++;
	if (cursor->next == cursor->end)
		return false;

	size_t number = cursor->next++;
	int64_t time_ns = chunk->content.times.at[number];
	struct payload payload =
		chunk->is_raw ? payload_at(chunk->content.table.data, chunk->locators.at[number])
			      : chunk->content.payloads.at[chunk->content.refs.at[number]];

	cursor->single = code_event(time_ns, cursor->cpu, payload.data, payload.size);
	cursor->lent = true;
	return give_single(cursors, cursor,
			   MIN(time_ns - CODE_LEAD_NS, end_ns ? end_ns : INT64_MAX), run);
}

/* False when the chunk is used up. */
static bool give_events(struct cursors *cursors, size_t number, struct packed_run *run)
{
	const kind_set identities = KIND(EVENT_NEW_TASK) | KIND(EVENT_RENAME) | KIND(EVENT_EXEC);
	struct cursor *cursor = &cursors->at[number];

	if (cursor->is_code)
		return give_code(cursors, cursor, run);
	while (cursor->next < cursor->end) {
		int64_t time_ns = cursor->chunk->content.times.at[cursor->next];

		if (time_ns >= cursors->resume_ns)
			return give_rest(cursor, run);

		const struct event *event = take_one(cursors, cursor);

		if (time_ns < cursors->start_ns)
			correct(cursors, (struct correction){ number, .events = -1 });
		if (KIND(event->kind) & identities) {
			cursor->single = *event;
			cursor->single.type = NULL;
			return give_single(cursors, cursor, time_ns, run);
		}
	}
	return false;
}

static void leave_out(struct cursors *cursors, size_t number, const struct chunk_entry *entry)
{
	int64_t count = MAX(entry->count, 0);

	correct(cursors, (struct correction){ number, .events = entry->is_gap ? 0 : -count,
					      .lost = entry->is_gap ? -count : 0 });
}

/* False if the entry has nothing to hand over by itself. */
static bool take_entry(struct cursors *cursors, size_t number, struct chunk_entry entry,
		       struct packed_run *run)
{
	if (!entry.is_gap)
		cursors->recording->files.at[entry.file].unread--;
	if (is_skipped(cursors, &entry)) {
		if (entry.end_ns < cursors->start_ns)
			leave_out(cursors, number, &entry);
		return false;
	}
	if (entry.is_gap)
		return give_gap(cursors, number, &entry, run);

	bool intact = load_chunk(cursors, number, &entry);

	expect_next_chunk(cursors, number);
	if (intact) {
		cursors->recording->loaded_at_ns = monotonic_ns();
		decode_payloads(cursors, &cursors->at[number]);
		return false;
	}
	correct(cursors, (struct correction){ number, -entry.count, entry.count, true, entry });
	return !cursors->at[number].is_code && give_gap(cursors, number, &entry, run);
}

/* A follower never comes to the last entry of a busy stream, so the list shrinks on the way. */
static struct chunk_entry next_entry(struct stream_index *stream)
{
	struct chunk_entry entry = stream->entries.at[stream->next_entry++];

	if (stream->next_entry > stream->entries.count / 2) {
		stream->entries.count -= stream->next_entry;
		memmove(stream->entries.at, stream->entries.at + stream->next_entry,
			stream->entries.count * sizeof(entry));
		stream->next_entry = 0;
	}
	return entry;
}

bool cursors_refill(struct cursors *cursors, size_t number, struct packed_run *run,
		    struct retired_chunks *retired)
{
	struct cursor *cursor = &cursors->at[number];
	struct stream_index *stream = &cursors->recording->streams.at[number];

	cursors->retired = retired;
	while (!give_events(cursors, number, run)) {
		if (stream->next_entry < stream->entries.count) {
			if (take_entry(cursors, number, next_entry(stream), run))
				return true;
			continue;
		}
		if (!stream->declared || stream->ended) {
			run->count = 0;
			return true;
		}
		/* An idle stream lets the others go on as far as it has promised to be empty. */
		int64_t promised_ns = stream->end_ns - (cursor->is_code ? CODE_LEAD_NS : 0);

		if (cursor->single.kind != EVENT_TICK || cursor->single_ns < promised_ns) {
			cursor->single = (struct event){ .kind = EVENT_TICK, .tid = TID_UNKNOWN };
			return give_single(cursors, cursor, promised_ns, run);
		}
		/* The same tick again lets new notes go first, and the caller stop. */
		return recording_await(cursors->recording) &&
		       give_single(cursors, cursor, cursor->single_ns, run);
	}
	return true;
}

/* The streams of a snapshot all go on a little past its end, each to a different time. */
static void cut_at_snapshot_end(struct cursors *cursors, size_t number)
{
	struct stream_index *stream = &cursors->recording->streams.at[number];
	struct cursor *cursor = &cursors->at[number];
	int64_t end_ns = cursors->recording->snapshot_end_ns;

	for (; stream->entries.count; stream->entries.count--) {
		struct chunk_entry *last = &stream->entries.at[stream->entries.count - 1];

		if (last->start_ns > end_ns) {
			leave_out(cursors, number, last);
			continue;
		}
		if (last->is_gap)
			last->end_ns = MIN(last->end_ns, end_ns);
		else if (load_chunk(cursors, number, last))
			correct(cursors,
				(struct correction){ number, .events = (int64_t)cursor->end -
								       last->count });
		drop_chunk(cursors, cursor);
		return;
	}
}

struct cursors *cursors_new(struct input_recording *recording, struct loader *loader)
{
	size_t count = recording->streams.count;
	struct cursors *cursors = xcalloc(1, sizeof(*cursors) + count * sizeof(*cursors->at));
	struct retired_chunks retired = { 0 };

	cursors->recording = recording;
	cursors->loader = loader;
	cursors->retired = &retired;
	cursors->start_ns = recording->trace->start_ns;

	for (size_t i = 0; i < count; i++) {
		const struct stream_index *stream = &recording->streams.at[i];

		cursors->at[i].cpu = stream->cpu;
		cursors->at[i].is_code = stream->is_code;
		if (recording->snapshot_end_ns && !stream->is_code)
			cut_at_snapshot_end(cursors, i);
	}
	retired_correct_totals(&retired, recording);
	retired_free(&retired);
	cursors->retired = NULL;
	return cursors;
}

void cursors_free(struct cursors *cursors)
{
	for (size_t i = 0; i < cursors->recording->streams.count; i++)
		loaded_chunk_free(cursors->at[i].chunk);
	free(cursors);
}

void cursors_begin(struct cursors *cursors, int64_t resume_ns)
{
	cursors->resume_ns = MAX(resume_ns, cursors->start_ns);
	for (size_t i = 0; i < cursors->recording->streams.count; i++)
		expect_next_chunk(cursors, i);
}

bool retired_is_empty(const struct retired_chunks *retired)
{
	return !retired->chunks && !retired->corrections.count;
}

void retired_correct_totals(const struct retired_chunks *retired, struct input_recording *recording)
{
	struct trace *trace = recording->trace;

	for (size_t i = 0; i < retired->corrections.count; i++) {
		const struct correction *by = &retired->corrections.at[i];
		const struct stream_index *stream = &recording->streams.at[by->stream];
		struct trace_stream *row = &trace->streams.at[stream->row];

		if (by->is_damaged)
			recording_name_absence(recording, &by->entry, "is damaged");
		if (stream->is_code) {
			trace->code.lost = saturating_add(trace->code.lost, MAX(by->lost, 0));
			continue;
		}
		row->events = MAX(row->events + by->events, 0);
		trace->events = MAX(trace->events + by->events, 0);
		row->lost_events = MAX(saturating_add(row->lost_events, by->lost), 0);
		trace->lost_events = MAX(saturating_add(trace->lost_events, by->lost), 0);
	}
}

void retired_clear(struct retired_chunks *retired)
{
	while (retired->chunks) {
		struct loaded_chunk *chunk = retired->chunks;

		retired->chunks = chunk->next;
		loaded_chunk_free(chunk);
	}
	retired->corrections.count = 0;
}

void retired_free(struct retired_chunks *retired)
{
	retired_clear(retired);
	free(retired->corrections.at);
}
