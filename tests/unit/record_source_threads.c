/* A second source beside ftrace, through the real source set, writer threads and files. */
#include "tests/support/unit.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/source/source_set.h"
#include "record/status/stats_table.h"
#include "record/status/summary.h"
#include "record/system/files.h"
#include "tests/support/builder.h"
#include "tests/support/fake_ring.h"
#include "tests/support/report_json.h"

enum {
	CPUS = 2,
	FTRACE_PAGES = 8,
	SAMPLE_RING_SIZE = 3 << 20,
	SAMPLE_RING_BACKLOG = 1 << 20,
	SAMPLES = 20,
	SAMPLES_IN_GAP = 5,
	SAMPLES_LOST_AT_END = 2,
	SWITCHES = 30,
	FTRACE_EVENTS = 2 * SWITCHES, /* on each CPU */
};

#define STEP_NS (40 * NS_PER_MS)

/* Threads 101 and 102 wake each other on CPU 0, and 111 and 112 on CPU 1. */
struct switch_event {
	struct common_fields common;
	char prev_comm[16];
	int32_t prev_tid, prev_prio;
	int64_t prev_state;
	char next_comm[16];
	int32_t next_tid, next_prio;
};

struct waking_event {
	struct common_fields common;
	char comm[16];
	int32_t tid, prio, target_cpu;
};

/* clang-format off */
static const char switch_format[] =
	"name: sched_switch\nID: 1\nformat:\n" COMMON_FIELDS
	FIELD("char prev_comm[16]", 8, 16) FIELD("pid_t prev_pid", 24, 4)
	FIELD("int prev_prio", 28, 4) FIELD("long prev_state", 32, 8)
	FIELD("char next_comm[16]", 40, 16) FIELD("pid_t next_pid", 56, 4)
	FIELD("int next_prio", 60, 4) "\nprint fmt: \"%d\", REC->next_pid\n";
static const char waking_format[] =
	"name: sched_waking\nID: 2\nformat:\n" COMMON_FIELDS
	FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4) FIELD("int prio", 28, 4)
	FIELD("int target_cpu", 32, 4) "\nprint fmt: \"%d\", REC->pid\n";
/* clang-format on */

static struct switch_event switch_at(int cpu, int step)
{
	int32_t prev = 101 + 10 * cpu + step % 2, next = 102 + 10 * cpu - step % 2;

	return (struct switch_event){
		{ .type = 1, .tid = prev }, "worker", prev, 120, STATE_SLEEPING, "worker", next, 120
	};
}

/* The sources share these with the test, so they need no SELF of their own. */
static struct bytes calls, messages;
static int64_t start_ns;

static void log_call(const void *self, const char *call)
{
	bytes_printf(&calls, "%s.%s ", (const char *)self, call);
}

static bool log_check(void *self)
{
	log_call(self, "check");
	return true;
}

static bool log_prepare(void *self)
{
	log_call(self, "prepare");
	return true;
}

static bool log_start(void *self)
{
	log_call(self, "start");
	return true;
}

static void log_stop(void *self)
{
	log_call(self, "stop");
}

static void log_close(void *self, bool rings_in_use)
{
	log_call(self, rings_in_use ? "abandon" : "close");
}

static void *create_ftrace(const struct source_context *context)
{
	(void)context;
	return "ftrace";
}

static bool open_ftrace(void *self, ring_list *rings)
{
	static const struct payload_layouts no_layouts;

	log_call(self, "open");
	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct ring *ring = *vector_push(rings) =
			fake_ring_new(FTRACE_PAGES, cpu, &no_layouts);

		for (int step = 0; step < SWITCHES; step++) {
			struct switch_event event = switch_at(cpu, step);
			struct waking_event waking = { { .type = 2, .tid = event.prev_tid },
						       "worker",
						       event.next_tid,
						       120,
						       cpu };

			fake_ring_write(ring, start_ns + step * STEP_NS, &waking, sizeof(waking));
			fake_ring_write(ring, start_ns + step * STEP_NS + STEP_NS / 2, &event,
					sizeof(event));
		}
	}
	return true;
}

static void describe_ftrace(const void *self, struct bytes *header)
{
	(void)self;
	note_add(header, "format", note_text("sched"), note_text(switch_format));
	note_add(header, "format", note_text("sched"), note_text(waking_format));
	for (int cpu = 0; cpu < CPUS; cpu++)
		note_add(header, "stream", note_int(cpu), note_int(cpu), note_text("system"),
			 note_text("fake"), note_int(1 << 20));
}

static const struct source fake_ftrace = {
	.name = "ftrace",
	.create = create_ftrace,
	.check = log_check,
	.prepare = log_prepare,
	.open_rings = open_ftrace,
	.describe = describe_ftrace,
	.start = log_start,
	.stop = log_stop,
	.close = log_close,
};

/*
 * The second source does all it can to be taken for ftrace: its events are switches, its notes
 * declare a scheduler stream, and its ring claims to be ftrace's. It loses events twice.
 */
