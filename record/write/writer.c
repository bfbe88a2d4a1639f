#include "record/write/writer.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/log.h"

#define FLUSH_EVERY_NS (500 * NS_PER_MS)
#define STALL_NS (100 * NS_PER_MS)

enum {
	/* Ahead of ordinary threads, however many there are, yet behind every real-time one. */
	WRITER_NICE = -20,
	/* Going straight back for less than this would chase the kernel event by event. */
	BACKLOG_WORTH_ANOTHER_PASS = 4096,
	WRITE_AT_ONCE = 256 << 10,
	/*
	 * At the fastest, a CPU fills half of its ring in this time for each of the ring's bytes.
	 */
	LEAST_NS_PER_BYTE = 4,
	/* A ring that has less than this part of what should have woken its writer did so early. */
	EARLY_DIVISOR = 4,
};

struct writer *writer_new(const struct writer_context *context, size_t number, struct sink *sink)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->context = context;
	writer->number = number;
	writer->sink = sink;
	pending_chunks_init(&writer->pending, &context->control->size_limit);
	return writer;
}

void writer_add_ring(struct writer *writer, uint32_t stream, struct ring *ring)
{
	stream_init(vector_push(&writer->streams), stream, ring, &writer->pending,
		    writer->context->start_ns);
}

void writer_free(struct writer *writer)
{
	for (size_t i = 0; i < writer->streams.count; i++)
		stream_destroy(&writer->streams.at[i]);
	free(writer->streams.at);
	pending_chunks_destroy(&writer->pending);
	free(writer->cost.events.at);
	free(writer->stats);
	free(writer);
}

static void count_written(struct writer *writer)
{
	struct writer_stats *stats = writer->stats;
	bool out_of_room = size_limit_is_near(writer->pending.size_limit);

	stats->bytes += writer->pending.chunks.size;
	stats->events = stats->lost = 0;
	stats->written_ns = INT64_MAX;
	for (size_t i = 0; i < writer->streams.count; i++) {
		const struct stream *stream = &writer->streams.at[i];

		stats->events += stream->totals.events;
		stats->lost += stream->totals.lost;
		stats->rings[i].lost = stream->totals.lost - stream->totals.left_out;
		stats->written_ns = MIN(stats->written_ns, stream->chunk_start_ns);
		out_of_room |= stream->out_of_room;
	}
	if (out_of_room)
		control_request_stop(writer->context->control);
}

static bool write_pending(struct writer *writer)
{
	struct pending_chunks *pending = &writer->pending;

	if (pending->addresses.count &&
	    !notes_writer_want_symbols(writer->context->notes_writer, &pending->addresses))
		memset(pending->seen, 0, sizeof(pending->seen));
	pending->addresses.count = 0;

	if (pending->chunks.size)
		writer->write_error = writer->sink->write(writer->sink, &pending->chunks);
	if (writer->write_error)
		return false;
	count_written(writer);
	pending->chunks.size = 0;
	return true;
}

/* A writer may rest until its next flush, unless a ring is far past the level that wakes it. */
static bool is_overdue(int64_t idle_ns, const struct ring *ring, int64_t backlog)
{
	bool is_needed = ring->wake_at && backlog >= 2 * ring->wake_at;

	return idle_ns > STALL_NS + (is_needed ? 0 : FLUSH_EVERY_NS);
}

/* Returns the largest backlog that a ring had, or -1. */
static int64_t drain_rings(struct writer *writer, bool flush)
{
	const struct writer_context *context = writer->context;
	int64_t largest = 0, idle_ns = 0;
	bool stalled = false;

	if (context->published)
		writer_stats_enter_period(writer->stats, (monotonic_ns() - context->start_ns) /
								 context->stats_period_ns);
	for (size_t i = 0; i < writer->streams.count; i++) {
		struct stream *stream = &writer->streams.at[i];
		int64_t now_ns = monotonic_ns();
		int64_t before_ns = atomic_exchange(&writer->active_ns, now_ns);
		int64_t backlog = stream_drain(stream, now_ns);

		if (backlog < 0) {
			writer->ring_error = errno;
			return -1;
		}
		writer_stats_sample(writer->stats, i, stream->ring->size - backlog);
		largest = MAX(largest, backlog);
		idle_ns = MAX(idle_ns, now_ns - before_ns);
		stalled |= is_overdue(idle_ns, stream->ring, backlog);
		if (flush)
			stream_flush(stream);
		if (writer->pending.chunks.size >= WRITE_AT_ONCE && !write_pending(writer))
			return -1;
	}
	writer->stats->stalls += stalled;
	return write_pending(writer) ? largest : -1;
}

