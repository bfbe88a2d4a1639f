#include "analyze/replay/pass.h"

#include "analyze/trace/advice.h"
#include "common/log.h"

void *pass_state_new(const struct pass *pass)
{
	void *state = xcalloc(1, pass->size);

	return pass->defaults ? memcpy(state, pass->defaults, pass->size) : state;
}

void pass_state_free(const struct pass *pass, void *state)
{
	if (pass->free)
		pass->free(state);
	free(state);
}

static bool is_missing(const struct need *need, const void *state, const struct trace *trace)
{
	return need->kinds && !(need->kinds & trace->kinds) &&
	       !(need->unless && ((const bool *)state)[need->unless]);
}

kind_set pass_needed_kinds(const struct pass *pass)
{
	kind_set kinds = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pass->needs); i++)
		kinds |= pass->needs[i].kinds;
	return kinds;
}

bool pass_has_needs(const struct pass *pass, const void *state, const struct trace *trace)
{
	for (size_t i = 0; i < ARRAY_SIZE(pass->needs); i++)
		if (is_missing(&pass->needs[i], state, trace))
			return false;
	return true;
}

bool pass_check_needs(const struct pass *pass, const void *state, const struct trace *trace)
{
	struct bytes missing = { 0 };
	const struct need *last = NULL;

	for (const struct need *need = pass->needs; need < pass->needs + ARRAY_SIZE(pass->needs);
	     need++) {
		if (is_missing(need, state, trace)) {
			bytes_printf(&missing, "%s%s", last ? ", and no " : "", need->events);
			last = need;
		}
	}
	if (last) {
		char *profiles = xasprintf("sched,%s", last->profile);
		char *advice = advice_on_recording(
			trace, strcmp(last->profile, "sched") != 0 ? profiles : "sched");

		log_error("%s has no %s events, which '%s' needs%s. Record them with: %s",
			  trace->path, bytes_text(&missing), pass->name,
			  last->unless ? " without --preempted" : "", advice);
		free(advice);
		free(profiles);
	}
	bytes_free(&missing);
	return !last;
}
