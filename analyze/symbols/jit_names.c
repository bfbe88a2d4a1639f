#include "analyze/symbols/jit_names.h"

#include <ctype.h>

#include "common/pattern.h"

static const char *interned(struct trace *trace, const char *start, const char *end)
{
	return start < end ? trace_intern(trace, start, (size_t)(end - start)) : NULL;
}

/* Takes ":NUMBER" off the text before *END. 0 if there is none. */
static int64_t take_number(const char *start, const char **end)
{
	const char *digits = *end;

	while (digits > start && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits == *end || digits == start || digits[-1] != ':')
		return 0;
	*end = digits - 1;
	return strtoll(digits, NULL, 10);
}

/* "py::NAME:FILE:LINE". A perf map has no line. */
static struct place python_place(struct trace *trace, const char *name)
{
	const char *colon = strchrnul(name, ':'), *file = colon + (*colon == ':');
	const char *end = strchr(file, '\0');
	int64_t line = take_number(file, &end);
	bool is_standard =
		*file == '<' ? strncmp(file, "<frozen", strlen("<frozen")) == 0
			     : (strstr(file, "/lib/python3") || strstr(file, "/lib64/python3")) &&
				       !strstr(file, "-packages/");

	return (struct place){ interned(trace, name, colon), interned(trace, file, end), line,
			       .is_own = !is_standard };
}

/* V8 marks the tier with a sign, after an `o` for a loop or before a `'` for a closure. */
static const char *skip_tier(const char *name)
{
	name += text_starts_with_any(name, "o* o+");

	size_t signs = strspn(name, "*~^+-");

	return name + signs + (signs && name[signs] == '\'');
}

static bool is_own_script(const char *file)
{
	return file && !text_starts_with_any(file, "node:");
}

/* "*NAME FILE:LINE:COLUMN", after a tag. The line is the function's first. */
static struct place node_place(struct trace *trace, const char *name)
{
	name = skip_tier(name);

	const char *end = strchr(name, '\0'), *space = strstr(name, " /");
	int64_t last = take_number(name, &end), line = take_number(name, &end);

	space = space ? space : memrchr(name, ' ', (size_t)(end - name));

	const char *function = interned(trace, name, space ? space : end);
	const char *file = space ? interned(trace, space + 1, end) : NULL;

	return (struct place){ function ? function : trace_string(trace, "(anonymous)"), file,
			       line ? line : last, .is_own = is_own_script(file) };
}

/* The class of a lambda only passes the call on. */
static bool is_own_method(const char *name)
{
	return !text_starts_with_any(
		       name, "java. javax. jdk. sun. com.sun. kotlin. scala. System. Microsoft.") &&
	       !strstr(name, "$$Lambda");
}

/* "RESULT CLASS.METHOD(PARAMETERS)", or an agent's "LCLASS;::METHOD". .NET's are alike. */
static struct place java_place(struct trace *trace, const char *name)
{
	const char *end = strchrnul(name, '('), *space = memrchr(name, ' ', (size_t)(end - name));
	struct bytes method = { 0 };

	for (const char *at = space ? space + 1 : name + (*name == 'L' && !*end); at < end; at++) {
		bool is_separator = *at == '/' || strncmp(at, ";::", 3) == 0;

		bytes_append(&method, is_separator ? "." : at, 1);
		at += is_separator && *at == ';' ? 2 : 0;
	}

	const char *function = trace_string(trace, bytes_text(&method));

	bytes_free(&method);
	return (struct place){ function, .is_own = is_own_method(function) };
}

/* "NAME\tFILE:LINE", as the unwinder read it from a virtual machine. */
static struct place vm_place(struct trace *trace, const char *name, bool is_java)
{
	const char *tab = strchrnul(name, '\t'), *file = tab + (*tab == '\t');
	const char *end = strchr(file, '\0');
	int64_t line = take_number(file, &end);
	struct place place = { interned(trace, name, tab), interned(trace, file, end),
			       .line = line };

	place.function = place.function ? place.function : trace_string(trace, "(anonymous)");
	place.is_own = is_java ? is_own_method(place.function) : is_own_script(place.file);
	return place;
}

struct place jit_place(struct trace *trace, const char *name, bool has_stubs)
{
	if (text_starts_with_any(name, "py::"))
		return python_place(trace, name + strlen("py::"));
	if (text_starts_with_any(name, "java:: js::"))
		return vm_place(trace, strchr(name, ':') + 2, name[1] == 'a');
	if (text_starts_with_any(name,
				 "JS: LazyCompile: Function: InterpretedFunction: Script: Eval:"))
		return node_place(trace, strchr(name, ':') + 1);
	if (strstr(name, ";::") ||
	    (strchr(name, '(') && strpbrk(name, ".[") && strchr(name, '(') > strpbrk(name, ".[")))
		return java_place(trace, name);
	/* A stub of those three, or any code of another compiler. */
	return (struct place){
		name,
		.is_own = !text_starts_with_any(name, "Builtin: BytecodeHandler: Stub: Handler: "
						      "RegExp: Interpreter StubRoutines") &&
			  (!has_stubs || strpbrk(name, ".:")) && !strchr(name, ' ')
	};
}
