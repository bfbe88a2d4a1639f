#include "analyze/stalls/command/trail.h"

enum {
	MOST_SPANS = 4096
};

struct trail {
	struct trail *parent;
	uint32_t holders, children;
	uintptr_t
		child_bits;  /* the XOR of their addresses, which is the address of an only child */
	struct path_sum own; /* what follows the parent's */
};

/* Short ones in a row are stood for by their first. That leaves about half. */
static void join_short_spans(struct path_sum *sum)
{
	int64_t shortest_ns =
		(sum->spans.at[sum->spans.count - 1].end_ns - sum->spans.at->start_ns) /
		(MOST_SPANS / 4);
	struct path_span *kept = sum->spans.at;

	for (struct path_span *span = kept + 1; span < vector_end(&sum->spans); span++) {
		if (span->pid == kept->pid || span->end_ns - kept->start_ns < shortest_ns)
			kept->end_ns = span->end_ns;
		else
			*++kept = *span;
	}
	sum->spans.count = (size_t)(kept + 1 - sum->spans.at);
}

static void add_span(struct path_sum *sum, struct path_span span)
{
	struct path_span *last = sum->spans.count ? vector_end(&sum->spans) - 1 : NULL;

	if (last && last->pid == span.pid) {
		last->end_ns = span.end_ns;
		return;
	}
	*vector_push(&sum->spans) = span;
	if (sum->spans.count >= MOST_SPANS)
		join_short_spans(sum);
}

static void append(struct path_sum *into, const struct path_sum *from)
{
	breakdown_merge(&into->breakdown, &from->breakdown, 1);
	for (size_t i = 0; i < from->spans.count; i++)
		add_span(into, from->spans.at[i]);
}

void path_sum_clear(struct path_sum *sum)
{
	breakdown_clear(&sum->breakdown);
	free(sum->spans.at);
	*sum = (struct path_sum){ 0 };
}

/* The older part is usually the larger, so it takes in the other and then changes hands. */
static void fold_into_child(struct trail *node)
{
	struct trail *child = (struct trail *)node->child_bits;

	append(&node->own, &child->own);
	path_sum_clear(&child->own);
	child->own = node->own;
	child->parent = node->parent;
	if (node->parent)
		node->parent->child_bits ^= (uintptr_t)node ^ (uintptr_t)child;
	free(node);
}

static void release(struct trail *node)
{
	node->holders--;
	while (node && !node->holders && !node->children) {
		struct trail *parent = node->parent;

		if (parent) {
			parent->children--;
			parent->child_bits ^= (uintptr_t)node;
		}
		path_sum_clear(&node->own);
		free(node);
		node = parent;
	}
	if (node && !node->holders && node->children == 1)
		fold_into_child(node);
}

void trail_hold(struct trail **holder, struct trail *trail)
{
	struct trail *former = *holder;

	*holder = trail;
	if (trail)
		trail->holders++;
	if (former)
		release(former);
}

struct breakdown *trail_extend(struct trail **holder, struct path_span span)
{
	struct trail *shared = *holder;

	if (!shared || shared->holders > 1 || shared->children) {
		struct trail *node = xmalloc(sizeof(*node));

		*node = (struct trail){ .parent = shared };
		if (shared) {
			shared->children++;
			shared->child_bits ^= (uintptr_t)node;
		}
		trail_hold(holder, node);
	}
	add_span(&(*holder)->own, span);
	return &(*holder)->own.breakdown;
}

void trail_sum(const struct trail *trail, struct path_sum *sum)
{
	VECTOR(const struct trail *) nodes = { 0 };

	for (; trail; trail = trail->parent)
		*vector_push(&nodes) = trail;
	while (nodes.count)
		append(sum, &nodes.at[--nodes.count]->own);
	free(nodes.at);
}

void trail_mark(const struct trail *trail, struct string_table *strings)
{
	for (; trail; trail = trail->parent)
		breakdown_mark(&trail->own.breakdown, strings);
}
