#include "record/system/container_watch.h"

#include "common/format/notes.h"
#include "common/hash.h"

struct scan {
	const struct container_watch *watch;
	const struct state_dump *state_dump;
	struct map seen, noted;
	struct socket_tables sockets;
	struct bytes notes;
};

/* One that has just got its name counts as new. What a new target had opened by now went unseen. */
static void take_container(struct scan *scan, const struct running_container *running)
{
	const struct container_watch *watch = scan->watch;
	const struct targets *targets = scan->state_dump->targets;
	uint64_t key = XXH3_64bits(&running->container, sizeof(running->container));
	bool is_new_target = watch->has_scanned && !map_get(&watch->seen, key, 0) &&
			     targets_have_container(targets, &running->container);

	map_put(&scan->seen, key, 0, scan);
	for (size_t i = 0; i < running->pids.count; i++) {
		int32_t pid = running->pids.at[i];

		map_put(&scan->seen, key, (uint32_t)pid, scan);
		if (!map_get(&watch->seen, key, (uint32_t)pid))
			state_dump_note_process(scan->state_dump, pid, false, &scan->noted,
						&scan->notes);
		if (is_new_target)
			state_dump_note_files(scan->state_dump, pid, &scan->sockets, &scan->notes);
	}
}

bool container_watch_scan(struct container_watch *watch, const struct state_dump *state_dump,
			  int64_t time_ns, struct bytes *notes)
{
	running_list running = containers_list(state_dump->targets->containers);
	struct scan scan = { watch, .state_dump = state_dump };

	for (size_t i = 0; i < running.count; i++)
		take_container(&scan, &running.at[i]);
	if (scan.notes.size)
		note_add(notes, "scan", note_int(time_ns));
	bytes_append(notes, scan.notes.data, scan.notes.size);
	map_clear(&watch->seen, NULL);
	watch->seen = scan.seen;
	watch->has_scanned |= running.count > 0;
	map_clear(&scan.noted, NULL);
	socket_tables_free(&scan.sockets);
	bytes_free(&scan.notes);
	running_list_free(&running);
	return watch->has_scanned;
}

void container_watch_free(struct container_watch *watch)
{
	map_clear(&watch->seen, NULL);
}
