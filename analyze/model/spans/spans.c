#include "analyze/model/spans/spans.h"

#include "common/hash.h"

enum {
	/* Each function has a lane of its own after this one. */
	MARKER_LANE = 0,
	/* A return pops at most its own address, and on i386 one more word. */
	MAX_POPPED_BYTES = 8,
	/* A role is one of these, or else twice the function's index, plus one for a return. */
	ROLE_UNDECIDED = 0,
	ROLE_NONE = 1,
	FIRST_PROBE_ROLE = 2,
};

struct spans {
	struct model *model;
	struct matcher *matcher;
	struct pairing pairing;
	int64_t begun;
	LISTENERS(span_listener) listeners, start_listeners;
	VECTOR(int32_t) roles; /* by the event type's index */
};

struct slice {
	const char *text;
	size_t length;
};

static void begin(struct spans *spans, const struct match_point *point, const char *name,
		  uint64_t tag)
{
	spans->begun++;
	matcher_start(spans->matcher, point, name, tag);
	listeners_call(&spans->start_listeners,
		       &(struct span){ name, point->task, .start_ns = point->time_ns, .tag = tag });
}

static void end(struct spans *spans, const struct match_point *point, enum gap_scope scope)
{
	struct span span;

	if (matcher_stop(spans->matcher, point, model_gap_end(spans->model, point->task, scope),
			 &span))
		listeners_call(&spans->listeners, &span);
}

/* Passes over "PID|". False if it is not there. */
static bool skip_pid(struct slice *rest)
{
	size_t digits = 0;

	while (digits < rest->length && rest->text[digits] >= '0' && rest->text[digits] <= '9')
		digits++;
	if (!digits || digits == rest->length || rest->text[digits] != '|')
		return false;
	*rest = (struct slice){ rest->text + digits + 1, rest->length - digits - 1 };
	return true;
}

/* Takes what is before the first, or else the LAST, SEPARATOR. Empty if there is none. */
static struct slice take_field(struct slice *rest, char separator, bool last)
{
	const char *end = (last ? memrchr : memchr)(rest->text, separator, rest->length);
	struct slice field = { rest->text, end ? (size_t)(end - rest->text) : 0 };

	if (end)
		*rest = (struct slice){ end + 1, rest->length - field.length - 1 };
	return field;
}

/* OpenHarmony puts a blank before the cookie, or else a bar and further fields after it. */
static struct slice take_hitrace_name(struct slice *rest)
{
	if (!memchr(rest->text, '|', rest->length))
		return take_field(rest, ' ', true);

	struct slice name = take_field(rest, '|', false), after = *rest;
	struct slice cookie = take_field(&after, '|', false);

	*rest = cookie.length ? cookie : *rest;
	return name;
}

/*
 * "S|PID|NAME|COOKIE" ends with "F|PID|NAME|COOKIE", and "G|PID|TRACK|NAME|COOKIE" with
 * "H|PID|TRACK|COOKIE", in which some versions repeat the name.
 */
static void take_asynchronous(struct spans *spans, struct match_point *point, char letter,
			      struct slice rest)
{
	const char *start = rest.text;
	bool has_track = letter == 'G' || letter == 'H';

	if (!skip_pid(&rest))
		return;

	const char *after_pid = rest.text;
	struct slice track = has_track ? take_field(&rest, '|', false) : (struct slice){ 0 };
	bool is_hitrace = !has_track && rest.length > 2 && memcmp(rest.text, "H:", 2) == 0;
	struct slice name = is_hitrace ? take_hitrace_name(&rest) : take_field(&rest, '|', true);
	struct slice scope = has_track ? track : name;

	if (rest.text == after_pid)
		return;

	XXH128_hash_t hash =
		XXH3_128bits_withSeed(start, (size_t)(scope.text + scope.length - start),
				      XXH3_64bits(rest.text, rest.length) + has_track);

	point->key = (struct match_key){ hash.low64, hash.high64 };
	if (letter == 'F' || letter == 'H') {
		end(spans, point, GAP_ALL_EVENTS);
		return;
	}
	matcher_abandon(spans->matcher, point->key);
	begin(spans, point, trace_transient(spans->model->trace, name.text, name.length), 0);
}

static void take_marker(struct spans *spans, struct match_point *point, struct slice text)
{
	while (text.length &&
	       (text.text[text.length - 1] == '\n' || text.text[text.length - 1] == '\r'))
		text.length--;
	if (!text.length || (text.length > 1 && text.text[1] != '|'))
		return;

	char letter = text.text[0];
	size_t taken = MIN(text.length, 2);
	struct slice rest = { text.text + taken, text.length - taken };

	if (letter == 'S' || letter == 'F' || letter == 'G' || letter == 'H') {
		take_asynchronous(spans, point, letter, rest);
	} else if (point->task && (letter == 'E' || (letter == 'B' && skip_pid(&rest)))) {
		point->key = (struct match_key){ matcher_thread_key(spans->matcher, point->task),
						 MARKER_LANE };
		if (letter == 'E')
			end(spans, point, GAP_ALL_EVENTS);
		else
			begin(spans, point,
			      trace_transient(spans->model->trace, rest.text, rest.length),
			      strtoull(text.text + taken, NULL, 10));
	}
}

