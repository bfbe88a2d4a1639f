/* A timer's interrupt came late, and no hypervisor is known to be the reason. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/timer_path.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct segment_type *type = segment->type;

	(void)self, (void)path;
	if (type == &segment_irqs_off)
		blame->culprit = segment->other;
	return type == &segment_irqs_off || type == &segment_idle_exit ||
	       type == &segment_irqs_on || type == &segment_silent || type == &segment_timer_irq;
}

void note_interrupted(const struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment], *last = main;

	/* The wakeup ends the sleep, or began the wait for the CPU. */
	while (last + 1 < vector_end(&walker->path) && last[1].state == TASK_SLEEPING &&
	       last->state == TASK_SLEEPING)
		last++;
	if (main->other.tid > 0)
		verdict->interrupted = cpu_log_interrupted(
			walker->cpu_log, main->cpu,
			main->state == TASK_SLEEPING
				? last->end_ns
				: history_of_task(walker->history,
						  model_find(walker->model, main->thread.tid),
						  main->start_ns)
					  .start_ns);
}

void describe_interrupted_code(const struct finding *finding, struct explanation *out)
{
	if (!finding->verdict->interrupted.stack)
		return;
	bytes_printf(&out->observed, "; the interrupt found %s in ",
		     thread_name(&finding->main->other));
	describe_interrupted(finding->verdict->interrupted, &out->observed);
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	(void)self;
	note_interrupted(walker, verdict);
}

static void describe_idle_exit(const struct segment *main, struct explanation *out)
{
	bytes_puts(&out->verdict, "was slow to wake from idle");
	if (main->label)
		bytes_printf(&out->verdict, " (%s)", main->label);
	out->is_guess = !main->label;
	bytes_puts(&out->next_step,
		   "keep it out of deep idle states: hold /dev/cpu_dma_latency open at 0, or run "
		   "'cpupower idle-set -D 0'");
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;
	bool is_bare = finding->trace->cpu_facts.hypervisor == HYPERVISOR_NONE;

	bytes_printf(&out->verdict, "late timer: CPU %d ", main->cpu);
	describe_interrupted_code(finding, out);
	if (main->type == &segment_idle_exit) {
		describe_idle_exit(main, out);
	} else if (main->type == &segment_irqs_off) {
		bytes_puts(&out->verdict, "had interrupts disabled, under ");
		describe_thread(&main->other, &out->verdict);
		out->inferred = "that they were disabled, and not the firmware at work";
		bytes_printf(&out->next_step,
			     "keep %s off CPU %d, or look at what it does in the kernel",
			     thread_name(&main->other), main->cpu);
	} else if (main->type == &segment_irqs_on) {
		bytes_printf(&out->verdict, "went silent with interrupts enabled: %s",
			     is_bare ? "the firmware had it"
				     : "a hypervisor or the firmware had it");
		out->inferred = "that, since the kernel did not run";
		bytes_puts(&out->next_step,
			   "count SMIs with turbostat, and measure with hwlatdetect");
	} else if (main->type == &segment_silent) {
		bytes_puts(&out->verdict,
			   "went silent: disabled interrupts or steal, one or the other");
		out->is_guess = true;
		bytes_puts(&out->next_step,
			   "give the virtual CPU a core of its own; what remains is the kernel's");
	} else {
		bytes_puts(&out->verdict, "took that long over the interrupt");
		bytes_puts(&out->next_step,
			   "'lrec analyze events' shows which other timers expired with it");
	}
}

const struct cause cause_late_timer = {
	.name = "late_timer",
	.doing = "keeping a timer late",
	.is_imposed = true,
	.title = "Late timer",
	.meaning = "Its timer was due, but the interrupt came late.",
	.is_external = true,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
