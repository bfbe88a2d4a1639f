#include "record/ftrace/selection.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "common/suggest.h"
#include "record/config/profiles.h"
#include "record/ftrace/old_kernels.h"
#include "record/ftrace/probes.h"
#include "record/system/files.h"

#define SPAN_ENTRY "span_%zu_entry"
#define SPAN_RETURN "span_%zu_return"

static const struct {
	const char *call, *argument;
} opening_calls[] = {
	{ "open", "filename" },
	{ "openat", "filename" },
	{ "openat2", "filename" },
	{ "creat", "pathname" },
};

static bool kernel_has(const char *file)
{
	char *path = xasprintf("%s/%s", tracefs_tracing_dir(), file);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

static bool event_exists(const char *event)
{
	char *file = xasprintf("events/%s/format", event);
	bool exists = kernel_has(file);

	free(file);
	return exists;
}

/* System calls and probes are for the targets alone; the rest concerns every thread. */
static enum scope scope_of(const char *system)
{
	struct tag tag;

	return strcmp(system, "syscalls") == 0 || strcmp(system, "raw_syscalls") == 0 ||
			       tag_parse(system, PROBE_GROUP_PREFIX, &tag)
		       ? SCOPE_TARGET
		       : SCOPE_SYSTEM;
}

/* Selects "system/name" once. NULL if the kernel lacks it. *IS_NEW may be NULL. */
static struct selected_event *select_event(struct selection *selection, const char *event,
					   bool *is_new)
{
	const char *name = strchr(event, '/') + 1;
	char *system = xstrndup(event, (size_t)(name - 1 - event));
	struct selected_event *selected = NULL;

	for (size_t i = 0; i < selection->events.count; i++)
		if (strcmp(selection->events.at[i].name, name) == 0 &&
		    strcmp(selection->events.at[i].system, system) == 0)
			selected = &selection->events.at[i];
	if (is_new)
		*is_new = !selected;

	char *format = selected ? NULL : event_file_read(NULL, system, name, "format");

	if (format) {
		selected = vector_push(&selection->events);
		*selected = (struct selected_event){ .system = xstrdup(system),
						     .name = xstrdup(name),
						     .format = format,
						     .scope = scope_of(system) };
	}
	free(system);
	return selected;
}

/* An event that is asked for twice passes what either request passes. FILTER may be NULL. */
static void merge_filter(struct selected_event *event, bool is_new, const char *filter)
{
	char *old = event->filter;

	if (filter && is_new)
		event->filter = xstrdup(filter);
	else
		event->filter = filter && old ? xasprintf("(%s) || (%s)", old, filter) : NULL;
	free(old);
}

static bool can_take_stacks(void)
{
	struct utsname machine;

	return uname(&machine) == 0 && !misplaces_stacks(machine.release);
}

static void select_for_profile(struct selection *selection, const struct profile_event *row,
			       unsigned part)
{
	if (row->unless && event_exists(row->unless))
		return;

	bool is_new;
	struct selected_event *event = select_event(selection, row->name, &is_new);

	if (!event)
		return;

	char *filter = row->make_filter ? row->make_filter() : NULL;

	merge_filter(event, is_new, filter ? filter : row->filter);
	free(filter);
	if (row->targets_only)
		event->scope = SCOPE_TARGET;
	if (is_new && !row->is_rare)
		event->part = part;
	event->from_profile = true;
	if (row->trigger && can_take_stacks())
		event->trigger = row->trigger;
}

static void select_profile(struct selection *selection, const struct profile *profile)
{
	if (profile->events[0].trigger && !can_take_stacks()) {
		log_warning("recording no kernel stacks: this kernel would put them in the "
			    "top-level trace buffer");
		return;
	}
	for (const struct profile_event *row = profile->events; row->name; row++) {
		if (row->need == NEEDED && !event_exists(row->name)) {
			log_warning("skipping the %s profile: this kernel has no event %s",
				    profile->name, row->name);
			return;
		}
	}
	selection->profiles |= PROFILE_BIT(profile);
	for (const struct profile_event *row = profile->events; row->name; row++)
		select_for_profile(selection, row, profile->part);
}

/* The first --filter on an event of a profile replaces the profile's. */
static void apply_request(struct selected_event *event, bool is_new, const char *filter)
{
	if (filter && event->from_profile && !event->narrowed) {
		log_warning("--filter hides %s:%s events from the reports that need them all",
			    event->system, event->name);
		event->narrowed = is_new = true;
	}
	event->part = 0;
	event->narrowed &= filter != NULL;
	event->scope = scope_of(event->system);
	merge_filter(event, is_new, filter);
}

static bool refuse_pattern(const char *pattern)
{
	struct suggestion suggestion = { .typed = pattern };
	struct bytes list = { 0 };
	char *rest = read_file(&list, "%s/available_events", tracefs_tracing_dir());

	while (rest && *rest) {
		const char *event = strsep(&rest, "\n"), *colon = strchr(event, ':');

		suggest_offer(&suggestion, colon && !strchr(pattern, ':') ? colon + 1 : event);
	}
	log_error("this kernel has no event '%s'.%s They are listed in %s/available_events.",
		  pattern, suggest_hint(&suggestion, ""), tracefs_tracing_dir());
	bytes_free(&list);
	return false;
}

/* Frees PATTERN. */
static void add_paths(glob_t *found, char *pattern)
{
	glob(pattern, found->gl_pathc ? GLOB_APPEND : 0, NULL, found);
	free(pattern);
}

/* PATTERN is SYSTEM:NAME, or else an event's name or a system. */
static size_t select_matches(struct selection *selection, const char *pattern, const char *filter)
{
	char *events = xasprintf("%s/events/", tracefs_tracing_dir());
	int system = (int)strcspn(pattern, ":/");
	glob_t found = { 0 };
	size_t count = 0;

	if (system && !strstr(pattern, "..") && pattern[system]) {
		add_paths(&found, xasprintf("%s%.*s/%s/enable", events, system, pattern,
					    pattern + system + 1));
	} else if (system && !strstr(pattern, "..")) {
		add_paths(&found, xasprintf("%s*/%s/enable", events, pattern));
		add_paths(&found, xasprintf("%s%s/*/enable", events, pattern));
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + strlen(events);
		struct selected_event *event = NULL;
		struct tag tag;
		bool is_new;

		*strrchr(name, '/') = '\0';
		/* Another recorder could not remove a probe that this one had enabled. */
		if (!tag_parse(name, PROBE_GROUP_PREFIX, &tag))
			event = select_event(selection, name, &is_new);
		if (event) {
			apply_request(event, is_new, filter);
			count++;
		}
	}
	globfree(&found);
	free(events);
	return count;
}

static bool select_request(struct selection *selection, const struct event_request *request)
{
	char *copy = xstrdup(request->pattern), *rest = copy;
	bool ok = true;

	while (ok && rest) {
		const char *pattern = strsep(&rest, ",");

		ok = select_matches(selection, pattern, request->filter) || refuse_pattern(pattern);
	}
	free(copy);
	return ok;
}

/* On kernels that copy file names into events, one setting also copies the data of write(). */
static const struct selected_event *find_data_copier(const struct selection *selection)
{
	for (size_t i = 0; i < selection->events.count; i++) {
		const struct selected_event *event = &selection->events.at[i];

		if (strcmp(event->system, "syscalls") == 0 &&
		    strstr(event->format, "__print_dynamic_array"))
			return event;
	}
	return NULL;
}

static void select_file_names(struct selection *selection)
{
	bool wanted = selection->profiles & profiles_with(PROFILE_FILE_NAMES);
	const struct selected_event *copier = find_data_copier(selection);

	if (!kernel_has("syscall_user_buf_size")) {
		selection->needs_path_probes = wanted;
		return;
	}
	selection->copies_paths = !copier;
	if (copier)
		log_warning("recording no file names: with them, %s would store the data written",
			    copier->name);
	for (size_t i = 0; wanted && !copier && i < ARRAY_SIZE(opening_calls); i++) {
		char *event = xasprintf("syscalls/sys_enter_%s", opening_calls[i].call);
		bool is_new;
		struct selected_event *selected = select_event(selection, event, &is_new);

		if (selected && is_new)
			selected->part = DETAIL_OPENED_NAMES;
		free(event);
	}
}

bool selection_make(struct selection *selection, const struct record_options *options)
{
	*selection = (struct selection){ 0 };
	select_event(selection, "ftrace/print", NULL);
	select_event(selection, "ftrace/raw_data", NULL);
	for (const struct profile *profile = profiles; profile->name; profile++)
		if (options->profiles.bits & PROFILE_BIT(profile))
			select_profile(selection, profile);
	for (size_t i = 0; i < options->events.count; i++)
		if (!select_request(selection, &options->events.at[i]))
			return false;
	if (options->spans.count && !kernel_has("uprobe_events"))
		return fail("--span needs a kernel with CONFIG_UPROBE_EVENTS");
	for (size_t i = 0; i < options->spans.count; i++)
		if (!uprobe_locate(vector_push(&selection->spans), options->spans.at[i]))
			return false;
	select_file_names(selection);
	return true;
}

/* Frees NAME and DEFINITION. */
static bool select_probe(struct selection *selection, const struct tag *tag, char kind, char *name,
			 char *definition)
{
	char *event = xasprintf(PROBE_GROUP_PREFIX "%s/%s", tag->text, name);
	struct selected_event *selected = probe_add(tag, kind, name, definition)
						  ? select_event(selection, event, NULL)
						  : NULL;

	/* A probe on a call's event gives its file name. */
	if (selected && kind == 'e')
		selected->part = DETAIL_OPENED_NAMES;
	free(event);
	free(name);
	free(definition);
	return selected;
}

static void select_path_probes(struct selection *selection, const struct tag *tag)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(opening_calls); i++) {
		const char *call = opening_calls[i].call;
		char *event = xasprintf("syscalls/sys_enter_%s", call);

		if (event_exists(event))
			count +=
				select_probe(selection, tag, 'e', xasprintf("path_%s", call),
					     xasprintf("syscalls.sys_enter_%s path=+0($%s):ustring",
						       call, opening_calls[i].argument));
		free(event);
	}
	selection->lacks_paths = !count;
}

