#include "analyze/stalls/history/span_log.h"

#include "analyze/model/spans/spans.h"

enum {
	SPANS_PER_THREAD = 4096,
	MOST_NAMED = 6,
	LONGEST_NAME = 80,
};

struct past_span {
	int64_t end_ns, start_ns;
	const char *name;
};

struct span_log {
	struct model *model;
	struct ring_pool *pool;
	struct spans *spans;
	struct map rings; /* by task; few have one */
};

struct span_query {
	int64_t start_ns, end_ns, after_ns;
	VECTOR(struct past_span) found;
};

/* An asynchronous one counts if one thread began and ended it. */
static void take_span(void *context, const struct span *span)
{
	struct span_log *self = context;

	if (!span->task || span->task->tid != span->start_tid)
		return;

	struct time_ring *ring = map_get(&self->rings, (uintptr_t)span->task, 0);

	if (!ring)
		map_put(&self->rings, (uintptr_t)span->task, 0, ring = xcalloc(1, sizeof(*ring)));
	*(struct past_span *)time_ring_push(self->pool, ring, sizeof(struct past_span),
					    SPANS_PER_THREAD, NULL) =
		(struct past_span){ span->end_ns, span->start_ns, span->name };
}

static void consider(struct span_query *query, struct past_span span)
{
	if (span.start_ns > query->after_ns &&
	    overlap_ns(span.start_ns, span.end_ns, query->start_ns, query->end_ns) >
		    (query->end_ns - query->start_ns) / 2)
		*vector_push(&query->found) = span;
}

static void consider_open(void *query, const struct span *span)
{
	consider(query, (struct past_span){ span->end_ns, span->start_ns, span->name });
}

static int outermost_first(const void *left, const void *right)
{
	const struct past_span *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

const char *span_log_at(const struct span_log *self, struct task *task, int64_t start_ns,
			int64_t end_ns, int64_t after_ns)
{
	if (!task || likely(!spans_begun(self->spans)))
		return NULL;

	const struct time_ring *ring = map_get(&self->rings, (uintptr_t)task, 0);
	struct span_query query = { start_ns, end_ns, after_ns, { 0 } };
	struct bytes text = { 0 };

	for (uint32_t i = ring ? time_ring_search(ring, sizeof(struct past_span), start_ns) : 0;
	     ring && i < ring->count; i++)
		consider(&query, *(const struct past_span *)time_ring_at(
					 ring, sizeof(struct past_span), i));
	spans_visit_open(self->spans, task, consider_open, &query);
	if (!query.found.count)
		return NULL;
	qsort(query.found.at, query.found.count, sizeof(*query.found.at), outermost_first);
	bytes_puts(&text, query.found.count > MOST_NAMED ? "..." : "");
	for (size_t i = query.found.count - MIN(query.found.count, MOST_NAMED);
	     i < query.found.count; i++)
		bytes_printf(&text, "%s%.*s%s", text.size ? SPAN_SEPARATOR : "", LONGEST_NAME,
			     query.found.at[i].name,
			     strlen(query.found.at[i].name) > LONGEST_NAME ? "..." : "");

	const char *spans = trace_transient(self->model->trace, bytes_text(&text), text.size);

	bytes_free(&text);
	free(query.found.at);
	return spans;
}

const char *innermost_span(const char *spans)
{
	for (const char *next; spans && (next = strstr(spans, SPAN_SEPARATOR));)
		spans = next + strlen(SPAN_SEPARATOR);
	return spans;
}

static void retire(void *context, struct task *task)
{
	struct span_log *self = context;
	struct time_ring *ring = map_remove(&self->rings, (uintptr_t)task, 0);

	if (ring)
		time_ring_free(self->pool, ring, NULL);
	free(ring);
}

static void mark(void *context, struct string_table *strings)
{
	const struct span_log *self = context;

	for (size_t slot = 0; slot < self->rings.capacity; slot++) {
		const struct time_ring *ring = self->rings.slots[slot].value;

		for (uint32_t i = 0; ring && i < ring->count; i++)
			string_mark(strings, ((const struct past_span *)time_ring_at(
						      ring, sizeof(struct past_span), i))
						     ->name);
	}
}

static void free_log(void *context)
{
	struct span_log *self = context;

	for (size_t slot = 0; slot < self->rings.capacity; slot++)
		if (self->rings.slots[slot].value)
			time_ring_free(self->pool, self->rings.slots[slot].value, NULL);
	map_clear(&self->rings, free);
	free(self);
}

struct span_log *span_log_new(struct model *model, struct ring_pool *pool)
{
	struct span_log *self = xmalloc(sizeof(*self));

	*self = (struct span_log){ model, pool, .spans = model_spans(model) };
	spans_listen(self->spans, take_span, self);
	model_observe(model,
		      &(struct observer){ self, .retire = retire, .mark = mark, .free = free_log });
	return self;
}
