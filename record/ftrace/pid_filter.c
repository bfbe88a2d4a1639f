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

/* False if it added none. ALSO is a further id, or -1. */
static bool add_missing(struct pid_filter *self, const struct targets *targets, int32_t also)
{
	id_list tids = targets_list_threads(targets), listed = { 0 };
	char *list = tracefs_instance_get_file(self->instance, "set_event_pid");
	struct bytes ids = { 0 };

	if (also >= 0)
		*vector_push(&tids) = also;
	ids_to_kernel(targets->ids, &tids);
	read_ids(list, &listed);
	tracefs_put_tracing_file(list);
	for (size_t i = 0; i < tids.count; i++)
		if (!sorted_ids_have(&listed, tids.at[i]))
			bytes_printf(&ids, "%d ", tids.at[i]);

	bool has_added = ids.size && append_ids(self->instance, "set_event_pid", &ids);

	self->is_refused = ids.size && !has_added;
	free(tids.at);
	free(listed.at);
	bytes_free(&ids);
	return has_added;
}

/* A thread born between the listing and the write is not inherited, so it takes another round. */
void pid_filter_add_targets(struct pid_filter *self)
{
	enum {
		MOST_ROUNDS = 4
	};

	if (!self->instance)
		return;
	pthread_mutex_lock(&self->lock);
	for (int round = 0; round < MOST_ROUNDS && !self->is_lifted && !self->is_refused; round++)
		if (!add_missing(self, self->targets, -1))
			break;
	pthread_mutex_unlock(&self->lock);
}

void pid_filter_lift(struct pid_filter *self)
{
	pthread_mutex_lock(&self->lock);
	if (!self->is_lifted)
		tracefs_instance_file_clear(self->instance, "set_event_pid");
	self->is_lifted = true;
	pthread_mutex_unlock(&self->lock);
}

void pid_filter_restore(struct pid_filter *self, int32_t idler)
{
	if (!self->is_lifted)
		return;

	/* Looking for new members of a cgroup or a container would delay the window. */
	struct targets known = { .ids = self->targets->ids, .family = self->targets->family };

	pthread_mutex_lock(&self->lock);
	self->is_lifted = self->is_refused || !add_missing(self, &known, idler);
	pthread_mutex_unlock(&self->lock);
}

bool pid_filter_set(struct pid_filter *self, const struct targets *targets,
		    struct tracefs_instance *instance)
{
	*self = (struct pid_filter){ targets, instance, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (!instance_set(instance, "options/event-fork", "1"))
		return false;
	if (targets_exist(targets)) {
		pid_filter_add_targets(self);
		return !self->is_refused;
	}

	/* Before Linux 5.7, the recorder's own calls are recorded too. */
	struct bytes id = { 0 };

	bytes_printf(&id, "%d ", kernel_id_of(targets->ids, targets->recorder));

	bool ok = !tracefs_file_exists(instance, "set_event_notrace_pid") ||
		  append_ids(instance, "set_event_notrace_pid", &id);

	bytes_free(&id);
	return ok;
}
