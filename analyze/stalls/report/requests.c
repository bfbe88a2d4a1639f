#include "analyze/stalls/report/requests.h"

#include "analyze/stalls/report/breakdown.h"
#include "analyze/stalls/work/kinds.h"
#include "common/units.h"

/* Beside this many times as many slow ones, the rest are no usual work. */
#define RARE_FACTOR 50

/* One that an edge of the recording cut short may have been of any greater length. */
static bool is_of_class(const struct level *level, const struct series *series, bool slow)
{
	return level->longest_ns >= series->slow_ns ? slow
						    : !slow && 2 * level->cut < level->summed;
}

/* Adds those levels up in TOTAL. */
static void sum_requests(const struct series_set *set, bool slow, struct level *total)
{
	for (size_t i = 0; i < set->all.count; i++) {
		const struct series *series = set->all.at[i];

		if (series->kind != &work_request || series->is_multiplexed ||
		    (set->main && !series->is_targets))
			continue;
		for (int number = 0; number < LEVELS; number++) {
			const struct level *level = series->levels[number];

			if (level && is_of_class(level, series, slow)) {
				breakdown_merge(&total->sums, &level->sums, 1);
				total->summed += level->summed;
				total->cut += level->cut;
			}
		}
	}
	breakdown_sort(&total->sums);
}

/* A brief report has room only for those that bear on its outcome. */
static bool is_beside_the_point(const struct report *report, const struct series_set *set,
				bool slow)
{
	bool has_stalled = strcmp(report->outcome, "stalled") == 0;

	if (!report->is_brief)
		return false;
	if (slow)
		return !has_stalled && set->main && set->main->parked;
	return has_stalled && !(set->main && set->main->shift.start_ns && !set->main->is_held_up);
}

void report_request_sums(struct report *report, struct table *table, struct debug_info *info,
			 const struct series_set *set, bool in_text)
{
	int64_t slow_count = 0;

	for (int slow = 1; slow >= 0; slow--) {
		const char *work = slow ? "slow" : "usual";
		struct level total = { 0 };

		sum_requests(set, slow, &total);
		slow_count = slow ? total.summed : slow_count;
		if (table)
			breakdown_table_add(table, info, work, &total.sums);
		if (in_text && total.summed > slow_count / RARE_FACTOR &&
		    !is_beside_the_point(report, set, slow)) {
			report_line(report, "%s", "");
			/* Tracing in detail slows a server that is too busy for it. */
			report_line(report, "%s %s request took %s%s on average (%s of them):",
				    !slow && report->trace->shed.count ? "While traced in detail, a"
								       : "A",
				    work, slow && total.cut ? "at least " : "",
				    format_duration(total.sums.total_ns / total.summed).text,
				    format_count(total.summed).text);
			breakdown_tell(report, info, &total.sums, total.summed);
		}
		breakdown_clear(&total.sums);
	}
}
