#include "analyze/trace/advice.h"

#include "common/printable.h"

/* What a phone calls each profile. It has nothing for the others. */
static const char *const android_sources[][2] = {
	{ "sched", "sched gfx view" },
	{ "irq", "irq" },
	{ "block", "disk" },
	{ "timer", "timer/hrtimer_start timer/hrtimer_expire_entry timer/hrtimer_expire_exit" },
	{ "syscalls", "raw_syscalls/sys_enter raw_syscalls/sys_exit" },
	{ "io", "raw_syscalls/sys_enter raw_syscalls/sys_exit" },
	{ "net", "raw_syscalls/sys_enter raw_syscalls/sys_exit" },
	{ "mem", "kmem/mm_page_alloc kmem/mm_page_free" },
};

char *advice_on_recording(const struct trace *trace, const char *profiles)
{
	struct bytes advice = { 0 };

	if (!trace->is_android)
		return xasprintf("lrec record -P %s", profiles);
	bytes_puts(&advice, "adb shell perfetto -o /data/misc/perfetto-traces/trace -t 10s");
	for (size_t i = 0; i < ARRAY_SIZE(android_sources); i++)
		if (strstr(profiles, android_sources[i][0]))
			bytes_printf(&advice, " %s", android_sources[i][1]);
	return bytes_text(&advice);
}

void advice_name_trace(const struct trace *trace, struct bytes *text)
{
	static const char command[] = "lrec analyze ";
	const char *rest = bytes_text(text), *found;
	struct bytes named = { 0 };

	if (strcmp(trace->path, "lrec.data") == 0 || strcmp(trace->path, "standard input") == 0)
		return;
	while ((found = strstr(rest, command))) {
		found += strlen(command);
		found += strspn(found, "abcdefghijklmnopqrstuvwxyz");
		bytes_append(&named, rest, (size_t)(found - rest));
		bytes_puts(&named, *trace->path == '-' ? " ./" : " ");
		put_for_shell(&named, trace->path);
		rest = found;
	}
	bytes_puts(&named, rest);
	bytes_free(text);
	*text = named;
}
