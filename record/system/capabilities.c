#include "record/system/capabilities.h"

#include <linux/capability.h>

#include "common/mem.h"
#include "record/system/files.h"

#define BIT(capability) (UINT64_C(1) << (capability))
#define TRACEFS "/sys/kernel/tracing"

/* Debian's and Ubuntu's kernels have such a level, at which CAP_PERFMON is not enough. */
enum {
	ONLY_ADMIN_MAY_PROFILE = 3
};

/* As docs/containers.md lists them. */
static const struct need {
	const char *name;
	int capability;
	uint64_t instead; /* it is not needed with all of these */
} needs[] = {
	{ "SYS_ADMIN", CAP_SYS_ADMIN, BIT(CAP_BPF) | BIT(CAP_PERFMON) },
	{ "SYS_PTRACE", CAP_SYS_PTRACE, 0 },
	{ "DAC_READ_SEARCH", CAP_DAC_READ_SEARCH, BIT(CAP_DAC_OVERRIDE) },
	{ "CHECKPOINT_RESTORE", CAP_CHECKPOINT_RESTORE, 0 },
	{ "SYSLOG", CAP_SYSLOG, 0 },
	{ "IPC_LOCK", CAP_IPC_LOCK, 0 },
	{ "NET_ADMIN", CAP_NET_ADMIN, 0 },
};

static uint64_t number_in(const char *path, const char *label, int base)
{
	struct bytes file = { 0 };
	const char *text = read_file(&file, "%s", path), *at = text ? strstr(text, label) : NULL;
	uint64_t number = at ? strtoull(at + strlen(label), NULL, base) : 0;

	bytes_free(&file);
	return number;
}

static void add_missing(struct bytes *missing, struct bytes *flags)
{
	uint64_t held = number_in("/proc/self/status", "\nCapEff:", 16);
	uint64_t last = number_in("/proc/sys/kernel/cap_last_cap", "", 10);

	if ((int64_t)number_in("/proc/sys/kernel/perf_event_paranoid", "", 10) >=
	    ONLY_ADMIN_MAY_PROFILE)
		held &= ~BIT(CAP_PERFMON);
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		if ((uint64_t)need->capability > last || (held & BIT(need->capability)) ||
		    (need->instead && (held & need->instead) == need->instead))
			continue;
		bytes_printf(missing, "%sCAP_%s", missing->size ? ", " : "", need->name);
		bytes_printf(flags, " --cap-add %s", need->name);
	}
}

char *missing_privileges(bool has_tracefs)
{
	struct bytes missing = { 0 }, flags = { 0 };
	char *text = NULL;

	if (!has_tracefs) {
		bytes_puts(&missing, "a writable " TRACEFS);
		bytes_puts(&flags, " -v " TRACEFS ":" TRACEFS);
	}
	add_missing(&missing, &flags);
	if (missing.size)
		text = xasprintf(
			"it lacks %s. Run a container with%s, or give a pod the same in its "
			"volumes and securityContext",
			bytes_text(&missing), bytes_text(&flags));
	bytes_free(&missing);
	bytes_free(&flags);
	return text;
}
