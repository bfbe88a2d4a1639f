#include "record/system/exec_watch.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "record/system/cpu_time.h"
#include "record/system/files.h"
#include "record/system/titles.h"

#define SHORTEST_PAUSE_NS (4 * NS_PER_MS)
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_EXEC_NS NS_PER_S

enum {
	RING_PAGES = 16,
	PAUSE_PER_WORK = 100,
	MOST_ANCESTORS = 64,
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
};

static void watch_cpu(struct exec_watch *watch, int cpu)
{
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.comm = true,
		.comm_exec = true,
		.watermark = true,
		.wakeup_watermark = 1,
	};
	struct perf_ring *ring = vector_push(&watch->rings);

	if (perf_ring_map(ring, perf_event_open_on(cpu, attributes),
			  RING_PAGES * (size_t)getpagesize()))
		epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, ring->fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

void exec_watch_open(struct exec_watch *watch, const struct state_dump *state_dump,
		     const struct cpuset *cpus)
{
	*watch = (struct exec_watch){ .state_dump = state_dump,
				      .epoll_fd = -1,
				      .due_ns = INT64_MAX };
	if (!targets_exist(state_dump->targets) || state_dump->targets->blindness)
		return;
	watch->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	cpuset_for_each(cpu, cpus)
		watch_cpu(watch, cpu);
}

static bool has_news(const struct exec_watch *watch)
{
	for (size_t i = 0; i < watch->rings.count; i++)
		if (perf_ring_unread(&watch->rings.at[i]))
			return true;
	return watch->pending.count;
}

/* Forks, exits and other renamings come through the rings too. */
static void drain(struct exec_watch *watch, int64_t now_ns)
{
	for (size_t i = 0; i < watch->rings.count; i++)
		for (const struct perf_event_header *record;
		     (record = perf_ring_next(&watch->rings.at[i]));)
			if (record->type == PERF_RECORD_COMM &&
			    record->misc & PERF_RECORD_MISC_COMM_EXEC)
				*vector_push(&watch->pending) = (struct pending_exec){
					((const struct comm_record *)record)->pid, now_ns
				};
}

static bool is_target(const struct targets *targets, int32_t pid, struct bytes *file)
{
	bool is_member = targets_have_member(targets, pid, file);

	for (int i = 0; i < MOST_ANCESTORS && pid > 0; i++, pid = parent_of(pid, file)) {
		if (pid == targets->command || id_list_has(&targets->attached, pid))
			return true;
		if (pid == targets->recorder)
			return false;
	}
	return is_member;
}

/* False if it is too early: the kernel tells of an exec before the arguments are in place. */
static bool note_title(const struct state_dump *state_dump, int32_t pid, struct bytes *notes)
{
	struct bytes file = { 0 }, title = { 0 };
	bool is_wanted = is_target(state_dump->targets, pid, &file);

	if (is_wanted)
		title_of_process(pid, state_dump->with_args, &title);

	bool is_done = !is_wanted || title.size || !process_is_alive(pid);

	if (title.size) {
		note_add(notes, "scan", note_int(monotonic_ns()));
		note_add(notes, "process", note_int(pid), note_int(parent_of(pid, &file)),
			 note_text(""), note_int(true), note_text(bytes_text(&title)));
	}
	bytes_free(&file);
	bytes_free(&title);
	return is_done;
}

/* As the first process of a container that has been started again. */
static bool has_just_joined(const struct targets *targets, int32_t pid)
{
	struct bytes file = { 0 };
	bool has_joined = targets_have_member(targets, pid, &file) &&
			  !targets_have_member(targets, parent_of(pid, &file), &file);

	bytes_free(&file);
	return has_joined;
}

static void note_pending(struct exec_watch *watch, int64_t now_ns, struct bytes *notes)
{
	int64_t used_ns = time_by(CLOCK_THREAD_CPUTIME_ID);
	size_t kept = 0;

	drain(watch, now_ns);
	for (size_t i = 0; i < watch->pending.count; i++) {
		struct pending_exec exec = watch->pending.at[i];

		watch->saw_new_member |= has_just_joined(watch->state_dump->targets, exec.pid);
		if (!note_title(watch->state_dump, exec.pid, notes) &&
		    now_ns - exec.seen_ns < LONGEST_EXEC_NS)
			watch->pending.at[kept++] = exec;
	}
	watch->pending.count = kept;
	used_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	watch->rested_ns = now_ns + MIN(PAUSE_PER_WORK * used_ns, LONGEST_PAUSE_NS);
}

int64_t exec_watch_run(struct exec_watch *watch, struct bytes *notes)
{
	int64_t now_ns = monotonic_ns();

	if (now_ns >= watch->due_ns) {
		note_pending(watch, now_ns, notes);
		watch->due_ns = INT64_MAX;
	}
	if (watch->due_ns == INT64_MAX && has_news(watch))
		watch->due_ns = MAX(now_ns + SHORTEST_PAUSE_NS, watch->rested_ns);
	return watch->due_ns;
}

int exec_watch_fd(const struct exec_watch *watch)
{
	return watch->due_ns == INT64_MAX ? watch->epoll_fd : -1;
}

void exec_watch_close(struct exec_watch *watch)
{
	for (size_t i = 0; i < watch->rings.count; i++)
		perf_ring_close(&watch->rings.at[i]);
	close_fd(&watch->epoll_fd);
	free(watch->rings.at);
	free(watch->pending.at);
}
