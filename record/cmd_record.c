/* The order of a recording. Whatever can be checked is checked before anything is changed. */
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/background_thread.h"
#include "record/bpf/id_lister.h"
#include "record/commands.h"
#include "record/config/profiles.h"
#include "record/flight/spawn_analyzer.h"
#include "record/ftrace/bind_targets.h"
#include "record/main_loop.h"
#include "record/source/source_set.h"
#include "record/sources.h"
#include "record/status/metrics.h"
#include "record/status/stderr_queue.h"
#include "record/status/summary.h"
#include "record/system/capabilities.h"
#include "record/system/clock.h"
#include "record/system/cpu_facts.h"
#include "record/system/files.h"
#include "record/system/namespace.h"
#include "record/system/targets.h"
#include "record/system/titles.h"

struct session {
	struct record_options options;
	struct cpuset online, recorded;
	group_list groups;
	struct directory output;
	struct workload workload;
	struct targets targets;
	struct program id_lister; /* only in a pid namespace */
	struct main_loop main_loop;
	struct source_context source_context;
	struct source_set sources;
	struct ftrace *ftrace; /* until the sources are closed */
	struct recording recording;
	struct state_dump state_dump;
	struct background_thread *background;
};

static bool read_cpus(const char *which, struct cpuset *cpus)
{
	struct bytes file = { 0 };
	const char *list = read_file(&file, "/sys/devices/system/cpu/%s", which);
	bool ok = list && cpuset_parse(cpus, list);

	bytes_free(&file);
	return ok || fail("cannot read /sys/devices/system/cpu/%s", which);
}

/* A CPU that is present but offline is recorded too, in case it comes online. */
static bool choose_cpus(struct session *session)
{
	const struct cpuset *wanted = &session->options.cpus;

	if (!read_cpus("online", &session->online) || !read_cpus("present", &session->recorded))
		return false;
	cpuset_for_each(cpu, wanted)
		if (!cpuset_has(&session->recorded, cpu))
			return fail("-C: this machine has no CPU %d", cpu);
	if (cpuset_count(wanted))
		session->recorded = *wanted;

	struct cpuset active = cpuset_intersection(&session->recorded, &session->online);

	return cpuset_count(&active) || fail("-C: none of these CPUs is online");
}

static int failure_status(const struct session *session)
{
	return session->options.command ? STATUS_RECORDER_FAILED : STATUS_FAILED;
}

/* In a container, one message says all that stands in the way. */
static bool check_confinement(struct session *session)
{
	const struct record_options *options = &session->options;
	struct targets *targets = &session->targets;
	char *missing = has_target(options) && geteuid() == 0 ? missing_privileges(true) : NULL;

	if (own_pid_namespace()) {
		targets->ids = kernel_ids_new();
		targets->blindness = id_lister_open(&session->id_lister, targets->ids);
	}

	bool ok = !targets->blindness || !(attaches(options) || options->callers_command);
	const char *reason = missing && proc_is_own() ? missing : targets->blindness;

	if (!ok)
		log_error("in this pid namespace, lrec can follow only a COMMAND that root starts: "
			  "%s",
			  reason);
	else if (targets->blindness)
		log_warning("in this pid namespace, threads that exist already will have no "
			    "process id: %s",
			    reason);
	else if (missing)
		log_warning("lrec may not see all of the targets' code and files: %s", missing);
	free(missing);
	return ok;
}

static int check(struct session *session)
{
	const struct record_options *options = &session->options;

	if (!choose_cpus(session) ||
	    !cpu_groups_plan(options->threads, "/sys/devices/system/cpu", &session->recorded,
			     &session->online, &session->groups))
		return STATUS_USAGE;

	session->targets.command = options->callers_command;

	int status = options->command && !options->callers_command
			     ? workload_prepare(&session->workload, options->command, options->user)
			     : STATUS_OK;

	if (status != STATUS_OK)
		return status;
	session->source_context =
		(struct source_context){ options, &session->recorded, &session->online,
					 &session->targets, &session->sources };
	source_set_create(&session->sources, sources, &session->source_context);
	session->ftrace = session->sources.active.at[0].self;
	if ((options->triggers.count && !analyzer_check("--trigger")) ||
	    (options->snapshot_directory && !snapshots_check(options->snapshot_directory)) ||
	    (options->metrics_path && !metrics_check(options->metrics_path)) ||
	    !source_set_check(&session->sources) || !check_clock() ||
	    !directory_check(&session->output, options->output, options->output_is_named) ||
	    !check_confinement(session) ||
	    !targets_attach(&session->targets, &options->pids, options->cgroup,
			    &options->container))
		return failure_status(session);
	return STATUS_OK;
}