/* Returns the backlog that its waking promises, or 0. While it RESTS, it ignores the rings. */
static int64_t wait_for_data(struct writer *writer, struct pollfd *files, int64_t until_ns,
			     bool rests)
{
	size_t count = writer->streams.count;
	int64_t left_ns = MAX(until_ns - monotonic_ns(), 0), promised = 0;

	for (size_t i = 0; i < count; i++) {
		const struct ring *ring = writer->streams.at[i].ring;

		files[i] = (struct pollfd){ rests ? -1 : ring->fd, POLLIN, 0 };
		if (rests)
			left_ns = MIN(left_ns, ring->size * LEAST_NS_PER_BYTE);
	}
	files[count] = (struct pollfd){ writer->context->control->stop_fd, POLLIN, 0 };
	poll(files, count + 1, (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
	for (size_t i = 0; i < count; i++)
		if (files[i].revents)
			promised = MAX(promised, writer->streams.at[i].ring->wake_at);
	return promised;
}

static void publish(const struct writer *writer)
{
	if (writer->context->published)
		stats_publish(writer->context->published, writer->number, writer->stats);
}

/* False if an error came before the request to stop. */
static bool drain_until_stopped(struct writer *writer)
{
	const struct writer_context *context = writer->context;
	struct pollfd *files = xcalloc(writer->streams.count + 1, sizeof(*files));
	/* Out of step with the statistics, which are printed on the second. */
	int64_t flush_ns = context->start_ns + FLUSH_EVERY_NS / 2, backlog, promised = 0;

	for (;;) {
		bool stopped = atomic_load(&context->control->end_ns);
		int64_t overdue_ns = monotonic_ns() - flush_ns;

		if (overdue_ns >= 0)
			flush_ns += (overdue_ns / FLUSH_EVERY_NS + 1) * FLUSH_EVERY_NS;
		backlog = drain_rings(writer, overdue_ns >= 0);
		if (backlog < 0 || stopped)
			break;
		if (overdue_ns >= 0)
			event_cost_check(&writer->cost, writer->streams.at, writer->streams.count,
					 monotonic_ns(), &context->control->may_warn_of_cost);

		/*
		 * Before Linux 6.1, poll() may return for a single event, such as the writer's own.
		 */
		bool was_early = backlog < promised / EARLY_DIVISOR;
		bool busy = backlog >= BACKLOG_WORTH_ANOTHER_PASS && !was_early;

		if (busy)
			writer->stats->skips++;
		else
			writer->stats->polls++;
		publish(writer);
		promised = busy ? 0 : wait_for_data(writer, files, flush_ns, was_early);
	}
	free(files);
	return backlog >= 0;
}

static void finish_streams(struct writer *writer)
{
	int64_t end_ns = atomic_load(&writer->context->control->end_ns);

	for (size_t i = 0; i < writer->streams.count; i++)
		if (!stream_finish(&writer->streams.at[i], end_ns))
			writer->ring_error = errno;
	write_pending(writer);
}

static void *run(void *argument)
{
	struct writer *writer = argument;

	pthread_setname_np(pthread_self(), "lrec-writer");
	writer->stats->tid = gettid();
	setpriority(PRIO_PROCESS, (id_t)writer->stats->tid, WRITER_NICE);
	stats_thread_enter();
	publish(writer);
	if (drain_until_stopped(writer))
		finish_streams(writer);
	else
		control_request_stop(writer->context->control);
	publish(writer);
	stats_thread_leave();
	return NULL;
}

static bool pin_thread(struct writer *writer, const struct cpuset *affinity)
{
	cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];

	CPU_ZERO_S(sizeof(mask), mask);
	cpuset_for_each(cpu, affinity)
		CPU_SET_S((size_t)cpu, sizeof(mask), mask);
	return pthread_setaffinity_np(writer->thread, sizeof(mask), mask) != EINVAL;
}

bool writer_start(struct writer *writer, const struct cpuset *affinity)
{
	writer->stats = writer_stats_new(writer->streams.count);
	for (size_t i = 0; i < writer->streams.count; i++)
		writer_stats_sample(writer->stats, i, writer->streams.at[i].ring->size);
	/* Its CPUs may be taken already, and then it has a row before it has run. */
	atomic_store(&writer->active_ns, monotonic_ns());
	publish(writer);

	int error = pthread_create(&writer->thread, NULL, run, writer);

	if (!error && cpuset_count(affinity) && !pin_thread(writer, affinity))
		log_warning("writer %zu may not run on the CPUs given to it, so it runs on any",
			    writer->number);
	return !error || fail("cannot start a writer thread: %s", strerror(error));
}

static void take_level(struct writer_stats *stats, size_t number, const struct ring *ring,
		       struct ring_level level)
{
	struct ring_space *space = &stats->rings[number];

	space->latest = ring->size - level.unread;
	space->least_ever = level.lost ? 0 : MIN(space->least_ever, space->latest);
	if (level.lost > space->lost) {
		stats->lost += level.lost - space->lost;
		space->lost = level.lost;
	}
}

struct writer_stats *writer_stats_now(const struct writer *writer)
{
	const struct writer_context *context = writer->context;
	struct writer_stats *stats = stats_read(context->published, writer->number);

	if (!control_hold_rings(context->control))
		return stats;
	for (size_t i = 0; i < writer->streams.count; i++) {
		struct ring *ring = writer->streams.at[i].ring;
		struct ring_level level = { 0 };

		if (ring->ops->level && ring->ops->level(ring, &level))
			take_level(stats, i, ring, level);

		int64_t now_ns = monotonic_ns();

		stats->is_stalled |=
			is_overdue(now_ns - atomic_load(&writer->active_ns), ring, level.unread);
	}
	control_release_rings(context->control);
	return stats;
}
