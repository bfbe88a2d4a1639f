#include "analyze/model/spans/matcher.h"

#define NOT_SUSPENDED (-1)

/* A thread's time in each state, from its first start on. */
struct thread_clock {
	uint64_t key; /* 0 until then */
	int64_t until_ns;
	int64_t state_ns[TASK_STATES];
};

struct open_start {
	struct open_start *outer; /* or the next unused one */
	uint64_t serial, tag;
	const char *name;
	int32_t tid;
	int64_t time_ns;
	int64_t suspended_ns, suspended_since_ns;
	struct thread_clock clock; /* its key is 0 without a thread */
};

struct matcher {
	struct model *model;
	struct pairing *pairing;
	struct task_slot clocks;
	size_t lanes;
	struct map innermost; /* by key */
	struct open_start *unused;
	int64_t open;
	uint64_t starts, threads;
};

static void advance(struct thread_clock *clock, const struct interval *interval)
{
	int64_t from_ns = MAX(interval->start_ns, clock->until_ns);

	if (interval->end_ns <= from_ns)
		return;
	clock->state_ns[interval->damaged ? TASK_UNKNOWN : interval->state] +=
		interval->end_ns - from_ns;
	clock->until_ns = interval->end_ns;
}

static void take_interval(void *self, const struct interval *interval)
{
	const struct matcher *matcher = self;
	struct thread_clock *clock = task_slot(interval->task, matcher->clocks);

	if (clock->key)
		advance(clock, interval);
}

static struct thread_clock *clock_of(struct matcher *matcher, struct task *task)
{
	struct thread_clock *clock = task_slot(task, matcher->clocks);

	/* Most traces have no spans, and should not pay for them. */
	if (!matcher->threads)
		model_observe(matcher->model,
			      &(struct observer){ matcher, .interval = take_interval });
	if (!clock->key)
		clock->key = ++matcher->threads;
	return clock;
}

static struct thread_clock read_clock(struct matcher *matcher, const struct match_point *point)
{
	if (!point->task)
		return (struct thread_clock){ 0 };

	struct thread_clock *clock = clock_of(matcher, point->task);
	struct interval present;

	if (model_open_interval(matcher->model, point->task, point->time_ns, &present))
		advance(clock, &present);
	return *clock;
}

uint64_t matcher_thread_key(struct matcher *matcher, struct task *task)
{
	return clock_of(matcher, task)->key;
}

static struct open_start *innermost(const struct matcher *matcher, struct match_key key)
{
	return map_get(&matcher->innermost, key.a, key.b);
}

/* It stays readable until the next start. */
static void release(struct matcher *matcher, struct open_start *start)
{
	start->outer = matcher->unused;
	matcher->unused = start;
	matcher->open--;
}

static struct open_start *pop(struct matcher *matcher, struct match_key key)
{
	struct open_start *start = map_remove(&matcher->innermost, key.a, key.b);

	if (!start)
		return NULL;

	struct open_start *outer = start->outer;

	if (outer) {
		map_put(&matcher->innermost, key.a, key.b, outer);
		if (outer->suspended_since_ns == NOT_SUSPENDED)
			outer->suspended_ns += start->suspended_ns;
	}
	release(matcher, start);
	return start;
}

void matcher_abandon(struct matcher *matcher, struct match_key key)
{
	matcher->pairing->without_end += pop(matcher, key) != NULL;
}

static void abandon_before(struct matcher *matcher, uint64_t serial)
{
	struct map old = matcher->innermost;

	matcher->innermost = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct open_start *first = old.slots[i].value, **link = &first;

		while (*link && (*link)->serial >= serial)
			link = &(*link)->outer;
		while (*link) {
			struct open_start *start = *link;

			*link = start->outer;
			release(matcher, start);
			matcher->pairing->without_end++;
		}
		if (first)
			map_put(&matcher->innermost, old.slots[i].a, old.slots[i].b, first);
	}
	map_clear(&old, NULL);
}

void matcher_start(struct matcher *matcher, const struct match_point *point, const char *name,
		   uint64_t tag)
{
	if (unlikely(matcher->open == MAX_OPEN_STARTS))
		abandon_before(matcher, matcher->starts - MAX_OPEN_STARTS / 2);

	struct open_start *start = matcher->unused;

	if (start)
		matcher->unused = start->outer;
	else
		start = xmalloc(sizeof(*start));
	*start = (struct open_start){
		.serial = matcher->starts++,
		.tag = tag,
		.name = name,
		.tid = point->task ? point->task->tid : TID_UNKNOWN,
		.time_ns = point->time_ns,
		.suspended_since_ns = NOT_SUSPENDED,
		.clock = read_clock(matcher, point),
	};
	start->outer = map_put(&matcher->innermost, point->key.a, point->key.b, start);
	matcher->open++;
}

