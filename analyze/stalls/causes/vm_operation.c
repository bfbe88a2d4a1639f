#include "analyze/stalls/causes/vm_operation.h"

#include <fnmatch.h>
#include <stdio.h>

#include "analyze/stalls/causes/causes.h"
#include "analyze/symbols/demangle.h"
#include "common/pattern.h"

#define EVALUATOR "_ZN12VM_Operation8evaluateEv"

struct search {
	int64_t start_ns, end_ns, period_ns;
	const char *symbol; /* one that has most of the time keeps the lead */
	int64_t lead_ns;
};

static void vote(void *context, struct code_stack *stack)
{
	struct search *search = context;
	int64_t ns = stack->role == CODE_SAMPLE ? search->period_ns
						: MIN(stack->end_ns, search->end_ns) -
							  MAX(stack->start_ns, search->start_ns);

	for (uint32_t i = stack->kernel_depth + 1; i < stack->depth; i++) {
		const char *symbol = stack->frames[i - 1]->location.name;

		if (!symbol || !text_starts_with_any(stack->frames[i]->location.name, EVALUATOR))
			continue;
		search->lead_ns += search->symbol && strcmp(symbol, search->symbol) == 0 ? ns : -ns;
		if (search->lead_ns < 0) {
			search->symbol = symbol;
			search->lead_ns = -search->lead_ns;
		}
		return;
	}
}

/* An operation that ends in a call leaves only that function on the stack. */
static struct vm_operation operation_named(const char *symbol)
{
	static const char *const collections[] = { "*[Cc]ollect*", "*Scavenge*", "*Heap::*",
						   "*G1*",         "*CMS*",      "*GC",
						   "*GC[!_]*",     "[XZ][A-Z]*", "*Shenandoah*" };
	struct vm_operation operation = { 0 };
	char *function = demangle(symbol);
	const char *name = function ? function : symbol, *end = strstr(name, "::doit");

	name += text_starts_with_any(name, "VM_") ? strlen("VM_") : 0;
	snprintf(operation.name, sizeof(operation.name), "%.*s",
		 (int)((end ? end : strchrnul(name, '(')) - name), name);
	for (size_t i = 0; i < ARRAY_SIZE(collections); i++)
		operation.collects |= fnmatch(collections[i], operation.name, 0) == 0;
	free(function);
	return operation;
}

static bool is_safepoint_thread(const struct segment *segment)
{
	return strcmp(segment->thread.comm.text, SAFEPOINT_THREAD) == 0;
}

/* If that thread slept while the collector's did its work, the path has it only after them. */
static const struct segment *conductor_of(const segment_list *path, const struct segment *worker)
{
	for (const struct segment *at = worker; at; at = segment_parent(path, at))
		if (is_safepoint_thread(at))
			return at;
	if (!is_collector(&worker->thread))
		return NULL;
	for (size_t i = path->count; i-- > 0;)
		if (is_safepoint_thread(&path->at[i]) &&
		    path->at[i].thread.pid == worker->thread.pid)
			return &path->at[i];
	return NULL;
}

struct vm_operation vm_operation_of(const struct walker *walker, const segment_list *path,
				    const struct segment *segment)
{
	int64_t period_ns = walker->model->trace->code.sample_period_ns;
	struct search search = { segment->start_ns, segment->end_ns, .period_ns = period_ns };

	segment = conductor_of(path, segment);
	if (segment && walker->code_log) {
		code_log_visit(walker->code_log, CODE_SAMPLE, segment->thread.tid,
			       search.start_ns - period_ns, search.end_ns + period_ns, vote,
			       &search);
		code_log_visit(walker->code_log, CODE_WAIT, segment->thread.tid, search.start_ns,
			       search.end_ns, vote, &search);
	}
	return search.symbol ? operation_named(search.symbol) : (struct vm_operation){ 0 };
}

void vm_operation_note(void *self, struct walker *walker, struct verdict *verdict)
{
	struct vm_operation operation =
		vm_operation_of(walker, &walker->path, &walker->path.at[verdict->main_segment]);

	(void)self;
	_Static_assert(sizeof(operation) <= sizeof(verdict->detail), "it must fit");
	memcpy(verdict->detail, &operation, sizeof(operation));
}

struct vm_operation vm_operation_noted(const struct verdict *verdict)
{
	struct vm_operation operation;

	memcpy(&operation, verdict->detail, sizeof(operation));
	return operation;
}
