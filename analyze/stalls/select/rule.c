#include "analyze/stalls/select/rule.h"

#include <math.h>

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/select/bursts.h"
#include "analyze/stalls/select/incidents.h"
#include "analyze/stalls/work/kinds.h"

enum {
	FEWEST_FOR_BASELINE = 3,
	SLOW_FACTOR = 5,
	SEEN_DIVISOR = 5,
	/* A delay that is too short to matter once does from so many times, at this factor. */
	FEWEST_RECURRENCES = 5,
	RECURRING_FACTOR = 10,
};

/* A tick of the scheduler or two is never slow. */
#define SHORTEST_SLOW_NS (10 * NS_PER_MS)
/* Clients that ask all at once queue for less (control: redis-healthy). */
#define SHORTEST_COMMON_NS (20 * NS_PER_MS)

static int64_t times(int64_t ns, int factor)
{
	return MIN(ns, INT64_MAX / factor) * factor;
}

/* Where detail was shed, the part that was seen stands for the whole, if it is large enough. */
static int64_t imposed_part_ns(const struct run *run, const struct series *series,
			       int64_t length_ns)
{
	const struct level *level = series->levels[level_of(length_ns)];
	int64_t imposed_ns = 0, unseen_ns = 0;

	if (!level || !level->sums.total_ns)
		return 0;
	for (size_t i = 0; i < level->sums.rows.count; i++) {
		const struct breakdown_row *row = &level->sums.rows.at[i];

		if (row->cause->is_imposed)
			imposed_ns = saturating_add(imposed_ns, row->duration_ns);
		else if (row->cause == &cause_unknown && run->trace->shed.count)
			unseen_ns = saturating_add(unseen_ns, row->duration_ns);
	}

	int64_t seen_ns =
		MAX(level->sums.total_ns - unseen_ns, level->sums.total_ns / SEEN_DIVISOR);

	return (int64_t)((double)length_ns * MIN((double)imposed_ns / (double)MAX(seen_ns, 1), 1));
}

static void set_floors(const struct finder *finder, struct series *series)
{
	series->usual_ns = 0;
	series->is_held_up = false;
	series->slow_ns = series->once_ns = PLAINLY_SLOW_NS;
	if (series->all.count >= FEWEST_FOR_BASELINE) {
		int64_t median_ns = stats_percentile(&series->all, 500);
		int64_t imposed_ns = imposed_part_ns(finder->run, series, median_ns);
		/* However many wait for it, a lock or a queue does not become usual. */
		bool is_held_up = series->is_held_up =
			imposed_ns >= MAX(median_ns / 2, SHORTEST_COMMON_NS);
		int64_t slow_ns =
			is_held_up ? MIN(times(median_ns - imposed_ns, SLOW_FACTOR), median_ns)
				   : times(median_ns, SLOW_FACTOR);

		series->usual_ns = MAX(is_held_up ? median_ns - imposed_ns : median_ns, 1);
		series->slow_ns = MAX(slow_ns, SHORTEST_SLOW_NS);
		series->once_ns = MAX(MIN(times(stats_percentile(&series->all, 900), SLOW_FACTOR),
					  PLAINLY_SLOW_NS),
				      MAX(series->slow_ns, ALARMING_NS));
	}
	if (series->shift.start_ns) {
		series->usual_ns = MIN(series->usual_ns, series->shift.before_ns);
		series->slow_ns =
			MIN(series->slow_ns, (int64_t)sqrt((double)series->shift.before_ns *
							   (double)series->shift.after_ns));
	}
	series->slow_ns = level_start_ns(level_of(series->slow_ns));
	if (finder->run->filter.by_identity)
		series->once_ns = MAX(series->slow_ns,
				      MIN(series->once_ns, times(series->usual_ns, SLOW_FACTOR)));
	series->slow_ns =
		finder->is_given ? finder->asked_ns : MIN(series->slow_ns, finder->asked_ns);
	series->once_ns =
		finder->is_given ? finder->asked_ns : MIN(series->once_ns, finder->asked_ns);
}

