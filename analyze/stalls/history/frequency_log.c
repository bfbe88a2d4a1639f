#include "analyze/stalls/history/frequency_log.h"

#include "analyze/model/subscriptions.h"

enum {
	CHANGES_PER_CPU = 1024
};

struct past_rate {
	int64_t end_ns, khz;
};

struct cpu_rates {
	struct time_ring past;
	int64_t khz;
};

struct frequency_log {
	struct ring_pool *pool;
	VECTOR(struct cpu_rates) cpus;
	int64_t highest_khz;
};

static void take_change(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct frequency_log *self = context;
	size_t cpu = (size_t)MIN(event_amount(event, "cpu_id"), MAX_CPUS - 1);

	(void)task;
	while (self->cpus.count <= cpu)
		*vector_push(&self->cpus) = (struct cpu_rates){ .khz = 0 };

	struct cpu_rates *rates = &self->cpus.at[cpu];

	*(struct past_rate *)time_ring_push(self->pool, &rates->past, sizeof(struct past_rate),
					    CHANGES_PER_CPU, NULL) =
		(struct past_rate){ time_ns, rates->khz };
	rates->khz = MIN(event_amount(event, "state"), INT32_MAX);
	self->highest_khz = MAX(self->highest_khz, rates->khz);
}

int64_t frequency_at(const struct frequency_log *self, int cpu, int64_t time_ns)
{
	if ((size_t)cpu >= self->cpus.count)
		return 0;

	const struct cpu_rates *rates = &self->cpus.at[cpu];
	const struct past_rate *past = time_ring_after(&rates->past, sizeof(*past), time_ns);

	return past ? past->khz : rates->khz;
}

int64_t highest_frequency(const struct frequency_log *self)
{
	return self->highest_khz;
}

static void free_log(void *context)
{
	struct frequency_log *self = context;

	for (size_t i = 0; i < self->cpus.count; i++)
		time_ring_free(self->pool, &self->cpus.at[i].past, NULL);
	free(self->cpus.at);
	free(self);
}

struct frequency_log *frequency_log_new(struct model *model, struct ring_pool *pool)
{
	struct frequency_log *self = xcalloc(1, sizeof(*self));

	self->pool = pool;
	model_subscribe(model, "power/cpu_frequency", take_change, self);
	model_observe(model, &(struct observer){ self, .free = free_log });
	return self;
}
