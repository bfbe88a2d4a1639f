#include "analyze/symbols/hints.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/pattern.h"

/* A run-time system is known by a module on the stack. */
static const struct runtime {
	const char *modules, *hint;
	bool interprets; /* without the flag, nothing on the stack shows the program's code */
} runtimes[] = {
	{ "libjvm. libjava. libnio. libnet.",
	  "To name Java methods, run java with -XX:+PreserveFramePointer, and 'jcmd PID "
	  "Compiler.perfmap' before the recording ends.",
	  false },
	{ "node libnode.",
	  "To name JavaScript functions, run node with --perf-basic-prof "
	  "--interpreted-frames-native-stack.",
	  false },
	{ "python libpython", "To name Python functions, run Python 3.12 or later with -X perf.",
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
	bool lacks_name = false;

	for (const struct place *place = places->at; place < vector_end(places); place++) {
		if (place->frame->module->is_jit && place->is_own)
			return NULL;
		lacks_name |= place->frame->module->is_jit && !place->function;
	}
	if (runtime && (lacks_name || runtime->interprets))
		return runtime->hint;
	return lacks_name ? "Code that was made at run time gets its names from /tmp/perf-PID.map: "
			    "see "
			    "node's --perf-basic-prof, java's 'jcmd PID Compiler.perfmap', or "
			    "python's -X perf."
			  : NULL;
}

/* dpkg-query prints "PACKAGE[:ARCHITECTURE]: PATH". With a merged /usr, it may know either path. */
static bool find_package(const char *path, char *package, size_t size)
{
	const char *other =
		strncmp(path, "/usr/", strlen("/usr/")) == 0 ? path + strlen("/usr") : path;
	char *argv[] = { "dpkg-query", "--search", "--", (char *)path, (char *)other, NULL };
	posix_spawn_file_actions_t actions;
	ssize_t length = 0;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool runs = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ) == 0;

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (runs)
		length = read(ends[0], package, size - 1);
	close(ends[0]);
	if (runs)
		waitpid(pid, NULL, 0);
	package[MAX(length, 0)] = '\0';

	size_t name = strcspn(package, ": ");
	bool found = package[name] == ':';

	package[name] = '\0';
	return found;
}

static const char *debug_hint(struct debug_info *info, const struct place *place)
{
	const struct module *module = place->frame->module;
	struct module_debug *debug = debug_info_of_module(info, module);
	struct bytes hint = { 0 };
	char package[128];

	if (debug->has_lines || debug->is_damaged || debug->hint)
		return debug->hint;
	bytes_printf(&hint, "For %s in %s, ",
		     place->function ? "source lines" : "names and source lines",
		     place_module(place));
	if (debug->is_installed && find_package(module->path, package, sizeof(package)))
		bytes_printf(&hint, "install %s-dbgsym or set DEBUGINFOD_URLS, and analyze again.",
			     package);
	else if (!*module->build_id)
		bytes_puts(&hint, "the recorder would have had to read that file, and could not.");
	else
		bytes_printf(&hint,
			     "build it with -g, or give --debug-dir a folder that has its debug "
			     "information (build id %s).",
			     module->build_id);
	debug->hint = trace_string(debug_info_trace(info), bytes_text(&hint));
	bytes_free(&hint);
	return debug->hint;
}

const char *hint_for(struct debug_info *info, const place_list *places)
{
	const char *hint = jit_hint(places);

	for (const struct place *place = places->at; !hint && place < vector_end(places); place++)
		if (place->is_own)
			return place->frame->module->is_jit ? NULL : debug_hint(info, place);
	return hint;
}
