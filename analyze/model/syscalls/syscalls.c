/* Pairs the entry of each system call with its exit. */
#include <sys/stat.h>

#include "analyze/model/prefetch.h"
#include "analyze/model/subscriptions.h"
#include "analyze/model/syscalls/fd_tracking.h"

enum {
	X86_64_EXECVE = 59,
	I386_EXECVE = 11,
};

#define CALL_KINDS (SYSCALL_KINDS | KIND(EVENT_PATH))

struct syscalls {
	bool has_calls; /* otherwise tasks have no slot for them */
	bool has_strays;
	struct fd_tracking tracking;
	struct call_names names;
	struct pairing pairing;
	LISTENERS(call_listener) listeners[CALL_OTHER + 1], entry_listeners, first_return_listeners;
};

static int64_t gap_end(const struct syscalls *self, const struct task *task)
{
	return model_gap_end(self->tracking.model, task, GAP_SYSCALLS);
}

static uint8_t flavour_of(const struct event *event)
{
	return event->syscall.name ? FLAVOUR_NAMED : FLAVOUR_RAW;
}

/* NULL for an exit that does not say which call it ends. */
static const struct call_type *type_of(struct syscalls *self, const struct thread_calls *thread,
				       const struct event *event)
{
	if (event->kind == EVENT_SYSCALL_EXIT && !event->syscall.name && event->syscall.number < 0)
		return NULL;
	if (unlikely(thread->is_32_bit) && !event->syscall.name)
		return call_type_in_32_bits(&self->names, event->syscall.number);
	return call_type_of(&self->names, event->syscall.name, event->syscall.number);
}

/*
 * On x86-64, an exec returns with the number that execve has for the new program. The io profile
 * takes only the 64-bit one, so there it is a missing return that tells. EVENT follows an exec.
 */
static COLD void learn_width(struct syscalls *self, struct thread_calls *thread,
			     const struct task *task, const struct event *event)
{
	int32_t returned = event->kind == EVENT_SYSCALL_EXIT ? event->syscall.number : -1;

	thread->has_execed = false;
	if (!call_names_are_x86_64(&self->names))
		return;
	if (returned == X86_64_EXECVE || returned == I386_EXECVE)
		thread->is_32_bit = returned == I386_EXECVE;
	else if (self->names.trace->has_only_io_calls && syscalls_current(self, task) &&
		 strstr(thread->call.type->name, "execve"))
		thread->is_32_bit = true;
}

/* The io profile selects by 64-bit numbers. Of a 32-bit program it has every futex call, but only
 * odd ones of the others. */
static bool is_stray(struct syscalls *self, const struct event *event)
{
	return self->names.trace->has_only_io_calls &&
	       call_type_in_32_bits(&self->names, event->syscall.number)->wait != WAITS_ON_FUTEX;
}

static void take_width_note(void *context, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	struct syscalls *self = context;

	(void)time_ns;
	if ((task = model_find(self->tracking.model, tid_from(note_number(event->note, 0)))))
		calls_of(&self->tracking, task)->is_32_bit = true;
}

static void follow_width(struct syscalls *self, const struct event *event)
{
	const struct task *task = model_find(self->tracking.model, event->task.tid);
	const struct task *parent = model_task_of(self->tracking.model, event);

	if (task && event->kind == EVENT_EXEC)
		calls_of(&self->tracking, task)->has_execed = true;
	else if (task && parent)
		calls_of(&self->tracking, task)->is_32_bit =
			calls_of(&self->tracking, parent)->is_32_bit;
}

static bool begins_alike(const struct call_type *a, const struct call_type *b)
{
	size_t length = MIN(strlen(a->name), strlen(b->name));

	return strncmp(a->name, b->name, length) == 0;
}

/* False if the event is surely about another call than the thread's latest. */
static bool may_be_same_call(const struct thread_calls *thread, const struct event *event,
			     const struct call_type *type)
{
	const struct call_type *own = thread->call.type;
	bool numbered = thread->number >= 0 && event->syscall.number >= 0;

	if (likely(type == own) || !type || (numbered && thread->number == event->syscall.number))
		return true;
	/* A successful execveat returns as execve. */
	if (strcmp(own->name, "execveat") == 0 && begins_alike(own, type))
		return true;
	/* A named event may spell it differently: sendfile64 for sendfile, umount for umount2. */
	return !numbered && (own->unnamed || type->unnamed ||
			     (!(thread->entries & flavour_of(event)) && begins_alike(own, type)));
}

