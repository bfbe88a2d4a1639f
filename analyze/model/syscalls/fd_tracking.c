/*
 * How system calls, forks and execs change descriptors. The rule throughout is that a descriptor
 * rather has no name than a wrong one.
 */
#include "analyze/model/syscalls/fd_tracking.h"

#include <fcntl.h>
#include <sched.h>

enum {
	RANGE_UNSHARE = 2,
	RANGE_CLOEXEC = 4,
	IOCTL_KEEP_ON_EXEC = 0x5450,
	IOCTL_CLOSE_ON_EXEC = 0x5451,
};

/* NUMBER counts from 1. Gives -1 if the trace does not have that argument. */
static int32_t int_argument(const struct call *call, unsigned number)
{
	return number && number <= call->arg_count ? (int32_t)call->args[number - 1] : -1;
}

static struct fd_table *share(struct fd_table *table)
{
	table->references++;
	return table;
}

/* Threads that are older than the trace share the table of their process's first thread. */
static struct fd_table *table_of(const struct fd_tracking *tracking, struct task *task)
{
	struct thread_calls *thread = calls_of(tracking, task);

	if (likely(thread->table && !(thread->process_unknown && task->pid != TID_UNKNOWN)))
		return thread->table;

	struct task *leader = model_find(tracking->model, task->pid);
	struct thread_calls *owner = leader ? calls_of(tracking, leader) : thread;

	if (!owner->table)
		owner->table = fd_table_new();
	if (owner != thread && !thread->changing) {
		fd_table_release(thread->table);
		thread->table = share(owner->table);
	}
	thread->process_unknown = task->pid == TID_UNKNOWN;
	return thread->table;
}

static size_t void_index(int32_t fd)
{
	return MIN((uint32_t)fd, COUNTED_FDS);
}

static void note_route(struct thread_calls *thread, int32_t fd, const struct descriptor *descriptor)
{
	if (likely(thread->last_descriptor == (uintptr_t)descriptor))
		return;
	thread->last_slot =
		(uintptr_t)map_home(&thread->table->blocks, (uint32_t)fd / FDS_PER_BLOCK, 0);
	thread->last_descriptor = (uintptr_t)descriptor;
	thread->last_file = (uintptr_t)descriptor->file;
}

void fd_tracking_prefetch(const struct fd_tracking *tracking, const struct task *task)
{
	const struct thread_calls *thread = calls_of(tracking, task);

	if (!thread->last_descriptor)
		return;
	prefetch((uintptr_t)thread->table);
	prefetch(thread->last_slot);
	prefetch(thread->last_descriptor);
	prefetch(thread->last_file);
}

static inline struct file *hold_file(const struct fd_tracking *tracking,
				     struct thread_calls *thread, int32_t fd)
{
	const struct descriptor *descriptor = fd >= 0 ? fd_table_find(thread->table, fd) : NULL;

	if (!descriptor || descriptor->since_ns < tracking->voided_ns[void_index(fd)] ||
	    descriptor->since_ns < model_gap_end(tracking->model, thread->call.task, GAP_SYSCALLS))
		return NULL;
	note_route(thread, fd, descriptor);
	return file_hold(descriptor->file);
}

/* The number is free before the call returns, even if it fails, and another thread may get it. */
static void begin_close(struct fd_tracking *tracking, struct thread_calls *thread, int32_t fd)
{
	if (fd < 0)
		return;
	if (thread->process_unknown && !fd_table_find(thread->table, fd))
		tracking->voided_ns[void_index(fd)] = thread->call.start_ns;
	fd_table_close(thread->table, fd);
}

static enum call_effect effect_of(const struct call *call)
{
	int32_t command = int_argument(call, 2);

	if (call->type->effect == EFFECT_FCNTL &&
	    (command == F_DUPFD || command == F_DUPFD_CLOEXEC))
		return EFFECT_DUP;
	if (call->type->effect == EFFECT_SIGNALFD)
		return int_argument(call, 1) < 0 ? EFFECT_CREATE : EFFECT_NONE;
	return call->type->effect;
}

