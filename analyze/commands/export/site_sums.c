#include "analyze/commands/export/site_sums.h"

#include "analyze/views/selected_samples.h"
#include "common/hash.h"

static void add_time(struct site_sums *sums, struct site site, int64_t duration_ns)
{
	XXH128_hash_t hash = XXH3_128bits(&site, sizeof(site));
	struct site_sum *sum = map_get(&sums->by_site, hash.low64, hash.high64);

	if (!sum) {
		sum = *vector_push(&sums->all) = xcalloc(1, sizeof(*sum));
		sum->site = site;
		map_put(&sums->by_site, hash.low64, hash.high64, sum);
	}
	sum->total_ns = saturating_add(sum->total_ns, duration_ns);
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct site_sums *sums = context;

	if (run_accepts(sums->run, sleep))
		add_time(sums,
			 (struct site){ sleep->task->comm,
					reasons_of_stack(sums->reasons, sleep->stack),
					code_log_sleep(sums->code_log, sleep) },
			 sleep->end_ns - sleep->start_ns);
}

static void take_sample(void *context, struct code_stack *sample)
{
	struct site_sums *sums = context;
	struct trace_code *code = &sums->run->trace->code;
	const struct task *task = selected_sample(sums->run, sample);

	if (task)
		add_time(sums,
			 (struct site){ task->comm,
					.code = stack_intern(&code->stacks, sample->frames,
							     MIN(sample->depth, MAX_STACK_DEPTH)) },
			 code->sample_period_ns);
}

void site_sums_start(struct site_sums *sums, struct run *run)
{
	*sums = (struct site_sums){ .run = run, .reasons = model_reasons(run->model) };
	sums->code_log = model_code_log(run->model);
	if (sums->code_log)
		code_log_listen(sums->code_log, take_sample, sums);
	model_observe(run->model,
		      &(struct observer){ sums,
					  .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
					  .interval = take_sleep });
}

bool site_sums_finish(struct site_sums *sums)
{
	if (sums->code_log)
		code_log_flush(sums->code_log);
	return sums->code_log || (sums->run->trace->kinds & KIND(EVENT_STACK));
}

void site_sums_free(struct site_sums *sums)
{
	map_clear(&sums->by_site, free);
	free(sums->all.at);
}
