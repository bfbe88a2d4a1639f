/* Stacks for flame graphs: "thread;outermost;...;innermost MICROSECONDS". */
#include "analyze/commands/export/format.h"

#include <inttypes.h>

#include "analyze/commands/export/site_sums.h"
#include "common/log.h"

/* It follows the thread's name, so that a graph keeps the two kinds of time apart. */
#define ON_CPU_FRAME "[on CPU]"

struct line {
	char *text;
	int64_t total_ns;
};

static char *fold_site(const struct site_sums *sums, const struct site *site)
{
	const struct reason *reason = site->reason;
	struct bytes text = { 0 };

	fold_frame(site_thread(site), &text);
	if (!reason)
		fold_frame(ON_CPU_FRAME, &text);
	if (site->code)
		fold_stack(code_log_debug_info(sums->code_log), site->code, false, &text);
	for (size_t i = reason ? reason->depth : 0; i-- > 0;)
		fold_frame(reason->frames[i], &text);
	if (reason && !reason->depth && !site->code)
		fold_frame("[no stack]", &text);
	return bytes_text(&text);
}

static void *open_writer(struct run *run)
{
	struct site_sums *sums = xmalloc(sizeof(*sums));

	site_sums_start(sums, run);
	return sums;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static void write_lines(void *context)
{
	struct site_sums *sums = context;
	struct run *run = sums->run;
	int64_t discarded = run->report->quality.at[0].value, total_ns = 0;

	if (!site_sums_finish(sums)) {
		log_error("%s has no stacks to fold. Record them with: lrec record -P sched,stacks",
			  run->trace->path);
		run->failed = true;
		return;
	}

	size_t count = sums->all.count;
	struct line *lines = xcalloc(count, sizeof(*lines));

	for (size_t i = 0; i < count; i++)
		lines[i] = (struct line){ fold_site(sums, &sums->all.at[i]->site),
					  sums->all.at[i]->total_ns };
	qsort(lines, count, sizeof(*lines), by_text);
	/* Sites at different addresses in the same functions make one line. */
	for (size_t i = 0; i < count; i++) {
		total_ns = saturating_add(total_ns, lines[i].total_ns);
		if (i + 1 == count || by_text(&lines[i], &lines[i + 1]) != 0) {
			fprintf(run->file, "%s %" PRId64 "\n", lines[i].text,
				saturating_add(total_ns, NS_PER_US / 2) / NS_PER_US);
			total_ns = 0;
		}
		free(lines[i].text);
	}
	free(lines);
	if (discarded)
		log_discards(discarded, "sleep");
}

static void free_writer(void *sums)
{
	site_sums_free(sums);
	free(sums);
}

const struct export_format folded_export = {
	.name = "folded",
	.suffixes = " .folded ",
	.needs_time = true,
	.open = open_writer,
	.finish = write_lines,
	.free = free_writer,
};
