/* A thread waited for a garbage collector's threads, which are known by their names. */
#include "analyze/model/spans/spans.h"
#include "analyze/stalls/causes/causes.h"
#include "common/pattern.h"

#define SAFEPOINT_THREAD "VM Thread"

/* Of HotSpot, OpenJ9, ART, .NET and Mono. The kernel keeps 15 bytes of a name. */
static const char *const prefixes[] = {
	SAFEPOINT_THREAD, "GC Thread#",  "GC task thread", "ParGC Thread",   "G1 Conc#",
	"G1 Main Marker", "ZDriver",     "ZWorker",        "XDriver",        "XWorker",
	"Shenandoah",     "GC Worker",   "GC Slave",       "HeapTaskDaemon", ".NET Server GC",
	".NET BGC",       "SGen worker",
};

bool is_collector(const struct thread_snapshot *thread)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (*thread->comm.text == *prefixes[i] &&
		    strncmp(thread->comm.text, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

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

static void *start(struct walker *walker)
{
	spans_listen(
		model_spans(walker->model), take_span,
		track_new(walker->tracks,
			  &(struct track_spec){ TRACK_THREAD, .states = ~STATE(TASK_RUNNABLE) }));
	return NULL;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	if (segment->type == &segment_collection)
		return true;
	blame->culprit = segment->thread;
	return segment->parent >= 0 &&
	       (segment->type == &segment_running || segment->type == &segment_unfollowed) &&
	       is_collector(&segment->thread);
}

static bool is_first_of_its_thread(const segment_list *path, const struct segment *segment)
{
	for (const struct segment *at = path->at; at < segment; at++)
		if (at->thread.tid == segment->thread.tid)
			return false;
	return true;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const segment_list *path = finding->path;
	const struct thread_snapshot *culprit = &finding->verdict->culprit;

	bytes_puts(&out->next_step, "read the collector's log (-Xlog:gc,safepoint in a JVM), and "
				    "size the heap or choose a concurrent collector");
	if (finding->main->type == &segment_collection) {
		bytes_printf(&out->verdict, "garbage collection: %s was ",
			     finding_subject(finding));
		describe_segment(finding->main, &out->verdict);
		return;
	}
	bytes_puts(&out->verdict, "garbage collection: it was paused by ");
	describe_thread(culprit, &out->verdict);
	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		if (is_collector(&at->thread) && at->thread.tid != culprit->tid &&
		    is_first_of_its_thread(path, at)) {
			bytes_puts(&out->verdict, ", ");
			describe_thread(&at->thread, &out->verdict);
		}
	}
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
	.describe = describe,
};
