#include "record/unwind/go/looks.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "record/system/cpu_time.h"
#include "record/system/files.h"
#include "record/unwind/go/census.h"

#define LOOK_EVERY_NS (20 * NS_PER_MS)
#define LONGEST_TURN_NS (2 * NS_PER_MS)
#define REMIND_EVERY_NS (500 * NS_PER_MS)
/* Usual looks take half of the budget. While work is stuck, they may borrow that of this time. */
#define BORROWED_NS (10 * NS_PER_S)
/* What a thread's own clock misses of waking it. */
#define WAKEUP_NS (10 * NS_PER_US)

enum {
	MOST_PROCESSES = 64,
	MOST_GOROUTINES = 1 << 20, /* of them all */
	/* A program may be slow to start, so after these it is still tried now and then. */
	MOST_FAILURES = 3,
	REMINDERS_PER_TRY = 20,
	/* Even then, looks take at most this part of a CPU. */
	STUCK_DIVISOR = 3,
};

struct go_process {
	int32_t pid;
	int64_t since_ns; /* of its address space */
	uint64_t entry;
	clockid_t clock;
	int64_t ran_ns; /* by that, when the latest look began */
	int64_t failures, looks, ended_ns, cost_ns;
	struct census census;
};

/* A reader notices by its number if one does not fit. */
static void send_payload(void *context, const struct bytes *payload)
{
	struct job job = { .time_ns = monotonic_ns() };
	struct iovec parts[] = { { &job, sizeof(job) }, { payload->data, payload->size } };

	sendmsg(((struct looks *)context)->fd,
		&(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) },
		MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* It reads only the headers, which is far less than binary_read() does. */
static bool runs_go(int32_t pid)
{
	char *path = xasprintf("/proc/%d/exe", pid);
	int fd = open_regular_file(AT_FDCWD, path, 0, &(struct stat){ 0 });

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool is_go = elf_section_named(elf, ".go.buildinfo", &(GElf_Shdr){ 0 });

	elf_end(elf);
	close_fd(&fd);
	free(path);
	return is_go;
}

static uint64_t entry_of(int32_t pid)
{
	struct bytes vector = { 0 };
	uint64_t entry = 0;

	read_file(&vector, "/proc/%d/auxv", pid);
	for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector.size; at += sizeof(Elf64_auxv_t))
		if (load_le64(vector.data + at) == AT_ENTRY)
			entry = load_le64(vector.data + at + sizeof(uint64_t));
	bytes_free(&vector);
	return entry;
}

void looks_consider(struct looks *self, int32_t pid, int32_t kernel_pid, int64_t now_ns)
{
	if (!pid || !suspects_admit(self->walker->binaries.suspects, (uint64_t)pid))
		return;

	int64_t since_ns = address_spaces_find(&self->walker->spaces, pid, now_ns)->since_ns;
	struct examined *examined = &self->examined[(uint32_t)pid % EXAMINED_SLOTS];
	clockid_t clock;

	if ((examined->pid == pid && examined->since_ns == since_ns) ||
	    self->processes.count == MOST_PROCESSES)
		return;
	*examined = (struct examined){ pid, since_ns };
	for (size_t i = 0; i < self->processes.count; i++)
		if (self->processes.at[i]->pid == pid &&
		    self->processes.at[i]->since_ns == since_ns)
			return;
	if (!runs_go(pid) || clock_getcpuclockid(pid, &clock) != 0)
		return;

	struct go_process *process = *vector_push(&self->processes) = xmalloc(sizeof(*process));

	*process = (struct go_process){
		pid,   since_ns,           entry_of(pid),
		clock, .ended_ns = now_ns, .census.cohorts = { send_payload, self, kernel_pid }
	};
}

/* False if it is no 64-bit program with a table. */
static bool locate_program(struct looks *self, const struct go_process *process,
			   const struct address_space *space, int64_t now_ns,
			   struct go_program *found)
{
	struct mapping *mapping = address_space_mapping(space, process->entry, now_ns);
	const struct binary *binary =
		mapping && mapping->file
			? binaries_find(&self->walker->binaries, process->pid, mapping, now_ns)
			: NULL;

	if (!binary || !binary->go.count || binary->is_32_bit)
		return false;
	*found = (struct go_program){ process->pid,       process->entry - binary->entry,
				      binary->is_x86,     &binary->go,
				      &binary->segments,  binary->id.text,
				      mapping->file->path };
	return true;
}

static size_t room_for(const struct looks *self, const struct go_process *process)
{
	size_t room = MOST_GOROUTINES;

	for (size_t i = 0; i < self->processes.count; i++)
		if (self->processes.at[i] != process)
			room -= self->processes.at[i]->census.goroutines.count;
	return room;
}

