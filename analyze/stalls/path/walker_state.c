#include "analyze/stalls/path/walker_state.h"

#include "analyze/model/process_details.h"
#include "analyze/stalls/history/android_waits.h"
#include "analyze/stalls/history/retries.h"

static void free_walker(void *context)
{
	struct walker *walker = context;

	free(walker->runqueue_rules.at);
	free(walker->path.at);
	free(walker);
}

struct walker *walker_new(struct model *model)
{
	struct walker *walker = xcalloc(1, sizeof(*walker));

	/* Observers are freed in reverse, so the pool outlives those that draw on it. */
	model_observe(model, &(struct observer){ .self = walker, .free = free_walker });
	walker->pool.model = walker->model = model;
	walker->reasons = model_reasons(model);
	walker->code_log = model_code_log(model);
	model_process_details(model);
	walker->tracks = tracks_new(model, &walker->pool);
	walker->futex_waits = futex_waits_new(model, walker->tracks);
	walker->history = history_new(model, walker->futex_waits);
	walker->cpu_log = cpu_log_new(model, &walker->pool);
	walker->work_log = work_log_new(model, walker->history);
	walker->progress = progress_new(model);
	walker->frequency_log = frequency_log_new(model, &walker->pool);
	walker->span_log = span_log_new(model, &walker->pool);
	android_waits_observe(model, walker->tracks);
	retries_observe(model, walker->tracks);
	return walker;
}

const char *walker_spans_of(const struct walker *walker, const struct segment *segment)
{
	bool is_of_work = walker->in_work && segment->thread.tid == walker->path.at[0].thread.tid;

	return span_log_at(walker->span_log, model_find(walker->model, segment->thread.tid),
			   segment->start_ns, segment->end_ns, is_of_work ? walker->start_ns : -1);
}

struct segment *walker_add(struct walker *walker, const struct segment *template,
			   const struct segment_type *type)
{
	struct segment *segment = vector_push(&walker->path);

	*segment = *template;
	segment->type = type;
	walker->steps++;
	return segment;
}

void walker_add_episode(struct walker *walker, const struct segment *template,
			const struct episode *episode)
{
	struct segment *segment = walker_add(walker, template, episode->type);

	segment->label = episode->label;
	segment->other = snapshot_of(NULL);
}

void walker_add_on_cpu(struct walker *walker, const struct segment *template,
		       const struct segment_type *type)
{
	for (struct segment rest = *template; rest.start_ns < template->end_ns;
	     rest.start_ns = rest.end_ns) {
		const struct episode *episode = NULL;

		rest.end_ns = template->end_ns;
		if (walker->path.count < MAX_SEGMENTS)
			episode = tracks_find(walker->tracks, NULL, rest.cpu, rest.state,
					      rest.start_ns, &rest.end_ns);
		if (episode)
			walker_add_episode(walker, &rest, episode);
		else
			walker_add(walker, &rest, type);
	}
}
