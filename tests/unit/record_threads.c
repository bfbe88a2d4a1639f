/* Writers, the notes thread and a reader of statistics, all at once. Also run under TSan. */
#include "tests/support/unit.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "record/status/stats_table.h"
#include "record/write/writer.h"
#include "tests/support/fake_ring.h"

enum {
	WRITERS = 2,
	RINGS = 2 * WRITERS,
};

struct fixture {
	struct control control;
	struct payload_layouts layouts;
	struct writer_context context;
	struct memory_sink notes, sinks[WRITERS];
	struct ring *rings[RINGS];
	struct writer *writers[WRITERS];
	uint32_t written; /* to each ring */
};

static struct fixture *fixture_start(size_t pages, struct memory_sink sink)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	assert_true(control_init(&fixture->control, 0, RINGS));
	fixture->notes = memory_sink();
	fixture->context = (struct writer_context){
		.control = &fixture->control,
		.notes_writer = notes_writer_start(&fixture->notes.sink, &fixture->control,
						   "/nonexistent", NULL),
		.published = published_stats_new(WRITERS),
		.start_ns = monotonic_ns(),
		.stats_period_ns = 10 * NS_PER_MS,
	};
	for (size_t w = 0; w < WRITERS; w++) {
		fixture->sinks[w] = sink;
		fixture->writers[w] = writer_new(&fixture->context, w, &fixture->sinks[w].sink);
		for (uint32_t r = w; r < RINGS; r += WRITERS) {
			fixture->rings[r] = fake_ring_new(pages, (int)r, &fixture->layouts);
			writer_add_ring(fixture->writers[w], r, fixture->rings[r]);
		}
		assert_true(writer_start(fixture->writers[w], &(struct cpuset){ { 0 } }));
	}
	return fixture;
}

static void produce(struct fixture *fixture, uint32_t count)
{
	for (uint32_t end = fixture->written + count; fixture->written < end; fixture->written++)
		for (uint32_t r = 0; r < RINGS; r++)
			fake_ring_write(fixture->rings[r], monotonic_ns(),
					(uint32_t[]){ fixture->written, r }, 8);
}

static void fixture_stop(struct fixture *fixture)
{
	int error = -1;

	control_stop(&fixture->control, monotonic_ns());
	for (size_t w = 0; w < WRITERS; w++)
		assert_true(control_join(&fixture->control, fixture->writers[w]->thread));
	notes_writer_close(fixture->context.notes_writer, &(struct bytes){ 0 });
	assert_true(notes_writer_join(fixture->context.notes_writer, &error));
	assert_int_equal(error, 0);
}

static void fixture_free(struct fixture *fixture)
{
	for (size_t w = 0; w < WRITERS; w++) {
		writer_free(fixture->writers[w]);
		bytes_free(&fixture->sinks[w].data);
	}
	for (size_t r = 0; r < RINGS; r++)
		fixture->rings[r]->ops->close(fixture->rings[r]);
	published_stats_free(fixture->context.published);
	control_destroy(&fixture->control);
	free(fixture);
}

struct file_totals {
	uint64_t events, lost;
	size_t complete_streams;
};

/* Checks that each stream of the writer is well formed, in order and without repeats. */
static struct file_totals check_file(const struct fixture *fixture, size_t writer)
{
	struct file_totals totals = { 0 };

	for (uint32_t r = writer; r < RINGS; r += WRITERS) {
		struct stored_stream stored = stored_stream_read(&fixture->sinks[writer].data, r,
								 fixture->context.start_ns);
		int64_t previous = -1;

		if (stored.defect)
			fail_msg("%s\n", stored.defect);
		for (size_t i = 0; i < stored.events.count; i++) {
			uint32_t words[2];

			memcpy(words, stored.events.at[i].payload, sizeof(words));
			assert_true(words[0] > previous);
			assert_int_equal(words[1], r);
			previous = words[0];
		}
		if (stored.chunks.count &&
		    (stored.chunks.at[stored.chunks.count - 1].flags & CHUNK_LAST)) {
			assert_int_equal(stored.events.count + stored.lost, fixture->written);
			totals.complete_streams++;
		}
		totals.events += stored.events.count;
		totals.lost += stored.lost;
		stored_stream_free(&stored);
	}
	return totals;
}

