#include "record/system/targets.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/cgroup_path.h"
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

bool targets_have_container(const struct targets *targets, const struct container *container)
{
	return container_choice_is_given(&targets->choice) &&
	       container_is_chosen(&targets->choice, container);
}

bool targets_have_member(const struct targets *targets, int32_t pid, struct bytes *file)
{
	const char *cgroup =
		targets_have_members(targets) ? cgroup_of(&targets->hierarchy, pid, file) : NULL;
	struct container container;

	return (targets->cgroup && cgroup_contains(targets->cgroup, cgroup)) ||
	       (containers_find(targets->containers, cgroup, &container) &&
		targets_have_container(targets, &container));
}

/* The recorder and what it starts may be among them. */
static void add_members(const struct targets *targets, const id_list *members, id_list *pids)
{
	struct bytes file = { 0 };

	for (size_t i = 0; i < members->count; i++)
		if (members->at[i] != targets->recorder &&
		    parent_of(members->at[i], &file) != targets->recorder)
			*vector_push(pids) = members->at[i];
	bytes_free(&file);
}

static void add_cgroup_members(const struct targets *targets, id_list *pids)
{
	id_list members = { 0 };

	cgroup_list_processes(&targets->hierarchy, targets->cgroup, &members);
	add_members(targets, &members, pids);
	free(members.at);
}

static void add_container_members(const struct targets *targets, id_list *pids)
{
	running_list running = containers_list(targets->containers);

	for (size_t i = 0; i < running.count; i++)
		if (targets_have_container(targets, &running.at[i].container))
			add_members(targets, &running.at[i].pids, pids);
	running_list_free(&running);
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

static bool choose_container(struct targets *targets, const struct container_choice *typed)
{
	running_list running = containers_list(targets->containers);
	container_list all = { 0 };

	for (size_t i = 0; i < running.count; i++)
		*vector_push(&all) = &running.at[i].container;

	const struct container *found = container_choose(
		typed, &all,
		targets->ids ? "in this pid namespace (--pid=host, or hostPID, would show all)"
			     : "on this machine");
	struct container *chosen = &targets->chosen;

	if (found)
		*chosen = *found;
	if (found && typed->container) {
		container_name_by_id(chosen);
		targets->choice.container = chosen->name;
	}
	targets->choice.pod = *chosen->pod ? chosen->pod : NULL;
	free(all.at);
	running_list_free(&running);
	return found;
}

bool targets_attach(struct targets *targets, const id_list *pids, const char *cgroup,
		    const struct container_choice *choice)
{
	targets->cgroup = cgroup;
	targets->hierarchy = cgroups_find();
	targets->containers = containers_new(&targets->hierarchy, host_root());
	targets->recorder = getpid();
	for (size_t i = 0; i < pids->count; i++)
		if (!attach(targets, pids->at[i]))
			return false;
	return (!cgroup || check_cgroup(targets)) &&
	       (!container_choice_is_given(choice) || choose_container(targets, choice));
}

void targets_free(struct targets *targets)
{
	containers_free(targets->containers);
	cgroups_free(&targets->hierarchy);
	kernel_ids_free(targets->ids);
	free(targets->blindness);
	for (size_t i = 0; i < targets->pidfds.count; i++)
		close_fd(&targets->pidfds.at[i]);
	free(targets->pidfds.at);
	free(targets->attached.at);
}

static id_list list_family(const struct targets *targets)
{
	id_list pids = { 0 };
	size_t count = 0;

	list_processes(&pids);
	ids_to_kernel(targets->ids, &pids);
	for (size_t i = 0; i < pids.count; i++)
		if (targets->family[pids.at[i] / 64] >> pids.at[i] % 64 & 1)
			pids.at[count++] = pids.at[i];
	pids.count = count;
	ids_to_local(targets->ids, &pids);
	return pids;
}

static id_list list_descendants(const struct targets *targets)
{
	id_list pids = { 0 };

	for (size_t i = 0; i < targets->attached.count; i++)
		*vector_push(&pids) = targets->attached.at[i];
	if (targets->command)
		*vector_push(&pids) = targets->command;
	if (pids.count && !targets->blindness)
		add_descendants(&pids);
	return pids;
}

id_list targets_list_processes(const struct targets *targets)
{
	id_list pids = targets->family ? list_family(targets) : list_descendants(targets);

	if (targets->cgroup)
		add_cgroup_members(targets, &pids);
	if (container_choice_is_given(&targets->choice))
		add_container_members(targets, &pids);
	return pids;
}

id_list targets_list_threads(const struct targets *targets)
{
	id_list tids = targets_list_processes(targets);

	for (size_t i = 0, processes = tids.count; i < processes && !targets->blindness; i++)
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
	if (container_choice_is_given(&targets->choice))
		note_add(notes, "target_container",
			 note_text(targets->choice.container ? targets->choice.container : ""),
			 note_text(targets->chosen.pod));
}
