#include "record/ftrace/bind_targets.h"

#include <ctype.h>
#include <unistd.h>

#include "common/log.h"
#include "record/system/files.h"

#define ANNOUNCEMENT "lrec is here"

/* Writes a marker by which the calling process can be found. Tracing must be on. */
static void announce_self(const char *marker_path)
{
	int fd = open(marker_path, O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		(void)!write(fd, ANNOUNCEMENT, strlen(ANNOUNCEMENT));
	close_fd(&fd);
}

/* A line of the trace starts with "NAME-PID ". */
static pid_t pid_of_line(const char *line)
{
	for (const char *dash = line; (dash = strchr(dash, '-')); dash++) {
		char *end;
		long pid = strtol(dash + 1, &end, 10);

		if (isdigit((unsigned char)dash[1]) && *end == ' ')
			return (pid_t)pid;
	}
	return 0;
}

/* LOCAL is the process that announced itself last. */
static bool learn_id(struct tracefs_instance *instance, struct kernel_ids *ids, pid_t local)
{
	char *trace = tracefs_instance_file_read(instance, "trace", NULL);
	pid_t pid = 0;

	for (char *rest = trace; rest;) {
		const char *line = strsep(&rest, "\n");

		if (strstr(line, ANNOUNCEMENT))
			pid = pid_of_line(line);
	}
	free(trace);
	if (pid)
		kernel_ids_add(ids, (struct id_pair){ local, pid });
	return pid || fail("cannot find out the kernel's process ids from this pid namespace; run "
			   "lrec outside it");
}

/* Without BPF, a marker is how a process learns the id that the kernel traces it by. */
static bool fork_command(struct tracefs_instance *instance, const char *marker,
			 struct targets *targets, struct workload *workload, const sigset_t *mask)
{
	bool hidden = targets->blindness, ok = true;

	if (hidden) {
		tracefs_trace_on(instance);
		announce_self(marker);
		ok = learn_id(instance, targets->ids, targets->recorder);
	}
	if (ok && workload->argv) {
		ok = workload_fork(workload, marker, mask, hidden ? announce_self : NULL) &&
		     (!hidden || learn_id(instance, targets->ids, workload->pid));
		targets->command = workload->pid;
	}
	if (hidden)
		tracefs_trace_off(instance);
	return ok;
}

bool ftrace_attach(struct ftrace *ftrace, struct targets *targets, struct workload *workload,
		   const sigset_t *mask)
{
	struct tracefs_instance *filtered = ftrace->instances[SCOPE_TARGET];
	char *directory = instance_directory(&ftrace->tag, SCOPE_SYSTEM);
	char *marker = xasprintf("%s/trace_marker", directory);
	bool forked =
		fork_command(ftrace->instances[SCOPE_SYSTEM], marker, targets, workload, mask);

	free(marker);
	free(directory);
	return forked && (!filtered || pid_filter_set(&ftrace->pid_filter, targets, filtered));
}
