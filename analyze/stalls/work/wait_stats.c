#include "analyze/stalls/work/wait_stats.h"

#include "analyze/model/prefetch.h"

enum {
	MICROSECOND_BITS = 10,
	USUAL_SITES = 4,
	SITES_PER_THREAD = 8,
};

struct wait_observer {
	const struct model *model;
	struct task_slot slot;
};

static inline struct wait_stats *stats_of(const struct wait_observer *self, const struct task *task)
{
	return task_slot(task, self->slot);
}

const struct wait_site *wait_stats_site(const struct wait_stats *stats, const struct stack *stack)
{
	for (size_t i = 0; i < stats->site_count; i++)
		if (stats->sites[i].stack == stack)
			return &stats->sites[i];
	return NULL;
}

int64_t wait_site_usual_ns(const struct wait_site *site)
{
	uint32_t total = 0, seen = 0;
	int bucket = 0;

	for (size_t i = 0; i < WAIT_BUCKETS; i++)
		total += site->lengths[i];
	while ((seen += site->lengths[bucket]) * 2 < total)
		bucket++;
	return INT64_C(3) << (bucket + MICROSECOND_BITS - 1);
}

/* Without stacks, a thread has but one site. */
static void grow_sites(struct wait_stats *stats, const struct interval *sleep)
{
	uint8_t capacity = stats->site_count >= USUAL_SITES    ? SITES_PER_THREAD
			   : sleep->stack || stats->site_count ? USUAL_SITES
							       : 1;
	struct wait_site *sites = task_alloc(sleep->task, capacity * sizeof(*sites));

	for (size_t i = 0; i < stats->site_count; i++)
		sites[i] = stats->sites[i];
	task_free(sleep->task, stats->sites);
	stats->sites = sites;
	stats->site_capacity = capacity;
}

/* When there are too many, the least used makes way. */
static COLD struct wait_site *add_site(struct wait_stats *stats, const struct interval *sleep,
				       bool has_late_stacks)
{
	const struct wait_site *unstacked = has_late_stacks ? wait_stats_site(stats, NULL) : NULL;
	struct wait_site like =
		unstacked ? *unstacked
			  : (struct wait_site){ .asked_first = stats->last_woken != 0 };
	struct wait_site *site = stats->sites;

	if (stats->site_count < SITES_PER_THREAD) {
		if (stats->site_count == stats->site_capacity)
			grow_sites(stats, sleep);
		site = &stats->sites[stats->site_count++];
	} else {
		for (size_t i = 1; i < SITES_PER_THREAD; i++)
			if (stats->sites[i].count < site->count)
				site = &stats->sites[i];
	}
	*site = like;
	site->stack = sleep->stack;
	return site;
}

static inline void count_sleep(struct wait_site *site, int bucket, bool asked)
{
	if (unlikely(site->lengths[bucket] == UINT16_MAX))
		for (size_t i = 0; i < WAIT_BUCKETS; i++)
			site->lengths[i] /= 2;
	site->lengths[bucket]++;
	site->count++;
	site->asked += asked;
}

/* A light recording has no stack for a short sleep, which may have been at any of the sites. */
static void take_sleep(void *context, const struct interval *sleep)
{
	if (unlikely(sleep->damaged))
		return;

	const struct wait_observer *self = context;
	struct wait_stats *stats = stats_of(self, sleep->task);
	struct wait_site *site = (struct wait_site *)wait_stats_site(stats, sleep->stack);
	uint64_t duration_ns = (uint64_t)(sleep->end_ns - sleep->start_ns);
	int bucket =
		MIN(63 - __builtin_clzll(duration_ns >> MICROSECOND_BITS | 1), WAIT_BUCKETS - 1);

	if (unlikely(!site))
		site = add_site(stats, sleep, self->model->has_late_stacks);
	if (!self->model->has_late_stacks || sleep->stack)
		count_sleep(site, bucket, stats->woke_since_sleep);
	else
		for (size_t i = 0; i < stats->site_count; i++)
			count_sleep(&stats->sites[i], bucket, stats->woke_since_sleep);
	stats->woke_since_sleep = false;
	stats->asleep_ns += (int64_t)duration_ns;
}

static void take_cpu_wait(void *context, const struct interval *wait)
{
	stats_of(context, wait->task)->cpu_waits++;
}

/* A partner that was preempted as it answered takes the next question without a wakeup. */
static void take_running(void *context, const struct interval *running)
{
	const struct wait_observer *self = context;
	struct wait_stats *stats = stats_of(self, running->task);

	if (running->wake.source == WAKE_TASK && running->wake.id == stats->last_woken &&
	    !stats->woke_since_sleep) {
		const struct task *waker = model_find(self->model, running->wake.id);

		stats->woke_since_sleep =
			waker && waker->state == TASK_RUNNABLE && waker->preempted;
	}
}

static void take_wakeup(void *context, int64_t time_ns, const struct event *event)
{
	const struct wait_observer *self = context;
	const struct task *woken = model_find(self->model, event->wakeup.tid);
	const struct task *waker = self->model->cpus[event->cpu].current;

	(void)time_ns;
	if (woken && waker && woken->wake.source == WAKE_TASK && woken->wake.cpu == event->cpu &&
	    woken->wake.id == waker->tid) {
		stats_of(self, waker)->woke_since_sleep = true;
		stats_of(self, waker)->last_woken = woken->tid;
	}
}

static void prefetch_sites(void *context, const struct task *task)
{
	const struct wait_stats *stats = stats_of(context, task);

	if (stats->site_count)
		prefetch_lines(stats->sites, stats->site_count * sizeof(*stats->sites));
}

static void retire(void *context, struct task *task)
{
	struct wait_stats *stats = stats_of(context, task);

	task_free(task, stats->sites);
	*stats = (struct wait_stats){ 0 };
}

struct task_slot wait_stats_observe(struct model *model)
{
	struct wait_observer *self = xcalloc(1, sizeof(*self));
	size_t sites = model->trace->kinds & KIND(EVENT_STACK) ? USUAL_SITES : 1;

	self->model = model;
	self->slot = model_reserve(model, sizeof(struct wait_stats));
	model_observe(model,
		      &(struct observer){ .self = self,
					  .kinds = KIND(EVENT_WAKEUP),
					  .event = take_wakeup,
					  .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
					  .interval = take_sleep,
					  .retire = retire,
					  .free = free });
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_RUNNABLE),
						 .interval = take_cpu_wait });
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_RUNNING),
						 .interval = take_running });
	model_extend_arena(model, sites * sizeof(struct wait_site));
	model_add_prefetcher(model, prefetch_sites, self);
	return self->slot;
}