static uint64_t check_complete(const struct fixture *fixture)
{
	uint64_t lost = 0;

	for (size_t w = 0; w < WRITERS; w++) {
		const struct writer_stats *stats = fixture->writers[w]->stats;
		struct file_totals totals = check_file(fixture, w);

		assert_int_equal(totals.complete_streams, RINGS / WRITERS);
		assert_int_equal(stats->events, totals.events);
		assert_int_equal(stats->lost, totals.lost);
		assert_int_equal(stats->bytes, fixture->sinks[w].data.size);
		lost += totals.lost;
	}
	return lost;
}

static void snapshots_are_consistent_while_writers_run(void **state)
{
	struct fixture *fixture = fixture_start(200, memory_sink());
	struct writer_stats before = { 0 };

	(void)state;
	stats_thread_enter();
	for (int round = 0; round < 300; round++) {
		produce(fixture, 100);

		struct writer_stats *now = stats_read(fixture->context.published, 0);

		assert_true(now->events >= before.events && now->events <= 2ULL * fixture->written);
		assert_true(now->polls + now->skips >= before.polls + before.skips);
		assert_true(now->events == before.events || now->bytes > before.bytes);
		before = *now;
		free(now);
	}
	stats_thread_leave();
	fixture_stop(fixture);
	assert_int_equal(check_complete(fixture), 0);
	fixture_free(fixture);
}

static void a_slow_disk_causes_counted_loss(void **state)
{
	struct memory_sink slow = memory_sink();

	(void)state;
	slow.delay_us = 20000;

	struct fixture *fixture = fixture_start(2, slow);

	produce(fixture, 50000);
	fixture_stop(fixture);
	assert_true(check_complete(fixture) > 0);
	assert_int_equal(fixture->writers[0]->stats->rings[0].least_ever, 0);
	fixture_free(fixture);
}

static void a_failed_write_ends_the_writer_and_keeps_what_came_before(void **state)
{
	(void)state;
	for (size_t failing = 1; failing <= 4; failing++) {
		struct memory_sink sink = memory_sink();

		sink.failing_write = failing;

		struct fixture *fixture = fixture_start(4, sink);
		struct pollfd request = { fixture->control.stop_request_fd, POLLIN, 0 };

		while (poll(&request, 1, 0) == 0)
			produce(fixture, 1000);
		fixture_stop(fixture);
		assert_true(fixture->writers[0]->write_error || fixture->writers[1]->write_error);
		for (size_t w = 0; w < WRITERS; w++) {
			struct file_totals totals = check_file(fixture, w);

			assert_true(totals.events >= fixture->writers[w]->stats->events);
			if (fixture->sinks[w].writes < failing)
				continue;
			assert_int_equal(fixture->writers[w]->write_error, ENOSPC);
			assert_int_equal(fixture->sinks[w].writes, failing);
			assert_true(totals.complete_streams < RINGS / WRITERS);
		}
		fixture_free(fixture);
	}
}

/* Until writer 0 is STALLED, or is not and has emptied its first ring. The caller frees it. */
static struct writer_stats *await_writer(const struct fixture *fixture, bool stalled)
{
	for (;; usleep(1000)) {
		struct writer_stats *now = writer_stats_now(fixture->writers[0]);

		if (stalled ? now->is_stalled
			    : !now->is_stalled && now->stalls &&
				      now->rings[0].latest == fixture->rings[0]->size)
			return now;
		free(now);
	}
}

