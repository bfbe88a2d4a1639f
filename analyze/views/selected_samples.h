/* The samples of running code that the filters select. */
#pragma once

#include "analyze/model/code/code_log.h"
#include "analyze/replay/run.h"

/* For a code_listener. The thread of STACK if that is such a sample, and else NULL. */
static inline struct task *selected_sample(const struct run *run, const struct code_stack *stack)
{
	struct task *task = model_find(run->model, stack->tid);

	return stack->role == CODE_SAMPLE && task &&
			       filter_when(&run->filter, stack->end_ns, stack->end_ns) &&
			       filter_where(&run->filter, task, stack->cpu)
		       ? task
		       : NULL;
}
