#include "record/periodic.h"

#include "common/format/notes.h"
#include "common/log.h"
#include "record/config/profiles.h"
#include "record/system/cpu_time.h"

/* Owners can wait longer, since each snapshot and the end look again. */
enum {
	PAUSE_PER_MEMBER_SCAN = 500,
	PAUSE_PER_EARLY_MEMBER_SCAN = 50,
	PAUSE_PER_CONTAINER_SCAN = 500,
	PAUSE_PER_SCAN_WITHOUT_CONTAINERS = 10000,
	PAUSE_PER_QUEUE_SCAN = 500,
	PAUSE_PER_OWNER_SCAN = 2000,
};

void periodic_init(struct periodic *periodic, const struct recording *recording, bool print_stats,
		   const struct state_dump *state_dump, struct source_set *sources)
{
	struct ftrace *ftrace = sources->active.at[0].self;
	const struct writer_context *context = &recording->context;
	const struct targets *targets = state_dump->targets;

	*periodic = (struct periodic){
		.context = context,
		.state_dump = state_dump,
		.guardian = &ftrace->cleanup_process,
		.sources = sources,
		.table = stats_table_new(&recording->writers, recording->ring_size,
					 context->stats_period_ns),
		.stats_ns = print_stats ? context->start_ns + context->stats_period_ns : NEVER,
		.affinities_ns = state_dump->with_affinities ? 0 : NEVER,
		.owners_ns = state_dump_has_owners(state_dump) ? 0 : NEVER,
		.queues_ns = state_dump_has_queues(state_dump) ? monotonic_ns() + NS_PER_S : NEVER,
		.members_ns = targets_have_members(targets) ? 0 : NEVER,
		.containers_ns = targets->blindness ? NEVER
				 : container_choice_is_given(&targets->choice)
					 ? 0
					 : monotonic_ns() + NS_PER_S,
		.steal_ns = ftrace->selection.profiles & profiles_with(PROFILE_STEAL) ? 0 : NEVER,
	};
	exec_watch_open(&periodic->execs, state_dump, ftrace->context->online);
	stats_thread_enter();
}

static void show_stats(struct periodic *periodic, int64_t now_ns)
{
	const struct writer_context *context = periodic->context;
	int64_t periods = (now_ns - context->start_ns) / context->stats_period_ns;
	struct bytes text = { 0 };

	stats_table_format(periodic->table, periods - 1, &text);
	log_raw(bytes_text(&text));
	bytes_free(&text);
	periodic->stats_ns = context->start_ns + (periods + 1) * context->stats_period_ns;
}

/* Frees NOTES. */
static void hand_over(const struct periodic *periodic, struct bytes *notes)
{
	if (notes->size)
		notes_writer_add(periodic->context->notes_writer, notes);
	bytes_free(notes);
}

static void note_affinities(struct periodic *periodic)
{
	struct bytes notes = { 0 };

	if (!notes_writer_keeps_up(periodic->context->notes_writer)) {
		periodic->affinities_ns = monotonic_ns() + NS_PER_S;
		return;
	}
	periodic->affinities_ns = affinity_scan(&periodic->affinities, &notes);
	hand_over(periodic, &notes);
}

/* When to repeat a scan that began at START_NS, so that many threads cost no more than a few. */
static int64_t next_scan_ns(int64_t start_ns, int64_t pause_per_scan)
{
	return start_ns +
	       MIN(MAX(pause_per_scan * (monotonic_ns() - start_ns), NS_PER_S), 60 * NS_PER_S);
}

/* Returns when to repeat it. */
static int64_t scan(struct periodic *periodic, int64_t pause_per_scan,
		    void (*note)(const struct state_dump *, int64_t time_ns, struct bytes *notes))
{
	int64_t start_ns = monotonic_ns();
	struct bytes notes = { 0 };

	if (notes_writer_keeps_up(periodic->context->notes_writer))
		note(periodic->state_dump, start_ns, &notes);
	hand_over(periodic, &notes);
	return next_scan_ns(start_ns, pause_per_scan);
}

static void note_owners(struct periodic *periodic)
{
	periodic->owners_ns = scan(periodic, PAUSE_PER_OWNER_SCAN, state_dump_note_owners);
}

static void note_queues(struct periodic *periodic)
{
	periodic->queues_ns = scan(periodic, PAUSE_PER_QUEUE_SCAN, state_dump_note_queues);
}

static void note_steal(struct periodic *periodic)
{
	struct bytes notes = { 0 };

	periodic->steal_ns =
		steal_scan(&periodic->steal, &notes) ? monotonic_ns() + NS_PER_S : NEVER;
	if (notes.size && notes_writer_keeps_up(periodic->context->notes_writer))
		notes_writer_add(periodic->context->notes_writer, &notes);
	bytes_free(&notes);
}

