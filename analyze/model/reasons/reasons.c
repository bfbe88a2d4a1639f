#include "analyze/model/reasons/reasons.h"

#include "analyze/model/reasons/builtin_rules.h"
#include "analyze/trace/symbolizer.h"
#include "common/pattern.h"

enum {
	FUNCTIONS_IN_LABEL = 3
};

/* What the rules say about one function. */
struct function {
	const char *name;
	bool is_scheduler;
	const struct wait_rule *wait;
	const struct activity_rule *activity;
	const char *user_label;
	int user_priority;
};

struct reasons {
	struct trace *trace;
	struct map by_name;  /* owns the functions */
	struct map by_frame; /* the same, under the names that stacks have for them */
	struct reason **by_stack;
	size_t capacity;
	struct reason without_stack, idle, stopped;
};

/* "__x64_sys_read", "__se_compat_sys_read" and "__do_sys_read" are all "sys_read". */
static const char *skip_syscall_wrapper(const char *name)
{
	static const char *const wrappers[] = {
		"__x64_",   "__ia32_", "__x32_",     "__arm64_", "__riscv_",
		"__s390x_", "__s390_", "__powerpc_", "__se_",    "__do_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		if (!text_starts_with(name, wrappers[i]))
			continue;

		const char *rest = name + strlen(wrappers[i]);

		rest += text_starts_with(rest, "compat_") ? strlen("compat_") : 0;
		return text_starts_with(rest, "sys_") ? rest : name;
	}
	return name;
}

/* NAME ends at a compiler's suffix (".isra.0"), an offset, a module, or the next name in a list. */
static struct function *function_named(struct reasons *reasons, const char *name)
{
	name = skip_syscall_wrapper(name + (*name == '.'));
	name = trace_intern(reasons->trace, name, strcspn(name, ".+ "));

	struct function *function = map_get(&reasons->by_name, (uintptr_t)name, 0);

	if (!function) {
		function = xcalloc(1, sizeof(*function));
		function->name = name;
		map_put(&reasons->by_name, (uintptr_t)name, 0, function);
	}
	return function;
}

static const struct function *function_of_frame(struct reasons *reasons, const char *frame)
{
	struct function *function = map_get(&reasons->by_frame, (uintptr_t)frame, 0);

	if (!function) {
		function = function_named(reasons, frame);
		map_put(&reasons->by_frame, (uintptr_t)frame, 0, function);
	}
	return function;
}

static const char *next_in_list(const char *name)
{
	const char *space = strchr(name, ' ');

	return space ? space + 1 : NULL;
}

struct reasons *reasons_new(struct trace *trace)
{
	struct reasons *reasons = xcalloc(1, sizeof(*reasons));

	reasons->trace = trace;
	for (const char *name = scheduler_functions; name; name = next_in_list(name))
		function_named(reasons, name)->is_scheduler = true;
	for (const struct wait_rule *rule = wait_rules; rule->label; rule++)
		for (const char *name = rule->functions; name; name = next_in_list(name))
			function_named(reasons, name)->wait = rule;
	for (const struct activity_rule *rule = activity_rules; rule->label; rule++)
		for (const char *name = rule->functions; name; name = next_in_list(name))
			function_named(reasons, name)->activity = rule;
	reasons->without_stack.label = trace_string(trace, "unknown (no stack)");
	reasons->idle = (struct reason){
		.label = trace_string(trace, function_named(reasons, "kthread")->wait->label),
		.matched = true,
		.class = WAIT_IDLE_KERNEL_THREAD,
	};
	reasons->stopped = (struct reason){
		.label =
			trace_string(trace, function_named(reasons, "do_signal_stop")->wait->label),
		.matched = true,
		.class = WAIT_STOPPED,
	};
	return reasons;
}

void reasons_free(struct reasons *reasons)
{
	if (!reasons)
		return;
	for (size_t i = 0; i < reasons->capacity; i++)
		free(reasons->by_stack[i]);
	free(reasons->by_stack);
	map_clear(&reasons->by_frame, NULL);
	map_clear(&reasons->by_name, free);
	free(reasons);
}

static void free_shared(void *reasons)
{
	reasons_free(reasons);
}

