#include "record/ftrace/cleanup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "record/config/profiles.h"
#include "record/ftrace/probes.h"
#include "record/system/files.h"

/* Does nothing if there is no such instance or file. */
static void set_quietly(const struct tag *tag, enum scope scope, const char *file,
			const char *value)
{
	char *name = instance_name(tag, scope);
	struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);

	if (instance)
		tracefs_instance_file_append(instance, file, value);
	tracefs_instance_free(instance);
	free(name);
}

static void set_in_both(const struct tag *tag, const char *file, const char *value)
{
	set_quietly(tag, SCOPE_TARGET, file, value);
	set_quietly(tag, SCOPE_SYSTEM, file, value);
}

/* The tag does not say which profiles were recorded, so this tries those of all. */
static void remove_triggers(const struct tag *tag)
{
	for (const struct profile *profile = profiles; profile->name; profile++) {
		for (const struct profile_event *row = profile->events; row->name; row++) {
			if (!row->trigger)
				continue;

			char *file = xasprintf("events/%s/trigger", row->name);
			char *command =
				xasprintf("!%.*s", (int)strcspn(row->trigger, " "), row->trigger);

			set_quietly(tag, SCOPE_SYSTEM, file, command);
			free(file);
			free(command);
		}
	}
}

static bool remove_instance(const struct tag *tag, enum scope scope)
{
	char *directory = instance_directory(tag, scope);
	bool gone = rmdir(directory) == 0 || errno == ENOENT || errno == ENODEV;

	free(directory);
	return gone;
}

/* The system instance goes last, because it carries the lock. */
bool cleanup_retry(const struct tag *tag)
{
	bool target_gone = remove_instance(tag, SCOPE_TARGET), probes_gone = probes_remove(tag);

	return target_gone && remove_instance(tag, SCOPE_SYSTEM) && probes_gone;
}

bool cleanup_remove(const struct tag *tag)
{
	/*
	 * rmdir would do all this too, but not to a busy instance, and with more waits for RCU. One
	 * of those is saved by unhooking the users of a tracepoint in the reverse of their order.
	 */
	set_in_both(tag, "tracing_on", "0");
	remove_triggers(tag);
	set_quietly(tag, SCOPE_TARGET, "events/syscalls/enable", "0");
	set_in_both(tag, "events/enable", "0");
	if (cleanup_retry(tag))
		return true;
	set_in_both(tag, "buffer_size_kb", "1");
	return false;
}

static int list_instance(const char *name, void *tags)
{
	struct tag tag;

	if (tag_parse(name, INSTANCE_PREFIX, &tag))
		*vector_push((tag_list *)tags) = tag;
	return 0;
}

static int list_target_instance(const char *name, void *tags)
{
	return strstr(name, "-target") ? list_instance(name, tags) : 0;
}

static bool is_repeat(const tag_list *tags, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(tags->at[i].text, tags->at[index].text) == 0)
			return true;
	return false;
}

struct cleanup_counts cleanup_dead_recorders(void)
{
	struct cleanup_counts counts = { 0 };
	tag_list tags = { 0 };

	tracefs_instances_walk(list_target_instance, &tags);
	probes_list_tags(&tags);

	/* Those were made under the lock. Any other recorder may still be making its instance. */
	size_t once_locked = tags.count;

	tracefs_instances_walk(list_instance, &tags);
	for (size_t i = 0; i < tags.count; i++) {
		if (is_repeat(&tags, i))
			continue;

		int lock = instance_lock(&tags.at[i]);

		if (lock < 0 && (errno != ENOENT || i >= once_locked))
			counts.alive++;
		else if (cleanup_remove(&tags.at[i]))
			counts.removed++;
		else
			counts.busy++;
		close_fd(&lock);
	}
	free(tags.at);
	return counts;
}
