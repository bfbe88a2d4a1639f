#include "record/source/source_set.h"

#include <pthread.h>

#include "common/format/notes.h"

void source_set_create(struct source_set *set, const struct source *const *table,
		       const struct source_context *context)
{
	for (; *table; table++) {
		void *self = (*table)->create(context);

		if (self)
			*vector_push(&set->active) = (struct active_source){ *table, self };
	}
}

bool source_set_check(struct source_set *set)
{
	for (size_t i = 0; i < set->active.count; i++) {
		const struct active_source *active = &set->active.at[i];

		if (active->source->check && !active->source->check(active->self))
			return false;
	}
	return true;
}

bool source_set_prepare(struct source_set *set)
{
	for (size_t i = 0; i < set->active.count; i++) {
		const struct active_source *active = &set->active.at[i];

		if (active->source->prepare && !active->source->prepare(active->self))
			return false;
	}
	return true;
}

static bool open_rings(struct source_set *set, const struct active_source *active)
{
	size_t first = set->rings.count;

	if (!active->source->open_rings(active->self, &set->rings))
		return false;
	for (size_t r = first; r < set->rings.count; r++) {
		struct ring *ring = set->rings.at[r];

		ring->source = active->source->name;
		ring->is_ftrace = active == set->active.at;
		if (!ring->name)
			ring->name = ring->source;
	}
	return true;
}

static void *load(void *argument)
{
	const struct active_source *active = argument;

	active->source->load(active->self);
	return NULL;
}

bool source_set_open_rings(struct source_set *set)
{
	pthread_t *loaders = xcalloc(set->active.count, sizeof(*loaders));
	size_t running = 0;

	for (size_t i = 1; i < set->active.count; i++) {
		if (!set->active.at[i].source->load)
			continue;
		if (pthread_create(&loaders[running], NULL, load, &set->active.at[i]) == 0)
			running++;
		else
			load(&set->active.at[i]);
	}

	bool ok = open_rings(set, set->active.at);

	while (running)
		pthread_join(loaders[--running], NULL);
	free(loaders);
	for (size_t i = 1; ok && i < set->active.count; i++)
		ok = open_rings(set, &set->active.at[i]);
	return ok;
}

/* Whatever kind the source gives a note, a reader that does not know the source ignores it. */
static void describe_other(const struct active_source *active, struct bytes *header)
{
	struct bytes notes = { 0 };

	active->source->describe(active->self, &notes);
	for (char *rest = bytes_text(&notes); rest && *rest;)
		bytes_printf(header, "source_note\t%s\t%s\n", active->source->name,
			     strsep(&rest, "\n"));
	bytes_free(&notes);
}

/* Released readers take every `stream` and `format` note for ftrace's. See docs/format.md. */
void source_set_describe(const struct source_set *set, struct bytes *header)
{
	const struct active_source *ftrace = set->active.at;

	ftrace->source->describe(ftrace->self, header);
	for (size_t i = 1; i < set->active.count; i++)
		if (set->active.at[i].source->describe)
			describe_other(&set->active.at[i], header);
	for (size_t i = 0; i < set->rings.count; i++) {
		const struct ring *ring = set->rings.at[i];

		if (!ring->is_ftrace)
			note_add(header, "source_stream", note_int((int64_t)i), note_int(ring->cpu),
				 note_text(ring->source), note_int(ring->size));
	}
}

bool source_set_start(struct source_set *set)
{
	for (size_t i = 0; i < set->active.count; i++) {
		const struct active_source *active = &set->active.at[i];

		if (!active->source->start(active->self))
			return false;
	}
	return true;
}

void source_set_add_targets(struct source_set *set)
{
	for (size_t i = 0; i < set->active.count; i++)
		if (set->active.at[i].source->add_targets)
			set->active.at[i].source->add_targets(set->active.at[i].self);
}

int64_t source_set_tend(struct source_set *set, int64_t now_ns)
{
	int64_t due_ns = INT64_MAX;

	for (size_t i = 0; i < set->active.count; i++) {
		const struct active_source *active = &set->active.at[i];
		int64_t its_ns = active->source->tend ? active->source->tend(active->self, now_ns)
						      : INT64_MAX;

		due_ns = MIN(due_ns, its_ns);
	}
	return due_ns;
}

void source_set_note_unfinished(struct source_set *set, struct notes_writer *notes_writer)
{
	address_list addresses = { 0 };
	struct bytes notes = { 0 };

	for (size_t i = 0; i < set->active.count; i++)
		if (set->active.at[i].source->note_unfinished)
			set->active.at[i].source->note_unfinished(set->active.at[i].self, &notes,
								  &addresses);
	notes_writer_add(notes_writer, &notes);
	notes_writer_want_symbols(notes_writer, &addresses);
	bytes_free(&notes);
	free(addresses.at);
}

/* Unless a tracepoint's users leave in the reverse of their order, the kernel waits for RCU. */
void source_set_shed(struct source_set *set, unsigned parts, bool is_shed)
{
	for (size_t i = 0; i < set->active.count; i++) {
		const struct active_source *active =
			&set->active.at[is_shed ? set->active.count - 1 - i : i];

		if (active->source->shed)
			active->source->shed(active->self, parts, is_shed);
	}
}

struct event_counts source_set_count(struct source_set *set, int cpu)
{
	struct event_counts counts = { 0 };

	for (size_t i = 0; i < set->active.count; i++)
		if (set->active.at[i].source->count)
			set->active.at[i].source->count(set->active.at[i].self, cpu, &counts);
	return counts;
}

int64_t source_set_poll(struct source_set *set, int64_t stuck_ns)
{
	int64_t cost_ns = 0;

	for (size_t i = 0; i < set->active.count; i++)
		if (set->active.at[i].source->poll)
			cost_ns += set->active.at[i].source->poll(set->active.at[i].self, stuck_ns);
	return cost_ns;
}

/* In reverse, so that no source has events from a time without the scheduler's. */
void source_set_stop(struct source_set *set)
{
	for (size_t i = set->active.count; i--;)
		set->active.at[i].source->stop(set->active.at[i].self);
}

void source_set_close(struct source_set *set, bool rings_in_use)
{
	for (size_t i = 0; i < set->rings.count && !rings_in_use; i++)
		set->rings.at[i]->ops->close(set->rings.at[i]);
	for (size_t i = set->active.count; i--;)
		set->active.at[i].source->close(set->active.at[i].self, rings_in_use);
	free(set->rings.at);
	free(set->active.at);
	*set = (struct source_set){ 0 };
}
