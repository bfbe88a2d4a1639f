#include "analyze/passes/whole_command.h"

static void free_attribution(void *attribution)
{
	attribution_free(attribution);
}

struct command *whole_command_follow(struct run *run)
{
	if (!run->trace->target_pids.count || run->options->interval_ns ||
	    run->options->filter.begin.given || run->filter.by_thread_or_cpu)
		return NULL;

	struct attribution *attribution = attribution_new(walker_new(run->model));

	run_add_reporter(run, (struct reporter){ attribution, .free = free_attribution });
	return command_follow(attribution);
}

const struct command_result *whole_command_finish(const struct run *run, struct command *command)
{
	const struct command_result *result =
		command && run->is_last ? command_finish(command, run->report->period_end_ns)
					: NULL;

	return result && !result->is_server && result->path.breakdown.rows.count ? result : NULL;
}
