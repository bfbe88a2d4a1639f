/* The worst stalls, each with its critical path, its cause and its culprit. */
#include "analyze/replay/pass.h"
#include "analyze/stalls/report/report.h"

static enum exit_status start(void *context, struct run *run)
{
	struct stall_report_options *options = context;

	if (!time_option_check(&options->selection.at, run->trace))
		return STATUS_FAILED;
	options->told = 10;
	options->branches = 12;
	stall_report_start(run, options);
	return STATUS_OK;
}

static const struct opt opts[] = {
	{ "span", 0, "NAME", opt_text, offsetof(struct stall_report_options, selection.span),
	  "explain the slowest spans of this name; a glob" },
	{ "at", 0, "TIME", opt_time, offsetof(struct stall_report_options, selection.at),
	  "explain what was stalled at this time" },
	ARCH_OPTION(offsetof(struct stall_report_options, architecture)),
	{ 0 },
};

const struct pass explain_pass = {
	.name = "explain",
	.summary = "the worst stalls, with cause, culprit and critical path",
	.examples = "  lrec analyze explain --comm db\n"
		    "  lrec analyze explain --span request\n"
		    "  lrec analyze explain --tid 4711 --at 453.08 --table segments\n",
	.flags = PASS_SEEKS,
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct stall_report_options),
	.opts = opts,
	.start = start,
};
