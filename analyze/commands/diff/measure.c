#include "analyze/commands/diff/measure.h"

#include <math.h>

enum {
	/* A total that rests on fewer intervals than this, in both traces together, is marked. */
	FEW_INTERVALS = 10,
	/* Of fewer samples, one that was unlucky makes any percentile. */
	FEWEST_SAMPLES = 5,
};

/* Two runs of the same program differ by this much. */
#define NOISE_SHARE 0.25
#define NOISE_SHARE_OF_FEW 0.75
#define NOISE_IN_A_SECOND_NS NS_PER_MS
#define NOISE_OF_FEW_IN_A_SECOND_NS (20 * NS_PER_MS)
#define NOISE_SHARE_OF_COMMAND 0.1
#define NOISE_IN_A_COMMAND_NS (10 * NS_PER_MS)
/* A row of the breakdown also changes when the path takes another way of about the same length. */
#define NOISE_ON_PATH_DIVISOR 20

static const struct {
	const char *name;
	int64_t enough; /* samples; with fewer, it is simply the largest, or close to chance */
} percentiles[PERCENTILES] = { { "p50", 10 }, { "p99", 100 }, { "p999", 1000 }, { "max", 0 } };

const char *percentile_name(enum percentile which)
{
	return percentiles[which].name;
}

bool measure_is_known(const struct measure *measure)
{
	return measure->ns[BEFORE] >= 0 && measure->ns[AFTER] >= 0;
}

int64_t size_of_change(const struct measure *measure)
{
	return llabs(MAX(measure->ns[AFTER], 0) - MAX(measure->ns[BEFORE], 0));
}

enum outcome outcome_of(const struct measure *measure)
{
	double noise = (double)MAX(measure->ns[BEFORE], measure->ns[AFTER]) *
		       (measure->few_samples ? NOISE_SHARE_OF_FEW : measure->noise_share);

	if (!measure_is_known(measure))
		return OUTCOME_NONE;
	if (measure->is_chance || size_of_change(measure) <= MAX((int64_t)noise, measure->noise_ns))
		return OUTCOME_NOISE;
	if (measure->is_work)
		return OUTCOME_NONE;
	return measure->ns[AFTER] < measure->ns[BEFORE] ? OUTCOME_BETTER : OUTCOME_WORSE;
}

struct measure measure_percentile(const struct subject *subject, enum percentile which)
{
	struct measure measure = { .noise_share = NOISE_SHARE };

	for (enum side side = BEFORE; side < SIDES; side++) {
		int64_t count = measure.samples[side] = subject->in[side].latencies;

		measure.ns[side] = count ? subject->in[side].percentile_ns[which] : -1;
		measure.few_samples |= count && count < percentiles[which].enough;
		measure.is_chance |= count && count < FEWEST_SAMPLES;
	}
	return measure;
}

struct measure measure_total(const struct comparison *comparison, const struct subject *subject,
			     const struct amount amounts[SIDES])
{
	struct measure measure = {
		.few_samples = amounts[BEFORE].count + amounts[AFTER].count < FEW_INTERVALS,
		.noise_ns = NOISE_IN_A_SECOND_NS,
		.noise_share = NOISE_SHARE,
	};

	for (enum side side = BEFORE; side < SIDES; side++) {
		double seconds = (double)MAX(comparison->traces[side].length_ns, 1) / NS_PER_S;
		double rate = fmin((double)amounts[side].total_ns / seconds, (double)MAX_TIME_NS);

		measure.ns[side] = subject->in[side].present ? llround(rate) : -1;
		measure.samples[side] = amounts[side].count;
	}
	return measure;
}

struct measure measure_state(const struct comparison *comparison, const struct subject *subject,
			     enum task_state state)
{
	struct measure measure =
		measure_total(comparison, subject,
			      (struct amount[]){ subject->in[BEFORE].states[state],
						 subject->in[AFTER].states[state] });

	if (measure.few_samples)
		measure.noise_ns = NOISE_OF_FEW_IN_A_SECOND_NS;
	measure.is_work = state == TASK_RUNNING || state == TASK_SLEEPING;
	return measure;
}

struct measure measure_elapsed(const struct comparison *comparison)
{
	return (struct measure){
		{ comparison->traces[BEFORE].command_ns, comparison->traces[AFTER].command_ns },
		.noise_ns = NOISE_IN_A_COMMAND_NS,
		.noise_share = NOISE_SHARE_OF_COMMAND,
	};
}

struct measure measure_on_path(const struct comparison *comparison, const struct cause_times *cause)
{
	struct measure measure = measure_elapsed(comparison);

	measure.noise_ns = MAX(measure.noise_ns,
			       MAX(measure.ns[BEFORE], measure.ns[AFTER]) / NOISE_ON_PATH_DIVISOR);
	measure.is_work = strcmp(cause->name, "unknown") == 0;
	for (enum side side = BEFORE; side < SIDES; side++) {
		measure.ns[side] = cause->on_path[side].total_ns;
		measure.samples[side] = cause->on_path[side].count;
	}
	return measure;
}
