#include "analyze/stalls/report/requests.h"

#include "analyze/stalls/report/breakdown.h"
#include "analyze/stalls/work/kinds.h"
#include "common/units.h"

/* Returns how many requests it added up. */
static int64_t sum_requests(const struct series_set *set, bool slow, struct breakdown *sums)
{
	int64_t count = 0;

	for (size_t i = 0; i < set->all.count; i++) {
		const struct series *series = set->all.at[i];

		if (series->kind != &work_request || series->is_multiplexed ||
		    (set->main && !series->is_targets))
			continue;
		for (int number = 0; number < LEVELS; number++) {
			const struct level *level = series->levels[number];

			if (level && (level->longest_ns >= series->slow_ns) == slow) {
				breakdown_merge(sums, &level->sums, 1);
				count += level->summed;
			}
		}
	}
	breakdown_sort(sums);
	return count;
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
	for (int slow = 1; slow >= 0; slow--) {
		const char *work = slow ? "slow" : "usual";
		struct breakdown sums = { 0 };
		int64_t count = sum_requests(set, slow, &sums);

		if (table)
			breakdown_table_add(table, info, work, &sums);
		if (in_text && count && !is_beside_the_point(report, set, slow)) {
			report_line(report, "%s", "");
			/* Tracing in detail slows a server that is too busy for it. */
			report_line(report, "%s %s request took %s on average (%s of them):",
				    !slow && report->trace->shed.count ? "While traced in detail, a"
								       : "A",
				    work, format_duration(sums.total_ns / count).text,
				    format_count(count).text);
			breakdown_tell(report, info, &sums, count);
		}
		breakdown_clear(&sums);
	}
}
