#include "analyze/symbols/hints.h"

#include "analyze/symbols/packages.h"
#include "common/pattern.h"

/* A run-time system is known by a module on the stack. */
static const struct runtime {
	const char *modules, *hint;
	bool interprets; /* without the flag, nothing on the stack shows the program's code */
} runtimes[] = {
	{ JAVA_MODULES,
	  "Java methods are named in HotSpot 11 to 25 on x86-64, once lrec has seen it run. "
	  "Run any other with -XX:+PreserveFramePointer, and 'jcmd PID Compiler.perfmap' before "
	  "the recording ends.",
	  false },
	{ "node libnode.",
	  "JavaScript functions are named in Node 18 to 26 on x86-64, once lrec has seen it run. "
	  "Run any other with --perf-basic-prof --interpreted-frames-native-stack.",
	  false },
	{ "python libpython",
	  "Python functions are named in CPython 3.9 to 3.14 with the GIL, on x86-64 with glibc. "
	  "Run any other from 3.12 on with -X perf.",
	  true },
};

static const struct runtime *runtime_on(const place_list *places)
{
	for (size_t i = 0; i < places->count; i++)
		for (size_t row = 0; row < ARRAY_SIZE(runtimes); row++)
			if (text_starts_with_any(place_module(&places->at[i]),
						 runtimes[row].modules))
				return &runtimes[row];
	return NULL;
}

const char *jit_hint(const place_list *places)
{
	const struct runtime *runtime = runtime_on(places);
	bool lacks_name = false, has_script = false;

	for (const struct place *place = places->at; place < vector_end(places); place++) {
		if (place->frame->module->is_jit && place->is_own)
			return NULL;
		has_script |= place->frame->module->is_jit && place->file;
		lacks_name |= place->frame->module->is_jit && !place->function;
	}
	if (has_script)
		return NULL;
	if (runtime && (lacks_name || runtime->interprets))
		return runtime->hint;
	return lacks_name ? "Code that was made at run time gets its names from /tmp/perf-PID.map: "
			    "see node's --perf-basic-prof, java's -XX:+PreserveFramePointer and "
			    "'jcmd PID Compiler.perfmap', python's -X perf, or erl's +JPperf true."
			  : NULL;
}

static const char *debug_hint(struct debug_info *info, const struct place *place)
{
	const struct module *module = place->frame->module;
	struct module_debug *debug = debug_info_of_module(info, module);
	struct bytes hint = { 0 };

	if (debug->has_lines || debug->is_damaged || debug->hint)
		return debug->hint;
	bytes_printf(&hint, "For %s in %s, ",
		     place->function ? "source lines" : "names and source lines",
		     place_module(place));
	if (debug->is_installed && package_add_advice(module->path, &hint))
		bytes_puts(&hint, " or set DEBUGINFOD_URLS, and analyze again.");
	else if (!*module->build_id)
		bytes_puts(&hint, "the recorder would have had to read that file, and could not.");
	else
		bytes_printf(&hint,
			     "%s give --debug-dir a folder that has its debug information (build "
			     "id %s).",
			     debug->is_found ? "build it with -g, or"
					     : "which is no longer where it ran,",
			     module->build_id);
	debug->hint = trace_string(debug_info_trace(info), bytes_text(&hint));
	bytes_free(&hint);
	return debug->hint;
}

/* A stack that has reached a caller in the program's own code has told what matters. */
static const char *cfi_hint(struct debug_info *info, const place_list *places)
{
	const struct place *last = places->count ? vector_end(places) - 1 : NULL;

	if (!last || !last->frame->lacks_cfi)
		return NULL;
	for (const struct place *place = places->at; place < last; place++)
		if (place->is_own && place->frame != last->frame)
			return NULL;

	char *hint =
		xasprintf("A stack ends early in %s, which has no call frame information there. "
			  "For its callers, build that with -fasynchronous-unwind-tables.",
			  place_module(last));
	const char *interned = trace_string(debug_info_trace(info), hint);

	free(hint);
	return interned;
}

const char *hint_for(struct debug_info *info, const place_list *places)
{
	const char *hint = jit_hint(places);

	hint = hint ? hint : cfi_hint(info, places);
	for (const struct place *place = places->at; !hint && place < vector_end(places); place++)
		if (place->is_own)
			return place->frame->module->is_jit ? NULL : debug_hint(info, place);
	return hint;
}
