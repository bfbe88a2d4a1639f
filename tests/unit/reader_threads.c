/* A recording large enough for the second thread, for work ahead and for prefetching. */
#include "tests/support/unit.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "common/chunk.h"
#include "common/mem.h"
#include "tests/support/builder.h"
#include "tests/support/crowd.h"
#include "tests/support/report_json.h"

struct subject {
	char *path;
	struct crowd_truth truth;
};

static int record(void **state, struct crowd_options options)
{
	struct subject *subject = *state = xmalloc(sizeof(*subject));

	options.events = 120000;
	options.all_profiles = true;
	subject->path = scratch_directory();
	subject->truth = crowd_record(subject->path, &options);
	return 0;
}

/* More streams than are loaded ahead, and payloads that seldom repeat. */
static int record_many(void **state)
{
	return record(state, (struct crowd_options){ 80, 4000, .chunk_events = 60 });
}

/* Payloads that repeat, and are decoded once for each chunk. */
static int record_few(void **state)
{
	return record(state, (struct crowd_options){ 3, 12, .chunk_events = 3000 });
}

static int remove_recording(void **state)
{
	struct subject *subject = *state;

	remove_scratch_directory(subject->path);
	free(subject);
	return 0;
}

static int64_t sum_of(yajl_val json, const char *table, const char *column)
{
	yajl_val rows = json_at(json, table);
	int64_t sum = 0;

	assert_non_null(rows);
	for (size_t i = 0; i < rows->u.array.len; i++)
		sum += json_integer(rows->u.array.values[i], column);
	return sum;
}

static void check_total(const struct subject *subject, const char *report, const char *table,
			struct crowd_total truth)
{
	yajl_val json = report_json(report, subject->path);

	assert_true(truth.count > 100);
	assert_int_equal(sum_of(json, table, "count"), truth.count);
	assert_int_equal(sum_of(json, table, "total_ns"), truth.total_ns);
	yajl_tree_free(json);
}

static void reports_give_what_was_planted(void **state)
{
	const struct subject *subject = *state;
	yajl_val json = report_json("mem", subject->path);

	check_total(subject, "wakeup", "tables.threads", subject->truth.waits);
	check_total(subject, "syscalls", "tables.syscalls", subject->truth.calls);
	check_total(subject, "block", "tables.devices", subject->truth.requests);
	check_total(subject, "irq", "tables.irqs", subject->truth.timer_interrupts);
	assert_int_equal(sum_of(json, "tables.threads", "allocated_pages"),
			 subject->truth.pages_allocated);
	yajl_tree_free(json);
}

static void check_same_on_one_cpu(const struct subject *subject, const char *report)
{
	cpu_set_t all, one;
	char *with_thread = report_output(report, subject->path);
	char *messages = xstrdup(report_messages());

	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);

	char *alone = report_output(report, subject->path);

	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	assert_non_null(alone);
	assert_non_null(with_thread);
	assert_true(strcmp(with_thread, alone) == 0);
	assert_string_equal(messages, report_messages());
	free(with_thread);
	free(messages);
	free(alone);
}

/* Each period repeats the trace's totals, which change when the damage is reached. */
static void results_do_not_depend_on_threads(void **state)
{
	const struct subject *subject = *state;
	char *events = xasprintf("%s/" RECORDING_EVENTS_PREFIX "0", subject->path);
	int fd = open(events, O_WRONLY);

	check_same_on_one_cpu(subject, "summary --min 100us");
	check_same_on_one_cpu(subject, "events --limit 0 --begin +10ms --end +12ms");
	assert_int_equal(pwrite(fd, "damage", 6, lseek(fd, 0, SEEK_END) / 2), 6);
	check_same_on_one_cpu(subject, "wakeup --group-by total --interval 5ms --format json");
	assert_non_null(strstr(report_messages(), "is damaged"));
	close(fd);
	free(events);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

/* Rows past the limit are never made, but are counted all the same. */
static void a_limit_keeps_the_first_rows_and_counts_the_rest(void **state)
{
	static const char *const reports[] = { "summary --table threads", "wakeup", "syscalls",
					       "sleep --table reasons --max-interruptible all" };
	const struct subject *subject = *state;

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		char line[128];

		snprintf(line, sizeof(line), "%s --format csv", reports[i]);

		char *all = report_output(line, subject->path);

		snprintf(line, sizeof(line), "%s --format csv --limit 3", reports[i]);

		char *first = report_output(line, subject->path);

		assert_true(count_lines(first) >= 4 && count_lines(all) > 1000);
		assert_memory_equal(first, all, strlen(first));
		snprintf(line, sizeof(line), "%s --limit 3", reports[i]);

		char *text = report_output(line, subject->path);
		size_t left_out = count_lines(all) - count_lines(first);

		snprintf(line, sizeof(line), "and %zu,%03zu more", left_out / 1000,
			 left_out % 1000);
		assert_non_null(strstr(text, line));
		free(all);
		free(first);
		free(text);
	}
}

#define ON(test, setup)                                                                            \
	{                                                                                          \
#test ", " #setup, test, setup, remove_recording, NULL                             \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON(reports_give_what_was_planted, record_many),
		ON(reports_give_what_was_planted, record_few),
		ON(results_do_not_depend_on_threads, record_many),
		ON(results_do_not_depend_on_threads, record_few),
		ON(a_limit_keeps_the_first_rows_and_counts_the_rest, record_many),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
