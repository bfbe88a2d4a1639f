#include "record/ftrace/pid_filter.h"

#include <errno.h>
#include <unistd.h>

#include "common/log.h"

static bool append_ids(struct tracefs_instance *instance, const char *file, struct bytes *ids)
{
	int fd = tracefs_instance_file_open(instance, file, O_WRONLY | O_APPEND);
	ssize_t written = fd < 0 ? -1 : 1;

	for (size_t done = 0; written > 0 && done < ids->size; done += (size_t)written)
		written = write(fd, ids->data + done, ids->size - done);
	if (written <= 0)
		log_error("the kernel refuses to set %s: %s", file, strerror(errno));
	if (fd >= 0)
		close(fd);
	return written > 0;
}

/* A thread born between the listing and the write is not inherited, so it takes another round. */
bool pid_filter_add_targets(const struct targets *targets, struct tracefs_instance *instance)
{
	enum {
		MOST_ROUNDS = 4
	};
	struct bytes ids = { 0 };
	id_list listed = { 0 };
	char *list = tracefs_instance_get_file(instance, "set_event_pid");
	bool ok = true;

	read_ids(list, &listed);
	tracefs_put_tracing_file(list);
	for (int round = 0; ok && round < MOST_ROUNDS && (!round || ids.size); round++) {
		id_list tids = targets_list_threads(targets);

		ids_to_kernel(targets->ids, &tids);
		id_list_sort(&tids);
		ids.size = 0;
		for (size_t i = 0; i < tids.count; i++)
			if (!sorted_ids_have(&listed, tids.at[i]))
				bytes_printf(&ids, "%d ", tids.at[i]);
		ok = !ids.size || append_ids(instance, "set_event_pid", &ids);
		free(listed.at);
		listed = tids;
	}
	free(listed.at);
	bytes_free(&ids);
	return ok;
}

bool pid_filter_set(const struct targets *targets, struct tracefs_instance *instance)
{
	if (!instance_set(instance, "options/event-fork", "1"))
		return false;
	if (targets_exist(targets))
		return pid_filter_add_targets(targets, instance);

	/* Before Linux 5.7, the recorder's own calls are recorded too. */
	struct bytes id = { 0 };

	bytes_printf(&id, "%d ", kernel_id_of(targets->ids, targets->recorder));

	bool ok = !tracefs_file_exists(instance, "set_event_notrace_pid") ||
		  append_ids(instance, "set_event_notrace_pid", &id);

	bytes_free(&id);
	return ok;
}
