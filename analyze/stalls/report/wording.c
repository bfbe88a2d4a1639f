#include "analyze/stalls/report/wording.h"

#include "analyze/model/process_details.h"
#include "analyze/stalls/services.h"
#include "common/units.h"

static void write_work(const struct candidate *wait, struct bytes *out)
{
	if (wait->kind == STALL_TIMER)
		bytes_puts(out, " late for its timer");
	if (wait->kind == STALL_TURN)
		bytes_puts(out, " over one turn of its event loop");
	if (wait->kind == STALL_FRAME)
		bytes_puts(out, " over a frame");
	if (!candidate_is_request(wait))
		return;
	bytes_puts(out, wait->kind == STALL_CALL ? " for a call" : " over a request");
	if (wait->kind == STALL_REQUEST && *wait->peer.text)
		bytes_printf(out, " from %s", wait->peer.text);
	else if (wait->service->address)
		bytes_printf(out, " to %s", wait->service->address);
}

/* What a group's `out_of` counts. */
static const char *counted_by(const struct candidate *wait)
{
	if (wait->span)
		return "spans";
	if (candidate_is_request(wait))
		return "requests";
	if (wait->kind == STALL_FRAME)
		return "frames";
	return candidate_awaits_cpu(wait) ? "waits for a CPU" : "waits there";
}

static void write_headline(const struct stall_group *group, int64_t origin_ns, struct bytes *out)
{
	static const char *const verbs[] = {
		[STALL_RUNNABLE] = "waited for a CPU",
		[STALL_TIMER] = "ran",
		[STALL_BLOCKED] = "blocked",
		[STALL_HELD_UP] = "was held up",
		[STALL_LOCK] = "blocked",
		[STALL_SPAN] = "took",
		[STALL_REQUEST] = "took",
		[STALL_CALL] = "waited",
		[STALL_TURN] = "took",
		[STALL_FRAME] = "took",
		[STALL_ASKED_FOR] = "waited",
		[STALL_LIKELY_LOCK] = "blocked",
		[STALL_SLOW_ANSWER] = "waited",
	};
	const struct candidate *wait = &group->worst.wait;
	struct short_text start = format_seconds(wait->start_ns - origin_ns);
	int to_microseconds = (int)strlen(start.text) - 3;

	if (wait->span)
		bytes_printf(out, "'%s' in ", wait->span);
	describe_thread(&group->worst.victim, out);
	bytes_printf(out, " %s %s%s", verbs[wait->kind], wait->unfinished ? "at least " : "",
		     format_duration(candidate_length(wait)).text);
	write_work(wait, out);
	bytes_printf(out, " at %.*s", to_microseconds, start.text);
	if (group->out_of > 1)
		bytes_printf(out, ", %s of %s %s", format_count(group->occurrences).text,
			     format_count(group->out_of).text, counted_by(wait));
	else if (group->occurrences > 1)
		bytes_printf(out, ", %s times", format_count(group->occurrences).text);
}

static void write_evidence(const struct stall_group *group, struct explanation *explanation,
			   struct bytes *out)
{
	const struct stall *stall = &group->worst;

	bytes_printf(out, "%s: %.0f%% of the stall",
		     stall->rests_on_doubted_waker ? "seemingly" : "observed",
		     100.0 * (double)stall->verdict.cause_ns /
			     (double)candidate_length(&stall->wait));
	if (stall->wait.kind == STALL_REQUEST && group->beside_worst)
		bytes_printf(out, "; %s waited too",
			     format_counted(group->beside_worst, "other request").text);
	if (stall->wait.kind == STALL_REQUEST && group->bursts > 1)
		bytes_printf(out, "; it happened %s times, about %s apart",
			     format_count(group->bursts).text,
			     format_duration((group->burst_start_ns - group->first_ns) /
					     (group->bursts - 1))
				     .text);
	if (stall->wait.kind == STALL_FRAME)
		bytes_printf(out, "; a frame has %s",
			     format_duration(stall->wait.frame.budget_ns).text);
	if (group->usual_ns && candidate_is_work(&stall->wait))
		bytes_printf(out, "; the usual time is %s", format_duration(group->usual_ns).text);
	else if (group->usual_ns && group->occurrences * 2 < group->out_of)
		bytes_printf(out, "; it usually waits about %s there",
			     format_duration(group->usual_ns).text);
	bytes_puts(out, bytes_text(&explanation->observed));
	if (explanation->inferred)
		bytes_printf(out, "; inferred: %s", explanation->inferred);
	if (explanation->is_guess)
		bytes_puts(out, "; the cause is a guess");
}