static int64_t drain_samples(struct ring *ring, struct stream *stream, int64_t now_ns)
{
	eventfd_t filled;

	(void)now_ns;
	if (eventfd_read(ring->fd, &filled) < 0)
		return 0;
	for (int step = 0; step < SAMPLES; step++) {
		struct switch_event event = switch_at(0, step);

		if (step == SAMPLES / 2)
			stream_gap(stream, SAMPLES_IN_GAP, start_ns + step * STEP_NS);
		stream_add(stream, start_ns + step * STEP_NS, &event, sizeof(event));
	}
	return SAMPLE_RING_BACKLOG;
}

static uint64_t samples_lost_at_end(struct ring *ring)
{
	(void)ring;
	return SAMPLES_LOST_AT_END;
}

static void close_samples(struct ring *ring)
{
	log_call("ring", "close");
	close(ring->fd);
	free(ring);
}

static void *create_sampler(const struct source_context *context)
{
	return context->options->profiles.given ? "sampler" : NULL;
}

static bool open_sampler(void *self, ring_list *rings)
{
	static const struct ring_ops ops = { drain_samples, samples_lost_at_end, NULL,
					     close_samples, NULL };
	struct ring *ring = *vector_push(rings) = xmalloc(sizeof(*ring));

	log_call(self, "open");
	*ring = (struct ring){ &ops, eventfd(1, EFD_NONBLOCK), 1, SAMPLE_RING_SIZE,
			       .is_ftrace = true };
	return true;
}

static void describe_sampler(const void *self, struct bytes *header)
{
	(void)self;
	note_add(header, "stream", note_int(CPUS), note_int(1), note_text("system"));
	note_add(header, "period", note_text("two\nlines"));
}

static const struct source sampler = {
	.name = "sampler",
	.create = create_sampler,
	.open_rings = open_sampler,
	.describe = describe_sampler,
	.start = log_start,
	.stop = log_stop,
	.close = log_close,
};

struct fixture {
	struct record_options options;
	struct source_context context;
	struct source_set sources;
	struct directory directory;
	group_list groups;
	struct recording recording;
	struct bytes header;
};

static void keep_message(const char *text)
{
	bytes_puts(&messages, text);
}

/* A writer for each CPU, as cmd_record.c would start them. */
static struct fixture *fixture_start(const char *path, bool with_sampler)
{
	static const struct source *const table[] = { &fake_ftrace, &sampler, NULL };
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));
	struct bytes *header = &fixture->header;

	calls.size = messages.size = 0;
	fixture->options = (struct record_options){ .profiles.given = with_sampler,
						    .stats_period_ns = 1000 * NS_PER_S };
	fixture->context.options = &fixture->options;
	for (int cpu = 0; cpu < CPUS; cpu++)
		cpuset_add(&vector_push(&fixture->groups)->cpus, cpu);
	source_set_create(&fixture->sources, table, &fixture->context);
	assert_true(source_set_check(&fixture->sources) && source_set_prepare(&fixture->sources) &&
		    source_set_open_rings(&fixture->sources));
	assert_true(directory_check(&fixture->directory, path, true) &&
		    directory_create(&fixture->directory));
	assert_true(recording_create(&fixture->recording, &fixture->options, &fixture->directory,
				     &fixture->groups, &fixture->sources.rings));
	note_add(header, "machine", note_text("test"), note_text("6.12"), note_text("x86_64"),
		 note_text(HOST_IS_BIG_ENDIAN ? "big" : "little"), note_int(8));
	note_add(header, "cpus", note_text("0-1"), note_text("0-1"));
	note_add(header, "start", note_int(start_ns), note_int(0));
	source_set_describe(&fixture->sources, header);
	assert_true(source_set_start(&fixture->sources) &&
		    recording_start(&fixture->recording, header, start_ns, NULL));
	return fixture;
}

static void fixture_stop(struct fixture *fixture)
{
	source_set_stop(&fixture->sources);
	recording_stop(&fixture->recording, start_ns + SWITCHES * STEP_NS);
	source_set_close(&fixture->sources, false);
	recording_finish(&fixture->recording);
	assert_null(fixture->recording.failure);
	log_set_sink(keep_message);
	summary_close(&fixture->recording, &fixture->options);
	log_set_sink(NULL);
}

static void fixture_free(struct fixture *fixture)
{
	recording_free(&fixture->recording);
	directory_close(&fixture->directory);
	bytes_free(&fixture->header);
	free(fixture->groups.at);
	free(fixture);
}

static void assert_contains(struct bytes *text, const char *part)
{
	if (!strstr(bytes_text(text), part))
		fail_msg("no '%s' in:\n%s\n", part, bytes_text(text));
}

static void await_samples(struct published_stats *published)
{
	for (uint64_t lost = 0; !lost; usleep(1000)) {
		struct writer_stats *stats = stats_read(published, 1);

		lost = stats ? stats->lost : 0;
		free(stats);
	}
}

