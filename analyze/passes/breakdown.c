/* Where the time of a command, or of a server's requests, went along the critical path. */
#include "analyze/passes/command_charts.h"
#include "analyze/stalls/report/command_report.h"

static enum exit_status start(void *context, struct run *run)
{
	struct stall_report_options *options = context;

	options->only_breakdown = true;
	command_charts_start(run, command_report_start(run, options));
	return STATUS_OK;
}

static const struct opt opts[] = {
	ARCH_OPTION(offsetof(struct stall_report_options, architecture)),
	{ 0 },
};

const struct pass breakdown_pass = {
	.name = "breakdown",
	.summary = "where the time of a command or of requests went",
	.examples = "  lrec analyze breakdown\n"
		    "  lrec analyze breakdown --table breakdown\n",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct stall_report_options),
	.opts = opts,
	.start = start,
};