static void take_path(struct syscalls *self, struct thread_calls *thread, const char *text,
		      size_t length)
{
	struct call *call = &thread->call;
	enum call_effect effect = call->type->effect;

	if ((effect == EFFECT_OPEN || effect == EFFECT_OPEN_AT) && !call->file)
		call->file = file_opened(self->names.trace, call->source, text, length);
}

static void open_call(struct syscalls *self, struct thread_calls *thread, struct task *task,
		      int64_t time_ns, const struct event *event)
{
	struct call *call = &thread->call;

	call->task = task;
	call->cpu = event->cpu;
	call->start_ns = time_ns;
	call->arg_count = MIN(event->syscall.arg_count, SYSCALL_ARGS);
	memcpy(call->args, event->syscall.args, sizeof(call->args));
	thread->number = event->syscall.number;
	thread->exits = 0;
	pairing_begin(&self->pairing, &thread->latest, time_ns);
	fd_tracking_enter(&self->tracking, thread);
}

static void take_entry(struct syscalls *self, struct task *task, int64_t time_ns,
		       const struct event *event)
{
	struct thread_calls *thread = calls_of(&self->tracking, task);
	const struct call_type *type = type_of(self, thread, event);
	bool sound = thread->latest.open && thread->latest.start_ns >= gap_end(self, task);
	bool twin = sound && !(thread->entries & flavour_of(event)) &&
		    may_be_same_call(thread, event, type);

	if (thread->latest.open && !sound) {
		self->pairing.across_gap++;
		thread->latest.open = false;
	}
	thread->entries = (twin ? thread->entries : 0) | flavour_of(event);
	/* The second event of an entry matters only if the first could not name the call. */
	if (!twin || (thread->call.type->unnamed && !type->unnamed)) {
		fd_tracking_forget_call(thread);
		thread->call.type = type;
		thread->latest.open &= !twin;
		open_call(self, thread, task, twin ? thread->call.start_ns : time_ns, event);
		listeners_call(&self->entry_listeners, &thread->call);
	}
	if (event->syscall.path)
		take_path(self, thread, event->syscall.path, event->syscall.path_length);
}

static void finish_call(struct syscalls *self, struct thread_calls *thread, int64_t time_ns,
			int64_t result)
{
	struct call *call = &thread->call;
	bool moves_bytes =
		call->class == CALL_READ || call->class == CALL_WRITE || call->class == CALL_COPY;

	call->end_ns = time_ns;
	call->result = result;
	call->error = result < 0 && result >= -MAX_ERRNO ? (int)-result : 0;
	call->bytes = moves_bytes && result >= 0 && !call->type->counts_messages ? result : -1;
	if (likely(!self->names.trace->slow.call_ns))
		fd_tracking_return(&self->tracking, thread);
	listeners_call(&self->listeners[call->class], call);
}

static void take_exit(struct syscalls *self, struct task *task, int64_t time_ns,
		      const struct event *event)
{
	struct thread_calls *thread = calls_of(&self->tracking, task);
	const struct call_type *type = type_of(self, thread, event);
	int64_t result = self->names.trace->long_size == 4 ? (int32_t)event->syscall.result
							   : event->syscall.result;
	bool same = thread->call.type && may_be_same_call(thread, event, type);
	bool twin = same && thread->exits && !(thread->exits & flavour_of(event));
	/* A new thread starts out by returning from its parent's call. */
	bool newborn = !thread->call.type && task->born_ns >= 0 && !result;

	thread->exits = (twin ? thread->exits : 0) | flavour_of(event);
	if (twin || newborn)
		return;
	if (thread->latest.open && !same && thread->latest.start_ns >= gap_end(self, task)) {
		self->pairing.without_end++;
		thread->latest.open = false;
	}
	if (pairing_end(&self->pairing, &thread->latest, time_ns, gap_end(self, task)))
		finish_call(self, thread, time_ns, result);
	else if (type)
		fd_tracking_return_unseen(&self->tracking, task, type, result);
	if (unlikely(!thread->call.type) && type &&
	    gap_end(self, task) <= self->names.trace->start_ns)
		listeners_call(&self->first_return_listeners,
			       &(struct call){ task, type, type->class, .fd = -1, .end_ns = time_ns,
					       .result = result });
	fd_tracking_forget_call(thread);
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct syscalls *self = context;

	if (!(KIND(event->kind) & CALL_KINDS)) {
		if (event->kind == EVENT_EXEC || event->kind == EVENT_NEW_TASK)
			follow_width(self, event);
		fd_tracking_take_event(&self->tracking, time_ns, event);
		return;
	}

	struct task *task = model_task_of(self->tracking.model, event);

	if (!task)
		return;

	struct thread_calls *thread = calls_of(&self->tracking, task);

	if (unlikely(thread->has_execed) && event->kind != EVENT_PATH)
		learn_width(self, thread, task, event);
	if (unlikely(thread->is_32_bit) && event->kind != EVENT_PATH && is_stray(self, event)) {
		thread->latest.open = false;
		self->has_strays = true;
	} else if (event->kind == EVENT_SYSCALL_ENTRY)
		take_entry(self, task, time_ns, event);
	else if (event->kind == EVENT_SYSCALL_EXIT)
		take_exit(self, task, time_ns, event);
	else if (syscalls_current(self, task))
		take_path(self, thread, event->string.text, event->string.length);
}

