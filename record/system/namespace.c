#include "record/system/namespace.h"

#include <sys/stat.h>

#include "common/log.h"
#include "record/system/files.h"
#include "record/system/procfs.h"

/* The kernel's PROC_PID_INIT_INO and PROC_CGROUP_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU
#define INITIAL_CGROUP_NAMESPACE 0xEFFFFFFBU

#define ROOT_OF_INIT "/proc/1/root"

static uint32_t namespace_unless(const char *path, uint32_t initial)
{
	struct stat namespace;

	return stat(path, &namespace) == 0 && namespace.st_ino != initial
		       ? (uint32_t) namespace.st_ino
		       : 0;
}

uint32_t own_pid_namespace(void)
{
	return namespace_unless("/proc/self/ns/pid", INITIAL_PID_NAMESPACE);
}

bool in_cgroup_namespace(void)
{
	return namespace_unless("/proc/self/ns/cgroup", INITIAL_CGROUP_NAMESPACE);
}

bool proc_is_own(void)
{
	struct bytes file = { 0 };
	bool is_own = !inner_id_in(read_file(&file, "/proc/self/status"));

	bytes_free(&file);
	return is_own;
}

const char *host_root(void)
{
	struct stat own, hosts;

	return !own_pid_namespace() && stat("/", &own) == 0 && stat(ROOT_OF_INIT, &hosts) == 0 &&
			       (own.st_dev != hosts.st_dev || own.st_ino != hosts.st_ino)
		       ? ROOT_OF_INIT
		       : NULL;
}

bool check_clock(void)
{
	struct bytes file = { 0 };
	const char *offsets = read_file(&file, "/proc/self/timens_offsets");
	/* The first line is "monotonic SECONDS NANOSECONDS". */
	bool shifted = offsets && strcspn(offsets, "123456789") < strcspn(offsets, "\n");

	bytes_free(&file);
	return !shifted ||
	       fail("lrec is in a time namespace, whose clock is not that of the kernel's "
		    "events; run it outside");
}
