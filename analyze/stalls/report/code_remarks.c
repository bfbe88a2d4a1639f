#include "analyze/stalls/report/code_remarks.h"

#include "analyze/symbols/hints.h"
#include "common/units.h"

static void add_hint(struct code_remarks *remarks, const char *hint)
{
	for (size_t i = 0; i < MOST_HINTS && remarks->hints[i] != hint; i++) {
		if (!remarks->hints[i]) {
			remarks->hints[i] = hint;
			return;
		}
	}
}

void code_remarks_add(struct code_remarks *remarks, struct debug_info *info,
		      const struct stall_group *group, const struct code_lines *code)
{
	remarks->has_stall = true;
	remarks->lacks_wait |= group->code.lacks_wait;
	for (size_t i = 0; i < code->all.count && !remarks->hints[MOST_HINTS - 1]; i++)
		add_hint(remarks, hint_for(info, &code->all.at[i].places));
}

void code_remarks_report(struct code_remarks *remarks, struct report *report)
{
	const struct trace_code *code = &report->trace->code;

	if (remarks->has_stall && code->absence)
		report_remark(report,
			      "No code is named, since the recorder took no user stacks: %s.",
			      code->absence);
	if (remarks->lacks_wait && code->left_out)
		report_remark(report,
			      "A wait above has no stack of its own. To stay cheap, the recorder "
			      "left out %s, of waits up to %s.",
			      format_count(code->left_out).text,
			      format_duration(code->longest_left_out_ns).text);
	if (remarks->has_stall && code->lost)
		report_remark(report,
			      "User stacks that were lost: %s. No time or verdict depends on them.",
			      format_count(code->lost).text);
	if (code->unknown_go)
		report_remark(report,
			      "The goroutines of process %d could not be read. That takes a 64-bit "
			      "program of Go 1.19 or later, whose run-time system lrec knows, and "
			      "access to its memory.",
			      code->unknown_go);
	for (size_t i = 0; i < (report->is_brief ? 1 : MOST_HINTS) && remarks->hints[i]; i++)
		report_remark(report, "%s", remarks->hints[i]);
	*remarks = (struct code_remarks){ 0 };
}