static struct file *slow_call_file(const struct event *event)
{
	int64_t mode = event_amount(event, "mode");
	char path[257] = "";

	event_bytes(event, "path", path, sizeof(path) - 1);
	if (S_ISSOCK(mode) || (S_ISFIFO(mode) && *path != '/'))
		return file_new(S_ISSOCK(mode) ? "socket" : "pipe",
				S_ISSOCK(mode) ? FD_NETWORK : FD_OTHER);
	return *path ? file_new(path, S_ISREG(mode) || S_ISBLK(mode) || S_ISDIR(mode) ? FD_DISK
										      : FD_OTHER)
		     : NULL;
}

/* It names its own file, and may come after the call began. One that had not ended comes twice. */
static void take_slow_entry(void *context, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	struct syscalls *self = context;
	struct thread_calls *thread = task ? calls_of(&self->tracking, task) : NULL;
	int64_t start_ns = MIN(event_amount(event, "since"), time_ns);

	if (!thread || (thread->call.type && thread->call.start_ns >= start_ns))
		return;

	int32_t number = (int32_t)event_amount(event, "id");
	const struct call_type *type = event_amount(event, "is_32_bit")
					       ? call_type_in_32_bits(&self->names, number)
					       : call_type_of(&self->names, NULL, number);
	struct call *call = &thread->call;

	fd_tracking_forget_call(thread);
	*call = (struct call){ task,
			       type,
			       type->class,
			       task->cpu,
			       .start_ns = start_ns,
			       .source_fd = -1,
			       .file = slow_call_file(event) };
	call->arg_count = (uint8_t)event_numbers(event, "args", call->args, SYSCALL_ARGS);
	call->fd = type->fd_arg && type->class != CALL_OPEN ? (int32_t)call->args[type->fd_arg - 1]
							    : -1;
	pairing_begin(&self->pairing, &thread->latest, start_ns);
	listeners_call(&self->entry_listeners, call);
}

/* A window's listing has the call in which a thread waits. Its return is an ordinary event. */
static void take_listed_call(void *context, int64_t time_ns, struct task *task,
			     const struct event *event)
{
	struct syscalls *self = context;
	const struct model *model = self->tracking.model;
	const struct call *seen = task ? syscalls_current(self, task) : NULL;

	if (!task || model->shed_kinds || (seen && seen->start_ns >= model->windows.edge_ns))
		return;

	struct thread_calls *thread = calls_of(&self->tracking, task);
	struct event entry = { EVENT_SYSCALL_ENTRY,
			       .syscall.number = (int32_t)event_amount(event, "id") };
	struct call *call = &thread->call;

	thread->is_32_bit = event_amount(event, "is_32_bit");
	thread->has_execed = false;
	if (thread->is_32_bit && is_stray(self, &entry))
		return;
	entry.syscall.arg_count =
		(uint8_t)event_numbers(event, "args", entry.syscall.args, SYSCALL_ARGS);
	entry.cpu = MAX(task->cpu, 0);
	fd_tracking_forget_call(thread);
	call->type = type_of(self, thread, &entry);
	thread->latest.open = false;
	thread->entries = FLAVOUR_RAW;
	open_call(self, thread, task,
		  MAX(MIN(event_amount(event, "since"), time_ns), self->names.trace->start_ns),
		  &entry);
	thread->latest.start_ns = time_ns;
	if (!call->file && call->type->fd_arg == 1 && call->class != CALL_OPEN &&
	    !S_ISSOCK(event_amount(event, "mode")))
		call->file = slow_call_file(event);
	listeners_call(&self->entry_listeners, call);
}

/* In a window, it follows the entry of the first call on a descriptor. */
static void take_descriptor(void *context, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	struct syscalls *self = context;
	int32_t fd = (int32_t)event_amount(event, "fd");

	(void)time_ns;
	if (!task || fd < 0 || self->tracking.model->shed_kinds)
		return;

	struct call *call =
		syscalls_current(self, task) ? &calls_of(&self->tracking, task)->call : NULL;
	struct file *file = slow_call_file(event);

	if (call && call->fd == fd && !call->file)
		call->file = file_hold(file);
	if (!call || call->class != CALL_CLOSE)
		fd_tracking_learn(&self->tracking, task, fd, file);
	file_release(file);
}

