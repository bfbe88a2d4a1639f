/*
 * Stacks as people want to read them. A place is the program's own unless it is the kernel's, the C
 * library's or a language's run-time system's. Under a script or a method, the interpreter is not.
 */
#pragma once

#include "analyze/symbols/debug_info.h"

#define KERNEL_MODULE "[kernel]"
#define JAVA_MODULES "libjvm. libjava. libjli. libnio. libnet."

/* Innermost first, with inlined calls. The caller frees it. */
place_list places_of(struct debug_info *info, const struct frame *const *frames, size_t depth);

static inline bool place_is_kernel(const struct place *place)
{
	return !place->frame->module->path;
}

/* Made code that has a name has no lasting address. */
static inline bool frame_has_offset(const struct frame *frame)
{
	return !frame->module->is_jit || !frame->location.name;
}

/* The base name of its file, "[kernel]" or "[jit]". */
const char *place_module(const struct place *place);
/* Appends its function, or else "MODULE+0xOFFSET". */
void place_name(const struct place *place, struct bytes *out);
/* The same, with its file and line. */
void place_describe(const struct place *place, struct bytes *out);
bool places_have_own(const place_list *places, size_t first);
/*
 * Appends "look_up (shop.c:24) < handle (http.c:88)" from index FIRST on, until OUT has about
 * WIDTH characters. It takes the program's own places, or if none, any but the kernel's.
 */
void places_describe(const place_list *places, size_t first, size_t width, struct bytes *out);

/*
 * These append to a flame graph's line, which has semicolons between its frames, outermost first.
 */
void fold_frame(const char *name, struct bytes *out);
/* ONLY_OWN leaves out the others, if it has any of its own. */
void fold_places(const place_list *places, bool only_own, struct bytes *out);
void fold_stack(struct debug_info *info, const struct stack *stack, bool only_own,
		struct bytes *out);
