#include "analyze/stalls/history/tracks.h"

#include "analyze/model/pairing.h"

enum {
	EPISODES_PER_CPU = 1 << 10,
	EPISODES_PER_OTHER_OWNER = 1 << 12,
	FEWEST_GROUPS_TO_SWEEP = 1024,
};

/* The episodes of one owner. */
struct owner_log {
	struct time_ring closed;
	bool is_open;
	struct episode latest;
};

struct track {
	struct track_spec spec;
	struct tracks *tracks;
	struct map logs; /* by key_of() */
	size_t sweep_at;
};

struct tracks {
	struct model *model;
	struct ring_pool *pool;
	VECTOR(struct track *) all;
	LISTENERS(episode_listener) listeners;
};

static uint64_t key_of(const struct track *track, const struct task *task, int cpu)
{
	if (track->spec.owner == TRACK_GROUP)
		return track->spec.group_of(task);
	return track->spec.owner == TRACK_CPU ? (uint64_t)cpu : (uintptr_t)task;
}

static void remove_log(struct track *track, uint64_t key)
{
	struct owner_log *log = map_remove(&track->logs, key, 0);

	if (log)
		time_ring_free(track->tracks->pool, &log->closed, NULL);
	free(log);
}

static void remove_logs_ended_by(struct track *track, int64_t time_ns)
{
	VECTOR(uint64_t) keys = { 0 };

	for (size_t i = 0; i < track->logs.capacity; i++) {
		const struct owner_log *log = track->logs.slots[i].value;

		if (log && log->latest.end_ns <= time_ns)
			*vector_push(&keys) = track->logs.slots[i].a;
	}
	for (size_t i = 0; i < keys.count; i++)
		remove_log(track, keys.at[i]);
	free(keys.at);
}

/* Nothing announces the end of a group, so those that have been quiet for long make way. */
static void sweep_groups(struct track *track)
{
	if (track->logs.count < MAX(track->sweep_at, FEWEST_GROUPS_TO_SWEEP))
		return;
	remove_logs_ended_by(track, track->tracks->model->now_ns - HISTORY_HORIZON_NS);
	track->sweep_at = 2 * track->logs.count;
}

static bool has_open_episode(const struct tracks *tracks, const struct owner_log *log)
{
	const struct task *victim = model_find(tracks->model, log->latest.victim);

	return log->is_open &&
	       (log->latest.end_ns != EPISODE_UNFINISHED ||
		log->latest.start_ns >= model_gap_end(tracks->model, victim, GAP_ALL_EVENTS));
}

void track_open(struct track *track, const struct task *task, int cpu, struct episode episode)
{
	uint64_t key = key_of(track, task, cpu);
	struct owner_log *log = map_get(&track->logs, key, 0);

	if (!log) {
		if (track->spec.owner == TRACK_GROUP)
			sweep_groups(track);
		map_put(&track->logs, key, 0, log = xcalloc(1, sizeof(*log)));
	}
	log->latest = episode;
	log->is_open = true;
}

void track_close(struct track *track, const struct task *task, int cpu, int64_t end_ns)
{
	struct tracks *tracks = track->tracks;
	struct owner_log *log = map_get(&track->logs, key_of(track, task, cpu), 0);
	uint32_t limit =
		track->spec.owner == TRACK_CPU ? EPISODES_PER_CPU : EPISODES_PER_OTHER_OWNER;

	if (!log)
		return;

	bool is_sound = has_open_episode(tracks, log) && end_ns >= log->latest.start_ns;

	log->is_open = false;
	log->latest.end_ns = end_ns;
	if (!is_sound)
		return;

	struct episode *closed =
		time_ring_push(tracks->pool, &log->closed, sizeof(*closed), limit, NULL);

	*closed = log->latest;
	listeners_call(&tracks->listeners, closed);
}

/* The first that ends after TIME_NS, or NULL. */
static const struct episode *next_episode(const struct track *track, uint64_t key, int64_t time_ns)
{
	const struct owner_log *log = map_get(&track->logs, key, 0);

	if (!log)
		return NULL;

	const struct episode *next = time_ring_after(&log->closed, sizeof(*next), time_ns);

	if (!next && has_open_episode(track->tracks, log) && log->latest.end_ns > time_ns)
		return &log->latest;
	return next;
}

