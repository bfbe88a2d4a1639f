#include "analyze/symbols/places.h"

#include <inttypes.h>

#include "analyze/symbols/jit_names.h"
#include "analyze/trace/symbolizer.h"
#include "common/pattern.h"
#include "common/printable.h"

static const char runtime_modules[] = "[vdso] libc.so libc-2. ld-linux ld-2. ld-musl libpthread "
				      "libm.so libm-2. librt. libdl. libstdc++ "
				      "libc++ libgcc_s libjemalloc libtcmalloc libasan libtsan "
				      "libstd- " JAVA_MODULES;
static const char runtime_functions[] =
	"__ _start pthread_ std:: core:: alloc:: <std:: <core:: <alloc:: "
	"runtime. runtime/ internal/ syscall. sync. os. time. net. golang.org/x/sys/";
static const char runtime_files[] = "/usr/include/ /usr/lib/gcc/ /usr/bin/../lib/gcc/ /rustc/ "
				    "/usr/src/rustc- library/std/ library/core/";

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *place_module(const struct place *place)
{
	return place_is_kernel(place) ? KERNEL_MODULE : base_name(place->frame->module->path);
}

static void look_up(struct debug_info *info, const struct frame *frame, place_list *places)
{
	bool is_runtime = text_starts_with_any(base_name(frame->module->path), runtime_modules);

	/* Lines in the C library are not worth reading its debug information. */
	debug_info_look_up(info, frame, !is_runtime, places);
	for (struct place *place = places->at; place < vector_end(places); place++)
		place->is_own = !is_runtime &&
				!text_starts_with_any(place->function, runtime_functions) &&
				!text_starts_with_any(place->file, runtime_files);
}

static void add_file_places(struct debug_info *info, const struct frame *frame, place_list *places)
{
	place_list *known = debug_info_places(info, frame);

	if (!known->count)
		look_up(info, frame, known);
	for (size_t i = 0; i < known->count; i++)
		*vector_push(places) = known->at[i];
}

static struct place place_in_jit(struct trace *trace, const struct frame *frame, bool has_stubs)
{
	const struct symbol *late =
		frame->location.name ? NULL : module_find(frame->module, frame->offset);
	const char *name = late ? late->name : frame->location.name;
	struct place place = name ? jit_place(trace, name, has_stubs) : (struct place){ 0 };

	place.frame = frame;
	return place;
}

/* The JVM gives its own stubs plain names, such as "call_stub". */
static bool is_in_jvm(const struct frame *const *frames, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		if (frames[i]->module->path && (!i || frames[i]->module != frames[i - 1]->module) &&
		    text_starts_with_any(base_name(frames[i]->module->path), JAVA_MODULES))
			return true;
	return false;
}

/*
 * A static program has the C library in it. musl is what starts the thread, and unlike the program
 * it has no call frame information.
 */
static void disown_static_musl(place_list *places)
{
	const struct frame *outermost = places->count ? vector_end(places)[-1].frame : NULL;
	bool has_program = false;

	if (!outermost || !outermost->lacks_cfi)
		return;
	for (const struct place *at = places->at; at < vector_end(places); at++)
		has_program |= at->frame->module == outermost->module && !at->frame->lacks_cfi;
	for (struct place *at = places->at; has_program && at < vector_end(places); at++)
		at->is_own &=
			at->frame->module != outermost->module || !at->frame->lacks_cfi || at->file;
}

place_list places_of(struct debug_info *info, const struct frame *const *frames, size_t depth)
{
	place_list places = { 0 };
	bool is_interpreted = false, has_stubs = is_in_jvm(frames, depth);

	for (size_t i = 0; i < depth; i++) {
		if (!frames[i]->module->path) {
			struct location location = frame_locate(frames[i]);

			*vector_push(&places) =
				(struct place){ location.has_function ? location.name : NULL,
						.frame = frames[i] };
		} else if (frames[i]->module->is_jit) {
			struct place place =
				place_in_jit(debug_info_trace(info), frames[i], has_stubs);

			*vector_push(&places) = place;
			is_interpreted |= place.is_own;
		} else {
			add_file_places(info, frames[i], &places);
		}
	}
	disown_static_musl(&places);
	for (size_t i = 0; is_interpreted && i < places.count; i++)
		places.at[i].is_own &= places.at[i].frame->module->is_jit;
	return places;
}

void place_name(const struct place *place, struct bytes *out)
{
	if (place->function)
		bytes_puts(out, place->function);
	else
		bytes_printf(out, "%s+0x%" PRIx64, place_module(place), place->frame->offset);
}

/* The arguments of C++ templates can fill a screen. */
static void add_short_name(const struct place *place, struct bytes *out)
{
	enum {
		LONGEST_WITH_ARGUMENTS = 48
	};
	const char *name = place->function;

	if (!name || strlen(name) <= LONGEST_WITH_ARGUMENTS || *name == '<' ||
	    strstr(name, "operator<")) {
		place_name(place, out);
		return;
	}
	for (int depth = 0; *name; name++) {
		depth -= *name == '>' && depth;
		bytes_append(out, name, !depth);
		if (*name == '<' && !depth++)
			bytes_puts(out, "...");
	}
}

void place_describe(const struct place *place, struct bytes *out)
{
	add_short_name(place, out);
	if (place->file && place->line)
		bytes_printf(out, " (%s:%" PRId64 ")", base_name(place->file), place->line);
	else if (place->file)
		bytes_printf(out, " (%s)", base_name(place->file));
}

static bool has_own(const place_list *places, size_t first)
{
	for (size_t i = first; i < places->count; i++)
		if (places->at[i].is_own)
			return true;
	return false;
}

void places_describe(const place_list *places, size_t first, size_t width, struct bytes *out)
{
	bool only_own = has_own(places, first), has_name = false;
	size_t start = out->size;

	for (const struct place *place = vector_from(places, first); place < vector_end(places);
	     place++) {
		size_t before = out->size;

		if (only_own ? !place->is_own : place_is_kernel(place))
			continue;
		/* One address says where to look. More of them say less than the next name does. */
		if (!place->function && before > start)
			continue;
		bytes_puts(out, before > start ? " < " : "");
		place_describe(place, out);
		if (has_name && out->size - start > width) {
			out->size = before;
			return;
		}
		has_name |= place->function != NULL;
	}
}

void fold_places(const place_list *places, bool only_own, struct bytes *out)
{
	struct bytes name = { 0 };

	only_own = only_own && has_own(places, 0);
	for (size_t i = places->count; i--; name.size = 0) {
		place_name(&places->at[i], &name);
		if (places->at[i].is_own || !only_own)
			fold_frame(bytes_text(&name), out);
	}
	bytes_free(&name);
}

void fold_stack(struct debug_info *info, const struct stack *stack, bool only_own,
		struct bytes *out)
{
	place_list places = places_of(info, stack->frames, stack->depth);

	fold_places(&places, only_own, out);
	free(places.at);
}

void fold_frame(const char *name, struct bytes *out)
{
	bytes_puts(out, out->size ? ";" : "");

	size_t start = out->size;

	printable_append(out, name);
	for (size_t i = start; i < out->size; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}
