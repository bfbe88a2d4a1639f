#include "record/system/state_dump.h"

#include "common/format/notes.h"
#include "common/hash.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/lock_owners.h"
#include "record/system/program_width.h"
#include "record/system/socket_queues.h"
#include "record/system/titles.h"

/* Sorted. The kernel's list also has the descendants that have lost their parents. */
static id_list target_ids(const struct state_dump *state_dump)
{
	id_list ids = { 0 };

	if (state_dump->traced_list && !state_dump->targets->family) {
		read_ids(state_dump->traced_list, &ids);
		ids_to_local(state_dump->targets->ids, &ids);
	} else {
		ids = targets_list_threads(state_dump->targets);
	}
	id_list_sort(&ids);
	return ids;
}

void state_dump_note_process(const struct state_dump *state_dump, int32_t pid, bool is_target,
			     struct map *noted_containers, struct bytes *notes)
{
	const struct targets *targets = state_dump->targets;
	struct bytes file = { 0 }, status = { 0 }, title = { 0 };
	int32_t parent = parent_of(pid, &file);
	const char *cgroup = cgroup_of(&targets->hierarchy, pid, &file);
	struct container container;
	bool is_contained = containers_find(targets->containers, cgroup, &container);
	int32_t inner_pid = is_contained || is_target
				    ? inner_id_in(read_file(&status, "/proc/%d/status", pid))
				    : 0;

	if (is_contained &&
	    !map_put(noted_containers, XXH3_64bits(container.id, CONTAINER_ID_LENGTH), 0, notes))
		note_add(notes, "container", note_text(container.id), note_text(container.name),
			 note_text(container.pod));
	if (is_target)
		title_of_process(pid, state_dump->with_args, &title);
	if (parent >= 0)
		note_add(notes, "process", note_int(pid), note_int(parent),
			 note_text(cgroup ? cgroup : ""), note_int(is_target),
			 note_text(bytes_text(&title)),
			 note_int(inner_pid      ? inner_pid
				  : targets->ids ? pid
						 : 0));
	bytes_free(&file);
	bytes_free(&status);
	bytes_free(&title);
}

void state_dump_note_files(const struct state_dump *state_dump, int32_t pid,
			   struct socket_tables *sockets, struct bytes *notes)
{
	if (!state_dump->traced_list)
		return;
	note_32_bit_threads(pid, notes);
	note_descriptors(pid, state_dump->with_sockets ? sockets : NULL, notes);
}

static void note_processes(const struct state_dump *state_dump, struct bytes *notes)
{
	const struct targets *targets = state_dump->targets;
	id_list pids = { 0 }, ids = target_ids(state_dump);
	struct socket_tables sockets = { 0 };
	struct map containers = { 0 };

	list_processes(&pids);
	for (size_t i = 0; i < pids.count; i++) {
		bool is_target = sorted_ids_have(&ids, pids.at[i]);

		yield_every_millisecond();
		state_dump_note_process(state_dump, pids.at[i], is_target, &containers, notes);
		if (is_target && state_dump->with_locks && !targets->command &&
		    process_is_hidden(pids.at[i]))
			bytes_puts(notes, "target_hidden\n");
		if (targets_exist(targets) ? is_target : pids.at[i] != targets->recorder)
			state_dump_note_files(state_dump, pids.at[i], &sockets, notes);
	}
	map_clear(&containers, NULL);
	socket_tables_free(&sockets);
	free(pids.at);
	free(ids.at);
}

bool state_dump_has_queues(const struct state_dump *state_dump)
{
	return state_dump->with_sockets && targets_exist(state_dump->targets) &&
	       !state_dump->targets->blindness;
}

static id_list target_pids(const struct state_dump *state_dump)
{
	if (state_dump->targets->family) {
		id_list family = targets_list_processes(state_dump->targets);

		id_list_sort(&family);
		return family;
	}

	id_list pids = { 0 }, ids = target_ids(state_dump);
	size_t count = 0;

	list_processes(&pids);
	for (size_t i = 0; i < pids.count; i++)
		if (sorted_ids_have(&ids, pids.at[i]))
			pids.at[count++] = pids.at[i];
	pids.count = count;
	free(ids.at);
	return pids;
}

static void note_queues(const struct state_dump *state_dump, bool is_start, struct bytes *notes)
{
	id_list pids = target_pids(state_dump);

	note_socket_queues(&pids, is_start, notes);
	free(pids.at);
}

void state_dump_note_queues(const struct state_dump *state_dump, int64_t time_ns,
			    struct bytes *notes)
{
	if (!state_dump_has_queues(state_dump))
		return;
	note_add(notes, "scan", note_int(time_ns));
	note_queues(state_dump, false, notes);
}

void state_dump_note(const struct state_dump *state_dump, struct bytes *notes)
{
	const struct targets *targets = state_dump->targets;

	note_add(notes, "own", note_int(targets->recorder));
	note_disks(notes);
	if (targets->blindness)
		return;

	pid_t cleanup_process = *state_dump->cleanup_process;

	if (cleanup_process)
		note_add(notes, "own", note_int(cleanup_process));
	note_add(notes, "scan", note_int(monotonic_ns()));

	/* What is dropped before this counts as older than the recording, and the rest may take
	 * long. */
	struct bytes queues = { 0 };

	if (state_dump_has_queues(state_dump))
		note_queues(state_dump, true, &queues);
	note_tasks(notes);
	note_processes(state_dump, notes);
	bytes_append(notes, queues.data, queues.size);
	bytes_free(&queues);
	note_cgroup_quotas(&targets->hierarchy, notes);
	if (state_dump->with_locks)
		note_file_locks(notes);
}

bool state_dump_has_owners(const struct state_dump *state_dump)
{
	return state_dump->with_locks && targets_exist(state_dump->targets) &&
	       !state_dump->targets->blindness;
}

void state_dump_note_owners(const struct state_dump *state_dump, int64_t time_ns,
			    struct bytes *notes)
{
	if (!state_dump_has_owners(state_dump))
		return;

	id_list tids = target_ids(state_dump);
	struct bytes owners = { 0 };

	note_futex_owners(&tids, &owners);
	if (owners.size) {
		note_add(notes, "scan", note_int(time_ns));
		bytes_append(notes, owners.data, owners.size);
	}
	bytes_free(&owners);
	free(tids.at);
}

void state_dump_note_end(const struct state_dump *state_dump, int64_t end_ns, struct bytes *notes)
{
	if (state_dump->targets->blindness)
		return;

	id_list pids = target_pids(state_dump);
	struct map containers = { 0 };

	note_add(notes, "scan", note_int(end_ns - 1));
	for (size_t i = 0; i < pids.count; i++)
		state_dump_note_process(state_dump, pids.at[i], true, &containers, notes);
	map_clear(&containers, NULL);
	note_cgroup_quotas(&state_dump->targets->hierarchy, notes);
	free(pids.at);
}
