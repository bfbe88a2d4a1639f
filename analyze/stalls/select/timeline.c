#include "analyze/stalls/select/timeline.h"

enum {
	MAX_LANES = 10,
	MAX_MARKS_IN_LANE = 150,
	/* A busy machine has many stalls of other programs, which would fill the page. */
	MAX_MARKS_ELSEWHERE = 50,
	MAX_SUMS_IN_SLICE = TASK_STATES,
	MARGIN_DIVISOR = 8,
};

struct lanes {
	int32_t ids[MAX_LANES];
	size_t count;
};

static void add_lane(struct lanes *lanes, int32_t id)
{
	for (size_t i = 0; i < lanes->count; i++)
		if (lanes->ids[i] == id)
			return;
	if (id >= 0 && lanes->count < MAX_LANES)
		lanes->ids[lanes->count++] = id;
}

static struct timeline_mark thread_mark(const struct walker *walker, struct task *task,
					int64_t time_ns)
{
	struct past_interval past = history_of_task(walker->history, task, time_ns);
	bool was_woken = past.state >= TASK_SLEEPING && past.wake.source == WAKE_TASK;

	return (struct timeline_mark){
		.end_ns = past.end_ns,
		.state = past.state,
		.cpu = past.cpu,
		.waker_tid = was_woken ? past.wake.id : TID_UNKNOWN,
		.thread = snapshot_of(task),
	};
}

static struct timeline_mark cpu_mark(const struct walker *walker, int cpu, int64_t time_ns)
{
	struct cpu_slice slice = history_of_cpu(walker->history, cpu, time_ns, &(uint32_t){ 0 });
	struct timeline_mark mark = {
		.end_ns = slice.end_ns,
		.on_cpu_lane = true,
		.state = slice.tid == TID_UNKNOWN ? TASK_UNKNOWN : TASK_RUNNING,
		.cpu = (int16_t)cpu,
		.waker_tid = TID_UNKNOWN,
		.thread = snapshot_of(model_find(walker->model, slice.tid)),
	};

	mark.thread.tid = slice.tid;
	return mark;
}

/*
 * Short marks in a row, added up by state or by thread. The page knows such sums by their having
 * one start.
 */
struct slice {
	struct timeline_mark sums[MAX_SUMS_IN_SLICE];
	size_t count;
};

static void slice_add(struct slice *slice, struct timeline_mark mark)
{
	struct timeline_mark *sum = slice->sums;

	while (sum < slice->sums + slice->count &&
	       (sum->state != mark.state || sum->thread.tid != mark.thread.tid))
		sum++;
	if (sum == slice->sums + MAX_SUMS_IN_SLICE) {
		/* Only a CPU has so many. The last then stands for all its other threads. */
		sum--;
		sum->thread = snapshot_of(NULL);
		sum->state = TASK_RUNNING;
	} else if (sum == slice->sums + slice->count) {
		*sum = mark;
		sum->start_ns = sum->end_ns = slice->sums[0].start_ns;
		slice->count++;
	}
	sum->end_ns += mark.end_ns - mark.start_ns;
}

static void slice_close(struct slice *slice, timeline_mark_list *timeline)
{
	for (size_t i = 0; i < slice->count; i++)
		*vector_push(timeline) = slice->sums[i];
	slice->count = 0;
}

static struct timeline_mark mark_at(const struct walker *walker, struct task *task, int cpu,
				    int64_t start_ns, int64_t limit_ns)
{
	struct timeline_mark mark =
		task ? thread_mark(walker, task, start_ns) : cpu_mark(walker, cpu, start_ns);

	mark.start_ns = start_ns;
	mark.end_ns = MIN(mark.end_ns, limit_ns);
	return mark;
}

/* TASK's lane, or else that of CPU. In a crowded one, marks too short to see are added up. */
static void capture_lane(struct stall_group *group, const struct walker *walker, struct task *task,
			 int cpu)
{
	const struct work *work = &group->worst.work;
	int64_t margin_ns = work_length(work) / MARGIN_DIVISOR;
	int64_t start_ns = MAX(work->start_ns - margin_ns, walker->model->trace->start_ns);
	int64_t end_ns = MAX(MIN(work->end_ns + margin_ns, walker->model->now_ns), work->end_ns);
	int most = trace_has_targets(walker->model->trace) && !stall_involves_target(&group->worst)
			   ? MAX_MARKS_ELSEWHERE
			   : MAX_MARKS_IN_LANE;
	int64_t visible_ns = (end_ns - start_ns) / most;
	struct slice slice = { 0 };
	int count = 0;

	for (int64_t at_ns = start_ns; at_ns < end_ns && count <= most; count++)
		at_ns = mark_at(walker, task, cpu, at_ns, end_ns).end_ns;
	while (start_ns < end_ns) {
		struct timeline_mark mark = mark_at(walker, task, cpu, start_ns, end_ns);
		bool is_kept = count <= most || mark.end_ns - start_ns > visible_ns;

		if (is_kept || start_ns - slice.sums[0].start_ns > 2 * visible_ns)
			slice_close(&slice, &group->timeline);
		if (is_kept)
			*vector_push(&group->timeline) = mark;
		else
			slice_add(&slice, mark);
		start_ns = mark.end_ns;
	}
	slice_close(&slice, &group->timeline);
}

void timeline_capture(struct stall_group *group, const struct walker *walker)
{
	struct lanes threads = { 0 }, cpus = { 0 };

	add_lane(&threads, group->worst.victim.tid);
	add_lane(&threads, group->worst.verdict.culprit.tid);
	add_lane(&cpus, group->path.at[group->worst.verdict.main_segment].cpu);
	for (size_t i = 0; i < group->path.count; i++) {
		const struct segment *segment = &group->path.at[i];

		add_lane(&threads, segment->thread.tid);
		if (segment->state == TASK_RUNNING || segment->state == TASK_RUNNABLE)
			add_lane(&cpus, segment->cpu);
	}
	group->timeline.count = 0;
	for (size_t i = 0; i < threads.count; i++)
		if (model_find(walker->model, threads.ids[i]))
			capture_lane(group, walker, model_find(walker->model, threads.ids[i]), -1);
	for (size_t i = 0; i < cpus.count; i++)
		capture_lane(group, walker, NULL, cpus.ids[i]);
}
