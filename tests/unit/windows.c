/* A random schedule is hidden but for random windows. Nothing that the model is sure of is false.
 */
#include "tests/support/unit.h"

#include "analyze/model/model.h"
#include "tests/support/random.h"

enum {
	CPUS = 2,
	THREADS = 7,
	STEPS = 3000,
	SHED_ALL = 7,
};

struct true_interval {
	uint8_t state;
	int16_t cpu;
	int32_t waker;
	int64_t start_ns, end_ns;
};

static struct {
	struct trace trace;
	struct model *model;
	uint64_t random;
	int64_t now_ns, shed_ns;
	bool is_shed;
	int32_t current[CPUS];
	VECTOR(struct true_interval) lives[THREADS + 1];
	int whole, shown; /* intervals that end in a window: those that were told, and all */
} run;

static struct true_interval *present(int32_t tid)
{
	return vector_end(&run.lives[tid]) - 1;
}

/* Between windows, some events still come while the recorder turns them off or on. */
static void take(struct event event)
{
	if (!run.is_shed || event.kind == EVENT_OTHER || !random_below(&run.random, 4))
		model_take_events(run.model, &(struct timed_event){ run.now_ns, &event }, 1);
}

static void visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	for (const struct field *field = event->raw; field->name; field++)
		visit(context, field);
}

static struct event_type detail = { "light", "detail", .visit_fields = visit_fields };
static struct event_type listed = { "light", "thread", .visit_fields = visit_fields };

#define NUMBER(name, value)                                                                        \
	{                                                                                          \
		name, FIELD_UNSIGNED, .number = (uint64_t)(value)                                  \
	}

static void cross_edge(void)
{
	run.is_shed = !run.is_shed;
	take((struct event){ .type = &detail,
			     .raw = (struct field[]){ NUMBER("since", run.now_ns),
						      NUMBER("shed", run.is_shed ? SHED_ALL : 0),
						      { 0 } } });
	for (int32_t tid = 1; !run.is_shed && tid <= THREADS; tid++)
		take((struct event){ .tid = tid,
				     .type = &listed,
				     .raw = (struct field[]){
					     NUMBER("since", present(tid)->start_ns),
					     NUMBER("state", present(tid)->state - TASK_RUNNING),
					     NUMBER("cpu", present(tid)->cpu),
					     { 0 } } });
}

static void change(int32_t tid, enum task_state state, int cpu)
{
	run.shown += !run.is_shed && run.lives[tid].count > 1;
	present(tid)->end_ns = run.now_ns;
	*vector_push(&run.lives[tid]) =
		(struct true_interval){ (uint8_t)state, (int16_t)cpu, 0, run.now_ns, INT64_MAX };
}

static void step(void)
{
	static const uint8_t states[] = { [LEAVES_RUNNABLE] = TASK_RUNNABLE,
					  [LEAVES_SLEEPING] = TASK_SLEEPING,
					  [LEAVES_STOPPED] = TASK_SLEEPING,
					  [LEAVES_BLOCKED] = TASK_BLOCKED };
	int32_t tid = 1 + (int32_t)random_below(&run.random, THREADS);
	int16_t cpu = (int16_t)random_below(&run.random, CPUS);
	int32_t current = run.current[cpu];
	uint8_t leaving = (uint8_t)random_below(&run.random, ARRAY_SIZE(states));

	if (present(tid)->state > TASK_RUNNABLE) {
		present(tid)->waker = current;
		change(tid, TASK_RUNNABLE, cpu);
		take((struct event){ EVENT_WAKEUP, CONTEXT_TASK, cpu, current, &listed,
				     .wakeup = { tid, cpu } });
		return;
	}
	tid = present(tid)->state == TASK_RUNNABLE ? tid : 0;
	leaving = leaving == LEAVES_STOPPED ? LEAVES_SLEEPING : leaving;
	if (current)
		change(current, states[leaving], cpu);
	if (tid)
		change(tid, TASK_RUNNING, cpu);
	if (current || tid)
		take((struct event){ EVENT_SWITCH, CONTEXT_TASK, cpu, current, &listed,
				     .sched_switch = { current, tid, .leaving = leaving } });
	run.current[cpu] = tid;
}

/* Only an edge may cut one short, and only a run. */
static void check(void *context, const struct interval *told)
{
	const struct true_interval *truth = present(told->task->tid);

	(void)context;
	if (told->damaged || told->state == TASK_UNKNOWN || told->end_ns == told->start_ns)
		return;
	while (truth->start_ns > told->start_ns)
		truth--;
	assert_int_equal(told->state, truth->state);
	assert_true(told->end_ns == truth->end_ns ||
		    (told->state == TASK_RUNNING && told->end_ns < truth->end_ns));
	assert_true(told->start_ns == truth->start_ns || told->state == TASK_RUNNING);
	if (told->state > TASK_RUNNABLE && truth->waker)
		assert_int_equal(told->wake.id, truth->waker);
	run.whole += told->end_ns == truth->end_ns && truth->start_ns;
}

static void hide_windows(uint64_t seed)
{
	memset(&run, 0, sizeof(run));
	run.random = seed;
	trace_init(&run.trace, "test");
	run.trace.start_ns = 0;
	trace_add_type(&run.trace, &detail);
	trace_add_type(&run.trace, &listed);
	run.model = model_new(&run.trace);
	model_follow_windows(run.model);
	model_observe(run.model, &(struct observer){ .interval = check });
	for (int32_t tid = 1; tid <= THREADS; tid++)
		*vector_push(&run.lives[tid]) =
			(struct true_interval){ TASK_SLEEPING, .end_ns = INT64_MAX };
	for (int i = 0; i < STEPS; i++) {
		int64_t pause_ns = (2 + random_below(&run.random, 20)) * NS_PER_MS;

		run.now_ns += pause_ns;
		run.shed_ns += run.is_shed ? pause_ns : 0;
		if (i > 100 && !random_below(&run.random, 2 + (uint32_t)seed))
			cross_edge();
		else
			step();
	}
	assert_int_equal(trace_detail_ns(&run.trace, 0, run.now_ns), run.now_ns - run.shed_ns);
	assert_int_equal(run.model->holes.count, 0);
	assert_int_equal(run.whole, run.shown);
	model_free(run.model);
	trace_free(&run.trace);
	for (int32_t tid = 1; tid <= THREADS; tid++)
		free(run.lives[tid].at);
}

static void what_ends_in_a_window_is_whole_and_nothing_is_made_up(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 100; seed++)
		hide_windows(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_ends_in_a_window_is_whole_and_nothing_is_made_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
