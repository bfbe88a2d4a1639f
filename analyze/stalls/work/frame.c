/* An Android app's frame that missed its budget. */
#include "analyze/stalls/path/critical_path.h"
#include "analyze/stalls/work/kinds.h"
#include "common/units.h"

static void walk(struct walker *walker, struct task *task, struct work *work)
{
	struct task *renderer = model_find(walker->model, work->frame.render_tid);
	int64_t handed_on_ns = renderer ? work->frame.handed_on_ns : work->end_ns;

	critical_path_add(walker, task, -1, work->start_ns, handed_on_ns);
	if (renderer)
		critical_path_add(walker, renderer, -1, handed_on_ns, work->end_ns);
}

static void add_evidence(const struct work *work, struct bytes *out)
{
	bytes_printf(out, "; a frame has %s", format_duration(work->frame.budget_ns).text);
}

static const struct work_kind work_frame = {
	.name = "frame",
	.verb = "took",
	.object = " over a frame",
	.noun = "frames",
	.directness = AWAITED_WORK,
	.has_deadline = true,
	.walk = walk,
	.add_evidence = add_evidence,
};

static void take_frame(void *context, const struct app_frame *frame)
{
	struct finder *finder = context;
	struct task *task = model_find(finder->run->model, frame->ui_tid);
	struct series *series = series_get(&finder->series, &work_frame, (uint64_t)frame->ui_tid);

	series_add(series, 1, frame->start_ns, frame->end_ns);
	if (task && (finder->is_given || frame->end_ns - frame->start_ns > frame->budget_ns))
		finder_offer(finder, task, task->cpu,
			     &(struct work){ &work_frame, series, frame->start_ns, frame->end_ns,
					     .frame = *frame });
}

void find_frames(struct finder *finder)
{
	frames_listen(finder->run->model, take_frame, finder);
}