static void note_containers(struct periodic *periodic)
{
	int64_t start_ns = monotonic_ns();
	struct bytes notes = { 0 };
	bool has_any =
		!notes_writer_keeps_up(periodic->context->notes_writer) ||
		container_watch_scan(&periodic->containers, periodic->state_dump, start_ns, &notes);

	hand_over(periodic, &notes);
	periodic->containers_ns = next_scan_ns(
		start_ns, has_any ? PAUSE_PER_CONTAINER_SCAN : PAUSE_PER_SCAN_WITHOUT_CONTAINERS);
}

static void scan_members_early(struct periodic *periodic, int64_t time_ns)
{
	if (periodic->members_ns == NEVER || time_ns == NEVER)
		return;
	periodic->members_ns = MIN(periodic->members_ns, MAX(time_ns, periodic->members_rested_ns));
	periodic->containers_ns = MIN(periodic->containers_ns, periodic->members_ns);
}

static int64_t note_execs(struct periodic *periodic)
{
	const struct targets *targets = periodic->state_dump->targets;
	struct bytes notes = { 0 };
	int64_t due_ns = exec_watch_run(&periodic->execs, &notes);

	if (notes.size && notes_writer_keeps_up(periodic->context->notes_writer))
		notes_writer_add(periodic->context->notes_writer, &notes);
	bytes_free(&notes);
	if (periodic->execs.saw_new_member)
		scan_members_early(periodic, 0);
	periodic->execs.saw_new_member = false;
	/* Only its name shows that a container is a target. */
	if (container_choice_is_given(&targets->choice))
		scan_members_early(periodic, containers_take_retry(targets->containers));
	return due_ns;
}

int periodic_wake_fd(const struct periodic *periodic)
{
	return exec_watch_fd(&periodic->execs);
}

/* A process that is moved into the cgroup is no descendant, so the kernel does not follow it. */
static void follow_members(struct periodic *periodic)
{
	int64_t start_ns = monotonic_ns(), used_ns = time_by(CLOCK_THREAD_CPUTIME_ID);

	source_set_add_targets(periodic->sources);
	used_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	periodic->members_rested_ns = start_ns + PAUSE_PER_EARLY_MEMBER_SCAN * used_ns;
	periodic->members_ns = next_scan_ns(start_ns, PAUSE_PER_MEMBER_SCAN);
}

/* Its death wakes the main loop with a SIGCHLD. Returns when to try again. */
static int64_t keep_guardian(struct periodic *periodic, int64_t now_ns)
{
	struct bytes notes = { 0 };

	if (cleanup_process_revive(periodic->guardian)) {
		note_add(&notes, "own", note_int(periodic->guardian->pid));
		hand_over(periodic, &notes);
	}
	return periodic->guardian->pid ? NEVER : now_ns + NS_PER_S;
}

int64_t periodic_run(struct periodic *periodic)
{
	int64_t now_ns = monotonic_ns(), guardian_ns = keep_guardian(periodic, now_ns);

	if (now_ns >= periodic->stats_ns)
		show_stats(periodic, now_ns);
	if (now_ns >= periodic->affinities_ns)
		note_affinities(periodic);
	if (now_ns >= periodic->owners_ns)
		note_owners(periodic);
	if (now_ns >= periodic->queues_ns)
		note_queues(periodic);
	/* A new container is traced before its files are noted, so that nothing falls between. */
	if (container_choice_is_given(&periodic->state_dump->targets->choice))
		periodic->members_ns = periodic->containers_ns =
			MIN(periodic->members_ns, periodic->containers_ns);
	if (now_ns >= periodic->members_ns)
		follow_members(periodic);
	if (now_ns >= periodic->containers_ns)
		note_containers(periodic);
	if (now_ns >= periodic->steal_ns)
		note_steal(periodic);

	int64_t execs_ns = note_execs(periodic);
	int64_t sources_ns = source_set_tend(periodic->sources, now_ns);
	int64_t due_ns =
		MIN(MIN(guardian_ns, sources_ns), MIN(periodic->stats_ns, periodic->steal_ns));

	return MIN(
		MIN(MIN(due_ns, execs_ns), MIN(periodic->affinities_ns, periodic->containers_ns)),
		MIN(MIN(periodic->owners_ns, periodic->queues_ns), periodic->members_ns));
}

void periodic_finish(struct periodic *periodic)
{
	source_set_note_unfinished(periodic->sources, periodic->context->notes_writer);
	if (periodic->owners_ns != NEVER)
		note_owners(periodic);
	if (periodic->queues_ns != NEVER)
		note_queues(periodic);
	if (periodic->steal_ns != NEVER)
		note_steal(periodic);
	if (periodic->containers.has_scanned)
		note_containers(periodic);
	container_watch_free(&periodic->containers);
	exec_watch_close(&periodic->execs);
	steal_scanner_free(&periodic->steal);
	stats_thread_leave();
	stats_table_free(periodic->table);
	affinity_scanner_free(&periodic->affinities);
}
