#include "record/system/targets.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/system/files.h"
#include "record/system/namespace.h"

static bool attach(struct targets *targets, int32_t id)
{
	int32_t pid = process_of(id);

	if (id_list_has(&targets->attached, pid))
		return true;

	int pidfd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

	/* Linux has had that call since 5.3. */
	if (pidfd < 0 && (!pid || errno != ENOSYS))
		return fail("-p %d: %s", id, strerror(pid ? errno : ESRCH));
	*vector_push(&targets->attached) = pid;
	*vector_push(&targets->pidfds) = pidfd;
	return true;
}

/* The recorder and what it starts may be in the cgroup too. */
static void add_cgroup_members(const struct targets *targets, id_list *pids)
{
	struct bytes file = { 0 };
	id_list members = { 0 };

	cgroup_list_processes(&targets->hierarchy, targets->cgroup, &members);
	for (size_t i = 0; i < members.count; i++)
		if (members.at[i] != targets->recorder &&
		    parent_of(members.at[i], &file) != targets->recorder)
			*vector_push(pids) = members.at[i];
	free(members.at);
	bytes_free(&file);
}

static bool check_cgroup(const struct targets *targets)
{
	id_list members = { 0 };

	if (!targets->hierarchy.mount)
		return fail("--cgroup: no hierarchy of cgroups is mounted");
	add_cgroup_members(targets, &members);
	free(members.at);
	return members.count ||
	       fail("--cgroup: %s%s has no process; /proc/PID/cgroup gives the path of a process's",
		    targets->hierarchy.mount, targets->cgroup);
}

bool targets_attach(struct targets *targets, const id_list *pids, const char *cgroup)
{
	targets->cgroup = cgroup;
	targets->hierarchy = cgroups_find();
	targets->in_namespace = in_pid_namespace();
	targets->recorder = getpid();
	if (targets->in_namespace && (pids->count || cgroup))
		return fail("%s cannot work in a pid namespace, whose ids are not those that the "
			    "kernel traces by; run lrec on the host, or give it a COMMAND",
			    cgroup ? "--cgroup" : "-p");
	if (targets->in_namespace)
		log_warning(
			"in a pid namespace: thread ids will be the host's, and threads that exist "
			"already will have no process id");
	for (size_t i = 0; i < pids->count; i++)
		if (!attach(targets, pids->at[i]))
			return false;
	return !cgroup || check_cgroup(targets);
}

void targets_free(struct targets *targets)
{
	free(targets->hierarchy.mount);
	for (size_t i = 0; i < targets->pidfds.count; i++)
		close_fd(&targets->pidfds.at[i]);
	free(targets->pidfds.at);
	free(targets->attached.at);
}

id_list targets_list_processes(const struct targets *targets)
{
	id_list pids = { 0 };

	for (size_t i = 0; i < targets->attached.count; i++)
		*vector_push(&pids) = targets->attached.at[i];
	if (targets->command)
		*vector_push(&pids) = targets->command;
	if (pids.count && !targets->in_namespace)
		add_descendants(&pids);
	if (targets->cgroup)
		add_cgroup_members(targets, &pids);
	return pids;
}

id_list targets_list_threads(const struct targets *targets)
{
	id_list tids = targets_list_processes(targets);

	for (size_t i = 0, processes = tids.count; i < processes && !targets->in_namespace; i++)
		list_threads(tids.at[i], &tids);
	id_list_sort(&tids);
	return tids;
}

void targets_note(const struct targets *targets, struct bytes *notes)
{
	if (targets->command)
		note_add(notes, "target", note_int(targets->command));
	for (size_t i = 0; i < targets->attached.count; i++)
		note_add(notes, "target", note_int(targets->attached.at[i]));
	if (targets->cgroup)
		note_add(notes, "target_cgroup", note_text(targets->cgroup));
}
