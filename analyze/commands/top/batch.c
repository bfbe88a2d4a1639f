/* The periodic report, in the layout of lattop's. */
#include "analyze/commands/top/top.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "analyze/output/text_width.h"
#include "analyze/replay/run.h"
#include "common/log.h"
#include "common/printable.h"
#include "common/units.h"

enum {
	LABEL_WIDTH = 51
};

struct printer {
	struct top *top;
	int64_t printed;
	int error;
};

static struct short_text format_latency(int64_t ns)
{
	struct short_text result = format_duration(ns - ns % NS_PER_US);

	if (ns < NS_PER_MS)
		snprintf(result.text, sizeof(result.text), "%" PRId64 " us", ns / NS_PER_US);
	return result;
}

static void print_label(const char *label, int64_t max_ns)
{
	struct bytes text = { 0 };

	printable_append(&text, label);

	size_t width = text_width(bytes_text(&text));

	printf("%s%*s Max:%8s", bytes_text(&text), (int)(LABEL_WIDTH - MIN(width, LABEL_WIDTH)), "",
	       format_latency(max_ns).text);
	bytes_free(&text);
}

static void print_thread(const struct table *threads, const struct cell *thread)
{
	int64_t tid = row_number(threads, thread, "tid"), pid = row_number(threads, thread, "pid");
	const char *comm = row_text(threads, thread, "comm");
	char *label = pid < 0 || pid == tid
			      ? xasprintf("%s (%" PRId64 ")", comm, tid)
			      : xasprintf("%s (%" PRId64 ", thread %" PRId64 ")", comm, pid, tid);

	print_label(label, row_number(threads, thread, "max"));
	printf(" Total:%8s\n", format_latency(row_number(threads, thread, "total")).text);
	free(label);
}

static void print_reason(const struct table *reasons, const struct cell *reason)
{
	struct cell share = row_cell(reasons, reason, "share");

	putchar(' ');
	print_label(row_text(reasons, reason, "reason"), row_number(reasons, reason, "max"));
	printf(" %5.1f%%\n", 100 * cell_number(&share));
}

/* Chains each thread's reasons through their keys. Returns the first of each, by thread id. */
static struct map chain_reasons(struct table *reasons)
{
	struct map first = { 0 };

	for (size_t i = reasons->rows.count; i-- > 0;) {
		struct row *row = reasons->rows.at[i];

		row->key =
			map_put(&first, (uint64_t)row_number(reasons, row->cells, "tid"), 0, row);
	}
	return first;
}

static void print_report(const struct top *top, struct period *period)
{
	struct table *threads = &period->tables[TOP_SLEEP], *reasons = &period->tables[TOP_REASONS];
	time_t seconds = (time_t)(period->wall_end_ns / NS_PER_S);
	struct tm parts;
	char date[64];

	table_copy_sort(threads, top->sort, top->reversed);
	table_copy_sort(reasons, strcmp(top->sort, "total") == 0 ? "total" : "max", top->reversed);

	struct map first = chain_reasons(reasons);

	putchar('\n');
	for (size_t i = 0; i < threads->rows.count; i++) {
		const struct cell *thread = threads->rows.at[i]->cells;

		print_thread(threads, thread);
		for (const struct row *reason =
			     map_remove(&first, (uint64_t)row_number(threads, thread, "tid"), 0);
		     reason; reason = reason->key)
			print_reason(reasons, reason->cells);
	}
	strftime(date, sizeof(date), "%a %b %e %T %Y", localtime_r(&seconds, &parts));
	printf("=== %s\n", date);
	map_clear(&first, NULL);
}

static void deliver(void *context, struct period *period)
{
	struct printer *printer = context;
	const struct top *top = printer->top;

	if (!printer->error && (!top->count || printer->printed < top->count)) {
		print_report(top, period);
		printer->printed++;
		printer->error = fflush(stdout) == 0 ? 0 : errno;
		if (period->lost_events && period->discarded)
			log_discards(period->discarded, "interval");
	}
	if (printer->error || printer->printed == top->count)
		atomic_store(top->follow.stop, true);
	period_free(period);
}

enum exit_status top_batch(struct top *top)
{
	struct printer printer = { .top = top };

	top->follow.only_sleep = true;
	top->follow.deliver = deliver;
	top->follow.context = &printer;

	enum exit_status status =
		top_start_recording(top) ? follow_recording(&top->follow) : STATUS_FAILED;

	if (printer.error && printer.error != EPIPE) {
		log_error("cannot write the report: %s", strerror(printer.error));
		status = STATUS_FAILED;
	}
	return top_stop_recording(top, status);
}