/* A large machine has more rings than the usual limit. COMMAND keeps that limit. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* Every fork, and the filter that the recorder's threads inherit, comes before the first thread. */
static bool set_up_kernel(struct session *session)
{
	if (!source_set_prepare(&session->sources) ||
	    !ftrace_attach(session->ftrace, &session->targets, &session->workload,
			   &session->main_loop.original_mask))
		return false;
	console_open();
	allow_many_files();
	return source_set_open_rings(&session->sources);
}

static void note_command_line(const struct session *session, struct bytes *notes)
{
	const struct record_options *options = &session->options;
	struct bytes words = { 0 }, command = { 0 };

	bytes_puts(&words, "lrec");
	for (char **word = options->words; *word && word != options->command; word++)
		bytes_printf(&words, " %s", *word);
	if (options->command) {
		title_of_command(options->command, options->with_args, &command);
		bytes_printf(&words, " %s", bytes_text(&command));
	}
	note_add(notes, "recorder", note_text(LREC_VERSION), note_int(session->targets.recorder),
		 note_text(bytes_text(&words)));
	if (options->command)
		note_add(notes, "command", note_text(bytes_text(&command)));
	bytes_free(&words);
	bytes_free(&command);
}

static void note_machine(const struct session *session, struct bytes *notes)
{
	struct bytes online = { 0 }, recorded = { 0 };
	struct utsname machine;

	uname(&machine);
	note_add(notes, "machine", note_text(machine.nodename), note_text(machine.release),
		 note_text(machine.machine), note_text(HOST_IS_BIG_ENDIAN ? "big" : "little"),
		 note_int((int64_t)session->ftrace->rings.page_layout.long_size));
	cpuset_format(&session->online, &online);
	cpuset_format(&session->recorded, &recorded);
	note_add(notes, "cpus", note_text(bytes_text(&online)), note_text(bytes_text(&recorded)));
	note_cpu_facts(cpuset_next(&session->recorded, -1), notes);
	bytes_free(&online);
	bytes_free(&recorded);
}

static bool start_tracing(struct session *session)
{
	struct bytes header = { 0 };
	struct keep keep = session->options.keep;

	note_command_line(session, &header);
	note_machine(session, &header);
	source_set_describe(&session->sources, &header);
	targets_note(&session->targets, &header);
	if (session->recording.segments)
		note_add(&header, "keep", note_int(keep.time_ns), note_int(keep.size));

	int64_t start_ns = monotonic_ns();

	session->recording.start_wall_ns = wall_clock_at(start_ns);
	note_add(&header, "start", note_int(start_ns), note_int(session->recording.start_wall_ns));

	bool ok = source_set_start(&session->sources) &&
		  recording_start(&session->recording, &header, start_ns, session->targets.ids);

	bytes_free(&header);
	return ok;
}

static void plan_state_dump(struct session *session)
{
	unsigned chosen = session->ftrace->selection.profiles;
	bool with_files = chosen & profiles_with(PROFILE_OPEN_FILES);
	struct cpuset covered = cpuset_intersection(&session->recorded, &session->online);
	char *instance = instance_directory(&session->ftrace->tag, SCOPE_TARGET);

	session->state_dump = (struct state_dump){
		.targets = &session->targets,
		.cleanup_process = &session->ftrace->cleanup_process.pid,
		.with_affinities = cpuset_count(&covered) < cpuset_count(&session->online) &&
				   !session->targets.blindness,
		.with_sockets = chosen & profiles_with(PROFILE_SOCKETS),
		.with_locks = chosen & profiles_with(PROFILE_LOCKS),
		.with_args = session->options.with_args,
		.traced_list = with_files ? xasprintf("%s/set_event_pid", instance) : NULL,
	};
	free(instance);
}

/* A flight recorder makes its own state dump, once for each segment. */
static bool start_background_work(struct session *session)
{
	const struct record_options *options = &session->options;
	const struct recording *recording = &session->recording;
	struct flight *flight = NULL;
	struct bytes notes = { 0 };

	/* Or a short COMMAND's verdict would wait 80 ms for the kernel's symbols to be read. */
	if (options->tells_verdict)
		notes_writer_want_symbols(recording->context.notes_writer,
					  &(address_list){ (uint64_t[]){ 0 }, .count = 1 });
	plan_state_dump(session);
	if (!recording->segments) {
		state_dump_note(&session->state_dump, &notes);
		notes_writer_add(recording->context.notes_writer, &notes);
		bytes_free(&notes);
	} else if (!(flight = flight_new(options, recording, &session->state_dump,
					 &session->sources))) {
		return false;
	}
	if (!flight && !options->metrics_path)
		return true;
	session->background = background_thread_start(recording, flight, options->metrics_path);
	session->main_loop.snapshot_fd = background_thread_snapshot_fd(session->background);
	return session->background;
}