static void *create_shared(struct model *model)
{
	struct reasons *reasons = reasons_new(model->trace);

	model_observe(model, &(struct observer){ .self = reasons, .free = free_shared });
	return reasons;
}

struct reasons *model_reasons(struct model *model)
{
	return model_tracker(model, create_shared);
}

void reasons_add_rule(struct reasons *reasons, int priority, const char *function,
		      const char *label)
{
	struct function *known = function_named(reasons, function);

	if (!known->user_label) {
		known->user_label = trace_string(reasons->trace, label);
		known->user_priority = priority;
	}
}

/* A stack with its frames looked up. */
struct call_chain {
	const struct function *at[MAX_STACK_DEPTH];
	const struct stack *stack;
	uint32_t depth;
	uint32_t sleeper; /* the frame that called the scheduler; may be `depth` */
};

/* Whatever comes before the scheduler's first frame belongs to the tracer. */
static uint32_t find_sleeper(const struct call_chain *chain)
{
	uint32_t frame = 0;

	while (frame < chain->depth && !chain->at[frame]->is_scheduler)
		frame++;
	if (frame == chain->depth)
		frame = 0;
	while (frame < chain->depth &&
	       (chain->at[frame]->is_scheduler || strstr(chain->at[frame]->name, "_sched_switch")))
		frame++;
	return frame;
}

/* The frame whose rule wins, or `depth`. */
static uint32_t find_wait(const struct call_chain *chain)
{
	uint32_t best = chain->depth;

	for (uint32_t i = 0; i < chain->depth; i++) {
		const struct wait_rule *rule = chain->at[i]->wait;

		if (rule && (rule->rank != RANK_SLEEPER || i == chain->sleeper) &&
		    (best == chain->depth || rule->rank > chain->at[best]->wait->rank))
			best = i;
	}
	return best;
}

/* An activity without a rule is named after the system call. */
static struct activity_rule find_activity(const struct call_chain *chain)
{
	for (uint32_t i = chain->sleeper; i < chain->depth; i++) {
		if (chain->at[i]->activity)
			return *chain->at[i]->activity;
		if (text_starts_with(chain->at[i]->name, "sys_"))
			return (struct activity_rule){ .label = chain->at[i]->name +
								strlen("sys_") };
	}
	return (struct activity_rule){ 0 };
}

static const char *find_user_label(const struct call_chain *chain)
{
	const struct function *best = NULL;

	for (uint32_t i = 0; i < chain->depth; i++)
		if (chain->at[i]->user_label &&
		    (!best || chain->at[i]->user_priority > best->user_priority))
			best = chain->at[i];
	return best ? best->user_label : NULL;
}

static bool names_caller(const struct wait_rule *rule)
{
	return rule && rule->label[strlen(rule->label) - 1] == ' ';
}

static void describe_wait(const struct call_chain *chain, uint32_t frame, struct reason *reason,
			  struct bytes *label)
{
	const struct wait_rule *rule = chain->at[frame]->wait;
	struct activity_rule activity = find_activity(chain);
	/* The others speak for themselves: "reading a pipe". */
	bool is_lock = rule->class == WAIT_LOCK || rule->class == WAIT_FILE_LOCK;
	bool is_incidental = rule->class == WAIT_BLOCK_IO || is_lock ||
			     rule->class == WAIT_FROZEN || rule->class == WAIT_MEMORY ||
			     rule->class == WAIT_OTHER;

	reason->matched = true;
	reason->class = activity.is_memory && is_incidental && !is_lock ? WAIT_MEMORY : rule->class;
	if (activity.label && is_incidental)
		bytes_printf(label, "%s: ", activity.label);
	bytes_puts(label, rule->label);
	if (!names_caller(rule))
		return;
	while (frame + 1 < chain->depth && names_caller(chain->at[frame]->wait))
		frame++;
	bytes_puts(label, chain->at[frame]->name);
}

static void describe_unmatched(const struct call_chain *chain, struct reason *reason,
			       struct bytes *label)
{
	bool has_symbols = false;

