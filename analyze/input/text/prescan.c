#include "analyze/input/text/prescan.h"

#include <unistd.h>

#include "analyze/input/text/decoder.h"
#include "analyze/input/text/lines.h"
#include "analyze/input/text/meta_line.h"
#include "common/log.h"

enum {
	SAMPLE_EVENTS = 20000,
	/* No two events are this few cycles apart, but most are on a clock that counts them. */
	COUNTER_STEP = 8,
	EVENTS_TO_EXCUSE_DISORDER = 1000,
	PROGRESS_LINES = 1 << 22,
};

/* One CPU's buffer in one instance. */
struct buffer {
	int16_t cpu;
	int64_t first_time, last_time;
	int64_t last_line; /* 0 before its first event */
	size_t open_gap;   /* the index of the gap that its next event ends, plus 1 */
};

struct prescanner {
	struct prescan *prescan;
	struct trace *trace;
	/* Unless events were lost or hidden, a sample of them tells all that is needed. */
	bool thorough, skipped;
	bool from_perf, from_trace_cmd, overwritten, shows_progress;
	int64_t overwritten_events;
	int64_t events, small_steps, backward_steps;
	bool starts_at_zero;
	int64_t start, end, previous;
	struct map buffers;
	struct buffer *lossy; /* the last to lose events */
	int64_t loss_line;

	/* The true decoder needs what is found here, so this one has a trace of its own. */
	struct trace scratch;
	struct text_decoder *decoder;
	const char *instance; /* the first with a scheduler event; others may repeat its events */
	int64_t switches, foreign_switches;
};

static struct buffer *buffer_of(struct prescanner *self, struct slice instance, int16_t cpu)
{
	size_t length = slice_length(instance);
	uint64_t name = length ? (uintptr_t)trace_intern(self->trace, instance.at, length) : 0;
	struct buffer *buffer = map_get(&self->buffers, name, (uint64_t)cpu);

	if (!buffer) {
		buffer = xcalloc(1, sizeof(*buffer));
		buffer->cpu = cpu;
		map_put(&self->buffers, name, (uint64_t)cpu, buffer);
	}
	return buffer;
}

static bool has_loss(const struct prescanner *self)
{
	return self->overwritten || self->prescan->gaps.count;
}

static void survey(struct prescanner *self, const struct event_header *header)
{
	struct event event;

	if (!text_decode(self->decoder, header, &event))
		return;
	if (event.kind == EVENT_SWITCH || event.kind == EVENT_WAKEUP) {
		struct slice name = header->instance;

		if (!self->instance)
			self->instance = trace_intern(&self->scratch, name.at, slice_length(name));
		if (!slice_is(name, self->instance))
			return;
	}
	if (event.kind == EVENT_SWITCH && event.sched_switch.prev_tid && event.tid != TID_UNKNOWN) {
		self->switches++;
		self->foreign_switches += event.tid != event.sched_switch.prev_tid;
	}
	self->trace->is_android |= event.kind == EVENT_BLOCKED_REASON ||
				   strncmp(event.type->name, "binder_", strlen("binder_")) == 0;
	coverage_take(&self->prescan->coverage, &event);
	if (self->events == SAMPLE_EVENTS)
		self->thorough |= coverage_conclude(&self->prescan->coverage);
}