/* A title that is only the program's name or path adds nothing. */
static void write_origin(const struct thread_snapshot *thread, const struct origin *origin,
			 bool with_parent, struct bytes *out)
{
	struct bytes facts = { 0 }, cgroup = { 0 };

	if (origin->title && strchr(origin->title, ' '))
		bytes_printf(&facts, ", last seen as \"%s\"", origin->title);
	if (with_parent && origin->parent.tid > LAST_ROOT_PID && !origin->parent.is_lrec)
		bytes_printf(&facts, ", under %s (%d)", thread_name(&origin->parent),
			     origin->parent.tid);
	if (describe_cgroup(origin->cgroup, &cgroup))
		bytes_printf(&facts, ", in %s", bytes_text(&cgroup));
	if (facts.size)
		bytes_printf(out, "%s%s (%d) was%s", out->size ? "; " : "", thread_name(thread),
			     thread->tid, bytes_text(&facts) + 1);
	bytes_free(&facts);
	bytes_free(&cgroup);
}

static void write_who(const struct stall *stall, struct bytes *out)
{
	const struct thread_snapshot *culprit = &stall->verdict.culprit;

	write_origin(&stall->victim, &stall->victim_origin, !stall->wait.is_target, out);
	if (pid_or_tid(culprit->pid, culprit->tid) !=
	    pid_or_tid(stall->victim.pid, stall->victim.tid))
		write_origin(culprit, &stall->culprit_origin, true, out);
}

static const char *kind_name(const struct candidate *wait)
{
	if (wait->unfinished)
		return "hang";
	if (candidate_is_request(wait))
		return "request";
	if (wait->kind == STALL_TIMER)
		return "timer";
	if (wait->kind == STALL_FRAME)
		return "frame";
	return wait->kind == STALL_TURN ? "run" : wait->kind == STALL_SPAN ? "span" : "wait";
}

struct wording wording_of(struct trace *trace, const struct stall_group *group,
			  struct code_lines *code, int64_t origin_ns)
{
	const struct verdict *verdict = &group->worst.verdict;
	struct finding finding = { trace,
				   &group->path,
				   verdict,
				   &group->path.at[verdict->main_segment],
				   code->culprit_place.size ? bytes_text(&code->culprit_place)
							    : NULL,
				   code->activity };
	struct explanation explanation = { 0 };

	verdict->cause->describe(&finding, &explanation);
	if (trace->is_android && verdict->cause->android_advice) {
		explanation.next_step.size = 0;
		bytes_puts(&explanation.next_step, verdict->cause->android_advice);
	}
	if (group->worst.rests_on_doubted_waker) {
		explanation.inferred =
			"the waker, which this trace cannot tell from an interrupt that hit it";
		explanation.is_guess = true;
	}
	if (!explanation.inferred && group->worst.wait.kind == STALL_SLOW_ANSWER)
		explanation.inferred = "that it was waiting for an answer";

	struct wording wording = {
		.verdict = explanation.verdict,
		.next_step = explanation.next_step,
		.kind = kind_name(&group->worst.wait),
		.confidence = explanation.is_guess   ? "guess"
			      : explanation.inferred ? "inferred"
						     : "observed",
	};

	write_headline(group, origin_ns, &wording.headline);
	write_evidence(group, &explanation, &wording.evidence);
	write_who(&group->worst, &wording.who);
	bytes_free(&explanation.observed);
	return wording;
}

void wording_free(struct wording *wording)
{
	bytes_free(&wording->headline);
	bytes_free(&wording->verdict);
	bytes_free(&wording->evidence);
	bytes_free(&wording->next_step);
	bytes_free(&wording->who);
}
