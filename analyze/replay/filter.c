#include "analyze/replay/filter.h"

#include "analyze/model/process_details.h"
#include "analyze/trace/time_of_day.h"
#include "common/cgroup_path.h"
#include "common/log.h"
#include "common/pattern.h"
#include "common/units.h"

/* A task remembers what so many filters made of it, in two bits each. Others decide each time. */
enum {
	CACHED_FILTERS = 4
};

const char *opt_time(void *field, const char *text)
{
	struct time_option *option = field;

	option->given = true;
	option->from_start = *text == '+';
	option->is_time_of_day = strchr(text, ':');
	return (option->is_time_of_day ? parse_time_of_day(text, &option->ns)
				       : parse_duration(text + option->from_start, &option->ns))
		       ? NULL
		       : "a time: 07:59:00.250 by the local clock, +2s from the trace's start, or "
			 "its own seconds, such as 453.07";
}

int64_t time_option_resolve(const struct time_option *option, const struct trace *trace,
			    int64_t fallback_ns)
{
	if (!option->given)
		return fallback_ns;
	if (option->is_time_of_day)
		return time_of_day_in(trace, option->ns);
	return saturating_add(option->ns, option->from_start ? MAX(trace->start_ns, 0) : 0);
}

bool time_option_check(const struct time_option *option, const struct trace *trace)
{
	return !option->is_time_of_day || trace->has_wall_clock ||
	       fail("%s does not say what time of day it was. Give its own seconds, or +2s from "
		    "its start.",
		    trace->path);
}

/* TASK is NULL if it is gone. */
static bool lineage_matches(const struct selector *selector, const struct task *task)
{
	if (!task)
		return !selector_has_lineage(selector);

	const struct process *process = task->process;
	const struct trace_containers *containers = &process->trace->containers;
	bool in_tree = !selector->trees.count;

	for (size_t i = 0; !in_tree && i < selector->trees.count; i++)
		in_tree = process_is_within(process,
					    trace_host_pid(containers, selector->trees.at[i]));
	return in_tree &&
	       (!selector->cgroup || cgroup_contains(selector->cgroup, process->cgroup)) &&
	       (!container_choice_is_given(&selector->container) ||
		trace_container_is_chosen(containers, &selector->container, process->container));
}

static bool pid_matches(const id_list *typed, const struct trace *trace, int32_t pid)
{
	for (size_t i = 0; i < typed->count; i++)
		if (trace_host_pid(&trace->containers, typed->at[i]) == pid)
			return true;
	return !typed->count;
}

static bool identity_matches(const struct selector *selector, const struct trace *trace,
			     const struct thread_snapshot *thread, const struct task *task)
{
	if (thread->tid < 0)
		return !selector_has_identity(selector);
	return lineage_matches(selector, task) &&
	       patterns_match(&selector->comms, thread->comm.text) &&
	       (!selector->tids.count || ids_contain(&selector->tids, thread->tid)) &&
	       pid_matches(&selector->pids, trace, pid_or_tid(thread->pid, thread->tid));
}

bool selector_matches(const struct selector *selector, const struct model *model,
		      const struct thread_snapshot *thread, int cpu)
{
	return selector_takes_prio(selector, thread->prio) &&
	       identity_matches(selector, model->trace, thread, model_find(model, thread->tid)) &&
	       (cpuset_has(&selector->cpus, cpu) || !cpuset_count(&selector->cpus));
}

void filter_init(struct filter *filter, const struct filter_options *options, struct model *model,
		 size_t index)
{
	const struct selector *selector = &options->selector;

	*filter = (struct filter){
		.options = options,
		.end_ns = INT64_MAX,
		.min_ns = options->min_ns,
		.max_ns = options->max_ns,
		.by_identity = selector_has_identity(selector),
		.by_cpu = cpuset_count(&selector->cpus) > 0,
	};
	filter->by_thread_or_cpu =
		filter->by_identity || filter->by_cpu || selector_has_prio(selector);
	/* Those can change for a whole process, which its tasks would not notice. */
	if (selector_has_lineage(selector)) {
		model_process_details(model);
	} else if (index < CACHED_FILTERS) {
		filter->known_bit = (uint8_t)(1 << 2 * index);
		filter->selected_bit = (uint8_t)(2 << 2 * index);
	}
}

bool filter_task(const struct filter *filter, struct task *task)
{
	const struct selector *selector = &filter->options->selector;

	if (!selector_takes_prio(selector, task ? task->prio : PRIO_UNKNOWN))
		return false;
	if (task && (task->filter_cache & filter->known_bit))
		return task->filter_cache & filter->selected_bit;

	struct thread_snapshot thread = snapshot_of(task);
	bool selected =
		identity_matches(selector, task ? task->process->trace : NULL, &thread, task);

	if (task)
		task->filter_cache |= filter->known_bit | (selected ? filter->selected_bit : 0);
	return selected;
}
