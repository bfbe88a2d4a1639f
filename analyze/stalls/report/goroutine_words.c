#include "analyze/stalls/report/goroutine_words.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/work/kinds.h"
#include "common/units.h"

/* "sync.(*Mutex).Lock < main.handle (shop.go:40)": the program's own place, and what it called. */
static void describe_wait(const place_list *places, struct bytes *out)
{
	size_t own = 0;

	while (own < places->count && !places->at[own].is_own)
		own++;
	if (own && own < places->count) {
		place_name(&places->at[own - 1], out);
		bytes_puts(out, " < ");
	}
	places_describe(places, 0, 0, out);
}

static void advise(const struct stall_group *group, struct code_lines *code, struct bytes *out)
{
	const struct verdict *verdict = &group->worst.verdict;
	const struct segment *main = &group->path.at[verdict->main_segment];
	const char *culprit = code->culprit_place.size ? bytes_text(&code->culprit_place) : NULL;

	if (verdict->cause == &cause_lock && group->worst.work.unfinished &&
	    !group->code.samples.kept.count)
		bytes_puts(out, "nothing released it: look for a deadlock or a missing Unlock");
	else if (verdict->cause == &cause_lock)
		bytes_printf(out, "shorten %s, or do it without the lock",
			     culprit ? culprit : "what its holder does");
	else if (verdict->cause == &cause_remote)
		advise_on_peer(verdict->resource, out);
	else if (main->queue)
		bytes_puts(out, "make the pool larger, or shorten what holds it");
	else if (main->class == WAIT_TIMER)
		bytes_puts(out, "shorten that sleep");
	else if (culprit)
		bytes_printf(out, "look at %s", culprit);
	else
		bytes_puts(out, "see what should end that wait; a long poll looks the same");
}

void describe_goroutines(const struct stall_group *group, struct code_lines *code,
			 struct explanation *out)
{
	const struct verdict *verdict = &group->worst.verdict;
	bool is_request = group->worst.work.kind == &work_request;

	bytes_printf(&out->verdict, "%s: %s waited in ", verdict->cause->name,
		     format_counted(group->code.goroutines, "goroutine").text);
	describe_wait(&code->all.at[0].places, &out->verdict);
	if (verdict->resource)
		bytes_printf(&out->verdict, ", for %s", verdict->resource);
	if (code->culprit_place.size) {
		bytes_printf(&out->verdict, ", while one %s %s",
			     group->code.samples.kept.count ? "ran" : "waited in",
			     bytes_text(&code->culprit_place));
		out->inferred = is_request ? "that the request waited there, and for that one, "
					     "from when each began and ended"
					   : "that the wait was for that one, from when each "
					     "began and ended";
	} else if (is_request) {
		out->inferred = "that the request waited there, from when each began and ended";
	}
	advise(group, code, &out->next_step);
}
