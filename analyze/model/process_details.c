#include "analyze/model/process_details.h"

#include <limits.h>

#include "analyze/model/subscriptions.h"

static struct process *process_with_id(const struct model *model, int64_t id)
{
	const struct task *task = model_find(model, tid_from(id));

	return task ? task->process : NULL;
}

static void set_cgroup(struct trace *trace, struct process *process, const char *path,
		       size_t length)
{
	process->cgroup = trace_transient(trace, path, length);
	process->container = trace_container_of(trace, process->cgroup);
}

/* A scan is later than the time that it stands for, so a parent that a fork has shown stays. */
static void take_process(void *context, int64_t time_ns, struct task *task,
			 const struct event *event)
{
	enum {
		PID,
		PARENT,
		CGROUP,
		IS_TARGET,
		TITLE,
		INNER_PID
	};
	struct model *model = context;
	const struct note *note = event->note;
	struct process *process = process_with_id(model, note_number(note, PID));
	struct process *parent = process_with_id(model, note_number(note, PARENT));

	(void)time_ns, (void)task;
	if (!process)
		return;
	if (parent && !process->parent)
		process_set_parent(process, parent);
	if (*note->field[CGROUP])
		set_cgroup(model->trace, process, note->field[CGROUP], strlen(note->field[CGROUP]));
	if (tid_from(note_number(note, INNER_PID)) > 0)
		process->inner_pid = tid_from(note_number(note, INNER_PID));
	if (*note->field[TITLE])
		process->title = trace_transient(model->trace, note->field[TITLE],
						 strlen(note->field[TITLE]));
	process->descends_from_target |= note_number(note, IS_TARGET) == 1;
}

static void take_attach(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct model *model = context;
	uint64_t root, pid;
	char path[PATH_MAX];

	(void)time_ns, (void)task;
	if (!event_number(event, "dst_root", &root) ||
	    (int64_t)root != model->trace->cgroup_hierarchy || !event_number(event, "pid", &pid))
		return;

	struct process *process = process_with_id(model, (int64_t)pid);
	size_t length = event_bytes(event, "dst_path", path, sizeof(path));

	if (process && length)
		set_cgroup(model->trace, process, path, length);
}

static void take_exec(void *context, int64_t time_ns, const struct event *event)
{
	struct process *process = process_with_id(context, event->task.tid);

	(void)time_ns;
	if (process)
		process->title = NULL;
}

static void *create(struct model *model)
{
	model_subscribe(model, "scan/process", take_process, model);
	model_subscribe(model, "cgroup/cgroup_attach_task", take_attach, model);
	model_observe(model, &(struct observer){ model, KIND(EVENT_EXEC), .event = take_exec });
	return model;
}

void model_process_details(struct model *model)
{
	model_tracker(model, create);
}

/* The last part of PATH that ends in SUFFIX, with its *LENGTH. */
static const char *part_ending_in(const char *path, const char *suffix, int *length)
{
	const char *found = NULL;

	for (const char *part = path; *part; part += *part == '/') {
		size_t size = strcspn(part, "/");

		if (size > strlen(suffix) &&
		    memcmp(part + size - strlen(suffix), suffix, strlen(suffix)) == 0) {
			found = part;
			*length = (int)size;
		}
		part += size;
	}
	return found;
}

bool describe_cgroup(struct trace *trace, const char *path, struct bytes *out)
{
	if (!path || strcmp(path, "/") == 0)
		return false;

	struct container container =
		trace_container(&trace->containers, trace_container_of(trace, path));

	if (*container.id) {
		container_describe(&container, out);
		return true;
	}

	int length = 0;
	const char *unit = part_ending_in(path, ".scope", &length);

	if (!unit)
		unit = part_ending_in(path, ".service", &length);
	if (unit)
		bytes_printf(out, "unit %.*s", length, unit);
	else
		bytes_printf(out, "cgroup %s", path);
	return true;
}