static void take_event(struct prescanner *self, const struct event_header *header, int64_t line)
{
	struct prescan *prescan = self->prescan;
	struct slice text = header->rest;
	int64_t time = header->time;
	uint64_t state;

	if (!self->events) {
		prescan->is_count = header->is_count;
		self->from_perf = header->from_perf;
		self->start = time;
		self->starts_at_zero = !time;
	}
	if (header->is_count != prescan->is_count)
		return;
	if (self->events++ < SAMPLE_EVENTS && take_through(&text, " prev_state=") &&
	    (take(&text, "0x") ? take_hex(&text, &state) : take_decimal(&text, &state)))
		state_evidence_add(&prescan->states, state);
	if (self->events <= SAMPLE_EVENTS || (self->thorough && !has_loss(self)))
		survey(self, header);
	self->backward_steps += time < self->previous;
	self->small_steps += time - self->previous < COUNTER_STEP;
	self->previous = time;
	self->start = MIN(self->start, time);
	self->end = MAX(self->end, time);

	/*
	 * trace-cmd puts the instance's name before a loss, instead of before the event after it.
	 */
	bool follows_loss = self->from_trace_cmd && self->lossy && line == self->loss_line + 1 &&
			    self->lossy->cpu == header->cpu && !slice_length(header->instance);
	struct buffer *buffer =
		follows_loss ? self->lossy : buffer_of(self, header->instance, header->cpu);

	if (buffer->open_gap)
		prescan->gaps.at[buffer->open_gap - 1].end = time;
	if (!buffer->last_line)
		buffer->first_time = time;
	buffer->open_gap = 0;
	buffer->last_time = time;
	buffer->last_line = line;
}

static void take_loss(struct prescanner *self, const struct meta_line *meta, int64_t line)
{
	struct buffer *buffer = buffer_of(self, meta->text, meta->cpu);

	self->lossy = buffer;
	self->loss_line = line;
	if (buffer->open_gap) {
		int64_t *lost = &self->prescan->gaps.at[buffer->open_gap - 1].lost;

		*lost = *lost < 0 || meta->count < 0 ? -1 : saturating_add(*lost, meta->count);
		return;
	}
	*vector_push(&self->prescan->gaps) = (struct text_gap){
		buffer->last_line, buffer->last_time, MAX_TIME_NS, meta->count, meta->cpu,
	};
	buffer->open_gap = self->prescan->gaps.count;
}

static const char *value_of(struct trace *trace, const struct meta_line *meta)
{
	return trace_intern(trace, meta->text.at, slice_length(meta->text));
}

static void take_meta_line(struct prescanner *self, const struct meta_line *meta, int64_t line)
{
	struct trace *trace = self->trace;

	if (meta->kind == META_HOST)
		trace->host = value_of(trace, meta);
	if (meta->kind == META_KERNEL)
		trace->kernel = value_of(trace, meta);
	if (meta->kind == META_ARCHITECTURE)
		trace->architecture = value_of(trace, meta);
	if (meta->cpu_count > trace->cpu_count && meta->cpu_count <= MAX_CPUS)
		trace->cpu_count = (int)meta->cpu_count;
	if (meta->kind == META_LOSS)
		take_loss(self, meta, line);
	if (meta->kind == META_OVERWRITTEN) {
		self->overwritten = true;
		self->overwritten_events = MAX(self->overwritten_events, meta->count);
	}
}

static void take_line(struct prescanner *self, struct slice line, int64_t number)
{
	struct event_header header;
	bool has_header = !is_comment(line) && event_header_parse(line, &header);
	struct meta_line meta = has_header ? meta_line_of_header(&header) : meta_line_parse(line);

	self->from_trace_cmd |= !self->events && starts_with(line, "cpus=");
	if (meta.kind != META_NONE)
		take_meta_line(self, &meta, number);
	else if (has_header)
		take_event(self, &header, number);
}

/* Stops early, with `thorough` set, if it has skipped events that turn out to matter. */
static bool read_lines(struct prescanner *self, struct input_file *input)
{
	struct lines lines;
	struct slice line;
	bool opened = lines_open(&lines, input);

	lines.threads = &self->prescan->threads;
	trace_init(&self->scratch, input->path);
	self->decoder = text_decoder_new(&self->scratch, &self->prescan->states);
	while (opened && !(self->skipped && self->thorough) && lines_next(&lines, &line)) {
		if (lines.number % PROGRESS_LINES == 0 && input_file_progress(input) >= 0 &&
		    isatty(STDERR_FILENO))
			self->shows_progress = fprintf(stderr, "\rlrec: scanning, %3.0f%%\r",
						       100 * input_file_progress(input)) > 0;
		if (!self->thorough && self->events >= SAMPLE_EVENTS &&
		    !may_tell_of_loss(line, self->from_perf)) {
			self->skipped = true;
			continue;
		}
		take_line(self, line, lines.number);
		self->thorough |= has_loss(self);
	}
	if (self->shows_progress)
		fputs("\r\033[K", stderr);
	text_decoder_free(self->decoder);
	trace_free(&self->scratch);
	lines_close(&lines);
	return !lines.failed;
}

