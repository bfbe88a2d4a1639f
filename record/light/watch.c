#include "record/light/watch.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "common/log.h"
#include "record/system/files.h"

/* Ends come first, so that nothing is seen to begin and never to end. */
static const char *const old_hooks[] = { "lrec_tcp_old", "lrec_unix_old", "lrec_ready_old", NULL };
static const char *const new_hooks[] = { "lrec_sent_new", "lrec_ready_new", NULL };

static bool attach_hooks(struct watch *self)
{
	for (const char *const *hook = self->hooks; *hook; hook++)
		if (!program_attach(&self->program, *hook))
			return false;
	return true;
}

static bool attach_to_sockets(struct watch *self)
{
	struct program *program = &self->program;
	struct timespec jiffy;

	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	self->shared->jiffy_ns = (uint64_t)jiffy.tv_nsec;
	return program_attach(program, "lrec_state") &&
	       program_attach(program, "lrec_retransmit") &&
	       program_attach(program, "lrec_sockets") && attach_hooks(self);
}

char *watch_open(struct watch *self, bool has_targets)
{
	struct program *program = &self->program;
	char *failure = program_load_without(program, PROGRAM_LIGHT, "_old");
	bool is_old = failure && errno == ESRCH;

	pthread_mutex_init(&self->queue.lock, NULL);
	pthread_mutex_init(&self->listing_lock, NULL);
	if (is_old) {
		free(failure);
		program_close(program);
		failure = program_load_without(program, PROGRAM_LIGHT, "_new");
	}
	if (failure)
		return failure;
	if (!(self->shared = program_memory(program, ".bss")) ||
	    !program_attach(program, "lrec_threads") || !program_attach(program, "lrec_light_fork"))
		return xasprintf("cannot attach lrec's BPF program (%s)", strerror(errno));
	self->hooks = is_old ? old_hooks : new_hooks;
	self->sees_requests = has_targets && attach_to_sockets(self);
	if (has_targets)
		program_attach(program, "lrec_descriptor");
	return NULL;
}

void watch_close(struct watch *self)
{
	program_close(&self->program);
	bytes_free(&self->queue.events);
	self->shared = NULL;
}

void watch_visit_sockets(struct watch *self)
{
	struct bytes nothing = { 0 };

	program_iterate(&self->program, "lrec_sockets", &nothing);
	bytes_free(&nothing);
}

/* The hooks answer for the requests that began from HOOKED_NS. */
static void poll_sockets(struct watch *self, int64_t hooked_ns)
{
	struct light_shared *shared = self->shared;

	shared->poll++;
	watch_visit_sockets(self);
	for (size_t i = 0; i < OPEN_SLOTS; i++) {
		__u64 since_ns = __atomic_load_n(&shared->open_since_ns[i], __ATOMIC_RELAXED);

		if (since_ns && (int64_t)since_ns < hooked_ns &&
		    shared->open[i].poll != shared->poll)
			__sync_bool_compare_and_swap(&shared->open_since_ns[i], since_ns, 0);
	}
}

void watch_poll(struct watch *self)
{
	pthread_mutex_lock(&self->listing_lock);
	if (self->shared->unhooked_ns)
		poll_sockets(self, INT64_MAX);
	pthread_mutex_unlock(&self->listing_lock);
}

static void detach_hooks(struct watch *self)
{
	for (const char *const *hook = self->hooks; *hook; hook++)
		program_detach(&self->program, *hook);
	self->shared->hook_changes++;
}

void watch_unhook(struct watch *self)
{
	pthread_mutex_lock(&self->listing_lock);
	self->shared->unhooked_ns = (uint64_t)monotonic_ns();
	detach_hooks(self);
	pthread_mutex_unlock(&self->listing_lock);
}

bool watch_hook(struct watch *self)
{
	pthread_mutex_lock(&self->listing_lock);

	int64_t hooked_ns = monotonic_ns();

	self->shared->hook_changes++;

	bool is_hooked = attach_hooks(self);

	if (is_hooked) {
		poll_sockets(self, hooked_ns);
		self->shared->unhooked_ns = 0;
	} else {
		log_warning("cannot attach the watch's hooks again (%s), so from now on requests "
			    "are only polled for",
			    strerror(errno));
		detach_hooks(self);
	}
	pthread_mutex_unlock(&self->listing_lock);
	return is_hooked;
}