void fd_tracking_enter(struct fd_tracking *tracking, struct thread_calls *thread)
{
	struct call *call = &thread->call;
	const struct call_type *type = call->type;

	call->class = type->class;
	call->fd = call->source_fd = -1;
	if (!type->fd_arg && !type->effect)
		return;

	struct fd_table *table = table_of(tracking, call->task);
	enum call_effect effect = effect_of(call);

	call->fd = MAX(int_argument(call, type->fd_arg), -1);
	call->file = hold_file(tracking, thread, call->fd);
	call->source_fd = MAX(int_argument(call, type->source_arg), -1);
	call->source = hold_file(tracking, thread, call->source_fd);
	if (effect == EFFECT_DUP)
		call->class = CALL_OPEN;
	if (effect == EFFECT_OPEN_AT) {
		call->source = call->file;
		call->file = NULL;
		call->fd = -1;
	}
	if (effect == EFFECT_CONNECT && call->file && call->file->role)
		call->file->role = ROLE_OUT;
	if (effect == EFFECT_CLOSE)
		begin_close(tracking, thread, call->fd);
	if (call->class == CALL_OPEN || call->class == CALL_CLOSE) {
		thread->changing = true;
		thread->serial = ++table->serial;
		table->changing++;
	}
}

static void stop_changing(struct thread_calls *thread)
{
	if (thread->changing)
		thread->table->changing--;
	thread->changing = false;
}

void fd_tracking_forget_call(struct thread_calls *thread)
{
	if (thread->changing)
		thread->table->exact_since_ns = -1;
	stop_changing(thread);
	file_release(thread->call.file);
	file_release(thread->call.source);
	thread->call.file = thread->call.source = NULL;
}

static enum close_on_exec cloexec_of(const struct call *call)
{
	const struct call_type *type = call->type;

	if (type->effect == EFFECT_FCNTL)
		return int_argument(call, 2) == F_DUPFD_CLOEXEC ? CLOEXEC_YES : CLOEXEC_NO;
	if (!type->flags_arg)
		return type->cloexec;
	if (type->flags_arg > call->arg_count)
		return CLOEXEC_UNKNOWN;
	return call->args[type->flags_arg - 1] & type->cloexec_flag ? CLOEXEC_YES : CLOEXEC_NO;
}

static void install(struct thread_calls *thread, int32_t fd)
{
	const struct call *call = &thread->call;

	fd_table_set(
		thread->table, fd,
		(struct descriptor){ file_hold(call->file), call->start_ns, cloexec_of(call) });
}

/* The two numbers are returned in memory, which is not traced. They are the lowest free ones. */
static void install_pair(const struct fd_tracking *tracking, struct thread_calls *thread)
{
	struct fd_table *table = thread->table;
	bool certain = !table->changing && table->serial == thread->serial &&
		       table->exact_since_ns >=
			       model_gap_end(tracking->model, thread->call.task, GAP_SYSCALLS);

	for (int end = 0; end < 2 && certain; end++) {
		int32_t fd = fd_table_lowest_free(table);

		certain = fd >= 0;
		if (certain)
			install(thread, fd);
	}
	if (!certain)
		table->exact_since_ns = -1;
}

/* Points the call at the file that it makes, or failed to. */
static void name_new_file(struct call *call, enum call_effect effect)
{
	struct file *old = call->file;

	if (effect == EFFECT_ACCEPT)
		call->file = file_accepted(old);
	else if (effect == EFFECT_SOCKET || effect == EFFECT_SOCKET_PAIR)
		call->file = call->arg_count ? file_socket((uint32_t)call->args[0]) : NULL;
	else if (call->type->creates)
		call->file = file_new(call->type->creates, FD_OTHER);
	else
		return;
	file_release(old);
}

static void finish_open(struct fd_tracking *tracking, struct thread_calls *thread,
			enum call_effect effect)
{
	struct call *call = &thread->call;
	struct fd_table *table = thread->table;
	int32_t fd = (int32_t)call->result;

	name_new_file(call, effect);
	if (call->result < 0 || call->result > INT32_MAX)
		return;
	if (effect == EFFECT_PIPE || effect == EFFECT_SOCKET_PAIR) {
		install_pair(tracking, thread);
		return;
	}
	if (effect == EFFECT_DUP_TO && fd == call->fd)
		return;
	if (effect == EFFECT_DUP_TO)
		begin_close(tracking, thread, fd);
	else if (call->type->effect != EFFECT_FCNTL && fd != fd_table_lowest_free(table))
		table->exact_since_ns = -1;
	call->fd = fd;
	install(thread, fd);
}

static void set_cloexec(const struct thread_calls *thread, bool on)
{
	const struct descriptor *descriptor = fd_table_find(thread->table, thread->call.fd);

	if (descriptor)
		fd_table_set(thread->table, thread->call.fd,
			     (struct descriptor){ file_hold(descriptor->file), descriptor->since_ns,
						  on ? CLOEXEC_YES : CLOEXEC_NO });
}