/* A server is judged by its requests, so its other waits count only from a slow one's length. */
static int64_t floor_beside_requests(const struct finder *finder, const struct stall *stall)
{
	const struct work *work = &stall->work;
	const struct cause *cause = stall->verdict.cause;
	const struct series *series = work->served ? work->served : finder->series.main;
	bool is_turn = work->kind == &work_turn;
	bool is_ordinary =
		work->kind->awaits_cpu ||
		(cause->is_external && !cause->is_process_wide && (!work->served || is_turn));

	/* Its threads wait for each other at leisure, and its helpers' loops take their time. */
	if (work_is_inferred(work) ? stall->process_serves : is_turn && !stall->process_serves)
		return finder->asked_ns;
	if (prio_is_real_time(work->prio))
		return 0;
	/* No request waits with a background thread for its lock. If that wait has neither an end
	 * nor a holder, it is rather a condition, as of the JVM's Service Thread. */
	if (cause == &cause_lock && !work->served && stall->process_serves &&
	    !series->is_multiplexed && work->unfinished == (stall->verdict.culprit.tid <= 0))
		return finder->asked_ns;
	return MIN(MAX(series->once_ns, is_ordinary ? PLAINLY_SLOW_NS : 0), finder->asked_ns);
}

/* An idle server's shorter waits hold nobody up (control: java-idle). */
int64_t floor_without_requests(const struct finder *finder)
{
	return finder->saw_listener && !finder->is_given && !finder->run->filter.by_identity
		       ? MIN(ALARMING_NS, finder->asked_ns)
		       : finder->shortest_ns;
}

static bool is_slow_of(const struct series *series, const struct stall_group *group)
{
	return group->worst.work.series == series && group_length(group) >= series->slow_ns;
}

static bool is_slow(const struct finder *finder, const struct stall_group *group)
{
	const struct work *work = &group->worst.work;

	if (work->kind->has_baseline)
		return is_slow_of(work->series, group);
	if (finder->is_given || work->kind->has_deadline || work->kind->is_only_sampled)
		return true;
	if (work->is_target && finder->saw_listener && !prio_is_real_time(work->prio) &&
	    !finder->series.main && group_length(group) < floor_without_requests(finder))
		return false;
	if (!work->is_target || !finder->series.main || finder->run->filter.by_identity)
		return work->kind != &work_turn || !work->served ||
		       group_length(group) >= work->served->once_ns;
	return group_length(group) >= floor_beside_requests(finder, &group->worst);
}

/*
 * Long polls, heartbeats and subscribers wait only for their own program, on connections that are
 * left waiting most of the time (controls: node-long-polls, websocket-healthy, mosquitto-healthy).
 */
static void drop_parked(const struct finder *finder, struct series *series, struct groups *groups)
{
	const struct report *report = finder->run->report;
	struct bursts times = { 0 };
	int64_t count = 0;

	for (size_t i = 0; i < groups->all.count; i++) {
		const struct stall_group *group = groups->all.at[i];

		if (is_slow_of(series, group) && group->worst.work.parked >= PARKED_IF_COMMON) {
			bursts_merge(&times, &group->bursts);
			count += group->occurrences;
		}
	}

	bool is_common = count > 1 && series->habit_lead >= 0 &&
			 2 * (bursts_cover_ns(&times, 0, INT64_MAX) + times.dropped_ns) >=
				 report->period_end_ns - report->period_start_ns;

	for (size_t i = groups->all.count; i-- > 0;) {
		struct stall_group *group = groups->all.at[i];
		const struct stall *stall = &group->worst;

		/* If most requests wait for one, what may be a lock is one. */
		if (is_slow_of(series, group) && stall->work.parked &&
		    (stall->work.parked == PARKED_ALWAYS ||
		     (is_common && !(stall->verdict.cause->is_imposed &&
				     2 * count > series->in_period.count)))) {
			series->parked += group->occurrences;
			groups_remove(groups, i);
		} else if (stall->work.series == series) {
			group->worst.work.parked = PARKED_NEVER;
		}
	}
	free(times.kept.at);
}