/*
 * The binary goes by its descriptor, because a definition cannot quote a path. The stack pointer
 * tells which call a return belongs to, since not every call has one.
 */
static char *uprobe_definition(const struct uprobe *uprobe)
{
	return xasprintf("/proc/self/fd/%d:0x%" PRIx64 " sp=$stack", uprobe->fd, uprobe->offset);
}

bool selection_add_probes(struct selection *selection, const struct tag *tag)
{
	if (selection->needs_path_probes)
		select_path_probes(selection, tag);
	for (size_t i = 0; i < selection->spans.count; i++) {
		const struct uprobe *uprobe = &selection->spans.at[i];

		if (!select_probe(selection, tag, 'p', xasprintf(SPAN_ENTRY, i),
				  uprobe_definition(uprobe)) ||
		    !select_probe(selection, tag, 'r', xasprintf(SPAN_RETURN, i),
				  uprobe_definition(uprobe)))
			return fail("--span: the kernel refuses a probe on '%s': %s",
				    uprobe->function, strerror(errno));
	}
	return true;
}

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->events.count; i++) {
		struct selected_event *event = &selection->events.at[i];

		free(event->system);
		free(event->name);
		free(event->format);
		free(event->filter);
	}
	for (size_t i = 0; i < selection->spans.count; i++)
		close_fd(&selection->spans.at[i].fd);
	free(selection->events.at);
	free(selection->spans.at);
}

bool selection_uses(const struct selection *selection, enum scope scope)
{
	for (size_t i = 0; i < selection->events.count; i++)
		if (selection->events.at[i].scope == scope)
			return true;
	return false;
}

void selection_note(const struct selection *selection, struct bytes *notes)
{
	struct bytes names = { 0 };

	profiles_format(selection->profiles, &names);
	note_add(notes, "profiles", note_text(bytes_text(&names)));
	bytes_free(&names);
	for (size_t i = 0; i < selection->events.count; i++) {
		const struct selected_event *event = &selection->events.at[i];

		note_add(notes, "format", note_text(event->system), note_text(event->format));
		if (event->filter && (event->narrowed || !event->from_profile))
			note_add(notes, "filter", note_text(event->system), note_text(event->name),
				 note_text(event->filter));
	}
	for (size_t i = 0; i < selection->spans.count; i++) {
		char *entry = xasprintf(SPAN_ENTRY, i), *exit = xasprintf(SPAN_RETURN, i);

		note_add(notes, "span", note_text(selection->spans.at[i].function),
			 note_text(entry), note_text(exit));
		free(entry);
		free(exit);
	}
}
