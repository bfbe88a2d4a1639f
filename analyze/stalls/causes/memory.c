/* A thread reclaimed memory itself, or waited for pages. */
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/causes/cause.h"

static void describe_segment(const struct segment *segment, struct bytes *out)
{
	(void)segment;
	bytes_puts(out, "reclaiming memory");
}

static const struct segment_type segment_reclaim = { describe_segment, .ignores_cpu = true };

static void take_begin(void *track, int64_t time_ns, struct task *task, const struct event *event)
{
	if (task)
		track_open(track, task, event->cpu,
			   (struct episode){ .start_ns = time_ns,
					     .end_ns = EPISODE_UNFINISHED,
					     .type = &segment_reclaim,
					     .victim = task->tid });
}

static void take_end(void *track, int64_t time_ns, struct task *task, const struct event *event)
{
	track_close(track, task, event->cpu, time_ns);
}

static void *start(struct walker *walker)
{
	/* A wait for the CPU in the middle of reclaim has a cause of its own. */
	struct track *track =
		track_new(walker->tracks,
			  &(struct track_spec){ TRACK_THREAD, .states = ~STATE(TASK_RUNNABLE) });

	model_subscribe(walker->model, "vmscan/mm_vmscan_direct_reclaim_begin", take_begin, track);
	model_subscribe(walker->model, "vmscan/mm_vmscan_direct_reclaim_end", take_end, track);
	model_subscribe(walker->model, "vmscan/mm_vmscan_memcg_reclaim_begin", take_begin, track);
	model_subscribe(walker->model, "vmscan/mm_vmscan_memcg_reclaim_end", take_end, track);
	return NULL;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path, (void)blame;
	return segment->type == &segment_reclaim;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	bytes_printf(&out->verdict, "memory: %s %s", finding_subject(finding),
		     finding->main->type == &segment_reclaim ? "had to reclaim memory itself"
							     : "waited for pages");
	bytes_puts(&out->next_step,
		   "free memory, raise the cgroup's limit, or mlock() what it needs");
}

const struct cause cause_memory = {
	.name = "memory",
	.doing = "waiting for memory",
	.is_imposed = true,
	.title = "Memory",
	.meaning = "It waited for memory to be reclaimed or read in.",
	.waits = WAIT_CLASS(WAIT_MEMORY),
	.includes_servers = true,
	.is_external = true,
	.start = start,
	.android_advice = "use less memory; 'adb shell dumpsys meminfo' shows who has it",
	.claim = claim,
	.describe = describe,
};
