/* The input for lrec's own recordings. docs/format.md describes them. */
#include "analyze/input/lrec/cursors.h"
#include "common/log.h"

/* Replayed ahead of --begin, so that the threads' states are known by then. */
#define LEAD_IN_NS (250 * NS_PER_MS)

enum {
	BATCHES = 8,
	BATCH_EVENTS = MAX_MERGED_EVENTS,
	FEWEST_EVENTS_FOR_A_THREAD = 100000,
};

/* Where a batch ends does not depend on whether a second thread fills it, so neither do results. */
struct batch {
	size_t count;
	bool is_last, failed;
	struct retired_chunks retired; /* its corrections hold once the events are used up */
	struct timed_event *events;
	struct event *space; /* for as many decoded ones */
};

struct reader {
	struct input_recording recording;
	struct loader *loader;
	struct cursors *cursors;
	struct merge_decoder *merge;
	bool has_thread;
	struct batch batches[BATCHES];
	int64_t resume_ns;

	/* For the thread that fills. */
	struct retired_chunks *retired;
	int64_t merged_ns;
	size_t next_note;
	struct event *free_space;

	/* For the caller's thread. */
	struct batch *taken; /* NULL before the first read */
	size_t handed_over;
	int64_t now_ns;
};

static bool refill(void *context, size_t stream, struct packed_run *run)
{
	struct reader *reader = context;

	return cursors_refill(reader->cursors, stream, run, reader->retired);
}

static bool add_notes(struct reader *reader, struct batch *batch)
{
	const struct input_recording *recording = &reader->recording;
	size_t before = batch->count;

	for (; batch->count < BATCH_EVENTS && reader->next_note < recording->notes.count;
	     reader->next_note++) {
		const struct timed_note *note = &recording->notes.at[reader->next_note];

		if (note->time_ns > reader->merged_ns)
			break;
		/* The notes move if a report waits for a symbol, and more of them are read. */
		*reader->free_space = note->event;
		batch->events[batch->count++] =
			(struct timed_event){ reader->merged_ns, reader->free_space++ };
	}
	return batch->count > before;
}

/* Adds events up to the next note. False if the batch has to end. */
static bool add_events(struct reader *reader, struct batch *batch)
{
	struct input_recording *recording = &reader->recording;

	if (recording->following && reader->next_note == recording->notes.count) {
		recording_forget_notes(recording);
		reader->next_note = 0;
	}

	bool has_note = reader->next_note < recording->notes.count;
	int64_t until_ns = has_note ? recording->notes.at[reader->next_note].time_ns : INT64_MAX;

	batch->is_last = batch->failed = !merge_decoder_top_up(reader->merge);
	if (batch->failed || !retired_is_empty(&batch->retired))
		return false;

	size_t count =
		merge_decoder_read(reader->merge, batch->events + batch->count,
				   BATCH_EVENTS - batch->count, until_ns, &reader->free_space);

	batch->count += count;
	batch->is_last = !count && (!has_note || until_ns > recording->trace->end_ns);
	reader->merged_ns = count ? batch->events[batch->count - 1].time_ns : until_ns;
	return !batch->is_last;
}

static bool fill_batch(void *context, size_t slot)
{
	struct reader *reader = context;
	struct batch *batch = &reader->batches[slot];

	if (!batch->events) {
		batch->events = xmalloc_lines(BATCH_EVENTS * sizeof(*batch->events));
		batch->space = xmalloc_lines(BATCH_EVENTS * sizeof(*batch->space));
	}
	batch->count = 0;
	reader->free_space = batch->space;
	reader->retired = &batch->retired;
	retired_clear(&batch->retired);
	/* A follower hands over what it has, since going on may mean waiting. */
	while (batch->count < (reader->recording.following ? 1 : BATCH_EVENTS))
		if (!add_notes(reader, batch) && !add_events(reader, batch))
			break;
	return !batch->is_last;
}

static void begin_reading(struct reader *reader)
{
	struct input_recording *recording = &reader->recording;

	if (!recording->trace->code.is_wanted)
		recording_skip_code(recording);
	cursors_begin(reader->cursors, reader->resume_ns);
	if (recording->following || recording->trace->events < FEWEST_EVENTS_FOR_A_THREAD)
		return;
	reader->has_thread = read_ahead_start(loader_read_ahead(reader->loader),
					      &(struct batch_spec){ reader, BATCHES, fill_batch });
}