static void note_stack_pointer(void *context, const struct field *field)
{
	if (strcmp(field->name, "sp") == 0)
		*(uint64_t *)context = field->number;
}

/*
 * Not every call has a return event: the kernel follows 64 levels only, and longjmp() and
 * exceptions skip them. The stack pointer tells which call this is the return from.
 */
static void take_return(struct spans *spans, const struct match_point *point, uint64_t pointer)
{
	uint64_t at_entry = 0;

	while (matcher_innermost_tag(spans->matcher, point->key, &at_entry) && at_entry < pointer &&
	       pointer - at_entry > MAX_POPPED_BYTES) {
		matcher_abandon(spans->matcher, point->key);
		at_entry = 0;
	}
	if (at_entry > pointer)
		spans->pairing.without_begin++;
	else
		end(spans, point, GAP_SYSCALLS);
}

static void take_probe(struct spans *spans, struct match_point *point, const struct event *event,
		       size_t role)
{
	uint64_t pointer = 0;

	event->type->visit_fields(event, note_stack_pointer, &pointer);
	point->key = (struct match_key){ matcher_thread_key(spans->matcher, point->task),
					 MARKER_LANE + 1 + role / 2 };
	if (role % 2)
		take_return(spans, point, pointer);
	else
		begin(spans, point, spans->model->trace->spans.at[role / 2].name, pointer);
}

static int32_t find_role(const struct trace *trace, const struct event_type *type)
{
	for (size_t i = 0; i < trace->spans.count; i++) {
		bool returns = strcmp(type->name, trace->spans.at[i].return_event) == 0;

		if (returns || strcmp(type->name, trace->spans.at[i].entry_event) == 0)
			return FIRST_PROBE_ROLE + 2 * (int32_t)i + returns;
	}
	return ROLE_NONE;
}

static int32_t role_of(struct spans *spans, const struct event_type *type)
{
	spans->roles.at = array_reserve(spans->roles.at, &spans->roles.capacity,
					(size_t)type->index + 1, sizeof(*spans->roles.at));
	if (spans->roles.at[type->index] == ROLE_UNDECIDED)
		spans->roles.at[type->index] = find_role(spans->model->trace, type);
	return spans->roles.at[type->index];
}

static void take_event(void *self, int64_t time_ns, const struct event *event)
{
	struct spans *spans = self;
	bool is_marker = event->kind == EVENT_MARKER;
	int32_t role = is_marker || !event->type ? ROLE_NONE : role_of(spans, event->type);

	if (!is_marker && role == ROLE_NONE)
		return;

	struct match_point point = {
		.task = model_task_of(spans->model, event),
		.cpu = event->cpu,
		.time_ns = time_ns,
	};

	if (point.task && event->type->lacks_cpu)
		point.cpu = (int16_t)MAX(point.task->cpu, 0);
	if (is_marker)
		take_marker(spans, &point,
			    (struct slice){ event->string.text, event->string.length });
	else if (point.task)
		take_probe(spans, &point, event, (size_t)(role - FIRST_PROBE_ROLE));
}

static void free_spans(void *self)
{
	struct spans *spans = self;

	free(spans->listeners.at);
	free(spans->start_listeners.at);
	free(spans->roles.at);
	free(spans);
}

static void *create(struct model *model)
{
	struct spans *spans = xmalloc(sizeof(*spans));
	size_t functions = model->trace->spans.count;

	*spans = (struct spans){ .model = model };
	spans->matcher = matcher_new(model, &spans->pairing, 1 + functions);
	model_observe(model,
		      &(struct observer){
			      .self = spans,
			      .kinds = KIND(EVENT_MARKER) | (functions ? KIND(EVENT_OTHER) : 0),
			      .event = take_event,
			      .free = free_spans,
		      });
	return spans;
}

struct spans *model_spans(struct model *model)
{
	return model_tracker(model, create);
}

void spans_listen(struct spans *spans, span_listener *finished, void *context)
{
	listeners_add(&spans->listeners, finished, context);
}

void spans_listen_to_starts(struct spans *spans, span_listener *begun, void *context)
{
	listeners_add(&spans->start_listeners, begun, context);
}

void spans_visit_open(const struct spans *spans, struct task *task, span_listener *visit,
		      void *context)
{
	for (size_t lane = 0; lane <= spans->model->trace->spans.count; lane++)
		matcher_visit_open(
			spans->matcher,
			(struct match_key){ matcher_thread_key(spans->matcher, task), lane }, visit,
			context);
}

const struct pairing *spans_pairing(const struct spans *spans)
{
	return &spans->pairing;
}

int64_t spans_begun(const struct spans *spans)
{
	return spans->begun;
}

int64_t spans_open(const struct spans *spans)
{
	return matcher_open_count(spans->matcher);
}
