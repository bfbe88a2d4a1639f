#include "record/paths/source.h"

#include <errno.h>
#include <sys/syscall.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/bpf/output.h"
#include "record/bpf/targets.h"
#include "record/config/profiles.h"
#include "record/ftrace/source.h"
#include "record/paths/shared.h"
#include "record/source/source_set.h"
#include "record/write/stream.h"

#define PAYLOAD_START offsetof(struct path_event, id)
#define PATH_START offsetof(struct path_event, path)

#ifndef SYS_open
#define SYS_open NO_CALL
#define SYS_creat NO_CALL
#endif
#ifndef SYS_openat2
#define SYS_openat2 NO_CALL
#endif

struct paths {
	const struct source_context *context;
	struct program program;
	char *failure;
	struct paths_shared *shared; /* NULL if it records nothing */
};

static int64_t drain(struct ring *ring, struct stream *stream, int64_t now_ns)
{
	struct output_ring *self = (struct output_ring *)ring;
	size_t unread = perf_ring_unread(&self->perf);
	const uint8_t *record;
	uint32_t size;

	while (stream->last_ns < now_ns && (record = output_ring_next(self, &size))) {
		struct path_event event;

		memcpy(&event, record, PATH_START);
		stream_add(stream, (int64_t)event.time_ns, record + PAYLOAD_START,
			   (uint32_t)event.path_at + event.path_size);
	}

	uint64_t lost = output_ring_take_loss(self, now_ns);

	if (lost)
		stream_gap(stream, lost, monotonic_ns());
	return (int64_t)unread;
}

static void close_ring(struct ring *ring)
{
	perf_ring_close(&((struct output_ring *)ring)->perf);
	free(ring);
}

static void *create(const struct source_context *context)
{
	if (!(context->options->profiles.bits & profiles_with(PROFILE_FILE_NAMES)))
		return NULL;

	struct paths *self = xcalloc(1, sizeof(*self));

	self->context = context;
	return self;
}

static bool is_needed(const struct paths *self)
{
	const struct ftrace *ftrace = self->context->sources->active.at[0].self;

	return ftrace->selection.lacks_paths;
}

static void load(void *source)
{
	struct paths *self = source;

	if (is_needed(self))
		self->failure = program_load(&self->program, PROGRAM_PATHS);
}

static char *set_up(struct paths *self, ring_list *rings)
{
	static const struct ring_ops ops = { drain, output_ring_final_loss, NULL, close_ring,
					     output_ring_level };
	const struct cpuset *cpus = self->context->recorded;
	struct program *program = &self->program;

	cpuset_for_each(cpu, cpus) {
		struct output_ring *ring = xcalloc(1, sizeof(*ring));
		bool ok =
			output_ring_open(ring, &ops, program, "paths", cpu, output_ring_size(cpus));

		*vector_push(rings) = &ring->ring;
		if (!ok)
			return xasprintf("the kernel refuses a perf event (%s)", strerror(errno));
	}
	if (!program_attach(program, "lrec_path_fork") || !program_attach(program, "lrec_path") ||
	    !(self->shared = program_memory(program, ".bss")))
		return xasprintf("cannot attach lrec's BPF program (%s)", strerror(errno));
	memcpy(self->shared->opens, (__s32[]){ SYS_open, SYS_creat }, sizeof(self->shared->opens));
	memcpy(self->shared->opens_at, (__s32[]){ SYS_openat, SYS_openat2 },
	       sizeof(self->shared->opens_at));
	return NULL;
}

/*
 * A tracepoint's hooks run in the order of their attaching. So a name follows its call's entry as
 * long as this source follows ftrace, here and in shed().
 */
static bool open_rings(void *source, ring_list *rings)
{
	struct paths *self = source;
	size_t others = rings->count;

	if (is_needed(self) && !self->failure)
		self->failure = set_up(self, rings);
	if (!self->failure)
		return true;
	log_warning(
		"files opened during the recording will have no names: this kernel has no event "
		"probes, and %s",
		self->failure);
	rings_close_from(rings, others);
	program_close(&self->program);
	return true;
}

static void describe(const void *source, struct bytes *header)
{
	const struct paths *self = source;
	char *format = xasprintf(
		"name: open\nID: %d\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n\n"
		"print fmt: \"path=%%s\", __get_str(path)\n",
		PATH_EVENT_ID);

	if (self->shared)
		note_add(header, "format", note_text("paths"), note_text(format));
	free(format);
}

static void add_targets(void *source)
{
	struct paths *self = source;

	if (self->shared && !self->shared->wanted.is_all)
		wanted_except_targets(&self->shared->wanted, self->context->targets);
}

static bool start(void *source)
{
	struct paths *self = source;

	if (!self->shared)
		return true;
	self->shared->wanted.is_all = !has_target(self->context->options);
	if (self->shared->wanted.is_all)
		wanted_except(&self->shared->wanted,
			      (uint32_t)kernel_id_of(self->context->targets->ids,
						     self->context->targets->recorder));
	/* The second time finds the children of processes that forked during the first. */
	add_targets(self);
	add_targets(self);
	self->shared->wanted.start_ns = (uint64_t)monotonic_ns();
	return true;
}

static void shed(void *source, unsigned parts, bool is_shed)
{
	struct paths *self = source;

	if (!self->shared || !(parts & DETAIL_CALLS))
		return;
	if (is_shed)
		program_detach(&self->program, "lrec_path");
	else
		program_attach(&self->program, "lrec_path");
}

static void stop(void *source)
{
	struct paths *self = source;

	if (self->shared)
		self->shared->wanted.start_ns = 0;
}

static void close_source(void *source, bool rings_in_use)
{
	struct paths *self = source;

	if (rings_in_use)
		return;
	program_close(&self->program);
	free(self->failure);
	free(self);
}

const struct source paths_source = {
	.name = "paths",
	.create = create,
	.load = load,
	.open_rings = open_rings,
	.describe = describe,
	.start = start,
	.add_targets = add_targets,
	.shed = shed,
	.stop = stop,
	.close = close_source,
};
