/* The text that the kernel, trace-cmd, perf and Android's tools print. */
#include <inttypes.h>

#include "analyze/input/input.h"
#include "analyze/input/text/chain_context.h"
#include "analyze/input/text/decoder.h"
#include "analyze/input/text/frames.h"
#include "analyze/input/text/lines.h"
#include "analyze/input/text/meta_line.h"
#include "analyze/input/text/prescan.h"
#include "analyze/input/text/reorder_queue.h"
#include "analyze/input/text/thread_names.h"
#include "common/log.h"
#include "common/units.h"

enum {
	MOST_EVENTS_AT_ONCE = 512,
	SHOWN_LENGTH = 200,
	MAX_LATE_EVENTS = 100,
};

struct reader {
	struct input_file *input;
	struct trace *trace;
	struct prescan prescan;
	size_t next_gap;
	struct lines lines;
	struct text_decoder *decoder;
	struct thread_names names;
	struct reorder_queue queue;
	bool has_events, ended;
	int64_t late_events;

	/* The last event, while lines of a stack may follow it. */
	enum {
		NO_FRAMES,
		FTRACE_FRAMES, /* it is a stack event, and waits for them */
		PERF_FRAMES,
	} expects;
	int64_t stack_time;
	struct event stack;
	struct frames frames;
	/* By CPU: its latest event, if that is a wakeup without flags. It lies in the queue. */
	struct {
		struct event *event;
		int64_t time;
	} wakeups[MAX_CPUS];

	int64_t first_unparsed_line;
	char first_unparsed[SHOWN_LENGTH + 1];
};

static void count_unparsed(struct reader *self, struct slice line)
{
	if (self->trace->unparsed_lines++)
		return;
	line = trimmed(line);
	self->first_unparsed_line = self->lines.number;
	snprintf(self->first_unparsed, sizeof(self->first_unparsed), "%.*s", SLICE_ARGS(line));
}

/* Each gap comes right after the last event before it, and that event's stack. */
static void push_gaps(struct reader *self, int64_t before_line)
{
	for (; self->next_gap < self->prescan.gaps.count; self->next_gap++) {
		const struct text_gap *gap = &self->prescan.gaps.at[self->next_gap];

		if (gap->after_line >= before_line)
			break;
		queue_push_copy(&self->queue, gap->start,
				&(struct event){
					.kind = EVENT_GAP,
					.cpu = gap->cpu,
					.tid = TID_UNKNOWN,
					.gap = { gap->end, gap->lost, GAP_ALL_EVENTS },
				});
	}
}

static void set_wakeup_context(struct reader *self)
{
	__auto_type wakeup = &self->wakeups[self->stack.cpu];

	if (wakeup->event && wakeup->time > self->queue.delivered_time)
		wakeup->event->context = (uint8_t)chain_context(&self->frames);
	wakeup->event = NULL;
}

static void finish_stack(struct reader *self)
{
	if (self->expects == FTRACE_FRAMES || self->frames.count) {
		set_wakeup_context(self);
		if (self->expects == PERF_FRAMES)
			text_decode_as_stack(self->decoder, &self->stack);
		self->stack.stack =
			stack_intern(&self->trace->stacks, self->frames.at, self->frames.count);
		self->stack.raw = NULL;
		self->stack.raw_size = 0;
		queue_push_copy(&self->queue, self->stack_time, &self->stack);
	}
	self->expects = NO_FRAMES;
	self->frames.count = 0;
}

/* A last line without a line end is whole if an editor saved it, and cut if a copy was stopped. */
static bool keeps_unfinished(const struct reader *self, const struct event *event)
{
	if (event->kind == EVENT_SYSCALL_EXIT)
		return false;
	if (event->kind == EVENT_SWITCH)
		return event->sched_switch.next_prio > MAX_RT_PRIO ||
		       event->sched_switch.next_prio ==
			       names_prio(&self->names, event->sched_switch.next_tid);
	if (event->kind == EVENT_WAKEUP)
		return event->wakeup.target_cpu >= 0;
	log_warning("%s: the last line has no line end, so its text may be cut short",
		    self->input->path);
	return true;
}

static bool take_event(struct reader *self, struct event_header *header)
{
	struct queued *entry = queue_draft(&self->queue);
	struct event *event = &entry->event, info;
	size_t length = slice_length(header->rest);
	char *text = (char *)bytes_extend(&entry->text, length + 1);

	*(char *)mempcpy(text, header->rest.at, length) = '\0';
	header->rest = (struct slice){ text, text + length };
	/* The switches then tell who is on a CPU. */
	if (self->prescan.has_foreign_tids)
		header->tid = header->pid = TID_UNKNOWN;
	if (header->is_count != self->prescan.is_count ||
	    !text_decode(self->decoder, header, event) ||
	    (self->lines.unfinished && !keeps_unfinished(self, event)))
		return false;
	if (header->time < self->queue.delivered_time) {
		self->late_events++;
		self->trace->complete = false;
		return false;
	}
	self->has_events = true;
	if (self->prescan.has_foreign_tids && event->kind == EVENT_SWITCH)
		event->tid = event->sched_switch.prev_tid;
	if (is_text_stack(event) || header->from_perf) {
		self->expects = is_text_stack(event) ? FTRACE_FRAMES : PERF_FRAMES;
		self->stack = *event;
		self->stack_time = header->time;
	}
	if (is_text_stack(event)) {
		frames_add_raw(&self->frames, self->trace, header->rest);
		return true;
	}

	self->wakeups[event->cpu].event =
		event->kind == EVENT_WAKEUP && event->context == CONTEXT_UNKNOWN ? event : NULL;
	self->wakeups[event->cpu].time = header->time;

	struct listed_threads *listed = &self->prescan.threads;

	listed_threads_look_at(listed, event);
	for (size_t i = 0; i < listed->news.count; i++)
		queue_push_copy(&self->queue, header->time, &listed->news.at[i]);
	listed->news.count = 0;

	bool has_news = names_take_header(&self->names, header, &info);

	names_take_event(&self->names, event);
	if (has_news)
		queue_push_copy(&self->queue, header->time, &info);
	queue_push_draft(&self->queue, header->time);
	return true;
}

