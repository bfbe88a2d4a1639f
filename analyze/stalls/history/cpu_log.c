#include "analyze/stalls/history/cpu_log.h"

#include "analyze/model/subscriptions.h"
#include "analyze/trace/symbolizer.h"
#include "common/pattern.h"

enum {
	RECORDS_PER_CPU = 1 << 10,
	DESCRIPTION_WIDTH = 72,
};

/* A trigger may run before its event is written, or after. */
#define STACK_NEAR_NS (100 * NS_PER_US)

/* The outermost frame of an interrupt, on x86, arm64 and arm. */
#define INTERRUPT_ENTRIES                                                                          \
	"asm_sysvec_ asm_common_interrupt asm_fred_entrypoint apic_timer_interrupt ret_from_intr " \
	"el1h_64_irq el0t_64_irq el0t_32_irq el1_irq el0_irq __irq_svc __irq_usr"

struct entry {
	int64_t end_ns;
	union {
		const struct stack *stack;
		int idle_state;
	};
};

struct cpu_entries {
	struct time_ring idle_states, stacks;
};

struct cpu_log {
	struct model *model;
	struct ring_pool *pool;
	struct cpu_entries *cpus;
};

static struct entry *push(struct cpu_log *log, struct time_ring *ring)
{
	return time_ring_push(log->pool, ring, sizeof(struct entry), RECORDS_PER_CPU, NULL);
}

static void take_idle(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	struct cpu_log *log = context;
	uint64_t state;

	(void)task;
	if (event_number(event, "state", &state) && state < IDLE_STATES)
		*push(log, &log->cpus[event->cpu].idle_states) =
			(struct entry){ time_ns, .idle_state = (int)state };
}

/* That of a sleep names the thread that has just left. */
static void take_stack(void *context, int64_t time_ns, const struct event *event)
{
	struct cpu_log *log = context;
	const struct cpu *cpu = &log->model->cpus[event->cpu];

	if (event->tid == (cpu->current ? cpu->current->tid : 0))
		*push(log, &log->cpus[event->cpu].stacks) =
			(struct entry){ time_ns, .stack = event->stack };
}

static void free_log(void *context)
{
	struct cpu_log *log = context;

	for (int cpu = 0; cpu < log->model->cpu_limit; cpu++) {
		time_ring_free(log->pool, &log->cpus[cpu].idle_states, NULL);
		time_ring_free(log->pool, &log->cpus[cpu].stacks, NULL);
	}
	sparse_free(log->cpus, MAX_CPUS * sizeof(*log->cpus));
	free(log);
}

struct cpu_log *cpu_log_new(struct model *model, struct ring_pool *pool)
{
	struct cpu_log *log = xmalloc(sizeof(*log));

	*log = (struct cpu_log){ model, pool, sparse_new(MAX_CPUS * sizeof(*log->cpus)) };
	model_subscribe(model, "power/cpu_idle", take_idle, log);
	model_observe(model,
		      &(struct observer){ log, KIND(EVENT_STACK), take_stack, .free = free_log });
	return log;
}

int cpu_log_idle_state(const struct cpu_log *log, int cpu, int64_t since_ns, int64_t time_ns)
{
	const struct time_ring *ring = &log->cpus[cpu].idle_states;
	uint32_t after = time_ring_search(ring, sizeof(struct entry), time_ns - 1);
	const struct entry *latest = after ? time_ring_at(ring, sizeof(*latest), after - 1) : NULL;

	return latest && latest->end_ns >= since_ns ? latest->idle_state : IDLE_STATE_UNKNOWN;
}

static const char *function_at(const struct stack *stack, uint32_t depth)
{
	return frame_locate(stack->frames[depth]).name;
}

struct interrupted cpu_log_interrupted(const struct cpu_log *log, int cpu, int64_t time_ns)
{
	const struct time_ring *ring = &log->cpus[cpu].stacks;
	const struct entry *near = time_ring_after(ring, sizeof(*near), time_ns - 1);

	if (!near || near->end_ns > time_ns + STACK_NEAR_NS)
		near = time_ring_after(ring, sizeof(*near), time_ns - STACK_NEAR_NS);
	if (!near || near->end_ns > time_ns + STACK_NEAR_NS)
		return (struct interrupted){ 0 };

	const struct stack *stack = near->stack;
	uint32_t first = 0;

	while (first < stack->depth &&
	       !text_starts_with_any(function_at(stack, first), INTERRUPT_ENTRIES))
		first++;
	if (first == stack->depth)
		return (struct interrupted){ 0 };
	while (first < stack->depth &&
	       text_starts_with_any(function_at(stack, first), INTERRUPT_ENTRIES))
		first++;
	return (struct interrupted){ stack, first };
}

bool had_just_enabled_interrupts(struct interrupted code)
{
	const char *function =
		code.stack && !was_in_user_mode(code) ? function_at(code.stack, code.first) : "";

	return strstr(function, "unlock_irq") || strstr(function, "irq_restore") ||
	       strstr(function, "irq_enable") ||
	       text_starts_with_any(function, "finish_task_switch");
}

void describe_interrupted(struct interrupted code, struct bytes *out)
{
	size_t start = out->size;

	if (was_in_user_mode(code))
		bytes_puts(out, "user mode");
	for (uint32_t i = code.first;
	     i < code.stack->depth && out->size - start < DESCRIPTION_WIDTH; i++)
		bytes_printf(out, "%s%s", i > code.first ? " < " : "", function_at(code.stack, i));
}
