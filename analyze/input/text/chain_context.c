#include "analyze/input/text/chain_context.h"

#include "common/pattern.h"

/* Each is the start of a function's name. */
static const char softirqs[] = "__do_softirq handle_softirqs __softirqentry_text_start";
static const char interrupts[] =
	"hrtimer_interrupt handle_irq_event "
	/* x86, from Linux 5.8 and before */
	"sysvec_ asm_sysvec_ fred_sysvec_ common_interrupt asm_common_interrupt do_IRQ "
	"ret_from_intr smp_apic_timer_interrupt smp_call_function_interrupt "
	"smp_call_function_single_interrupt smp_irq_work_interrupt smp_reschedule_interrupt "
	/* ARM and RISC-V */
	"gic_handle_irq el1_interrupt el0_interrupt el1_irq el0_irq __irq_svc __irq_usr "
	"handle_riscv_irq";
/* A thread also does work of its own on its way back from an interrupt, such as exiting. */
static const char threads[] = "do_syscall_64 entry_SYSCALL el0_svc ret_from_fork irqentry_exit "
			      "exit_to_user_mode prepare_exit_to_usermode do_notify_resume";

enum context chain_context(const struct frames *frames)
{
	bool in_softirq = false;

	for (size_t i = 0; i < frames->count; i++) {
		const struct frame *frame = frames->at[i];

		if (frame->module || !frame->location.has_function)
			continue;
		in_softirq |= text_starts_with_any(frame->location.name, softirqs);
		if (text_starts_with_any(frame->location.name, interrupts))
			return in_softirq ? CONTEXT_SOFTIRQ : CONTEXT_HARDIRQ;
		/* A softirq that a thread runs may be for its own packet, or for anyone's. */
		if (text_starts_with_any(frame->location.name, threads))
			return in_softirq ? CONTEXT_UNKNOWN : CONTEXT_TASK;
	}
	return CONTEXT_UNKNOWN;
}
