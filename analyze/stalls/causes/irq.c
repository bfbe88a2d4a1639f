/* The CPU was serving interrupts, in bursts of them or in the threads that do so. */
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/causes/causes.h"

/* Interrupts this close together are one burst. */
#define BURST_PAUSE_NS (20 * NS_PER_US)
#define SHORTEST_BURST_NS (100 * NS_PER_US)
/* One this long ends its burst at once: this CPU may not take another for a long time. */
#define LONG_INTERRUPT_NS NS_PER_MS

struct burst {
	struct episode episode; /* named after its longest interrupt */
	int64_t longest_ns;
};

struct bursts {
	const struct model *model;
	struct track *track;
	struct burst *by_cpu;
};

static void describe_source(const struct segment *segment, struct bytes *out);

static void describe_segment(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "CPU %d in ", segment->cpu);
	describe_source(segment, out);
}

static const struct segment_type segment_hardirq = { .describe = describe_segment };
static const struct segment_type segment_softirq = { .describe = describe_segment };
static const struct segment_type segment_ipi = { .describe = describe_segment };
static const struct segment_type segment_nmi = { .describe = describe_segment };

static void describe_source(const struct segment *segment, struct bytes *out)
{
	bytes_puts(out, segment->type == &segment_softirq ? "softirq"
			: segment->type == &segment_ipi   ? "IPI"
			: segment->type == &segment_nmi   ? "NMI"
							  : "interrupt");
	if (segment->label)
		bytes_printf(out, " %s", segment->label);
}

static bool is_notable(const struct burst *burst)
{
	return burst->episode.end_ns - burst->episode.start_ns >= SHORTEST_BURST_NS;
}

static void end_burst(struct bursts *bursts, int cpu)
{
	struct burst *burst = &bursts->by_cpu[cpu];

	if (is_notable(burst))
		track_close(bursts->track, NULL, cpu, burst->episode.end_ns);
	*burst = (struct burst){ 0 };
}

static void take_irq(void *context, const struct irq_interval *irq)
{
	struct bursts *bursts = context;
	struct burst *burst = &bursts->by_cpu[irq->cpu];
	struct episode *episode = &burst->episode;
	const struct cpu *cpu = &bursts->model->cpus[irq->cpu];
	int32_t victim = cpu->current ? cpu->current->tid : 0;
	int64_t duration_ns = irq->end_ns - irq->start_ns;

	if (!episode->type || irq->start_ns - episode->end_ns > BURST_PAUSE_NS ||
	    victim != episode->victim) {
		end_burst(bursts, irq->cpu);
		*burst = (struct burst){ { .start_ns = irq->start_ns, .victim = victim }, -1 };
	}
	/* A softirq ends after the hard interrupts within it. */
	episode->start_ns = MIN(episode->start_ns, irq->start_ns);
	episode->end_ns = irq->end_ns;
	if (duration_ns > burst->longest_ns) {
		burst->longest_ns = duration_ns;
		episode->label = irq->name;
		episode->type = irq->soft                ? &segment_softirq
				: irq->number == IRQ_IPI ? &segment_ipi
				: irq->number == IRQ_NMI ? &segment_nmi
							 : &segment_hardirq;
	}
	if (is_notable(burst))
		track_open(bursts->track, NULL, irq->cpu, *episode);
	if (duration_ns >= LONG_INTERRUPT_NS && !cpu->softirq.open)
		end_burst(bursts, irq->cpu);
}

/* It is told at its end, as "perf_event_nmi_handler() delta_ns: 2500 handled: 1". */
static void take_nmi(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	struct bursts *bursts = context;
	struct bytes text = { 0 };

	(void)task;
	event_describe(event, &text);

	const char *words = bytes_text(&text), *length = strstr(words, "delta_ns: ");
	int64_t length_ns = length ? strtoll(length + strlen("delta_ns: "), NULL, 10) : 0;

	if (length_ns > 0 && length_ns <= time_ns)
		take_irq(bursts,
			 &(struct irq_interval){ time_ns - length_ns, time_ns, .cpu = event->cpu,
						 .number = IRQ_NMI,
						 .name = trace_intern(bursts->model->trace, words,
								      strcspn(words, "( ")) });
	bytes_free(&text);
}

static void free_bursts(void *context)
{
	struct bursts *bursts = context;

	sparse_free(bursts->by_cpu, MAX_CPUS * sizeof(*bursts->by_cpu));
	free(bursts);
}

static void *start(struct walker *walker)
{
	struct bursts *bursts = xcalloc(1, sizeof(*bursts));

	bursts->model = walker->model;
	bursts->track = track_new(
		walker->tracks, &(struct track_spec){ TRACK_CPU, .states = STATE(TASK_RUNNING) |
									   STATE(TASK_RUNNABLE) |
									   STATE(TASK_SLEEPING) });
	model_subscribe(walker->model, "nmi/nmi_handler", take_nmi, bursts);
	bursts->by_cpu = sparse_new(MAX_CPUS * sizeof(*bursts->by_cpu));
	model_observe(walker->model,
		      &(struct observer){ .self = bursts, .irq = take_irq, .free = free_bursts });
	return bursts;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	if (segment->type == &segment_queued && comm_serves_interrupts(&segment->other.comm)) {
		blame_cpu_holder(segment, blame);
		return true;
	}
	return segment->type->describe == describe_segment;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;

	bytes_printf(&out->verdict, "interrupts: CPU %d was busy with ", main->cpu);
	if (main->type == &segment_queued)
		describe_thread(&finding->verdict->culprit, &out->verdict);
	else
		describe_source(main, &out->verdict);
	if (main->type == &segment_nmi) {
		bytes_puts(&out->next_step,
			   "stop what raises it, such as perf or kernel.nmi_watchdog");
		return;
	}
	bytes_printf(&out->next_step,
		     "move the interrupt or the thread off CPU %d; 'lrec analyze irq --top' lists "
		     "the longest",
		     main->cpu);
}

const struct cause cause_irq = {
	.name = "irq",
	.doing = "interrupted",
	.is_imposed = true,
	.is_noise = true,
	.title = "Interrupts",
	.meaning = "Its CPU was busy with interrupts.",
	.need = { KIND(EVENT_IRQ_ENTRY), "interrupts", .profile = "irq" },
	.is_external = true,
	.start = start,
	.android_advice = "the interrupt belongs to a driver; tell the device's maker",
	.claim = claim,
	.describe = describe,
};