const struct episode *tracks_find(const struct tracks *tracks, const struct task *task, int cpu,
				  enum task_state state, int64_t time_ns, int64_t *end_ns)
{
	const struct episode *found = NULL;

	for (size_t i = 0; i < tracks->all.count; i++) {
		const struct track *track = tracks->all.at[i];

		if ((track->spec.owner == TRACK_CPU) != (cpu >= 0) || !track->spec.states)
			continue;

		const struct episode *next = next_episode(track, key_of(track, task, cpu), time_ns);

		if (!next)
			continue;

		bool covers = next->start_ns <= time_ns;

		*end_ns = MIN(*end_ns, covers ? next->end_ns : next->start_ns);
		if (covers && (track->spec.states & STATE(state)))
			found = next;
	}
	return found;
}

int64_t track_covered_ns(const struct track *track, const struct task *task, int64_t start_ns,
			 int64_t end_ns)
{
	int64_t covered_ns = 0;

	for (const struct episode *next;
	     track->logs.count && (next = next_episode(track, key_of(track, task, -1), start_ns)) &&
	     next->start_ns < end_ns;
	     start_ns = next->end_ns)
		covered_ns += MAX(overlap_ns(next->start_ns, next->end_ns, start_ns, end_ns), 0);
	return covered_ns;
}

static int by_start(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	return a->start_ns != b->start_ns ? (a->start_ns > b->start_ns ? 1 : -1)
					  : a->victim - b->victim;
}

void tracks_visit_open(const struct tracks *tracks, episode_listener *visit, void *context)
{
	VECTOR(struct episode) open = { 0 };

	for (size_t i = 0; i < tracks->all.count; i++) {
		const struct map *logs = &tracks->all.at[i]->logs;

		for (size_t slot = 0; slot < logs->capacity; slot++) {
			const struct owner_log *log = logs->slots[slot].value;

			if (log && has_open_episode(tracks, log))
				*vector_push(&open) = log->latest;
		}
	}
	if (open.count)
		qsort(open.at, open.count, sizeof(*open.at), by_start);
	for (size_t i = 0; i < open.count; i++)
		visit(context, &open.at[i]);
	free(open.at);
}

static void retire(void *context, struct task *task)
{
	struct tracks *tracks = context;

	for (size_t i = 0; i < tracks->all.count; i++)
		if (tracks->all.at[i]->spec.owner == TRACK_THREAD)
			remove_log(tracks->all.at[i], (uintptr_t)task);
}

static void mark_log(const struct owner_log *log, struct string_table *strings)
{
	string_mark(strings, log->latest.resource);
	for (uint32_t i = 0; i < log->closed.count; i++) {
		const struct episode *episode = time_ring_at(&log->closed, sizeof(*episode), i);

		string_mark(strings, episode->resource);
	}
}

static void mark(void *context, struct string_table *strings)
{
	const struct tracks *tracks = context;

	for (size_t i = 0; i < tracks->all.count; i++) {
		const struct map *logs = &tracks->all.at[i]->logs;

		for (size_t slot = 0; slot < logs->capacity; slot++)
			if (logs->slots[slot].value)
				mark_log(logs->slots[slot].value, strings);
	}
}

static void free_tracks(void *context)
{
	struct tracks *tracks = context;

	for (size_t i = 0; i < tracks->all.count; i++) {
		remove_logs_ended_by(tracks->all.at[i], EPISODE_UNFINISHED);
		map_clear(&tracks->all.at[i]->logs, NULL);
		free(tracks->all.at[i]);
	}
	free(tracks->all.at);
	free(tracks->listeners.at);
	free(tracks);
}

struct tracks *tracks_new(struct model *model, struct ring_pool *pool)
{
	struct tracks *tracks = xcalloc(1, sizeof(*tracks));

	tracks->model = model;
	tracks->pool = pool;
	model_observe(model, &(struct observer){ .self = tracks,
						 .retire = retire,
						 .mark = mark,
						 .free = free_tracks });
	return tracks;
}

struct track *track_new(struct tracks *tracks, const struct track_spec *spec)
{
	struct track *track = xcalloc(1, sizeof(*track));

	track->spec = *spec;
	track->tracks = tracks;
	*vector_push(&tracks->all) = track;
	return track;
}

void tracks_listen(struct tracks *tracks, episode_listener *listener, void *context)
{
	listeners_add(&tracks->listeners, listener, context);
}
