#include "analyze/stalls/path/segment.h"

#include "analyze/stalls/history/history.h"
#include "common/units.h"

bool segment_is_set_aside(const struct segment *segment)
{
	return segment->type == &segment_set_aside || segment->awaited == AWAITED_CLIENT;
}

struct comm program_of(const struct model *model, const struct thread_snapshot *thread)
{
	const struct task *leader =
		thread->pid != thread->tid ? model_find(model, thread->pid) : NULL;

	return leader && *leader->comm.text ? leader->comm : thread->comm;
}

const char *thread_name(const struct thread_snapshot *thread)
{
	return thread->comm.text[0] ? thread->comm.text : "an unnamed thread";
}

/* The trace does not tell SCHED_FIFO from SCHED_RR, so both are "RT". */
void describe_thread(const struct thread_snapshot *thread, struct bytes *out)
{
	bytes_printf(out, "%s (%d", thread_name(thread), thread->tid);
	if (thread->is_lrec)
		bytes_puts(out, ", lrec itself");
	else if (thread->prio >= DEADLINE_PRIO && thread->prio != NICE_0_PRIO)
		bytes_printf(out, ", %s", format_prio(thread->prio, " ").text);
	bytes_puts(out, ")");
}

static void describe_unknown(const struct segment *segment, struct bytes *out)
{
	(void)segment;
	bytes_puts(out, "the trace does not say");
}

static void describe_running(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "on CPU %d", segment->cpu);
}

static void describe_unfollowed(const struct segment *segment, struct bytes *out)
{
	(void)segment;
	bytes_puts(out, "in short steps, which are not followed further");
}

static void describe_cpu(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "CPU %d ", segment->cpu);
	if (segment->other.tid == TID_UNKNOWN) {
		bytes_puts(out, "idle");
		return;
	}
	bytes_puts(out, segment->one_of_many ? "held by many, such as " : "held by ");
	describe_thread(&segment->other, out);
}

static const char *sleep_reason(const struct segment *segment)
{
	return segment->label ? segment->label : "no stack";
}

static void describe_sleep(const struct segment *segment, struct bytes *out)
{
	const struct wake *wake = &segment->wake;

	bytes_printf(out, "%s%s", segment->is_goroutine ? "a goroutine " : "",
		     sleep_reason(segment));
	if (segment->awaited == AWAITED_CLIENT)
		bytes_puts(out, ", for a client");
	if (segment->class == WAIT_TIMER || wake->source == WAKE_TASK || segment->awaited ||
	    segment->class == WAIT_FILE_LOCK || segment->is_goroutine)
		return;
	if (wake->source == WAKE_UNSEEN)
		bytes_puts(out, ", no wakeup seen");
	else if (wake->source == WAKE_SOFTIRQ && softirq_name(wake->id))
		bytes_printf(out, ", woken by softirq %s", softirq_name(wake->id));
	else if (wake->source == WAKE_SOFTIRQ)
		bytes_puts(out, ", woken by a softirq");
	else if (wake->id >= 0)
		bytes_printf(out, ", woken by interrupt %d", wake->id);
	else
		bytes_puts(out, wake->id == IRQ_LOCAL_TIMER ? ", woken by a timer"
							    : ", woken by an interrupt");
}

static void describe_link(const struct segment *segment, struct bytes *out)
{
	bool ended_it = segment->wake.source == WAKE_TASK && segment->wake.id == segment->other.tid;

	bytes_printf(out, "%s, %s ", sleep_reason(segment), ended_it ? "woken by" : "behind");
	describe_thread(&segment->other, out);
}

static void describe_unborn(const struct segment *segment, struct bytes *out)
{
	bytes_puts(out, "not yet started by ");
	describe_thread(&segment->other, out);
}

static void describe_handed_on(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "%s ",
		     segment->is_unanswered ? "a call, left unanswered by"
		     : segment->awaited     ? "a call, answered by"
					    : "a job, done by");
	describe_thread(&segment->other, out);
}

static void describe_set_aside(const struct segment *segment, struct bytes *out)
{
	if (segment->is_goroutine)
		describe_sleep(segment, out);
	else
		bytes_puts(out, "the request was set aside, while the event loop went on");
}

static void describe_calls(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "%s to %s", format_counted(segment->steps, "call").text,
		     segment->resource ? segment->resource : "a peer");
}

static void describe_lost(const struct segment *segment, struct bytes *out)
{
	bytes_printf(out, "until the last of %s",
		     format_counted(segment->steps, "retransmit").text);
}

static void describe_dropped(const struct segment *segment, struct bytes *out)
{
	(void)segment;
	bytes_puts(out, "the client waited to send its SYN again");
}

static void describe_unsent(const struct segment *segment, struct bytes *out)
{
	(void)segment;
	bytes_puts(out, "the socket waited for an acknowledgement");
}

const struct segment_type segment_unsent = { describe_unsent, .ignores_cpu = true };
const struct segment_type segment_calls = { describe_calls, .is_own = true, .ignores_cpu = true };
const struct segment_type segment_lost = { describe_lost, .ignores_cpu = true };
const struct segment_type segment_dropped = { describe_dropped, .ignores_cpu = true };
const struct segment_type segment_handed_on = { describe_handed_on, .has_children = true,
						.ignores_cpu = true };
const struct segment_type segment_set_aside = { describe_set_aside, .is_own = true,
						.ignores_cpu = true };
const struct segment_type segment_deadlock = { describe_link, .ignores_cpu = true };
const struct segment_type segment_unknown = { .describe = describe_unknown };
const struct segment_type segment_running = { describe_running, .is_own = true };
const struct segment_type segment_unfollowed = { describe_unfollowed, .is_own = true };
const struct segment_type segment_queued = { .describe = describe_cpu };
const struct segment_type segment_slow_wake = { .describe = describe_cpu };
const struct segment_type segment_sleep = { describe_sleep, .is_own = true, .ignores_cpu = true };
const struct segment_type segment_link = { describe_link, .has_children = true,
					   .ignores_cpu = true };
const struct segment_type segment_unborn = { describe_unborn, .has_children = true,
					     .ignores_cpu = true };