static void a_second_source_is_drained_counted_and_closed(void **state)
{
	char *path = scratch_directory();
	struct bytes text = { 0 };

	(void)state;
	start_ns = monotonic_ns();

	struct fixture *fixture = fixture_start(path, true);
	struct published_stats *published = fixture->recording.context.published;
	struct stats_table *table = stats_table_new(&fixture->recording.writers,
						    fixture->recording.ring_size, NS_PER_S);

	stats_thread_enter();
	await_samples(published);
	stats_table_format(table, 0, &text);
	stats_thread_leave();
	/* The writer of CPU 1: lost events, and the least free space of each of its rings. */
	assert_contains(&text, ": each CPU's system ring, then each CPU's sampler ring\n");
	assert_contains(&text, " 5    29K     0B");
	stats_table_free(table);

	fixture_stop(fixture);
	assert_string_equal(
		bytes_text(&calls),
		"ftrace.check ftrace.prepare ftrace.open sampler.open ftrace.start "
		"sampler.start sampler.stop ftrace.stop ring.close sampler.close ftrace.close ");
	assert_int_equal(fixture->recording.writers.at[0]->stats->events, FTRACE_EVENTS);
	assert_int_equal(fixture->recording.writers.at[1]->stats->events, FTRACE_EVENTS + SAMPLES);
	assert_contains(&messages, "CPU 1 lost 7 events of the ring 'sampler'");
	assert_contains(&messages, "120 events, 0 lost");
	assert_null(strstr(bytes_text(&messages), "(-b "));
	fixture_free(fixture);
	bytes_free(&text);
	remove_scratch_directory(path);
}

static void its_notes_and_chunks_have_kinds_of_their_own(void **state)
{
	char *path = scratch_directory();
	struct bytes file = { 0 };

	(void)state;
	start_ns = monotonic_ns();

	struct fixture *fixture = fixture_start(path, true);

	fixture_stop(fixture);
	assert_contains(&fixture->header, "\nsource_note\tsampler\tstream\t2\t1\tsystem\n"
					  "source_note\tsampler\tperiod\ttwo\\nlines\n"
					  "source_stream\t2\t1\tsampler\t3145728\n");
	assert_non_null(read_file(&file, "%s/events.1", path));
	for (uint32_t number = 1; number <= CPUS; number++) {
		struct stored_stream stored = stored_stream_read(&file, number, start_ns);
		bool is_ftrace = number < CPUS;

		assert_null(stored.defect);
		assert_int_equal(stored.events.count, is_ftrace ? FTRACE_EVENTS : SAMPLES);
		assert_int_equal(stored.lost, is_ftrace ? 0 : SAMPLES_IN_GAP + SAMPLES_LOST_AT_END);
		for (size_t i = 0; i < stored.chunks.count; i++)
			assert_in_range(stored.chunks.at[i].type,
					is_ftrace ? CHUNK_EVENTS : CHUNK_SOURCE_EVENTS,
					is_ftrace ? CHUNK_EVENTS : CHUNK_SOURCE_GAP);
		stored_stream_free(&stored);
	}
	fixture_free(fixture);
	bytes_free(&file);
	remove_scratch_directory(path);
}

static void its_events_and_losses_change_no_scheduler_report(void **state)
{
	static const char *const reports[] = { "wakeup --format json", "cpu --format json",
					       "explain --format json", "summary --format json",
					       "events --format json" };
	char *parent = scratch_directory(), *path = xasprintf("%s/recording", parent);
	char *without[ARRAY_SIZE(reports)];

	(void)state;
	/* In the future, so that the time at which the writers happen to run leaves no mark. */
	start_ns = monotonic_ns() + 3600 * NS_PER_S;
	for (int with_sampler = 0; with_sampler <= 1; with_sampler++) {
		struct fixture *fixture = fixture_start(path, with_sampler);

		fixture_stop(fixture);
		assert_int_equal(strstr(bytes_text(&fixture->header), "source_") != NULL,
				 with_sampler);
		fixture_free(fixture);
		for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
			char *output = report_output(reports[i], path);

			if (!output || *report_messages())
				fail_msg("%s: %s\n", reports[i], report_messages());
			assert_true(output && strstr(output, "worker"));
			if (!with_sampler) {
				without[i] = output;
				continue;
			}
			assert_string_equal(output, without[i]);
			free(output);
			free(without[i]);
		}
		remove_scratch_directory(xstrdup(path));
	}
	free(path);
	remove_scratch_directory(parent);
}

static void a_stuck_writer_keeps_its_rings(void **state)
{
	static const struct source *const table[] = { &sampler, NULL };
	struct record_options options = { .profiles.given = true };
	struct source_context context = { .options = &options };
	struct source_set sources = { 0 };

	(void)state;
	calls.size = 0;
	source_set_create(&sources, table, &context);
	assert_true(source_set_open_rings(&sources));

	struct ring *ring = sources.rings.at[0];

	source_set_close(&sources, true);
	assert_string_equal(bytes_text(&calls), "sampler.open sampler.abandon ");
	ring->ops->close(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_source_is_drained_counted_and_closed),
		cmocka_unit_test(its_notes_and_chunks_have_kinds_of_their_own),
		cmocka_unit_test(its_events_and_losses_change_no_scheduler_report),
		cmocka_unit_test(a_stuck_writer_keeps_its_rings),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	bytes_free(&calls);
	bytes_free(&messages);
	return failed;
}
