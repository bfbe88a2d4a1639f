#include "record/flight/flight.h"

#include "common/format/notes.h"
#include "common/log.h"
#include "common/units.h"
#include "record/flight/spawn_analyzer.h"
#include "record/system/allowed_cpus.h"
#include "record/system/clock.h"
#include "record/system/cpu_time.h"

/* A snapshot is saved as it is, rather than wait longer for a writer or for the last summary. */
#define TIMEOUT_NS (10 * NS_PER_S)
/* A trigger is known about this long after its event. */
#define TRIGGER_DELAY_NS NS_PER_S

enum {
	MOST_REQUESTS = 2,
	/* With very many threads, segments grow longer so that scans take at most 2% of a CPU. */
	PAUSE_PER_SCAN = 50,
};

static void note_trigger_process(const struct flight *flight, struct bytes *notes)
{
	if (flight->trigger_process.pid)
		note_add(notes, "own", note_int(flight->trigger_process.pid));
}

/* Each segment says again all that is needed to read on from it. */
static void note_segment(struct flight *flight, const struct segment *segment)
{
	int64_t before_ns = time_by(CLOCK_THREAD_CPUTIME_ID);
	struct affinity_scanner affinities = { 0 };
	struct bytes notes = { 0 };

	note_add(&notes, "segment", note_int(segment->number), note_int(segment->start_ns),
		 note_int(wall_clock_at(segment->start_ns)));
	note_trigger_process(flight, &notes);
	state_dump_note(flight->state_dump, &notes);
	if (flight->state_dump->with_affinities)
		affinity_scan(&affinities, &notes);
	notes_writer_add(flight->notes_writer, &notes);
	notes_writer_repeat_symbols(flight->notes_writer);
	affinity_scanner_free(&affinities);
	bytes_free(&notes);
	flight->scan_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	flight->no_scan_before_ns = segment->start_ns + PAUSE_PER_SCAN * flight->scan_ns;
}

/* Takes over the reason. A snapshot that is on its way serves for all that it will hold. */
static void add_request(struct flight *flight, struct snapshot_request request)
{
	size_t count = flight->requests.count;
	struct snapshot_request *latest = count ? &flight->requests.at[count - 1] : NULL;

	request.end_ns = saturating_add(request.time_ns, flight->options->after_ns);
	if (!latest || (request.time_ns > latest->end_ns && count < MOST_REQUESTS)) {
		*vector_push(&flight->requests) = request;
		return;
	}
	latest->end_ns = MAX(latest->end_ns, request.time_ns);
	free(request.reason);
}

static void take_firing(void *context, const struct firing *firing)
{
	struct flight *flight = context;
	const struct trigger *trigger = &flight->options->triggers.at[firing->trigger];
	int64_t oldest_ns = flight->segments->kept.at[0].start_ns;

	flight->fired[firing->trigger] += firing->count;
	if (firing->end_ns < flight->cool_until_ns)
		return;
	if (firing->end_ns < oldest_ns) {
		log_warning("%s fired too late to save anything: %s", trigger->text,
			    firing->sentence);
		return;
	}
	flight->cool_until_ns = saturating_add(firing->end_ns, flight->options->cooldown_ns);
	add_request(flight, (struct snapshot_request){
				    .start_ns = firing->start_ns,
				    .time_ns = firing->end_ns,
				    .tid = firing->tid,
				    .is_one_stall = trigger->kind != TRIGGER_SPAN &&
						    trigger->kind != TRIGGER_IO,
				    .reason = xasprintf("%s: %s", trigger->text, firing->sentence),
			    });
}

void flight_request_snapshot(struct flight *flight)
{
	int64_t end_ns = atomic_load(&flight->recording->control.end_ns);
	int64_t time_ns = end_ns ? end_ns : monotonic_ns();

	flight->signals++;
	add_request(flight, (struct snapshot_request){ .start_ns = time_ns,
						       .time_ns = time_ns,
						       .reason = xstrdup("a request (SIGUSR1)") });
}