static void take_batch(struct reader *reader)
{
	if (reader->taken)
		retired_correct_totals(&reader->taken->retired, &reader->recording);
	else
		begin_reading(reader);
	if (reader->has_thread) {
		reader->taken =
			&reader->batches[read_ahead_take_batch(loader_read_ahead(reader->loader))];
	} else {
		fill_batch(reader, 0);
		reader->taken = &reader->batches[0];
	}
	reader->handed_over = 0;
}

static ssize_t read_recording(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *reader = context;

	while (!reader->taken || reader->handed_over == reader->taken->count) {
		if (reader->taken && reader->taken->is_last)
			return reader->taken->failed ? -1 : 0;
		take_batch(reader);
	}

	size_t count = MIN(capacity, reader->taken->count - reader->handed_over);

	memcpy(events, reader->taken->events + reader->handed_over, count * sizeof(*events));
	reader->handed_over += count;
	reader->now_ns = events[count - 1].time_ns;
	return (ssize_t)count;
}

static void seek_recording(void *context, int64_t begin_ns)
{
	struct reader *reader = context;

	reader->resume_ns = MAX(reader->resume_ns, begin_ns - LEAD_IN_NS);
}

static double progress(const void *context)
{
	const struct reader *reader = context;
	const struct trace *trace = reader->recording.trace;

	return (double)(reader->now_ns - trace->start_ns) /
	       (double)MAX(trace->end_ns - trace->start_ns, 1);
}

static void end_reading(struct reader *reader)
{
	read_ahead_stop(loader_read_ahead(reader->loader));
	for (size_t i = 0; i < BATCHES; i++) {
		retired_free(&reader->batches[i].retired);
		free(reader->batches[i].events);
		free(reader->batches[i].space);
	}
	merge_decoder_free(reader->merge);
	cursors_free(reader->cursors);
	loader_free(reader->loader);
}

static void close_recording(void *context)
{
	struct reader *reader = context;
	struct input_recording *recording = &reader->recording;

	if (reader->loader)
		end_reading(reader);
	for (size_t i = 0; i < recording->streams.count; i++)
		free(recording->streams.at[i].entries.at);
	for (size_t i = 0; i < recording->files.count; i++)
		free(recording->files.at[i].name);
	free(recording->files.at);
	free(recording->streams.at);
	recording_forget_notes(recording);
	free(recording->notes.at);
	map_clear(&recording->symbol_names, NULL);
	bytes_free(&recording->scratch);
	ftrace_decoder_free(recording->decoder);
	free(reader);
}

/* The first notes say who is who, and on a busy machine they can come after the first events. */
static bool is_introduced(const struct input_recording *recording)
{
	return recording->has_header && (recording->trace->own_pids.count ||
					 !recording->input->is_directory || recording->is_sealed);
}

static bool find_header(struct input_recording *recording)
{
	bool grew;

	if (!recording_scan(recording, &grew))
		return false;
	while (recording->following && !is_introduced(recording) &&
	       !recording_should_stop(recording) && recording_await(recording))
		;
	return recording->has_header ||
	       fail("%s: nothing recorded yet: no file in it has an intact header. Its recorder "
		    "stopped at the very start, or the files were damaged.",
		    recording->input->path);
}

static void *open_recording(struct input_file *input, struct trace *trace,
			    const struct input_request *request)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct input_recording *recording = &reader->recording;

	*recording = (struct input_recording){ trace, input, .following = request->follow,
					       .stop = request->stop };
	recording->decoder = ftrace_decoder_new(trace);
	recording->grew_at_ns = monotonic_ns();
	trace->declares_kinds = trace->has_totals = true;
	if (!find_header(recording)) {
		close_recording(reader);
		return NULL;
	}
	recording_settle_start(recording);
	recording->following &= !recording->snapshot_end_ns;
	if (!recording->following && !recording->is_sealed)
		recording_seal(recording);
	trace->kernel_image.await = recording_await_symbols;
	trace->kernel_image.context = recording;
	reader->resume_ns = reader->merged_ns = reader->now_ns = trace->start_ns;
	reader->loader = loader_new(recording);
	reader->cursors = cursors_new(recording, reader->loader);
	reader->merge =
		merge_decoder_new(recording->streams.count, recording->decoder, refill, reader);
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
