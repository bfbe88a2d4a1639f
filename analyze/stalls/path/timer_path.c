#include "analyze/stalls/path/timer_path.h"

#include "analyze/stalls/path/critical_path.h"

enum {
	/* A delay that is less than this part of a second's steal may only coincide with it. */
	STEAL_SHARE_DIVISOR = 4,
	MOST_SLICES = 64,
};

/* Waking takes this much longer than an idle state is said to, without anything being amiss. */
#define IDLE_EXIT_MARGIN_NS (200 * NS_PER_US)
/* An interrupt that comes within this was not held up. */
#define PROMPT_NS (50 * NS_PER_US)
/* The recorder reads the count of steal once a second. */
#define STEAL_IS_READ_NS (1500 * NS_PER_MS)

static void describe_delay(const struct segment *segment, struct bytes *out);

const struct segment_type segment_idle_exit = { .describe = describe_delay };
const struct segment_type segment_irqs_off = { .describe = describe_delay };
const struct segment_type segment_stolen = { .describe = describe_delay };
const struct segment_type segment_irqs_on = { .describe = describe_delay };
const struct segment_type segment_silent = { .describe = describe_delay };
const struct segment_type segment_timer_irq = { .describe = describe_delay };

static void describe_delay(const struct segment *segment, struct bytes *out)
{
	const struct segment_type *type = segment->type;

	bytes_printf(out, "CPU %d %s", segment->cpu,
		     type == &segment_idle_exit   ? "waking from idle"
		     : type == &segment_irqs_off  ? "with interrupts disabled"
		     : type == &segment_stolen    ? "taken by the hypervisor"
		     : type == &segment_timer_irq ? "taking the timer's interrupt"
						  : "silent");
	if (segment->label)
		bytes_printf(out, " (%s)", segment->label);
	if (segment->other.tid > 0) {
		bytes_puts(out, ", under ");
		describe_thread(&segment->other, out);
	}
}

bool steal_is_counted(const struct trace *trace, int cpu, int64_t start_ns, int64_t end_ns)
{
	int64_t stolen_ns = cpu_facts_stolen(&trace->cpu_facts, cpu, end_ns);

	return stolen_ns && stolen_ns >= (end_ns - start_ns) / 2 &&
	       end_ns - start_ns >= stolen_ns / STEAL_SHARE_DIVISOR;
}

static bool steal_is_ruled_out(const struct trace *trace, const struct segment *delay)
{
	const struct cpu_facts *facts = &trace->cpu_facts;

	return facts->hypervisor == HYPERVISOR_NONE ||
	       (facts->counts_steal && delay->end_ns < trace->end_ns - STEAL_IS_READ_NS &&
		segment_length(delay) / 2 - STEAL_UNIT_NS >
			cpu_facts_stolen(facts, delay->cpu, delay->end_ns));
}

/* An idle CPU takes interrupts, so it was slow to wake or it was not there. */
static const struct segment_type *
type_when_idle(struct walker *walker, const struct cpu_slice *idle, struct segment *delay)
{
	struct trace *trace = walker->model->trace;
	int number = cpu_log_idle_state(walker->cpu_log, delay->cpu, idle->start_ns, delay->end_ns);
	const struct idle_state *state = &trace->cpu_facts.idle_states[MAX(number, 0)];
	bool is_named = number >= 0 && state->name;
	bool fits_state =
		is_named && segment_length(delay) / 2 <= state->exit_ns + IDLE_EXIT_MARGIN_NS / 2;

	if (!fits_state && trace->cpu_facts.hypervisor == HYPERVISOR_PRESENT)
		return &segment_stolen;
	if (is_named && !fits_state)
		return &segment_irqs_on;

	char label[32];

	snprintf(label, sizeof(label), "state %d", number);
	delay->label = is_named ? state->name : number >= 0 ? trace_string(trace, label) : NULL;
	return &segment_idle_exit;
}

static const struct segment_type *type_when_busy(const struct walker *walker,
						 const struct segment *delay,
						 const struct timer_expiry *expiry)
{
	const struct trace *trace = walker->model->trace;
	struct interrupted code =
		cpu_log_interrupted(walker->cpu_log, delay->cpu, expiry->woken_ns);
	bool is_counted = steal_is_counted(trace, delay->cpu, delay->start_ns, delay->end_ns);

	if (was_in_user_mode(code))
		return trace->cpu_facts.hypervisor == HYPERVISOR_PRESENT ? &segment_stolen
									 : &segment_irqs_on;
	if (had_just_enabled_interrupts(code))
		return is_counted ? &segment_silent : &segment_irqs_off;
	return is_counted                         ? &segment_stolen
	       : steal_is_ruled_out(trace, delay) ? &segment_irqs_off
						  : &segment_silent;
}

/* A timer that expires in a softirq waits for whoever has the CPU, as a thread does. */
static void add_delay(struct walker *walker, const struct timer_expiry *expiry,
		      struct segment delay)
{
	uint32_t cursor = 0;

	for (int slices = 1; delay.start_ns < expiry->fired_ns;
	     delay.start_ns = delay.end_ns, slices++) {
		struct cpu_slice slice =
			history_of_cpu(walker->history, expiry->cpu, delay.start_ns, &cursor);
		const struct segment_type *type = &segment_unknown;

		delay.end_ns = slices < MOST_SLICES ? MIN(slice.end_ns, expiry->fired_ns)
						    : expiry->fired_ns;
		delay.label = NULL;
		delay.other = snapshot_of(model_find(walker->model, slice.tid));
		delay.other.prio = slice.prio;
		if (!slice.tid)
			type = type_when_idle(walker, &slice, &delay);
		else if (slice.tid > 0)
			type = expiry->in_softirq ? &segment_queued
						  : type_when_busy(walker, &delay, expiry);
		walker_add_on_cpu(walker, &delay, type);
	}
}

void timer_path_add(struct walker *walker, struct task *task, const struct timer_expiry *expiry)
{
	struct segment template =
		critical_path_template(walker, task, -1, expiry->due_ns, expiry->woken_ns);

	template.state = TASK_SLEEPING;
	template.cpu = expiry->cpu;
	if (expiry->fired_ns - expiry->due_ns > PROMPT_NS) {
		add_delay(walker, expiry, template);
		template.start_ns = expiry->fired_ns;
	}
	walker_add_on_cpu(walker, &template, &segment_timer_irq);
}