static void a_writer_that_is_held_still_has_true_figures(void **state)
{
	enum {
		PAGES = 100,
		EVENT_BYTES = 12,
		SOME = 5000
	};
	pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
	struct memory_sink sink = memory_sink();
	struct bytes text = { 0 };

	(void)state;
	sink.gate = &gate;
	pthread_mutex_lock(&gate);

	struct fixture *fixture = fixture_start(PAGES, sink);
	writer_list first = { .at = fixture->writers, .count = 1 };
	int64_t size = fixture->rings[0]->size;
	struct stats_table *table = stats_table_new(&first, size, NS_PER_S);

	stats_thread_enter();
	free(await_writer(fixture, true));
	produce(fixture, SOME);

	struct writer_stats *now = writer_stats_now(fixture->writers[0]);

	assert_int_equal(now->rings[0].latest, size - (int64_t)SOME * EVENT_BYTES);
	assert_int_equal(now->lost, 0);
	free(now);
	stats_table_format(table, 0, &text);
	assert_non_null(strstr(bytes_text(&text), " 0   340K   340K  stalled\n"));

	produce(fixture, 10 * SOME);
	now = writer_stats_now(fixture->writers[0]);

	uint64_t lost = now->lost;
	char *row_end = xasprintf(" %d     0B     0B  stalled\n", (int)lost);

	assert_true(lost > 0 && now->rings[0].latest == 0 && now->rings[0].least_ever == 0);
	free(now);
	stats_table_format(table, 1, &text);
	assert_non_null(strstr(bytes_text(&text), row_end));

	pthread_mutex_unlock(&gate);
	now = await_writer(fixture, false);
	assert_int_equal(now->lost, lost);
	free(now);
	stats_thread_leave();
	fixture_stop(fixture);
	check_complete(fixture);
	assert_int_equal(fixture->writers[0]->stats->lost, lost);
	free(row_end);
	bytes_free(&text);
	stats_table_free(table);
	fixture_free(fixture);
}

/* The test publishes in the place of a thread, for rings that cannot tell their level. */
static void the_table_shows_each_interval_alone(void **state)
{
	static const struct ring_ops no_ops;
	struct control control;
	struct writer_context context = { &control, .published = published_stats_new(1) };
	struct ring ring = { &no_ops, .size = 4 << 20, .name = "system" };
	struct writer *writer = writer_new(&context, 0, NULL);
	writer_list writers = { .at = &writer, .count = 1 };
	struct writer_stats *stats = writer->stats = writer_stats_new(2);
	struct bytes text = { 0 };

	(void)state;
	assert_true(control_init(&control, 0, 2));
	writer_add_ring(writer, 0, &ring);
	writer_add_ring(writer, 1, &ring);
	writer->active_ns = INT64_MAX;

	struct stats_table *table = stats_table_new(&writers, ring.size, NS_PER_S);

	stats_thread_enter();
	stats->tid = 8914;
	stats->bytes = 512 << 10;
	stats->polls = 43;
	stats->skips = 79;
	writer_stats_sample(stats, 1, 4090 << 10);
	writer_stats_sample(stats, 0, 3 << 20);
	writer_stats_sample(stats, 0, 4 << 20);
	writer_stats_enter_period(stats, 1);
	writer_stats_sample(stats, 0, 4 << 20);
	writer_stats_sample(stats, 1, 0);
	writer_stats_sample(stats, 1, 4 << 20);
	stats_publish(context.published, 0, stats);
	stats_table_format(table, 0, &text);

	stats->bytes += 136 << 10;
	stats->polls += 12;
	stats->lost = 5;
	stats->stalls = 1;
	stats_publish(context.published, 0, stats);
	stats_table_format(table, 1, &text);
	stats_table_format(table, 2, &text);
	assert_string_equal(
		bytes_text(&text),
		"          pid      write       poll       skip       lost  maps (size 4M)\n"
		"    1s   8914       512K         43         79          0  3072K  4090K\n"
		"    2s   8914       136K         12          0          5  4096K     0B  stalled\n"
		"    3s   8914         0B          0          0          0  4096K  4096K\n");

	for (int64_t period = 3; period <= 10; period++) {
		text.size = 0;
		stats_table_format(table, period, &text);
		assert_int_equal(strstr(bytes_text(&text), "maps") != NULL, period == 10);
	}
	stats_thread_leave();
	bytes_free(&text);
	stats_table_free(table);
	writer_free(writer);
	published_stats_free(context.published);
	control_destroy(&control);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(snapshots_are_consistent_while_writers_run),
		cmocka_unit_test(a_slow_disk_causes_counted_loss),
		cmocka_unit_test(a_failed_write_ends_the_writer_and_keeps_what_came_before),
		cmocka_unit_test(a_writer_that_is_held_still_has_true_figures),
		cmocka_unit_test(the_table_shows_each_interval_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