static void take_slow_exit(void *context, int64_t time_ns, struct task *task,
			   const struct event *event)
{
	struct syscalls *self = context;
	uint64_t result = 0;

	if (!task)
		return;

	struct thread_calls *thread = calls_of(&self->tracking, task);

	event_number(event, "ret", &result);
	thread->call.is_inferred = event_amount(event, "is_inferred");
	if (pairing_end(&self->pairing, &thread->latest, time_ns, gap_end(self, task)))
		finish_call(self, thread, time_ns, (int64_t)result);
	fd_tracking_forget_call(thread);
}

static void prefetch_task(void *context, const struct task *task)
{
	fd_tracking_prefetch(&((struct syscalls *)context)->tracking, task);
}

static void retire(void *context, struct task *task)
{
	fd_tracking_retire(&((struct syscalls *)context)->tracking, task);
}

static void free_syscalls(void *context)
{
	struct syscalls *self = context;

	call_names_free(&self->names);
	map_clear(&self->tracking.listed_sockets, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(self->listeners); i++)
		free(self->listeners[i].at);
	free(self->entry_listeners.at);
	free(self->first_return_listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct syscalls *self = xcalloc(1, sizeof(*self));

	self->tracking.model = model;
	self->names.trace = model->trace;
	self->has_calls = !model->trace->declares_kinds || (model->trace->kinds & CALL_KINDS);
	if (!self->has_calls) {
		model_observe(model, &(struct observer){ .self = self, .free = free_syscalls });
		return self;
	}
	self->tracking.slot = model_reserve(model, sizeof(struct thread_calls));
	model_observe(model, &(struct observer){
				     .self = self,
				     .kinds = CALL_KINDS | KIND(EVENT_NEW_TASK) | KIND(EVENT_EXEC) |
					      KIND(EVENT_EXIT) | KIND(EVENT_FD_INFO),
				     .event = take_event,
				     .retire = retire,
				     .free = free_syscalls,
			     });
	if (model->trace->slow.call_ns) {
		model_subscribe(model, "slow/call_entry", take_slow_entry, self);
		model_subscribe(model, "slow/call_exit", take_slow_exit, self);
	}
	model_subscribe(model, "light/call", take_listed_call, self);
	model_subscribe(model, "light/file", take_descriptor, self);
	model_subscribe(model, "scan/32_bit", take_width_note, self);
	model_add_prefetcher(model, prefetch_task, self);
	return self;
}

struct syscalls *model_syscalls(struct model *model)
{
	return model_tracker(model, create);
}

void syscalls_listen(struct syscalls *syscalls, call_listener *finished, void *context)
{
	for (enum call_class each = 0; each <= CALL_OTHER; each++)
		syscalls_listen_to_class(syscalls, each, finished, context);
}

void syscalls_listen_to_class(struct syscalls *syscalls, enum call_class class,
			      call_listener *finished, void *context)
{
	listeners_add(&syscalls->listeners[class], finished, context);
}

void syscalls_listen_to_entries(struct syscalls *syscalls, call_listener *entered, void *context)
{
	listeners_add(&syscalls->entry_listeners, entered, context);
}

void syscalls_listen_to_first_returns(struct syscalls *syscalls, call_listener *returned,
				      void *context)
{
	listeners_add(&syscalls->first_return_listeners, returned, context);
}

bool syscalls_may_exist(const struct syscalls *syscalls)
{
	return syscalls->has_calls;
}

struct file *syscalls_file(struct syscalls *syscalls, struct task *task, int32_t fd)
{
	return fd_tracking_file(&syscalls->tracking, task, fd);
}

const struct call *syscalls_current(const struct syscalls *syscalls, const struct task *task)
{
	const struct thread_calls *thread =
		syscalls->has_calls ? calls_of(&syscalls->tracking, task) : NULL;

	return thread && thread->latest.open && thread->latest.start_ns >= gap_end(syscalls, task)
		       ? &thread->call
		       : NULL;
}

const struct pairing *syscalls_pairing(const struct syscalls *syscalls)
{
	return &syscalls->pairing;
}

bool syscalls_lack_architecture(const struct syscalls *syscalls)
{
	return syscalls->names.lacks_architecture;
}

bool syscalls_lack_32_bit_calls(const struct syscalls *syscalls)
{
	return syscalls->has_strays;
}