void watch_take_stacks(struct watch *self, bool takes)
{
	static const char *const hooks[] = { "lrec_sleep", "lrec_wake" };

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (takes)
			program_attach(&self->program, hooks[i]);
		else
			program_detach(&self->program, hooks[i]);
	}
}

int64_t watch_name_descriptors(struct watch *self, bool names)
{
	self->shared->window_ns = 0;
	program_detach(&self->program, "lrec_descriptor");
	if (names)
		program_attach(&self->program, "lrec_descriptor");
	return (int64_t)(self->shared->window_ns = (uint64_t)monotonic_ns());
}

int64_t watch_oldest(const struct watch *self, int64_t now_ns)
{
	uint64_t oldest_ns = 0;

	for (size_t i = 0; i < OPEN_SLOTS; i++) {
		uint64_t age_ns =
			(uint64_t)now_ns -
			__atomic_load_n(&self->shared->open_since_ns[i], __ATOMIC_RELAXED);

		if (age_ns < MIN(FORGOTTEN_NS, (uint64_t)now_ns) && age_ns > oldest_ns)
			oldest_ns = age_ns;
	}
	return (int64_t)oldest_ns;
}

void watch_list_threads(struct watch *self, int64_t recent_ns, struct bytes *events)
{
	pthread_mutex_lock(&self->listing_lock);
	self->shared->recent_ns = (uint64_t)MAX(recent_ns, 0);
	self->shared->clock_offset_ns = 0;
	/* That brings the scheduler's clock up to date, which the listing compares with ours. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });
	program_iterate(&self->program, "lrec_threads", events);
	pthread_mutex_unlock(&self->listing_lock);
}

/* No hook tells of the closing of a Unix socket. */
static bool is_closed(struct watch *self, const struct open_request *open)
{
	if (open->request.ends.peer_port)
		return false;
	pthread_mutex_lock(&self->listing_lock);
	self->shared->doubted_socket = open->request.skaddr;
	self->shared->doubted_cookie = open->cookie;

	bool is_gone = program_run(&self->program, "lrec_is_closed");

	pthread_mutex_unlock(&self->listing_lock);
	return is_gone;
}

/* Copies a slot's request if it is open and slow, and returns when it began; or else 0. */
static __u64 take_slow(struct watch *self, size_t index, uint64_t now_ns, struct open_request *open)
{
	__u64 *slot = &self->shared->open_since_ns[index],
	      since_ns = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

	if (!since_ns || since_ns + self->shared->slow_ns > now_ns)
		return 0;
	*open = self->shared->open[index];
	if (is_closed(self, open))
		__sync_bool_compare_and_swap(slot, since_ns, 0);
	return __atomic_load_n(slot, __ATOMIC_ACQUIRE) == since_ns ? since_ns : 0;
}

void watch_forget_closed(struct watch *self, int64_t now_ns)
{
	struct open_request open;

	for (size_t i = 0; i < OPEN_SLOTS; i++)
		take_slow(self, i, (uint64_t)now_ns, &open);
}

void watch_list_requests(struct watch *self, struct bytes *events)
{
	uint64_t now_ns = (uint64_t)monotonic_ns();
	struct open_request open;

	watch_poll(self);
	for (size_t i = 0; i < OPEN_SLOTS; i++) {
		__u64 since_ns = take_slow(self, i, now_ns, &open);

		if (!since_ns || open.is_answered ||
		    (open.request.ends.role == LIGHT_ROLE_IN && !self->shared->has_served))
			continue;
		open.request.header =
			(struct light_header){ since_ns, sizeof(open.request), .id = LIGHT_REQUEST,
					       .tid = open.request.owner };
		open.request.since = since_ns;
		open.request.until = now_ns;
		open.request.outcome = LIGHT_UNFINISHED;
		bytes_append(events, &open.request, sizeof(open.request));
	}
}
