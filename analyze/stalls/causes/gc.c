/* A garbage collector, known by its threads or its functions, kept a thread from its work. */
#include "analyze/model/spans/spans.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/causes/vm_operation.h"
#include "common/pattern.h"

/* Parts of the paths of those run-time systems. */
static const char *const libraries[] = { "/libjvm.", "/libj9", "/libart", "/libcoreclr.", "mono" };
/* Parts of symbols. These collectors run in any thread. */
static const char *const functions[] = {
	"runtime.gcBgMarkWorker",
	"runtime.gcAssistAlloc",
	"runtime.gcDrain",
	"runtime.bgsweep",
	"4Heap14CollectGarbage", /* V8 */
	"gc_collect_main",       /* CPython */
	"gc_collect_cycles",     /* PHP */
	"garbage_collect",       /* Ruby, Erlang and .NET */
	"luaC_fullgc",
	"GC_try_to_collect", /* Boehm */
};

enum {
	/* A process is collecting while about a third of its samples are, as Go's limit is half. */
	SAMPLE_CREDIT = 2,
	MOST_CREDIT = 8,
	PROCESSES = 256,
};

/* What the user stacks show of a process. */
struct runtime {
	int32_t pid;
	bool has_library;
	int credit;
	int64_t since_ns, until_ns; /* its latest collection */
};

struct collections {
	struct walker *walker;
	struct track *track; /* by process */
	struct runtime by_pid[PROCESSES];
};

static void describe_segment(const struct segment *segment, struct bytes *out)
{
	bytes_puts(out, segment->state == TASK_RUNNING ? "collecting garbage"
						       : "waiting for a collection");
}

static const struct segment_type segment_collection = { describe_segment, .ignores_cpu = true };