static enum census_progress look(struct looks *self, struct go_process *process,
				 const struct go_program *program, int64_t ran_ns, int64_t until_ns)
{
	struct census *census = &process->census;
	enum census_progress progress;

	if (!go_layout_find(program, &census->layout))
		return CENSUS_FAILED;
	if (!census->next) {
		if (ran_ns == process->ran_ns && !census->newcomers) {
			census_repeat(census, program);
			return CENSUS_DONE;
		}
		process->ran_ns = ran_ns;
	}
	do
		progress = census_step(census, program, room_for(self, process), &self->buffer);
	while (progress == CENSUS_UNDER_WAY && monotonic_ns() < until_ns);
	return progress;
}

static void tell_of_failure(struct looks *self, const struct go_process *process)
{
	struct bytes payload = { 0 };

	note_add(&payload, "unknown_go", note_int(process->census.cohorts.kernel_pid));
	send_payload(self, &payload);
	bytes_free(&payload);
}

/* False once the process has ended, or runs another program. */
static bool take_turn(struct looks *self, struct go_process *process, int64_t now_ns)
{
	int64_t ran_ns = time_by(process->clock), before_ns = time_by(CLOCK_THREAD_CPUTIME_ID);

	if (ran_ns < 0 || !suspects_admit(self->walker->binaries.suspects, (uint64_t)process->pid))
		return false;

	const struct address_space *space =
		address_spaces_find(&self->walker->spaces, process->pid, now_ns);
	enum census_progress progress = CENSUS_FAILED;
	struct go_program program;

	if (space->since_ns != process->since_ns || space->until_ns)
		return false;
	if (!process->census.next)
		process->cost_ns = 0;
	if ((process->failures < MOST_FAILURES || process->failures % REMINDERS_PER_TRY == 0) &&
	    locate_program(self, process, space, now_ns, &program))
		progress = look(self, process, &program, ran_ns, now_ns + LONGEST_TURN_NS);
	process->failures = progress == CENSUS_FAILED ? process->failures + 1 : 0;
	if (process->failures >= MOST_FAILURES)
		tell_of_failure(self, process);

	int64_t cost_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - before_ns + WAKEUP_NS;

	process->looks += progress == CENSUS_DONE;
	process->ended_ns = monotonic_ns();
	process->cost_ns += cost_ns;
	self->debt_ns += cost_ns;
	self->control->spent_ns += cost_ns;
	return true;
}

/* The first two looks read everything, so they say nothing of what the next will cost. */
static int64_t due_ns(const struct looks *self, const struct go_process *process, double share,
		      int64_t now_ns)
{
	double factor = now_ns < self->control->stuck_until_ns ? STUCK_DIVISOR - 1 : 2 / share;
	int64_t cost_ns =
		process->looks > 2 ? process->cost_ns * (int64_t)self->processes.count : 0;
	int64_t pause_ns = (int64_t)(factor * (double)cost_ns);

	if (process->failures)
		return process->ended_ns +
		       REMIND_EVERY_NS * MIN(process->failures, MOST_FAILURES) / MOST_FAILURES;
	if (process->census.next)
		return now_ns;
	if ((double)self->debt_ns > share * BORROWED_NS)
		return INT64_MAX;
	/* On a common beat, so that one wakeup serves all processes. */
	return (process->ended_ns + MAX(pause_ns, LOOK_EVERY_NS / 2)) / LOOK_EVERY_NS *
		       LOOK_EVERY_NS +
	       LOOK_EVERY_NS;
}

int looks_tend(struct looks *self, int64_t now_ns)
{
	double share = self->control->share;
	int64_t next_ns = now_ns / LOOK_EVERY_NS * LOOK_EVERY_NS + LOOK_EVERY_NS;

	self->debt_ns = MAX(self->debt_ns - (int64_t)(share * (double)(now_ns - self->paid_ns)), 0);
	self->paid_ns = now_ns;
	for (size_t i = self->processes.count; share > 0 && i--;) {
		struct go_process *process = self->processes.at[i];

		if (due_ns(self, process, share, now_ns) <= now_ns &&
		    !take_turn(self, process, now_ns)) {
			census_free(&process->census);
			free(process);
			self->processes.at[i] = self->processes.at[--self->processes.count];
		} else if (process->census.next && !process->failures) {
			next_ns = now_ns;
		}
	}
	self->walker->binaries.suspects->current = 0;
	return (int)((MAX(next_ns - monotonic_ns(), 0) + NS_PER_MS - 1) / NS_PER_MS);
}
