#include "analyze/symbols/debug_info.h"

#include "analyze/symbols/debuginfod.h"
#include "analyze/symbols/symbol_service.h"
#include "common/child.h"
#include "common/format/notes.h"
#include "common/log.h"
#include "common/pattern.h"

#define PATIENCE_NS (30 * NS_PER_S)

enum {
	MOST_DOWNLOADS = 2 /* a module's own file, and the one that it shares */
};

struct debug_info {
	struct trace *trace;
	struct child child;
	bool lacks_sandbox;
	struct map places;  /* by frame: a place_list */
	struct map names;   /* by a recorded name: how it is shown where no line is */
	struct map modules; /* by module: a struct module_debug */
	struct bytes message;
};

static bool start(struct debug_info *info)
{
	if (!child_fork(&info->child, symbols_serve, info->trace->code.debug_dirs))
		return false;

	int error = child_await_sandbox(&info->child, monotonic_ns() + PATIENCE_NS);

	if (error)
		log_warning("showing no source lines: the process that reads them cannot enter its "
			    "sandbox (%s), which takes a kernel that allows seccomp filters",
			    strerror(error));
	info->lacks_sandbox = error;
	return !error;
}

static bool exchange(struct debug_info *info)
{
	return symbols_send(info->child.fd, &info->message) &&
	       await_message(info->child.fd, monotonic_ns() + PATIENCE_NS) &&
	       symbols_receive(info->child.fd, &info->message);
}

/* Replaces a request for a file with the reply. False if the message is none. */
static bool serve_download(struct bytes *message)
{
	char *text = bytes_text(message);
	struct note request;

	if (!text_starts_with_any(text, "download\t") || !note_next(&text, &request))
		return false;

	char *path = debuginfod_download(request.field[0]);

	message->size = 0;
	note_add(message, "file", note_text(path ? path : ""));
	free(path);
	return true;
}

/* The answer is left in `message`. */
static bool ask(struct debug_info *info, const struct frame *frame, bool with_lines)
{
	const struct module *module = frame->module;
	bool needs_file = with_lines || !frame->location.has_function;

	info->message.size = 0;
	note_add(&info->message, "frame", note_hex(needs_file ? (uintptr_t)module : 0),
		 note_text(module->build_id), note_text(module->path), note_int(module->pid),
		 note_hex(frame->offset),
		 note_text(frame->location.has_function ? frame->location.name : ""),
		 note_int(with_lines));
	if (info->child.pid || (!info->lacks_sandbox && start(info)))
		for (int downloads = 0; downloads <= MOST_DOWNLOADS && exchange(info); downloads++)
			if (!serve_download(&info->message))
				return true;
	child_stop(&info->child);
	return false;
}

static const char *text_or_null(struct trace *trace, const char *text)
{
	return *text ? trace_string(trace, text) : NULL;
}

static void take_answer(struct debug_info *info, const struct frame *frame, bool with_lines,
			place_list *places)
{
	struct module_debug *module = debug_info_of_module(info, frame->module);
	struct note note;

	if (!module->is_damaged && !ask(info, frame, with_lines)) {
		if (!info->lacks_sandbox)
			log_warning("cannot read the debug information of %s, which may be "
				    "damaged; going on without it",
				    frame->module->path);
		module->is_damaged = true;
	}
	for (char *text = module->is_damaged ? NULL : bytes_text(&info->message);
	     note_next(&text, &note);) {
		if (strcmp(note.kind, "module") == 0) {
			module->is_opened = true;
			module->has_lines = note_number(&note, 0) == 1;
			module->is_installed = note_number(&note, 1) == 1;
			module->is_found = note_number(&note, 2) == 1;
			module->is_stripped = note_number(&note, 3) == 1;
		} else {
			*vector_push(places) =
				(struct place){ text_or_null(info->trace, note.field[0]),
						text_or_null(info->trace, note.field[1]),
						MAX(note_number(&note, 2), 0), .frame = frame };
		}
	}
}

/* A question costs two context switches, and a compiler has tens of thousands of frames. */
void debug_info_look_up(struct debug_info *info, const struct frame *frame, bool with_lines,
			place_list *places)
{
	struct module_debug *module = debug_info_of_module(info, frame->module);
	const char *recorded = frame->location.has_function ? frame->location.name : NULL;
	bool is_by_name = recorded && (!with_lines || (module->is_opened && !module->has_lines));
	const char *shown = is_by_name ? map_get(&info->names, (uintptr_t)recorded, 0) : NULL;

	module->was_named |= recorded != NULL;
	if (!shown && (recorded || !module->is_stripped || !module->was_named))
		take_answer(info, frame, with_lines, places);
	if (!places->count)
		*vector_push(places) = (struct place){ shown ? shown : recorded, .frame = frame };
	else if (is_by_name && places->at->function)
		map_put(&info->names, (uintptr_t)recorded, 0, (void *)places->at->function);
	places->at = xrealloc(places->at, places->capacity = places->count, sizeof(*places->at));
}

place_list *debug_info_places(struct debug_info *info, const struct frame *frame)
{
	place_list *known = map_get(&info->places, (uintptr_t)frame, 0);

	if (!known)
		map_put(&info->places, (uintptr_t)frame, 0, known = xcalloc(1, sizeof(*known)));
	return known;
}

struct module_debug *debug_info_of_module(struct debug_info *info, const struct module *module)
{
	struct module_debug *known = map_get(&info->modules, (uintptr_t)module, 0);

	if (!known)
		map_put(&info->modules, (uintptr_t)module, 0, known = xcalloc(1, sizeof(*known)));
	return known;
}

struct trace *debug_info_trace(const struct debug_info *info)
{
	return info->trace;
}

struct debug_info *debug_info_new(struct trace *trace)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->trace = trace;
	return info;
}

static void free_places(void *places)
{
	free(((place_list *)places)->at);
	free(places);
}

void debug_info_free(struct debug_info *info)
{
	child_stop(&info->child);
	map_clear(&info->places, free_places);
	map_clear(&info->names, NULL);
	map_clear(&info->modules, free);
	bytes_free(&info->message);
	free(info);
}