/* ART marks a wait for a collection, and one that an allocating thread has to make itself. */
static bool is_collection(const char *span)
{
	static const char *const names[] = { "GC: Wait For Completion*", "WaitForGcToComplete*",
					     "Alloc *GC" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (*span == *names[i] && pattern_matches(names[i], span))
			return true;
	return false;
}

static void take_span(void *track, const struct span *span)
{
	struct thread_snapshot thread = snapshot_of(is_collection(span->name) ? span->task : NULL);

	if (thread.tid <= 0 || is_collector(&thread))
		return;
	track_open(track, span->task, -1,
		   (struct episode){ span->end_ns, span->start_ns, &segment_collection,
				     .victim = thread.tid });
	track_close(track, span->task, -1, span->end_ns);
}

static bool has_any(const char *text, const char *const *parts, size_t count)
{
	while (text && count)
		if (strstr(text, parts[--count]))
			return true;
	return false;
}

static bool collects(const struct code_stack *stack)
{
	for (uint32_t i = stack->kernel_depth; i < stack->depth; i++)
		if (has_any(stack->frames[i]->location.name, functions, ARRAY_SIZE(functions)))
			return true;
	return false;
}

static void take_sample(struct collections *self, struct runtime *runtime, const struct task *task,
			const struct code_stack *sample)
{
	int64_t period_ns = self->walker->model->trace->code.sample_period_ns;
	bool is_collecting = collects(sample);

	if (runtime->credit && (sample->end_ns - runtime->until_ns > MOST_CREDIT * period_ns ||
				(!is_collecting && !--runtime->credit))) {
		track_close(self->track, task, -1, runtime->until_ns);
		runtime->credit = 0;
	}
	if (!is_collecting)
		return;
	if (!runtime->credit)
		runtime->since_ns = MAX(sample->end_ns - period_ns / 2, runtime->until_ns);
	runtime->credit = MIN(runtime->credit + SAMPLE_CREDIT, MOST_CREDIT);
	runtime->until_ns = sample->end_ns + period_ns / 2;
	track_open(self->track, task, -1,
		   (struct episode){ runtime->until_ns, .start_ns = runtime->since_ns });
}

static void take_stack(void *context, struct code_stack *stack)
{
	struct collections *self = context;
	const struct task *task = model_find(self->walker->model, stack->tid);

	if (!task)
		return;

	struct runtime *runtime = &self->by_pid[task->process->pid % PROCESSES];

	if (runtime->pid != task->process->pid)
		*runtime = (struct runtime){ .pid = task->process->pid };
	for (uint32_t i = stack->kernel_depth; i < stack->depth && !runtime->has_library; i++)
		if (i == stack->kernel_depth ||
		    stack->frames[i]->module != stack->frames[i - 1]->module)
			runtime->has_library = has_any(stack->frames[i]->module->path, libraries,
						       ARRAY_SIZE(libraries));
	if (stack->role == CODE_SAMPLE)
		take_sample(self, runtime, task, stack);
}

static uint64_t process_of(const struct task *task)
{
	return (uint64_t)task->process->pid;
}

static void *start(struct walker *walker)
{
	struct collections *self = xcalloc(1, sizeof(*self));

	self->walker = walker;
	self->track = track_new(walker->tracks,
				&(struct track_spec){ TRACK_GROUP, .group_of = process_of });
	model_observe(walker->model, &(struct observer){ self, .free = free });
	if (walker->code_log)
		code_log_listen(walker->code_log, take_stack, self);
	spans_listen(
		model_spans(walker->model), take_span,
		track_new(walker->tracks,
			  &(struct track_spec){ TRACK_THREAD, .states = ~STATE(TASK_RUNNABLE) }));
	return self;
}

/* A name alone does not overrule a known mutex, or stacks that show another kind of program. */
static bool is_awaited_collector(const struct collections *self, const segment_list *path,
				 const struct segment *segment)
{
	int32_t pid = pid_or_tid(segment->thread.pid, segment->thread.tid);
	const struct runtime *runtime = &self->by_pid[pid % PROCESSES];

	if (segment->parent < 0 || !is_collector(&segment->thread) ||
	    (segment->type != &segment_running && segment->type != &segment_unfollowed))
		return false;
	return runtime->pid == pid ? runtime->has_library
				   : !is_surely_lock(segment_parent(path, segment));
}

static void count_sample(void *balance, struct code_stack *sample)
{
	*(int *)balance += collects(sample) ? 1 : -1;
}

/* Its process was collecting, and the thread ran no other code and waited for nothing else. */
static bool is_during_collection(const struct collections *self, const struct segment *segment)
{
	const struct task *task = model_find(self->walker->model, segment->thread.tid);
	int balance = 0;

	if (!task || !segment->in_work || !segment->type->is_own ||
	    segment->state == TASK_BLOCKED || segment->awaited == AWAITED_PEER ||
	    segment->class == WAIT_TIMER ||
	    track_covered_ns(self->track, task, segment->start_ns, segment->end_ns) * 2 <
		    segment_length(segment))
		return false;
	if (segment->type == &segment_running)
		code_log_visit(self->walker->code_log, CODE_SAMPLE, task->tid, segment->start_ns,
			       segment->end_ns, count_sample, &balance);
	return balance >= 0;
}

/* Mono, D and Boehm's collector stop the world with one signal, and resume it with another. */
static const struct segment *stop_above(const segment_list *path, const struct segment *segment)
{
	const struct segment *link = link_above(path, segment, WAIT_CLASS(WAIT_SIGNAL));

	return link && link->in_work && link->parent < 0 && link->thread.pid != TID_UNKNOWN &&
			       link->other.pid == link->thread.pid
		       ? link
		       : NULL;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	if (segment->type == &segment_collection)
		return true;
	blame->culprit = segment->thread;
	return is_awaited_collector(self, path, segment) ||
	       (segment->type->is_own && stop_above(path, segment)) ||
	       is_during_collection(self, segment);
}

static bool is_first_of_its_thread(const segment_list *path, const struct segment *segment)
{
	for (const struct segment *at = path->at; at < segment; at++)
		if (at->thread.tid == segment->thread.tid)
			return false;
	return true;
}

/* A pause ends once, though a thread may be woken twice for it. */
static bool has_several_pauses(const segment_list *path, int32_t collector)
{
	int ends = 0;

	for (const struct segment *at = path->at; at < vector_end(path); at++)
		ends += at->type == &segment_link && at->other.tid == collector &&
			segment_length(at) >= NS_PER_MS;
	return ends > 2;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const segment_list *path = finding->path;
	const struct thread_snapshot *culprit = &finding->verdict->culprit;

	if (!is_collector(culprit) && stop_above(path, finding->main)) {
		bytes_puts(&out->verdict, "garbage collection: it was paused by ");
		describe_thread(culprit, &out->verdict);
		out->inferred =
			"a collection, as it waited in mid-work for another thread's signal";
		bytes_puts(&out->next_step, "allocate less, or give the heap more room");
		return;
	}
	if (culprit->tid > 0 && !is_collector(culprit)) {
		bytes_puts(&out->verdict, "garbage collection: its process was collecting");
		out->inferred = "a collection, from the code that its threads ran";
		bytes_puts(&out->next_step, "allocate less, or give the heap more room (GOMEMLIMIT "
					    "and GOGC in Go, --max-old-space-size in Node)");
		return;
	}
	bytes_puts(&out->next_step, "read the collector's log (-Xlog:gc,safepoint in a JVM), and "
				    "size the heap or choose a concurrent collector");
	if (finding->main->type == &segment_collection) {
		bytes_printf(&out->verdict, "garbage collection: %s was ",
			     finding_subject(finding));
		describe_segment(finding->main, &out->verdict);
		return;
	}

	struct vm_operation operation = vm_operation_noted(finding->verdict);

	bytes_puts(&out->verdict, "garbage collection: it was paused ");
	if (strcmp(culprit->comm.text, SAFEPOINT_THREAD) == 0 &&
	    has_several_pauses(path, culprit->tid))
		bytes_puts(&out->verdict, "several times ");
	if (operation.collects)
		bytes_printf(&out->verdict, "for %s, ", operation.name);
	bytes_puts(&out->verdict, "by ");
	describe_thread(culprit, &out->verdict);
	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		if (is_collector(&at->thread) && at->thread.tid != culprit->tid &&
		    is_first_of_its_thread(path, at)) {
			bytes_puts(&out->verdict, ", ");
			describe_thread(&at->thread, &out->verdict);
		}
	}
	if (operation.collects)
		return;
	out->inferred =
		strcmp(culprit->comm.text, SAFEPOINT_THREAD) == 0
			? "a collection, from the thread's name; it also runs other safepoints"
			: "a collection, from the threads' names";
}

const struct cause cause_gc = {
	.name = "gc",
	.doing = "collecting garbage",
	.is_imposed = true,
	.title = "Garbage collection",
	.meaning = "The run-time system paused it to collect garbage.",
	.is_process_wide = true,
	.start = start,
	.android_advice =
		"allocate less there; Android Studio's memory profiler shows what is allocated",
	.claim = claim,
	.refine = vm_operation_note,
	.describe = describe,
};
