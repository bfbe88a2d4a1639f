#include "analyze/input/ctf/babeltrace.h"

#include "common/lazy_library.h"
#include "common/log.h"

bool babeltrace_load(struct babeltrace *bt, const char *path)
{
#define LOCATE(name) { "bt_" #name, offsetof(struct babeltrace, name) },
	static const struct lazy_function functions[] = { BABELTRACE_FUNCTIONS(LOCATE) };
#undef LOCATE
	const char *failure =
		lazy_library_load("libbabeltrace2.so.0", functions, ARRAY_SIZE(functions), bt);

	if (failure)
		return fail(
			"%s is a CTF trace, which takes libbabeltrace2 to read (%s). On Debian: "
			"apt install libbabeltrace2-0",
			path, failure);
	bt->logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	return true;
}

bool babeltrace_fail(const struct babeltrace *bt, const char *path)
{
	const bt_error *error = bt->current_thread_take_error();
	const char *cause = "it gives no reason";

	if (error && bt->error_get_cause_count(error))
		cause = bt->error_cause_get_message(bt->error_borrow_cause_by_index(error, 0));
	log_error("libbabeltrace2 cannot read %s: %.300s. The trace may be damaged, or was copied "
		  "before 'lttng stop'.",
		  path, cause);
	if (error)
		bt->error_release(error);
	return false;
}