static void finish_other(struct thread_calls *thread, enum call_effect effect)
{
	const struct call *call = &thread->call;
	int32_t command = int_argument(call, 2), flags = int_argument(call, 3);

	if (effect == EFFECT_FCNTL && command == F_SETFD) {
		set_cloexec(thread, flags & FD_CLOEXEC);
	} else if (effect == EFFECT_IOCTL &&
		   (command == IOCTL_CLOSE_ON_EXEC || command == IOCTL_KEEP_ON_EXEC)) {
		set_cloexec(thread, command == IOCTL_CLOSE_ON_EXEC);
	} else if (effect == EFFECT_UNSHARE && call->arg_count && (call->args[0] & CLONE_FILES)) {
		fd_table_unshare(&thread->table);
	} else if (effect == EFFECT_CLOSE_RANGE && call->arg_count >= 3) {
		if (flags & RANGE_UNSHARE)
			fd_table_unshare(&thread->table);
		fd_table_close_range(thread->table, (uint32_t)call->args[0],
				     (uint32_t)call->args[1], flags & RANGE_CLOEXEC);
	}
}

void fd_tracking_return(struct fd_tracking *tracking, struct thread_calls *thread)
{
	const struct call *call = &thread->call;

	if (!call->type->fd_arg && !call->type->effect)
		return;

	enum call_effect effect = effect_of(call);

	stop_changing(thread);
	/* A descriptor works that was not seen to be opened, such as one sent over a socket. */
	if (!call->error && !call->file && call->fd >= 0 && effect != EFFECT_CLOSE &&
	    !fd_table_find(thread->table, call->fd))
		fd_table_set(thread->table, call->fd,
			     (struct descriptor){ NULL, call->start_ns, CLOEXEC_UNKNOWN });
	if (call->class == CALL_OPEN && effect != EFFECT_NONE)
		finish_open(tracking, thread, effect);
	else if (effect != EFFECT_NONE && !call->error)
		finish_other(thread, effect);
}

void fd_tracking_return_unseen(struct fd_tracking *tracking, struct task *task,
			       const struct call_type *type, int64_t result)
{
	if (type->class != CALL_OPEN && type->class != CALL_CLOSE)
		return;

	struct fd_table *table = table_of(tracking, task);

	table->exact_since_ns = -1;
	if (type->class == CALL_OPEN && type->effect != EFFECT_PIPE &&
	    type->effect != EFFECT_SOCKET_PAIR && result >= 0 && result <= INT32_MAX)
		fd_table_close(table, (int32_t)result);
	if (type->effect != EFFECT_ACCEPT || result < 0 || result > INT32_MAX)
		return;

	/* Its listener is unknown, but its copies must be known as one connection. */
	struct file *file = file_new("socket", FD_NETWORK);

	file->role = ROLE_IN;
	fd_table_set(table, (int32_t)result,
		     (struct descriptor){ file, tracking->model->now_ns, CLOEXEC_UNKNOWN });
}

/* Most processes of a machine are not traced, and must cost nothing. */
static bool has_table(const struct fd_tracking *tracking, const struct task *task)
{
	return task && calls_of(tracking, task)->table;
}

static void take_new_task(struct fd_tracking *tracking, const struct event *event)
{
	struct model *model = tracking->model;
	struct task *child = model_find(model, event->task.tid);
	struct task *parent = model_task_of(model, event);

	if (!child || !parent || child == parent)
		return;
	if (!event->task.has_flags && (child->pid == TID_UNKNOWN || has_table(tracking, child)))
		return;

	bool shares = event->task.has_flags ? event->task.clone_flags & CLONE_FILES
					    : child->pid != child->tid;

	if (!shares && child->pid == child->tid && !has_table(tracking, parent) &&
	    !has_table(tracking, model_find(model, parent->pid)))
		return;

	struct fd_table *table = table_of(tracking, parent);
	struct thread_calls *thread = calls_of(tracking, child);

	table = shares ? share(table) : fd_table_copy(table);
	stop_changing(thread);
	fd_table_release(thread->table);
	thread->table = table;
	thread->process_unknown = shares && calls_of(tracking, parent)->process_unknown;
}

static void take_exec(struct fd_tracking *tracking, const struct event *event)
{
	struct task *task = model_find(tracking->model, event->task.tid);
	struct task *former = model_find(tracking->model, event->task.old_tid);

	if (!task)
		return;
	/* The thread has taken over its leader's id, and returns from the call under that. */
	if (former && former != task &&
	    (has_table(tracking, former) || calls_of(tracking, former)->call.type)) {
		fd_tracking_retire(tracking, task);
		*calls_of(tracking, task) = *calls_of(tracking, former);
		*calls_of(tracking, former) = (struct thread_calls){ 0 };
		calls_of(tracking, task)->call.task = task;
	}
	if (!has_table(tracking, task))
		return;

	struct thread_calls *thread = calls_of(tracking, task);

	stop_changing(thread);
	fd_table_unshare(&thread->table);
	fd_table_exec(thread->table);
}