/* The most common length of those that came after it shows a shift. False if there was none. */
static bool mark_shift(struct series *series, const struct groups *groups)
{
	struct stall_group *typical = NULL;
	int64_t slow = 0;

	for (size_t i = 0; i < groups->all.count; i++) {
		struct stall_group *group = groups->all.at[i];

		if (!is_slow_of(series, group))
			continue;
		slow += group->occurrences;
		if (!typical || group->occurrences > typical->occurrences)
			typical = group;
	}
	if (!typical || slow < series->parked)
		series->shift = (struct shift){ 0 };
	else if (!typical->worst.verdict.cause->is_imposed ||
		 series->shift.after_ns < SHORTEST_COMMON_NS)
		typical->is_shift = !typical->worst.verdict.is_ordinary;
	return series->shift.start_ns;
}

static bool is_stall(const struct finder *finder, const struct stall_group *group)
{
	const struct work *work = &group->worst.work;
	const struct series *series = work->series;
	int64_t mean_ns = group->total_ns / group->occurrences;

	if (work_is_inferred(work))
		return work->kind->is_unusual(work, group->total_ns, &group->usual);
	if (!work->kind->has_baseline || group->is_shift || group_length(group) >= finder->asked_ns)
		return true;
	/* The shorter calls of a server count through its requests. */
	if (work->kind != &work_request && group->worst.process_serves)
		return group_length(group) >= MAX(series->once_ns, PLAINLY_SLOW_NS);

	bool is_noise = group->worst.verdict.is_ordinary && !finder->run->filter.by_identity;
	bool recurs = bursts_count(&group->bursts) >= FEWEST_RECURRENCES &&
		      mean_ns / RECURRING_FACTOR >= series->usual_ns && series->usual_ns;
	bool is_common = 2 * group->occurrences >= series->in_period.count ||
			 (series->shift.start_ns && group->occurrences >= FEWEST_RECURRENCES);

	return group_length(group) >= MAX(series->once_ns, is_noise ? PLAINLY_SLOW_NS : 0) ||
	       (recurs && !is_noise) ||
	       (mean_ns >= SHORTEST_COMMON_NS &&
		(is_common || (recurs && 2 * group->total_ns >= series->in_period.total_ns)));
}

static void keep(const struct finder *finder, struct groups *groups,
		 bool (*test)(const struct finder *, const struct stall_group *))
{
	for (size_t i = groups->all.count; i-- > 0;)
		if (!test(finder, groups->all.at[i]))
			groups_remove(groups, i);
}

void rule_apply(struct finder *finder, struct groups *groups)
{
	struct series **first = finder->series.all.at, **end = vector_end(&finder->series.all);

	for (struct series **each = first; each < end; each++) {
		struct series *series = *each;

		if (!series->kind->has_baseline)
			continue;
		series->parked = 0;
		series->shift =
			series->trend && !series->is_multiplexed
				? trend_shift(series->trend, finder->run->report->period_start_ns)
				: (struct shift){ 0 };
		set_floors(finder, series);
		if (!finder->is_given &&
		    (series->kind == &work_request || finder->asked_ns == INT64_MAX))
			drop_parked(finder, series, groups);
		if (series->shift.start_ns && !mark_shift(series, groups))
			set_floors(finder, series);
	}
	keep(finder, groups, is_slow);
	groups_join_levels(groups, finder->asked_ns);
	keep(finder, groups, is_stall);
	keep_one_for_each_incident(groups, finder->asked_ns);
	/* A short delay that recurs outranks a slightly longer accident, but not a long stall. */
	for (size_t i = 0; i < groups->all.count; i++) {
		struct stall_group *group = groups->all.at[i];

		if (group->worst.work.kind->has_baseline)
			group->worst.score *= sqrt((double)bursts_count(&group->bursts));
	}
	groups_rank(groups);
}