struct flight *flight_new(const struct record_options *options, const struct recording *recording,
			  const struct state_dump *state_dump, struct source_set *sources)
{
	struct segments *segments = recording->segments;
	struct flight *flight = xmalloc(sizeof(*flight));

	*flight = (struct flight){
		.options = options,
		.recording = recording,
		.state_dump = state_dump,
		.sources = sources,
		.segments = segments,
		.trigger_process = { &options->triggers, segments->output->fd, take_firing, flight,
				     .counts = options->metrics_path && analyzer_is_installed(),
				     .fd = -1, .until_ns = recording->context.start_ns },
		.fired = xcalloc(options->triggers.count, sizeof(*flight->fired)),
		.last_segment = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.notes_writer = recording->context.notes_writer,
	};
	note_segment(flight, segments_begin_first(segments, recording->context.start_ns));
	if (snapshots_open(&flight->snapshots, segments->output, options->snapshot_directory,
			   options->max_snapshots))
		return flight;
	flight_free(flight);
	return NULL;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	trigger_process_destroy(&flight->trigger_process);
	snapshots_close(&flight->snapshots);
	for (size_t i = 0; i < flight->requests.count; i++)
		free(flight->requests.at[i].reason);
	free(flight->requests.at);
	free(flight->fired);
	free(flight);
}

void flight_stop_noting(struct flight *flight)
{
	pthread_mutex_lock(&flight->lock);
	flight->notes_writer = NULL;
	pthread_mutex_unlock(&flight->lock);
}

/* A writer asks for symbols before it writes, so an idle notes writer has written those too. */
static bool files_hold(const struct flight *flight, int64_t end_ns)
{
	const struct recording *recording = flight->recording;
	bool hold = true;

	for (size_t i = 0; hold && i < recording->writers.count; i++) {
		struct writer_stats *stats = stats_read(recording->context.published, i);

		hold = stats && stats->written_ns > end_ns;
		free(stats);
	}
	return hold && notes_writer_is_idle(flight->notes_writer);
}

/* No event tells of the waits that have not ended, or of who holds their locks. */
static void note_unfinished(struct flight *flight, struct snapshot_request *request)
{
	struct bytes notes = { 0 };

	state_dump_note_owners(flight->state_dump, request->end_ns, &notes);
	state_dump_note_queues(flight->state_dump, request->end_ns, &notes);
	if (notes.size)
		notes_writer_add(flight->notes_writer, &notes);
	bytes_free(&notes);
	source_set_note_unfinished(flight->sources, flight->notes_writer);
	request->has_unfinished = true;
}

/* A snapshot is made of whole files, so it needs the present segment to end. */
static void cut_segments(struct flight *flight, int64_t now_ns)
{
	struct segments *segments = flight->segments;
	struct snapshot_request *request = flight->requests.at;

	if (flight->requests.count && !request->has_unfinished && now_ns >= request->end_ns)
		note_unfinished(flight, request);

	bool for_snapshot =
		flight->requests.count && flight->last_segment < 0 &&
		(files_hold(flight, request->end_ns) || now_ns - request->end_ns > TIMEOUT_NS);

	if (for_snapshot) {
		flight->last_segment = atomic_load(&segments->current);
		flight->give_up_ns = now_ns + TIMEOUT_NS;
		note_segment(flight, segments_begin_next(segments));
		return;
	}
	if (now_ns < flight->no_scan_before_ns ||
	    !segments_current_is_full(segments, disk_room_size(&flight->disk_room, segments),
				      now_ns))
		return;
	if (notes_writer_keeps_up(flight->notes_writer))
		note_segment(flight, segments_begin_next(segments));
	else if (flight->disk_room.is_full) /* the notes that wait need this segment's space */
		segments_begin_next(segments);
}

static void start_trigger_process(struct flight *flight, int64_t now_ns)
{
	struct bytes notes = { 0 };

	if (trigger_process_ensure(&flight->trigger_process, now_ns))
		note_trigger_process(flight, &notes);
	if (notes.size)
		notes_writer_add(flight->notes_writer, &notes);
	bytes_free(&notes);
}

