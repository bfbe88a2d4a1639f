#include "tests/support/input_promises.h"

#include <assert.h>
#include <unistd.h>

#include "analyze/commands/commands.h"
#include "analyze/passes/passes.h"
#include "analyze/replay/trace_reader.h"
#include "analyze/trace/fields.h"
#include "common/log.h"
#include "tests/support/memory_file.h"

static void ignore_message(const char *text)
{
	(void)text;
}

static void check_event(const struct timed_event *timed, int64_t earliest, struct bytes *text)
{
	const struct event *event = timed->event;

	assert(timed->time_ns >= earliest && timed->time_ns <= MAX_TIME_NS);
	assert(event->cpu >= 0 && event->cpu < MAX_CPUS);
	assert(event->tid >= TID_UNKNOWN && event->tid < MAX_TID);
	assert(event->kind != EVENT_GAP || event->gap.end_ns >= timed->time_ns);
	assert(event->kind != EVENT_STACK || event->stack->depth <= MAX_STACK_DEPTH);
	text->size = 0;
	if (event->kind == EVENT_MARKER)
		bytes_append(text, event->string.text, event->string.length);
	if (event->type) {
		event_format_fields(event, text);
		event_describe(event, text);
	}
}

static bool read_events(const char *path)
{
	static struct timed_event events[EVENTS_IN_BATCH];
	struct trace_reader reader;
	struct bytes text = { 0 };
	int64_t time_ns = 0;
	bool opened = trace_reader_open(&reader, path, &(struct input_request){ 0 });

	for (ssize_t count; opened && (count = trace_reader_read(&reader, events)) > 0;) {
		for (ssize_t i = 0; i < count; i++) {
			check_event(&events[i], time_ns, &text);
			time_ns = events[i].time_ns;
		}
	}
	bytes_free(&text);
	trace_reader_close(&reader);
	return time_ns;
}

void check_input_promises(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);

	log_set_sink(ignore_message);
	if (read_events(file.path) && size % 7 == 0)
		report_command(&summary_pass, 3,
			       (char *[]){ "summary", "--output=/dev/null", file.path, NULL });
	close(file.fd);
}