static int by_line(const void *left, const void *right)
{
	const struct text_gap *a = left, *b = right;

	if (a->after_line != b->after_line)
		return a->after_line < b->after_line ? -1 : 1;
	return a->cpu != b->cpu ? a->cpu - b->cpu : (a->end > b->end) - (a->end < b->end);
}

static void finish_gaps(struct prescanner *self)
{
	struct prescan *prescan = self->prescan;

	/* The text does not say which CPUs lost their oldest events, so any late one may have. */
	for (size_t i = 0; self->overwritten && i < self->buffers.capacity; i++) {
		const struct buffer *buffer = self->buffers.slots[i].value;

		if (buffer && buffer->last_line && buffer->first_time > self->start)
			*vector_push(&prescan->gaps) = (struct text_gap){ .end = buffer->first_time,
									  .lost = -1,
									  .cpu = buffer->cpu };
	}
	for (size_t i = 0; i < prescan->gaps.count; i++) {
		struct text_gap *gap = &prescan->gaps.at[i];

		gap->start = MAX(gap->start, self->start);
		gap->end = MAX(MIN(gap->end, self->end), gap->start);
	}
	if (prescan->gaps.count)
		qsort(prescan->gaps.at, prescan->gaps.count, sizeof(*prescan->gaps.at), by_line);
}

static void describe_trace(const struct prescanner *self, const struct input_file *input)
{
	struct trace *trace = self->trace;

	trace->format = is_html(slice_of_head(&input->head)) ? "systrace"
			: self->from_perf                    ? "perf-script"
			: self->from_trace_cmd               ? "trace-cmd-report"
							     : "ftrace";
	trace->is_android |= is_html(slice_of_head(&input->head));
	trace->lost_events = self->overwritten_events;
	if (self->prescan->is_count)
		trace->time_unit = self->small_steps > (self->events - 1) / 2 ? "ticks" : "cycles";
}

/* Loss and disorder look just like threads that run unseen. */
static void finish_survey(const struct prescanner *self)
{
	struct prescan *prescan = self->prescan;

	prescan->has_foreign_tids = self->from_perf && self->foreign_switches * 2 > self->switches;
	if (has_loss(self) || self->backward_steps * EVENTS_TO_EXCUSE_DISORDER > self->events ||
	    !coverage_conclude(&prescan->coverage))
		coverage_clear(&prescan->coverage);
}

static bool has_delta_times(const struct prescanner *self)
{
	return self->from_perf && self->starts_at_zero && self->backward_steps * 10 > self->events;
}

bool prescan_text(struct prescan *prescan, struct input_file *input, struct trace *trace)
{
	struct prescanner self = { .prescan = prescan, .trace = trace };
	bool ok = read_lines(&self, input);

	if (ok && self.skipped && self.thorough) {
		map_clear(&self.buffers, free);
		prescan->gaps.count = 0;
		coverage_clear(&prescan->coverage);
		self = (struct prescanner){ .prescan = prescan, .trace = trace, .thorough = true };
		ok = read_lines(&self, input);
	}
	if (ok && !self.events && is_html(slice_of_head(&input->head)))
		ok = fail("%s is a web page with no ftrace text in it. If it shows a trace, open "
			  "that "
			  "at ui.perfetto.dev and choose 'Convert to systrace'.",
			  input->path);
	if (ok && has_delta_times(&self))
		ok = fail("%s gives each time since the event before, and their rounding would add "
			  "up. Run perf script again, with --ns and without --deltatime.",
			  input->path);
	if (ok && self.events) {
		finish_survey(&self);
		finish_gaps(&self);
		describe_trace(&self, input);
	} else {
		prescan->gaps.count = 0;
	}
	map_clear(&self.buffers, free);
	return ok;
}
