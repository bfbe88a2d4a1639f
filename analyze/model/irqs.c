/* Hard and soft interrupts on each CPU. */
#include "analyze/model/internal.h"

const char *softirq_name(int32_t vector)
{
	static const char *const names[] = {
		"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
		"IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU",
	};

	return vector >= 0 && (size_t)vector < ARRAY_SIZE(names) ? names[vector] : NULL;
}

static void emit(const struct model *model, const struct irq_interval *interval)
{
	listeners_call(&model->irq_listeners, interval);
}

static void take_exit(struct model *model, int64_t time_ns, const struct event *event, bool soft)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	struct open_interval *begun = soft ? &cpu->softirq : &cpu->hardirq;
	int32_t number = event->irq.number;

	/* The end of another: a demultiplexing handler's entry was replaced by its child's. */
	if (number != (soft ? cpu->softirq_vector : cpu->hardirq_number)) {
		model->irq_pairing.without_end += begun->open;
		begun->open = false;
	}
	if (pairing_end(&model->irq_pairing, begun, time_ns, cpu->gap_end_ns))
		emit(model, &(struct irq_interval){
				    .start_ns = begun->start_ns,
				    .end_ns = time_ns,
				    .raised_ns = soft ? cpu->softirq_raised_ns : -1,
				    .soft = soft,
				    .cpu = event->cpu,
				    .number = number,
				    .name = soft ? softirq_name(number) : cpu->hardirq_name,
			    });
}

static void take_softirq_entry(struct model *model, int64_t time_ns, const struct event *event)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	struct open_interval *raises = model->raises[event->cpu].by_vector;
	uint32_t vector = (uint32_t)event->irq.number;

	pairing_begin(&model->irq_pairing, &cpu->softirq, time_ns);
	cpu->softirq_vector = event->irq.number;
	cpu->softirq_raised_ns = -1;
	cpu->softirq_sender = 0;
	if (vector == NET_RX_SOFTIRQ) {
		cpu->softirq_sender = cpu->pending_sender;
		cpu->pending_sender = 0;
	}
	if (vector < SOFTIRQ_VECTORS && raises[vector].open &&
	    pairing_end(&model->irq_pairing, &raises[vector], time_ns, cpu->gap_end_ns))
		cpu->softirq_raised_ns = raises[vector].start_ns;
}

void irqs_take_event(struct model *model, int64_t time_ns, const struct event *event)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	struct open_interval *raises = model->raises[event->cpu].by_vector;
	uint32_t vector = (uint32_t)event->irq.number;

	switch (event->kind) {
	case EVENT_IRQ_ENTRY:
		pairing_begin(&model->irq_pairing, &cpu->hardirq, time_ns);
		cpu->hardirq_number = event->irq.number;
		cpu->hardirq_name = event->irq.name;
		/* On ARM, the CPU's own timer has a number, as has the one that stands in while it
		 * is powered down. */
		cpu->hardirq_is_timer = event->irq.number >= 0 && event->irq.name &&
					(strcmp(event->irq.name, "arch_timer") == 0 ||
					 strcmp(event->irq.name, "arch_mem_timer") == 0);
		model->shows_timer_interrupts |=
			cpu->hardirq_is_timer || event->irq.number == IRQ_LOCAL_TIMER;
		break;
	case EVENT_SOFTIRQ_RAISE:
		if (vector == NET_RX_SOFTIRQ)
			cpu->pending_sender = event->context == CONTEXT_TASK ? event->tid : 0;
		/* Further raises before the entry collapse into the first. */
		if (vector < SOFTIRQ_VECTORS && !raises[vector].open)
			raises[vector] = (struct open_interval){ time_ns, true };
		break;
	case EVENT_SOFTIRQ_ENTRY:
		take_softirq_entry(model, time_ns, event);
		break;
	default:
		take_exit(model, time_ns, event, event->kind == EVENT_SOFTIRQ_EXIT);
	}
}
