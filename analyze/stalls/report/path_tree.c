#include "analyze/stalls/report/path_tree.h"

enum {
	FEWEST_IN_CONVOY = 3
};

struct node {
	const struct segment *first;
	int32_t parent; /* a node, or -1 */
	int64_t duration_ns;
	bool shown;
};

struct tree_builder {
	VECTOR(struct node) nodes;
	branch_list branches;
};

static bool are_alike(const struct segment *a, const struct segment *b)
{
	return a->type == b->type && a->state == b->state && a->thread.tid == b->thread.tid &&
	       a->other.tid == b->other.tid && a->label == b->label && !a->queue == !b->queue &&
	       (a->type != &segment_sleep || a->wake.source == b->wake.source) &&
	       a->awaited == b->awaited && a->spans == b->spans &&
	       (a->cpu == b->cpu || a->type->ignores_cpu);
}

static int32_t node_for(struct tree_builder *builder, const struct segment *segment, int32_t parent)
{
	size_t i = 0;

	while (i < builder->nodes.count && (builder->nodes.at[i].parent != parent ||
					    !are_alike(builder->nodes.at[i].first, segment)))
		i++;
	if (i == builder->nodes.count)
		*vector_push(&builder->nodes) = (struct node){ .first = segment, .parent = parent };
	builder->nodes.at[i].duration_ns += segment_length(segment);
	return (int32_t)i;
}

/* The longest node that is SHOWN or not, and is under PARENT unless that is ANY_PARENT. */
enum {
	ANY_PARENT = -2
};

static struct node *longest(struct tree_builder *builder, bool shown, int32_t parent)
{
	struct node *best = NULL;

	for (size_t i = 0; i < builder->nodes.count; i++) {
		struct node *node = &builder->nodes.at[i];

		if (node->shown == shown && (parent == ANY_PARENT || node->parent == parent) &&
		    (!best || node->duration_ns > best->duration_ns))
			best = node;
	}
	return best;
}

static void describe_with_state(const struct segment *segment, struct bytes *out)
{
	const char *state = task_state_name(segment->state);
	struct bytes detail = { 0 };

	segment->type->describe(segment, &detail);
	/* "sleeping on a timer" has its state already. */
	if (segment->type != &segment_unborn &&
	    strncmp(bytes_text(&detail), state, strlen(state)) != 0)
		bytes_printf(out, "%s%s", state, segment->type == &segment_running ? " " : ": ");
	bytes_puts(out, bytes_text(&detail));
	bytes_free(&detail);
}

static bool are_of_one_program(const struct thread_snapshot *a, const struct thread_snapshot *b)
{
	return pid_or_tid(a->pid, a->tid) == pid_or_tid(b->pid, b->tid) ||
	       strcmp(a->comm.text, b->comm.text) == 0;
}

/* In a convoy each thread waits as the next does. Hides those in between, and counts them. */
static int skip_convoy(struct tree_builder *builder, struct node **node)
{
	struct node *last = *node, *next;
	int count = 0;

	while ((next = longest(builder, true, (int32_t)(last - builder->nodes.at))) &&
	       next->first->type == last->first->type && next->first->label == last->first->label &&
	       are_of_one_program(&next->first->thread, &last->first->thread)) {
		last = next;
		count++;
	}
	if (count < FEWEST_IN_CONVOY)
		return 0;
	*node = last;
	return count;
}

static void add_branches(struct tree_builder *builder, int32_t parent, int depth)
{
	struct node *node;

	while ((node = longest(builder, true, parent))) {
		const struct segment *segment = node->first;
		struct bytes text = { 0 };

		node->shown = false;
		if (!depth && segment->queue)
			bytes_puts(&text, "for other requests: ");
		if (depth || segment->thread.tid != builder->nodes.at[0].first->thread.tid)
			bytes_printf(&text, "%s ", segment->thread.comm.text);
		describe_with_state(segment, &text);
		/* The span of a wait for a lock says the same again. */
		if (segment->spans && !segment->holder_is_known)
			bytes_printf(&text, ", in %s", innermost_span(segment->spans));

		int64_t duration_ns = node->duration_ns;
		int skipped = skip_convoy(builder, &node);

		if (skipped)
			bytes_printf(&text, ", one of %d or more that waited so", skipped);
		*vector_push(&builder->branches) =
			(struct branch){ depth, duration_ns, bytes_text(&text) };
		add_branches(builder, (int32_t)(node - builder->nodes.at), depth + 1);
	}
}

branch_list path_tree_of(const struct stall_group *group, size_t most, int least_percent)
{
	struct tree_builder builder = { 0 };
	int32_t *node_of_segment = xcalloc(group->path.count, sizeof(*node_of_segment));
	int64_t smallest_ns = work_length(&group->worst.work) / 100 * least_percent;
	size_t shown = 0;
	struct node *node;

	for (size_t i = 0; i < group->path.count; i++) {
		const struct segment *segment = &group->path.at[i];

		node_of_segment[i] =
			node_for(&builder, segment,
				 segment->parent < 0 ? -1 : node_of_segment[segment->parent]);
	}
	for (int32_t up = node_of_segment[group->worst.verdict.main_segment];
	     builder.nodes.at && up >= 0; up = builder.nodes.at[up].parent, shown++)
		builder.nodes.at[up].shown = true;
	/* A parent is at least as long as its child and comes before it, so it is chosen first. */
	while (shown++ < most && (node = longest(&builder, false, ANY_PARENT)) &&
	       node->duration_ns >= smallest_ns)
		node->shown = true;
	add_branches(&builder, -1, 0);
	free(builder.nodes.at);
	free(node_of_segment);
	return builder.branches;
}

void path_tree_free(branch_list *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		free(tree->at[i].text);
	free(tree->at);
}
