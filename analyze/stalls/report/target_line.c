#include "analyze/stalls/report/target_line.h"

#include "common/units.h"

enum {
	SERVICES_TOLD = 3
};

static void name_target(const struct trace *trace, const struct stalls *stalls, struct bytes *out)
{
	if (!trace->target_pids.count)
		bytes_printf(out, "The cgroup %s", trace->target_cgroup);
	else
		bytes_printf(out, "%s (%d)", thread_name(&stalls->target), stalls->target.tid);
	if (trace->target_pids.count + (trace->target_cgroup != NULL) > 1)
		bytes_puts(out, " and the other targets");
}

static void tell_of_service(struct report *report, const struct service *service)
{
	const struct stats *stats = &service->in_period;

	report_line(report, "%s%s%s: p50 %s, p99 %s, max %s",
		    format_counted(stats->count, "request").text, service->address ? " to " : "",
		    service->address ? service->address : "",
		    format_duration(stats_percentile(stats, 500)).text,
		    format_duration(stats_percentile(stats, 990)).text,
		    format_duration(stats->max_ns).text);
}

static int by_count(const void *left, const void *right)
{
	const struct service *a = *(const struct service *const *)left,
			     *b = *(const struct service *const *)right;

	if (a->in_period.count != b->in_period.count)
		return a->in_period.count > b->in_period.count ? -1 : 1;
	return strcmp(a->address ? a->address : "", b->address ? b->address : "");
}

static void tell_of_services(struct report *report, const struct services *services)
{
	VECTOR(const struct service *) served = { 0 };

	for (size_t i = 0; i < services->all.count; i++)
		if (services->all.at[i]->is_served && services->all.at[i]->is_targets &&
		    services->all.at[i]->in_period.count)
			*vector_push(&served) = services->all.at[i];
	if (served.count)
		qsort(served.at, served.count, sizeof(*served.at), by_count);
	for (size_t i = 0; i < MIN(served.count, SERVICES_TOLD); i++)
		tell_of_service(report, served.at[i]);
	free(served.at);
}

static void tell_guess(struct run *run, const struct outlier *outlier)
{
	static const char *const words[][2] = {
		[OUTLIER_SLEEP] = { "waited", "idle" },
		[OUTLIER_REQUEST] = { "kept a request for", "the machine's noise" },
		[OUTLIER_LONG_POLL] = { "kept a request for", "a long poll" },
	};
	int64_t middle_ns = outlier->start_ns + (outlier->end_ns - outlier->start_ns) / 2;
	struct bytes text = { 0 };

	describe_thread(&outlier->thread, &text);
	bytes_printf(&text, " %s %s", words[outlier->kind][0],
		     format_duration(outlier->end_ns - outlier->start_ns).text);
	if (outlier->usual_ns)
		bytes_printf(&text, ", where %s is usual", format_duration(outlier->usual_ns).text);
	report_line(run->report, "A guess: %s. It may have been %s.", bytes_text(&text),
		    words[outlier->kind][1]);
	report_line(run->report, "   next: lrec analyze explain --tid %d --at +%s",
		    outlier->thread.tid, format_seconds(middle_ns - run->trace->start_ns).text);
	bytes_free(&text);
}

void tell_of_target(struct run *run, const struct stalls *stalls)
{
	const struct outlier *outlier = &stalls->counts.outlier;
	struct bytes name = { 0 };
	int64_t worst_ns = 0;

	for (size_t i = 0; i < stalls->ranking.count; i++)
		if (stalls->ranking.groups[i].worst.wait.is_target)
			worst_ns = MAX(worst_ns,
				       candidate_length(&stalls->ranking.groups[i].worst.wait));
	name_target(run->trace, stalls, &name);
	if (worst_ns)
		report_line(run->report, "%s stalled, for up to %s.", bytes_text(&name),
			    format_duration(worst_ns).text);
	else
		report_line(run->report, "%s %s.", bytes_text(&name),
			    run->trace->slow.absence ? "had no stall that shows without BPF"
			    : outlier->end_ns        ? "had no certain stall"
						     : "did not stall");
	tell_of_services(run->report, &stalls->services);
	if (outlier->end_ns && !worst_ns)
		tell_guess(run, outlier);
	bytes_free(&name);
}