bool matcher_innermost_tag(const struct matcher *matcher, struct match_key key, uint64_t *tag)
{
	const struct open_start *start = innermost(matcher, key);

	if (start)
		*tag = start->tag;
	return start;
}

void matcher_visit_open(const struct matcher *matcher, struct match_key key, span_listener *visit,
			void *context)
{
	enum {
		DEEPEST = 256 /* starts that never end pile up */
	};
	const struct open_start *start = innermost(matcher, key);

	for (int depth = 0; start && depth < DEEPEST; start = start->outer, depth++)
		visit(context, &(struct span){ start->name, .start_ns = start->time_ns,
					       .end_ns = MAX_TIME_NS });
}

static void split(const struct matcher *matcher, const struct thread_clock *from,
		  const struct thread_clock *to, struct span *span)
{
	int64_t spent[TASK_STATES];

	/* Without switches, the model takes every thread to be running for ever. */
	if (!from->key || from->key != to->key ||
	    !(matcher->model->trace->kinds & KIND(EVENT_SWITCH)))
		return;
	for (size_t state = 0; state < TASK_STATES; state++)
		spent[state] = to->state_ns[state] - from->state_ns[state];
	span->running_ns = spent[TASK_RUNNING];
	span->runnable_ns = spent[TASK_RUNNABLE];
	span->asleep_ns = spent[TASK_SLEEPING] + spent[TASK_BLOCKED];
	span->has_split = span->running_ns + span->runnable_ns + span->asleep_ns ==
			  span->end_ns - span->start_ns;
}

bool matcher_stop(struct matcher *matcher, const struct match_point *point, int64_t gap_end_ns,
		  struct span *span)
{
	const struct open_start *start = pop(matcher, point->key);
	struct open_interval begun = { start ? start->time_ns : 0, start != NULL };

	if (!pairing_end(matcher->pairing, &begun, point->time_ns, gap_end_ns) || !start)
		return false;
	if (start->suspended_since_ns != NOT_SUSPENDED) {
		matcher->pairing->without_end++;
		return false;
	}

	struct thread_clock now = read_clock(matcher, point);

	*span = (struct span){
		.name = start->name,
		.task = point->task,
		.start_tid = start->tid,
		.cpu = point->cpu,
		.start_ns = start->time_ns,
		.end_ns = point->time_ns,
		.suspended_ns = MIN(start->suspended_ns, point->time_ns - start->time_ns),
		.tag = start->tag,
	};
	split(matcher, &start->clock, &now, span);
	return true;
}

void matcher_suspend(struct matcher *matcher, const struct match_point *point)
{
	struct open_start *start = innermost(matcher, point->key);

	if (start && start->suspended_since_ns == NOT_SUSPENDED)
		start->suspended_since_ns = point->time_ns;
}

void matcher_resume(struct matcher *matcher, const struct match_point *point)
{
	struct open_start *start = innermost(matcher, point->key);

	if (start && start->suspended_since_ns != NOT_SUSPENDED) {
		start->suspended_ns += MAX(point->time_ns - start->suspended_since_ns, 0);
		start->suspended_since_ns = NOT_SUSPENDED;
	}
}

int64_t matcher_open_count(const struct matcher *matcher)
{
	return matcher->open;
}

static void retire(void *self, struct task *task)
{
	struct matcher *matcher = self;
	const struct thread_clock *clock = task_slot(task, matcher->clocks);

	for (size_t lane = 0; clock->key && lane < matcher->lanes; lane++)
		while (innermost(matcher, (struct match_key){ clock->key, lane }))
			matcher_abandon(matcher, (struct match_key){ clock->key, lane });
}

static void mark(void *self, struct string_table *strings)
{
	const struct map *open = &((struct matcher *)self)->innermost;

	for (size_t i = 0; i < open->capacity; i++)
		for (struct open_start *start = open->slots[i].value; start; start = start->outer)
			string_mark(strings, start->name);
}

static void free_chain(void *first)
{
	for (struct open_start *start = first, *outer; start; start = outer) {
		outer = start->outer;
		free(start);
	}
}

static void free_matcher(void *self)
{
	struct matcher *matcher = self;

	map_clear(&matcher->innermost, free_chain);
	free_chain(matcher->unused);
	free(matcher);
}

struct matcher *matcher_new(struct model *model, struct pairing *pairing, size_t lanes)
{
	struct matcher *matcher = xmalloc(sizeof(*matcher));

	*matcher = (struct matcher){
		.model = model,
		.pairing = pairing,
		.clocks = model_reserve(model, sizeof(struct thread_clock)),
		.lanes = lanes,
	};
	model_observe(model, &(struct observer){
				     .self = matcher,
				     .retire = retire,
				     .mark = mark,
				     .free = free_matcher,
			     });
	return matcher;
}
