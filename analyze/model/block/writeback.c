#include "analyze/model/block/writeback.h"

#include "analyze/model/aging_map.h"

enum {
	INODES_PER_GENERATION = 1 << 16
};

/* A file that is deleted is never written back. By default, others are within 35 s. */
#define CLEAN_AFTER_NS (120 * NS_PER_S)

struct dirty_inode {
	struct thread_snapshot dirtier;
	int64_t seen_ns; /* when it was last dirtied or written back */
};

struct writeback {
	struct model *model;
	struct aging_map inodes; /* by device and inode */
	struct map owners;       /* by the id of the thread that is writing back */
};

static bool is_clean(const void *context, const void *inode, int64_t time_ns)
{
	(void)context;
	return ((const struct dirty_inode *)inode)->seen_ns < time_ns - CLEAN_AFTER_NS;
}

static void take_dirtying(struct writeback *self, int64_t time_ns, const struct task *task,
			  const struct event *event)
{
	struct dirty_inode *inode = aging_map_renew(&self->inodes, event->inode.device,
						    event->inode.number, sizeof(*inode));

	*inode = (struct dirty_inode){ snapshot_of(task), time_ns };
}

static void take_begin(struct writeback *self, int64_t time_ns, const struct task *task,
		       const struct event *event)
{
	struct dirty_inode *inode =
		aging_map_get(&self->inodes, event->inode.device, event->inode.number);

	if (!inode)
		return;

	struct thread_snapshot *owner = xmalloc(sizeof(*owner));

	*owner = inode->dirtier;
	map_put(&self->owners, (uint64_t)task->tid, 0, owner);
	inode->seen_ns = time_ns;
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct writeback *self = context;

	if (event->kind == EVENT_GAP) {
		if (event->gap.scope == GAP_ALL_EVENTS)
			map_clear(&self->owners, free);
		return;
	}

	const struct task *task = model_task_of(self->model, event);

	if (!task || !event->inode.device)
		return;
	/* Writing back dirties the inode too, as blocks are allocated. */
	if (event->kind == EVENT_INODE_DIRTY) {
		if (!is_kernel_worker(task))
			take_dirtying(self, time_ns, task, event);
		return;
	}
	free(map_remove(&self->owners, (uint64_t)task->tid, 0));
	if (event->kind == EVENT_WRITEBACK_BEGIN && is_kernel_worker(task) &&
	    time_ns >= self->model->gap_end_ns[GAP_ALL_EVENTS])
		take_begin(self, time_ns, task, event);
}

static void free_writeback(void *context)
{
	struct writeback *self = context;

	aging_map_free(&self->inodes);
	map_clear(&self->owners, free);
	free(self);
}

struct writeback *writeback_new(struct model *model)
{
	struct writeback *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->inodes =
		(struct aging_map){ model, INODES_PER_GENERATION, is_clean, .free_value = free };
	model_observe(model,
		      &(struct observer){
			      .self = self,
			      .kinds = KIND(EVENT_INODE_DIRTY) | KIND(EVENT_WRITEBACK_BEGIN) |
				       KIND(EVENT_WRITEBACK_END) | KIND(EVENT_GAP),
			      .event = take_event,
			      .free = free_writeback,
		      });
	return self;
}

const struct thread_snapshot *writeback_owner(const struct writeback *writeback,
					      const struct task *task)
{
	return task ? map_get(&writeback->owners, (uint64_t)task->tid, 0) : NULL;
}