static void release_table(struct fd_tracking *tracking, const struct task *task)
{
	if (!has_table(tracking, task))
		return;

	struct thread_calls *thread = calls_of(tracking, task);

	if (thread->changing ||
	    (thread->latest.open && (thread->call.type->fd_arg || thread->call.type->effect)))
		return;
	fd_table_release(thread->table);
	thread->table = NULL;
}

/* The dead are remembered for long. Only a first thread's table may yet be wanted by others. */
static void take_exit(struct fd_tracking *tracking, const struct event *event)
{
	const struct task *task = model_task_of(tracking->model, event);

	if (task && task->tid != task->process->pid)
		release_table(tracking, task);
	if (task && task->process->living <= 1)
		release_table(tracking, model_find(tracking->model, task->process->pid));
}

/* A socket that was duplicated, to read one copy and write the other, is still one connection. */
static struct file *listed_file(struct fd_tracking *tracking, const struct fd_table *table,
				const struct event *event)
{
	static const char prefix[] = "socket:[";
	const char *path = event->fd.path;

	if (!path || strncmp(path, prefix, strlen(prefix)) != 0)
		return path ? file_new(path, event->fd.class) : NULL;
	if (tracking->listed_pid != event->fd.pid)
		map_clear(&tracking->listed_sockets, NULL);
	tracking->listed_pid = event->fd.pid;

	uintptr_t earlier = (uintptr_t)map_put(&tracking->listed_sockets,
					       strtoull(path + strlen(prefix), NULL, 10), 0,
					       (void *)((uintptr_t)event->fd.fd + 1));
	const struct descriptor *twin =
		earlier ? fd_table_find(table, (int32_t)(earlier - 1)) : NULL;

	return twin && twin->file && earlier - 1 != (uintptr_t)event->fd.fd &&
			       strcmp(twin->file->path, path) == 0
		       ? file_hold(twin->file)
		       : file_new(path, event->fd.class);
}

static void take_listed_fd(struct fd_tracking *tracking, int64_t time_ns, const struct event *event)
{
	struct task *leader =
		event->fd.pid > 0
			? model_task_of(tracking->model, &(struct event){ .tid = event->fd.pid })
			: NULL;

	if (!leader || event->fd.fd < 0)
		return;

	struct fd_table *table = table_of(tracking, leader);

	if (!table->blocks.count)
		table->exact_since_ns = time_ns;
	calls_of(tracking, leader)->process_unknown = false;
	fd_table_set(table, event->fd.fd,
		     (struct descriptor){
			     listed_file(tracking, table, event),
			     time_ns,
			     event->fd.close_on_exec ? CLOEXEC_YES : CLOEXEC_NO,
		     });
}

void fd_tracking_take_event(struct fd_tracking *tracking, int64_t time_ns,
			    const struct event *event)
{
	if (event->kind == EVENT_NEW_TASK)
		take_new_task(tracking, event);
	else if (event->kind == EVENT_EXEC)
		take_exec(tracking, event);
	else if (event->kind == EVENT_EXIT)
		take_exit(tracking, event);
	else
		take_listed_fd(tracking, time_ns, event);
}

void fd_tracking_learn(struct fd_tracking *tracking, struct task *task, int32_t fd,
		       struct file *file)
{
	struct fd_table *table = table_of(tracking, task);
	const struct descriptor *known = fd_table_find(table, fd);

	if (!known || !known->file ||
	    known->since_ns < model_gap_end(tracking->model, task, GAP_SYSCALLS))
		fd_table_set(table, fd,
			     (struct descriptor){ file_hold(file), tracking->model->now_ns,
						  CLOEXEC_UNKNOWN });
}

struct file *fd_tracking_file(struct fd_tracking *tracking, struct task *task, int32_t fd)
{
	const struct descriptor *descriptor = fd_table_find(table_of(tracking, task), fd);

	return descriptor ? descriptor->file : NULL;
}

void fd_tracking_retire(struct fd_tracking *tracking, struct task *task)
{
	struct thread_calls *thread = calls_of(tracking, task);

	fd_tracking_forget_call(thread);
	fd_table_release(thread->table);
	*thread = (struct thread_calls){ 0 };
}
