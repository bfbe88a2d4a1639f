#include "analyze/replay/trace_reader.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/identity.h"
#include "common/format/chunk.h"
#include "common/log.h"
#include "common/units.h"

#define PROGRESS_AFTER_NS NS_PER_S
#define PROGRESS_EVERY_NS (200 * NS_PER_MS)

/* `lrec record & lrec analyze --follow` may start in either order. */
static void await_recording(const char *path, const atomic_bool *stop)
{
	enum {
		PAUSE_US = 20000,
		PAUSES = 150
	};
	char *notes = xasprintf("%s/" RECORDING_NOTES_FILE "*", path);
	struct stat status;
	glob_t found;

	for (int i = 0; i < PAUSES && !(stop && atomic_load(stop)); i++) {
		bool exists = stat(path, &status) == 0;
		bool started = glob(notes, GLOB_NOSORT, NULL, &found) == 0;

		globfree(&found);
		if (started || (exists && !S_ISDIR(status.st_mode)))
			break;
		usleep(PAUSE_US);
	}
	free(notes);
}

bool trace_reader_open(struct trace_reader *reader, const char *path,
		       const struct input_request *request)
{
	struct input_file *file = &reader->file;

	*reader = (struct trace_reader){ .progress_due_ns = monotonic_ns() + PROGRESS_AFTER_NS };
	if (request->follow)
		await_recording(path, request->stop);

	bool opened = open_through_archive(file, path, &reader->archive);

	trace_init(&reader->trace, file->path);
	reader->trace.complete = !file->cut_short;
	reader->input = opened ? input_for(file) : NULL;
	if (!reader->input)
		return false;
	if (request->follow && !reader->input->can_follow)
		return fail("--follow works on lrec's own recordings, and %s is none", file->path);
	if (request->wants_identity && (reader->trace.identity = identity_of(file)) < 0)
		return false;
	reader->input_state = input_open(reader->input, file, &reader->trace, request);
	return reader->input_state;
}

void trace_reader_close(struct trace_reader *reader)
{
	if (reader->input_state)
		reader->input->close(reader->input_state);
	trace_free(&reader->trace);
	input_file_close(&reader->file);
	unpacked_archive_free(&reader->archive);
	free(reader->scaled_gaps);
}

bool trace_reader_scale(struct trace_reader *reader, double cycles_per_us)
{
	struct trace *trace = &reader->trace;

	if (!trace_counts_cycles(trace))
		return fail("--cycles-per-us: the times in %s are not cycles", trace->path);
	reader->ns_per_tick = NS_PER_US / cycles_per_us;
	reader->scaled_gaps = xcalloc(EVENTS_IN_BATCH, sizeof(*reader->scaled_gaps));
	trace->time_unit = NULL;
	trace->start_ns = -1;
	return true;
}

void trace_reader_seek(struct trace_reader *reader, int64_t begin_ns)
{
	if (reader->input->seek)
		reader->input->seek(reader->input_state, begin_ns);
}

static int64_t scaled(const struct trace_reader *reader, int64_t ticks)
{
	long double ns = (long double)ticks * reader->ns_per_tick;

	return ns < (long double)MAX_TIME_NS ? (int64_t)ns : MAX_TIME_NS - 1;
}

static void scale_times(struct trace_reader *reader, struct timed_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		events[i].time_ns = scaled(reader, events[i].time_ns);
		if (events[i].event->kind != EVENT_GAP)
			continue;
		reader->scaled_gaps[i] = *events[i].event;
		reader->scaled_gaps[i].gap.end_ns = scaled(reader, events[i].event->gap.end_ns);
		events[i].event = &reader->scaled_gaps[i];
	}
}

/* For inputs that learn what a trace holds only by reading it. */
static void count_events(struct trace *trace, const struct timed_event *events, size_t count)
{
	if (trace->start_ns < 0)
		trace->start_ns = events[0].time_ns;
	trace->end_ns = MAX(trace->end_ns, events[count - 1].time_ns);
	for (size_t i = 0; i < count; i++) {
		const struct event *event = events[i].event;

		trace->events += event->type != NULL;
		trace->kinds |= KIND(event->kind);
		if (likely(event->kind != EVENT_GAP))
			continue;
		trace->lost_events = saturating_add(trace->lost_events, MAX(event->gap.lost, 0));
		trace->has_uncounted_loss |= event->gap.lost < 0;
	}
}

ssize_t trace_reader_read(struct trace_reader *reader, struct timed_event events[EVENTS_IN_BATCH])
{
	ssize_t count = reader->input->read(reader->input_state, events, EVENTS_IN_BATCH);

	if (count > 0 && reader->ns_per_tick > 0)
		scale_times(reader, events, (size_t)count);
	if (count > 0 && !reader->trace.has_totals)
		count_events(&reader->trace, events, (size_t)count);
	return count;
}

void trace_reader_show_progress(struct trace_reader *reader)
{
	int64_t now_ns = monotonic_ns();

	if (now_ns < reader->progress_due_ns)
		return;

	double share = reader->input->progress ? reader->input->progress(reader->input_state) : -1;

	if (share >= 0)
		fprintf(stderr, "\rlrec: reading, %3.0f%%\r", 100 * share);
	else
		fprintf(stderr, "\rlrec: reading, %s events\r",
			format_count(reader->trace.events).text);
	reader->progress_due_ns = now_ns + PROGRESS_EVERY_NS;
	reader->shows_progress = true;
}

void trace_reader_hide_progress(const struct trace_reader *reader)
{
	if (reader->shows_progress)
		fputs("\r\033[K", stderr);
}