static void run_main_loop(struct session *session)
{
	const struct record_options *options = &session->options;
	const struct recording *recording = &session->recording;
	struct periodic periodic;

	periodic_init(&periodic, recording, options->stats_period_ns, &session->state_dump,
		      &session->sources);
	periodic_run(&periodic);
	if ((!has_target(options) || (options->tells_verdict && !options->command)) &&
	    !options->duration_ns && !options->quiet && isatty(STDERR_FILENO))
		log_info("recording to %s; press Ctrl-C to stop", options->output);
	main_loop_run(&session->main_loop, recording->control.stop_request_fd, &periodic);
	periodic_finish(&periodic);
}

static void note_end(const struct session *session, int64_t end_ns)
{
	struct bytes notes = { 0 };

	state_dump_note_end(&session->state_dump, end_ns, &notes);
	notes_writer_add(session->recording.context.notes_writer, &notes);
	bytes_free(&notes);
}

static bool record(struct session *session)
{
	const struct record_options *options = &session->options;
	struct recording *recording = &session->recording;

	if (!set_up_kernel(session) || !directory_create(&session->output) ||
	    !recording_create(recording, options, &session->output, &session->groups,
			      &session->sources.rings))
		return false;
	if (options->debug_threads)
		summary_layout(recording, session->ftrace->rings.backend->name);

	bool started = start_tracing(session) && start_background_work(session);

	if (started)
		run_main_loop(session);
	source_set_stop(&session->sources);

	int64_t end_ns = monotonic_ns();

	if (started)
		note_end(session, end_ns);
	background_thread_prepare_to_stop(session->background);
	recording_stop(recording, end_ns);
	return started;
}

/* The last symbols are looked up while the kernel takes its time over removing the instances. */
static int conclude(struct session *session, bool recorded)
{
	struct recording *recording = &session->recording;

	main_loop_end_command(&session->main_loop);
	if (!session->options.tells_verdict || session->workload.pid || recording->stuck)
		source_set_close(&session->sources, recording->stuck);
	recording_finish(recording);
	session->main_loop.snapshot_fd = -1;
	if (!recording->stuck &&
	    !background_thread_finish(session->background, &recording->control))
		recording_give_up(recording);
	if (session->options.debug_threads)
		summary_writers(recording);
	if (recorded || recording->failure)
		summary_close(recording, &session->options);

	int status = session->workload.released ? main_loop_await_command(&session->main_loop)
						: STATUS_OK;

	console_close();
	return recorded && !recording->failure ? status : failure_status(session);
}

static void session_free(struct session *session)
{
	recording_free(&session->recording);
	source_set_close(&session->sources, false);
	workload_free(&session->workload);
	targets_free(&session->targets);
	program_close(&session->id_lister);
	free(session->groups.at);
	free(session->state_dump.traced_list);
	free(session);
}

static int run(struct session *session)
{
	int status = check(session);

	if (status != STATUS_OK)
		return status;
	status = main_loop_init(&session->main_loop, &session->options, &session->workload,
				&session->targets)
			 ? conclude(session, record(session))
			 : failure_status(session);
	main_loop_destroy(&session->main_loop);
	return status;
}

struct recorded record_with(const struct record_options *options)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->options = *options;

	struct recorded recorded = { .status = run(session) };

	recorded.exists = session->recording.writers.count && !session->recording.deleted;
	if (session->recording.stuck)
		return recorded;
	if (session->output.path)
		directory_close(&session->output);
	recorded.session = session;
	return recorded;
}

int recorded_finish(struct recorded recorded)
{
	if (recorded.session)
		session_free(recorded.session);
	if (recorded.sudo)
		waitpid(recorded.sudo, NULL, 0);
	return recorded.status;
}

int cmd_record(const struct global_options *global, int argc, char **argv)
{
	struct record_options options;
	enum opts_result parsed = record_options_parse(&options, global, argc, argv);
	int status = parsed == OPTS_DONE ? STATUS_OK : STATUS_USAGE;

	fill_standard_descriptors();
	if (parsed == OPTS_PARSED)
		status = recorded_finish(record_with(&options));
	record_options_free(&options);
	return status;
}