static bool take_meta_line(struct reader *self, struct slice line)
{
	enum meta_kind kind = meta_line_parse(line).kind;

	if (kind == META_START && !self->has_events)
		self->trace->unparsed_lines = 0;
	return kind != META_NONE;
}

static bool take_line(struct reader *self, struct slice line)
{
	struct event_header header;

	if (self->expects == FTRACE_FRAMES && frames_add_ftrace(&self->frames, self->trace, line))
		return true;
	/*
	 * perf indents a frame with a tab. After an editor, only its looks tell it from an event.
	 */
	if (self->expects == PERF_FRAMES &&
	    (starts_with(line, "\t") || !event_header_parse(line, &header)) &&
	    frames_add_perf(&self->frames, self->trace, line))
		return true;
	if (self->expects != NO_FRAMES)
		finish_stack(self);
	push_gaps(self, self->lines.number);
	if (is_comment(line) || !event_header_parse(line, &header))
		return take_meta_line(self, line);
	return (header.from_perf && meta_line_of_header(&header).kind != META_NONE) ||
	       take_event(self, &header);
}

static void finish(struct reader *self)
{
	struct trace *trace = self->trace;

	self->ended = true;
	finish_stack(self);
	push_gaps(self, INT64_MAX);
	trace->complete &= !self->input->cut_short;
	if (trace->unparsed_lines)
		log_warning("%s: %s could not be read%s line %" PRId64 ": %s", trace->path,
			    format_counted(trace->unparsed_lines, "line").text,
			    trace->unparsed_lines > 1 ? ". The first is" : ",",
			    self->first_unparsed_line, self->first_unparsed);
}

static bool read_line(struct reader *self)
{
	struct slice line;

	if (!lines_next(&self->lines, &line)) {
		if (!self->lines.failed)
			finish(self);
		return !self->lines.failed;
	}
	if (take_line(self, line))
		return true;
	count_unparsed(self, line);
	self->trace->complete &= !self->lines.unfinished;
	return self->late_events <= MAX_LATE_EVENTS ||
	       fail("%s: time runs backwards at line %" PRId64 ", by more than %s events. If "
		    "several traces were joined, give them one at a time; if it holds one CPU "
		    "after "
		    "another, sort its lines by time.",
		    self->input->path, self->lines.number, format_count(REORDER_EVENTS).text);
}

static ssize_t read_text(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *self = context;

	/* Lines are read until that many are settled, and must not leave the cache meanwhile. */
	capacity = MIN(capacity, MOST_EVENTS_AT_ONCE);
	while (!self->ended && !queue_can_deliver(&self->queue, capacity))
		if (!read_line(self))
			return -1;
	return (ssize_t)queue_pop(&self->queue, events, capacity);
}

static void close_text(void *context)
{
	struct reader *self = context;

	if (self->decoder)
		text_decoder_free(self->decoder);
	lines_close(&self->lines);
	names_free(&self->names);
	queue_free(&self->queue);
	free(self->prescan.gaps.at);
	coverage_clear(&self->prescan.coverage);
	listed_threads_free(&self->prescan.threads);
	free(self);
}

static void *open_text(struct input_file *input, struct trace *trace,
		       const struct input_request *request)
{
	struct reader *self = xcalloc(1, sizeof(*self));

	(void)request;
	self->input = input;
	self->trace = trace;
	if (!prescan_text(&self->prescan, input, trace) || !lines_open(&self->lines, input)) {
		close_text(self);
		return NULL;
	}
	self->decoder = text_decoder_new(trace, &self->prescan.states);
	return self;
}

static double progress(const void *context)
{
	return input_file_progress(((const struct reader *)context)->input);
}

static const struct coverage *coverage(const void *context)
{
	return &((const struct reader *)context)->prescan.coverage;
}

static bool probe_text(const struct input_file *input)
{
	struct slice head = slice_of_head(&input->head);
	char separator = line_separator(head);
	struct event_header header;

	if (is_html(head))
		return true;
	while (head.at < head.end) {
		const char *end = find_char(head, separator);
		struct slice line = { head.at, end ? end : head.end };

		if (find_char(line, '\0'))
			return false;
		if (event_header_parse(line, &header) || meta_line_parse(line).kind == META_START ||
		    starts_with(line, "cpus=") || starts_with(line, "# captured on"))
			return true;
		head.at = line.end + (end != NULL);
	}
	return false;
}

const struct input text_input = {
	.name = "ftrace",
	.probe = probe_text,
	.open = open_text,
	.read = read_text,
	.progress = progress,
	.coverage = coverage,
	.close = close_text,
};