	for (uint32_t i = chain->sleeper; i < chain->depth; i++)
		has_symbols |= frame_locate(chain->stack->frames[i]).has_function;
	if (!has_symbols) {
		bytes_puts(label, "unknown (no symbols)");
		return;
	}
	if (find_activity(chain).is_memory)
		reason->class = WAIT_MEMORY;
	for (uint32_t i = 0; i < MIN(reason->depth, FUNCTIONS_IN_LABEL); i++)
		bytes_printf(label, "%s%s", i ? " " : "[", chain->at[chain->sleeper + i]->name);
	bytes_puts(label, "]");
}

static struct reason *work_out(struct reasons *reasons, const struct stack *stack)
{
	struct call_chain chain = { .stack = stack, .depth = stack->depth };
	struct reason *reason = xcalloc(1, sizeof(*reason) + stack->depth * sizeof(const char *));
	const char **names = (const char **)(reason + 1);
	struct bytes label = { 0 };

	for (uint32_t i = 0; i < stack->depth; i++) {
		names[i] = frame_locate(stack->frames[i]).name;
		chain.at[i] = function_of_frame(reasons, names[i]);
	}
	chain.sleeper = find_sleeper(&chain);
	reason->frames = names + chain.sleeper;
	reason->depth = stack->depth - chain.sleeper;

	uint32_t frame = find_wait(&chain);
	const char *user_label = find_user_label(&chain);

	if (frame < chain.depth) {
		describe_wait(&chain, frame, reason, &label);
	} else if (reason->depth > 1 && strcmp(chain.at[chain.sleeper + 1]->name, "kthread") == 0) {
		/* Any kernel thread that sleeps in its main function is waiting for work. */
		reason->matched = true;
		reason->class = reasons->idle.class;
		bytes_puts(&label, reasons->idle.label);
	} else {
		describe_unmatched(&chain, reason, &label);
	}
	reason->matched |= user_label != NULL;
	reason->label = user_label ? user_label : trace_string(reasons->trace, bytes_text(&label));
	bytes_free(&label);
	return reason;
}

const struct reason *reasons_of_stack(struct reasons *reasons, const struct stack *stack)
{
	if (!stack || !stack->depth)
		return &reasons->without_stack;
	stack = stack_by_function(reasons->trace, stack);
	if (unlikely(stack->id >= reasons->capacity))
		reasons->by_stack = array_reserve(reasons->by_stack, &reasons->capacity,
						  (size_t)stack->id + 1, sizeof(struct reason *));
	if (unlikely(!reasons->by_stack[stack->id]))
		reasons->by_stack[stack->id] = work_out(reasons, stack);
	return reasons->by_stack[stack->id];
}

/* The recorder takes no stack of a kernel thread that is idle or parked. */
const struct reason *reasons_of_sleep(struct reasons *reasons, const struct interval *sleep)
{
	if (sleep->stopped && reasons_of_stack(reasons, sleep->stack)->class != WAIT_STOPPED)
		return &reasons->stopped;
	if (!sleep->stack && sleep->state == TASK_SLEEPING && sleep->task->kernel_thread &&
	    (reasons->trace->kinds & KIND(EVENT_STACK)))
		return &reasons->idle;
	return reasons_of_stack(reasons, sleep->stack);
}

const char *wait_class_name(enum wait_class class)
{
	static const char *const names[WAIT_CLASSES] = {
		[WAIT_OTHER] = "other",
		[WAIT_FUTEX] = "futex",
		[WAIT_PI_FUTEX] = "pi_futex",
		[WAIT_LOCK] = "lock",
		[WAIT_BLOCK_IO] = "block_io",
		[WAIT_MEMORY] = "memory",
		[WAIT_TIMER] = "timer",
		[WAIT_POLL] = "poll",
		[WAIT_PIPE] = "pipe",
		[WAIT_SOCKET] = "socket",
		[WAIT_ACCEPT] = "accept",
		[WAIT_TERMINAL] = "terminal",
		[WAIT_CHILD] = "child",
		[WAIT_SIGNAL] = "signal",
		[WAIT_IDLE_KERNEL_THREAD] = "idle",
		[WAIT_FILE_LOCK] = "lock",
		[WAIT_FULL_PIPE] = "pipe",
		[WAIT_FULL_SOCKET] = "socket",
		[WAIT_STOPPED] = "signal",
		[WAIT_FROZEN] = "other",
	};

	return names[class];
}
