#include "record/ftrace/source.h"

#include <errno.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/config/profiles.h"
#include "record/ftrace/cleanup.h"
#include "record/ftrace/ring_setup.h"
#include "record/system/files.h"

static void *create(const struct source_context *context)
{
	struct ftrace *self = xmalloc(sizeof(*self));

	*self = (struct ftrace){ .context = context,
				 .lock_fd = -1,
				 .rings.payload_layouts = &self->payload_layouts };
	return self;
}

static bool check(void *source)
{
	struct ftrace *self = source;

	return tracefs_ready() && selection_make(&self->selection, self->context->options);
}

/* A new instance inherits the options of the top-level one. */
static bool make_instance(struct ftrace *self, enum scope scope)
{
	static const char *const options[][2] = {
		{ "options/overwrite", "1" },      { "options/markers", "1" },
		{ "options/record-cmd", "0" },     { "options/stacktrace", "0" },
		{ "options/userstacktrace", "0" },
	};
	struct tracefs_instance *instance = instance_create(&self->tag, scope, &self->lock_fd);

	self->instances[scope] = instance;
	if (!instance || !instance_set(instance, "tracing_on", "0"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (tracefs_file_exists(instance, options[i][0]) &&
		    !instance_set(instance, options[i][0], options[i][1]))
			return false;
	return true;
}

static bool prepare(void *source)
{
	struct ftrace *self = source;

	cleanup_dead_recorders();
	self->tag = tag_new();
	return cleanup_process_start(&self->cleanup_process, &self->tag) &&
	       make_instance(self, SCOPE_SYSTEM) &&
	       selection_add_probes(&self->selection, &self->tag) &&
	       (!selection_uses(&self->selection, SCOPE_TARGET) ||
		make_instance(self, SCOPE_TARGET));
}

static bool set_trigger(struct tracefs_instance *instance, const struct selected_event *event)
{
	char *file = xasprintf("events/%s/%s/trigger", event->system, event->name);
	bool ok = instance_set(instance, file, event->trigger);

	free(file);
	return ok;
}

static bool enable_event(const struct ftrace *self, const struct selected_event *event)
{
	struct tracefs_instance *instance = self->instances[event->scope];

	if (event->filter &&
	    !event_file_write(instance, event->system, event->name, "filter", event->filter)) {
		char *reason = instance_refusal(instance, errno);

		log_error(
			"bad filter '%s' for %s:%s: %s. Its fields are in %s/events/%s/%s/format.",
			event->filter, event->system, event->name, reason, tracefs_tracing_dir(),
			event->system, event->name);
		free(reason);
		return false;
	}
	if (!event_file_write(instance, event->system, event->name, "enable", "1"))
		return fail("the kernel refuses to enable %s:%s: %s", event->system, event->name,
			    strerror(errno));
	return !event->trigger || set_trigger(instance, event);
}

/* The kernel lowers the limit to the most that it can do. */
static bool set_path_limit(struct ftrace *self, bool copies_paths)
{
	static const char file[] = "syscall_user_buf_size";
	struct tracefs_instance *instance = self->instances[SCOPE_TARGET];

	if (!instance || !tracefs_file_exists(instance, file))
		return true;
	if (!instance_set(instance, file, copies_paths ? "4096" : "0"))
		return false;
	tracefs_instance_file_read_number(instance, file, &self->path_limit);
	return true;
}

static bool enable_events(struct ftrace *self)
{
	const struct selection *selection = &self->selection;

	if (!set_path_limit(self, selection->copies_paths))
		return false;
	for (size_t i = 0; i < selection->events.count; i++)
		if (!is_builtin(&selection->events.at[i]) &&
		    !enable_event(self, &selection->events.at[i]))
			return false;
	return true;
}

static bool open_rings(void *source, ring_list *rings)
{
	struct ftrace *self = source;

	for (size_t i = 0; i < self->selection.events.count; i++) {
		const struct selected_event *event = &self->selection.events.at[i];

		payload_layouts_add(&self->payload_layouts, event->system, event->format);
	}
	return rings_open(self->context, &self->tag, self->instances, &self->rings, rings) &&
	       enable_events(self);
}

/* Its rings are the first streams, in the order in which rings_open() appends them. */
static void describe(const void *source, struct bytes *header)
{
	const struct ftrace *self = source;
	int stream = 0;

	selection_note(&self->selection, header);
	for (enum scope scope = 0; scope < SCOPE_COUNT && self->instances[scope]; scope++)
		cpuset_for_each(cpu, self->context->recorded)
			note_add(header, "stream", note_int(stream++), note_int(cpu),
				 note_text(scope_names[scope]),
				 note_text(self->rings.backend->name), note_int(self->rings.size));
	if (self->path_limit)
		note_add(header, "path_limit", note_int(self->path_limit));
}

static bool start(void *source)
{
	struct ftrace *self = source;

	for (enum scope scope = 0; scope < SCOPE_COUNT && self->instances[scope]; scope++)
		if (!instance_set(self->instances[scope], "tracing_on", "1"))
			return false;
	return true;
}

static void add_targets(void *source)
{
	pid_filter_add_targets(&((struct ftrace *)source)->pid_filter);
}

static bool can_lift_filter(const struct ftrace *self)
{
	for (size_t i = 0; i < self->selection.events.count; i++) {
		const struct selected_event *event = &self->selection.events.at[i];

		if (event->scope == SCOPE_TARGET && !(event->part & self->shed))
			return false;
	}
	return self->pid_filter.instance && self->context->targets->family;
}

/*
 * A trigger keeps its event running, so it is shed first. Events go in reverse, as sources do.
 * Failing here would only cost detail.
 */
static void shed(void *source, unsigned parts, bool is_shed)
{
	struct ftrace *self = source;

	self->shed = is_shed ? self->shed | parts : self->shed & ~parts;
	if (!is_shed && (parts & DETAIL_CALLS))
		pid_filter_restore(&self->pid_filter, self->cleanup_process.pid);
	for (size_t i = 0, count = self->selection.events.count; i < count; i++) {
		const struct selected_event *event =
			&self->selection.events.at[is_shed ? count - 1 - i : i];
		struct tracefs_instance *instance = self->instances[event->scope];

		if (event->scope == SCOPE_TARGET && self->pid_filter.is_lifted)
			continue;
		if (event->trigger && (parts & DETAIL_EVERY_STACK))
			event_file_write(instance, event->system, event->name, "trigger",
					 is_shed ? "!stacktrace" : event->trigger);
		if ((event->part & parts) && !is_builtin(event))
			event_file_write(instance, event->system, event->name, "enable",
					 is_shed ? "0" : "1");
	}
	if (is_shed && (parts & DETAIL_PID_FILTER) && can_lift_filter(self))
		pid_filter_lift(&self->pid_filter);
	/* The names come back when windows end. From then on, no thread may be missing. */
	if (!is_shed && (parts & DETAIL_OPENED_NAMES) && self->context->targets->family)
		pid_filter_add_targets(&self->pid_filter);
}

static void count(void *source, int cpu, struct event_counts *counts)
{
	const struct ftrace *self = source;

	for (enum scope scope = 0; scope < SCOPE_COUNT && self->instances[scope]; scope++) {
		char *instance = instance_directory(&self->tag, scope);
		char *directory = xasprintf("%s/per_cpu/cpu%d", instance, cpu);
		struct ring_counters counters = { 0 };

		ring_counters_read(directory, &counters);
		*(scope == SCOPE_TARGET ? &counts->calls : &counts->system) =
			(int64_t)(counters.entries + counters.overrun + counters.read);
		free(directory);
		free(instance);
	}
}

/* To libtracefs, a missing instance would mean the top-level one. */
static void stop(void *source)
{
	struct ftrace *self = source;

	for (size_t scope = SCOPE_COUNT; scope--;)
		if (self->instances[scope])
			tracefs_trace_off(self->instances[scope]);
}

/* What is still in use is left to the cleanup process. */
static void remove_from_kernel(struct ftrace *self)
{
	enum {
		RETRIES = 10,
		PAUSE_US = 10000
	};

	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		tracefs_instance_free(self->instances[scope]);

	bool gone = cleanup_remove(&self->tag);

	/* A child that another thread is starting has copies of the rings until its exec. */
	for (int i = 0; !gone && i < RETRIES; i++) {
		usleep(PAUSE_US);
		gone = cleanup_retry(&self->tag);
	}
	if (!gone)
		log_info("tracing has stopped; the empty instance " INSTANCE_PREFIX
			 "%s goes when the last process closes $LREC_MARKER",
			 self->tag.text);
	close_fd(&self->lock_fd);
	cleanup_process_release(&self->cleanup_process, !gone);
}

static void close_source(void *source, bool rings_in_use)
{
	struct ftrace *self = source;

	if (rings_in_use) {
		cleanup_process_release(&self->cleanup_process, true);
		return;
	}
	if (self->cleanup_process.tag)
		remove_from_kernel(self);
	selection_free(&self->selection);
	payload_layouts_free(&self->payload_layouts);
	free(self);
}

const struct source ftrace_source = {
	.name = "ftrace",
	.create = create,
	.check = check,
	.prepare = prepare,
	.open_rings = open_rings,
	.describe = describe,
	.start = start,
	.add_targets = add_targets,
	.shed = shed,
	.count = count,
	.stop = stop,
	.close = close_source,
};