static void save_if_ready(struct flight *flight, bool closed, int64_t now_ns)
{
	struct snapshot_request *request = flight->requests.at;

	if (closed && flight->last_segment < 0) {
		flight->last_segment = atomic_load(&flight->segments->current);
		flight->give_up_ns = now_ns + TIMEOUT_NS;
		request->end_ns = MIN(request->end_ns, flight->recording->end_ns);
	}
	if (flight->last_segment < 0 ||
	    (now_ns < flight->give_up_ns &&
	     (!segments_are_complete(flight->segments, flight->last_segment) ||
	      snapshots_summarize(&flight->snapshots))))
		return;
	snapshots_save(&flight->snapshots, flight->segments, flight->last_segment, request);
	free(request->reason);
	memmove(request, request + 1, --flight->requests.count * sizeof(*request));
	flight->last_segment = -1;
}

/* What a snapshot is to hold stays until it is saved. */
static int64_t keep_as_of(const struct flight *flight, int64_t now_ns)
{
	if (flight->requests.count)
		return flight->requests.at[0].time_ns;
	return now_ns - (flight->options->triggers.count ? TRIGGER_DELAY_NS : 0);
}

/* The moment that a snapshot is for stays. If nothing else can go, the snapshot ends early. */
static void make_room(struct flight *flight, int64_t now_ns)
{
	struct snapshot_request *request = flight->requests.count ? flight->requests.at : NULL;
	int64_t spared_ns = request ? request->time_ns : INT64_MAX;

	disk_room_make(&flight->disk_room, flight->segments, spared_ns, now_ns);
	if (request && flight->disk_room.said_waiting)
		request->end_ns = MIN(request->end_ns, MAX(now_ns, request->time_ns));
}

/* Says it again only for twice the size, so that a log of weeks stays short. */
static void explain_excess(struct flight *flight)
{
	int64_t bound = flight->segments->keep.size, size = segments_kept_size(flight->segments);
	int64_t pause_ns = PAUSE_PER_SCAN * flight->scan_ns;
	int64_t least_ns =
		ALWAYS_KEPT_NS + (flight->options->triggers.count ? TRIGGER_DELAY_NS : 0);

	if (!bound || size <= MAX(bound, 2 * flight->excess_warned_at) || flight->requests.count)
		return;
	flight->excess_warned_at = size;
	if (pause_ns > ALWAYS_KEPT_NS)
		log_warning("the recording has %s, more than --keep %s. Data goes a segment at a "
			    "time, and with this many threads and files, the scan of /proc that "
			    "begins one takes %s. To spend at most 2%% of a CPU on that, a segment "
			    "lasts %s. Allow for two of those with --keep, or record less with -P.",
			    format_size(size).text, format_size(bound).text,
			    format_duration(flight->scan_ns).text, format_duration(pause_ns).text);
	else
		log_warning("the recording has %s, more than --keep %s, because the segments of "
			    "the last %s always stay. Raise --keep, or record less with -P.",
			    format_size(size).text, format_size(bound).text,
			    format_duration(least_ns).text);
}

bool flight_step(struct flight *flight, bool closed)
{
	int64_t now_ns = monotonic_ns();

	pthread_mutex_lock(&flight->lock);

	bool recording = flight->notes_writer;

	trigger_process_read(&flight->trigger_process, recording);
	if (recording) {
		start_trigger_process(flight, now_ns);
		cut_segments(flight, now_ns);
	}
	pthread_mutex_unlock(&flight->lock);

	if (flight->requests.count)
		save_if_ready(flight, closed, now_ns);
	if (recording) {
		segments_trim(flight->segments, keep_as_of(flight, now_ns));
		explain_excess(flight);
	}
	/* The last writes may need room too. */
	if (!closed)
		make_room(flight, now_ns);
	return snapshots_summarize(&flight->snapshots) || flight->requests.count ||
	       (!closed && flight->disk_room.is_full);
}
