/* What the notes of a recording mean. */
#include "analyze/input/lrec/recording.h"

#include <time.h>

#include "analyze/input/lrec/code_payload.h"
#include "analyze/input/lrec/note_kinds.h"
#include "common/log.h"

/* Repeated notes pack to almost nothing, so a small file could fill the memory. */
enum {
	BYTES_TO_HOLD_A_NOTE = 128,
	FREE_NOTE_BYTES = 64 << 20,
	MAX_NOTE_EXPANSION = 500,
	MAX_HELD_NOTES = 8000000,
	MAX_OWN_PIDS = 4096,
};

static void take_recorder(struct input_recording *recording, const char *const *field)
{
	recording->recorder_pid = id(field[1]);
	trace_add_property(recording->trace, "recorder", field[0]);
	trace_add_property(recording->trace, "command", field[2]);
}

static void take_machine(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	trace->host = trace_string(trace, field[0]);
	trace->kernel = trace_string(trace, field[1]);
	trace->architecture = trace_string(trace, field[2]);
	trace->big_endian = strcmp(field[3], "big") == 0;
	trace->long_size = number(field[4]) == 4 ? 4 : 8;
}

static void take_start(struct input_recording *recording, const char *const *field)
{
	recording->trace->start_ns = number(field[0]);
	trace_set_wall_clock(recording->trace, number(field[0]), number(field[1]));
}

void recording_settle_start(struct input_recording *recording)
{
	struct trace *trace = recording->trace;
	time_t seconds = (time_t)((trace->start_ns + trace->wall_clock_offset_ns) / NS_PER_S);
	struct tm parts;
	char date[32];

	recording->is_open = true;
	if (!trace->has_wall_clock)
		return;
	strftime(date, sizeof(date), "%F %T UTC", gmtime_r(&seconds, &parts));
	trace_add_property(trace, "date", date);
}

static void take_cpus(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;
	struct cpuset online;

	if (!cpuset_parse(&online, field[0]) || !cpuset_parse(&trace->recorded_cpus, field[1]))
		return;
	trace->cpu_count = 0;
	cpuset_for_each(cpu, &online) {
		trace->cpu_count += cpuset_has(&trace->recorded_cpus, cpu);
		trace->has_unrecorded_cpus |= !cpuset_has(&trace->recorded_cpus, cpu);
	}
	trace_add_property(trace, "online CPUs", field[0]);
	trace_add_property(trace, "recorded CPUs", field[1]);
}

static void take_hypervisor(struct input_recording *recording, const char *const *field)
{
	struct cpu_facts *facts = &recording->trace->cpu_facts;

	facts->hypervisor = number(field[0]) == 1 ? HYPERVISOR_PRESENT : HYPERVISOR_NONE;
	facts->counts_steal = number(field[1]) == 1;
}

static void take_idle_state(struct input_recording *recording, const char *const *field)
{
	int64_t index = number_below(field[0], IDLE_STATES);

	if (index >= 0)
		recording->trace->cpu_facts.idle_states[index] =
			(struct idle_state){ trace_string(recording->trace, field[1]),
					     MAX(number(field[2]), 0) };
}

static void take_steal(struct input_recording *recording, const char *const *field)
{
	*vector_push(&recording->trace->cpu_facts.steals) =
		(struct steal){ number(field[0]), number(field[1]), MAX(number(field[3]), 0),
				(int)number_below(field[2], MAX_CPUS) };
}

static void take_profiles(struct input_recording *recording, const char *const *field)
{
	trace_add_property(recording->trace, "profiles", field[0]);
	recording->trace->has_only_io_calls =
		strstr(field[0], "io") && !strstr(field[0], "syscalls");
}

/* NULL if the first two fields are no new stream and a CPU. */
static struct stream_index *declare_stream(struct input_recording *recording,
					   const char *const *field)
{
	int64_t index = number_below(field[0], MAX_STREAMS), cpu = number_below(field[1], MAX_CPUS);

	if (index < 0 || cpu < 0)
		return NULL;
	while (recording->streams.count <= (size_t)index)
		vector_push(&recording->streams)->declared = false;
	if (recording->streams.at[index].declared)
		return NULL;
	recording->streams.at[index] = (struct stream_index){ .declared = true, .cpu = (int)cpu };
	return &recording->streams.at[index];
}

static void take_stream(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;
	struct stream_index *stream = declare_stream(recording, field);

	if (!stream)
		return;
	stream->scope = strcmp(field[2], "target") == 0 || source_has_formats(field[2])
				? GAP_SYSCALLS
				: GAP_ALL_EVENTS;
	stream->row = trace->streams.count;
	*vector_push(&trace->streams) = (struct trace_stream){
		.cpu = stream->cpu,
		.scope = trace_string(trace, field[2]),
		.ring = trace_string(trace, field[3]),
		.ring_size = number(field[4]),
		.least_free = -1,
	};
}

static void take_format(struct input_recording *recording, const char *const *field)
{
	recording->trace->kinds |=
		KIND(ftrace_add_format(recording->decoder, field[0], field[1], strlen(field[1])));
}

static void take_source_stream(struct input_recording *recording, const char *const *field)
{
	struct stream_index *stream =
		strcmp(field[2], "code") == 0 ? declare_stream(recording, field) : NULL;

	if (stream)
		stream->is_code = true;
	if (source_has_formats(field[2]))
		take_stream(recording,
			    (const char *[]){ field[0], field[1], field[2], "bpf", field[3] });
}

static void take_slow_note(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	if (strcmp(field[0], "format") == 0) {
		take_format(recording, field + 1);
	} else if (strcmp(field[0], "absent") == 0) {
		trace->slow.absence = trace_string(trace, field[1]);
	} else if (strcmp(field[0], "least") == 0) {
		trace->slow =
			(struct slow_only){ MAX(number(field[1]), 0), MAX(number(field[2]), 0),
					    MAX(number(field[3]), 0), MAX(number(field[4]), 0),
					    .idle_ns = MAX(number(field[5]), 0) };
		trace->kinds |= trace->slow.call_ns ? SYSCALL_KINDS : 0;
	}
}

static void take_source_note(struct input_recording *recording, const char *const *field)
{
	if (strcmp(field[0], "code") == 0)
		code_take_source_note(recording->trace, field + 1);
	else if (strcmp(field[0], "slow") == 0)
		take_slow_note(recording, field + 1);
	else if (source_has_formats(field[0]) && strcmp(field[1], "format") == 0)
		take_format(recording, field + 2);
}

/* Reports take a trace to hold all the events of a kind or none. */
static void take_filter(struct input_recording *recording, const char *const *field)
{
	const struct tracepoint *tracepoint = tracepoint_find(field[0], field[1]);
	char *text = xasprintf("%s:%s if %s", field[0], field[1], field[2]);

	trace_add_property(recording->trace, "filter", text);
	recording->trace->has_only_io_calls &= strcmp(field[0], "raw_syscalls") != 0;
	if (tracepoint && tracepoint->kind != EVENT_MARKER)
		log_warning(
			"only some events were recorded (%s); figures that rest on them may be off",
			text);
	free(text);
}

static void take_target(struct input_recording *recording, const char *const *field)
{
	*vector_push(&recording->trace->target_pids) = id(field[0]);
}

static void take_command(struct input_recording *recording, const char *const *field)
{
	recording->trace->has_command = true;
	recording->trace->command_line = trace_string(recording->trace, field[0]);
}

static void take_interrupted(struct input_recording *recording, const char *const *field)
{
	recording->trace->interrupted_ns = MAX(number(field[0]), 0);
}

static void take_target_end(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	if (trace->target_ends.count < trace->target_pids.count)
		*vector_push(&trace->target_ends) =
			(struct target_end){ id(field[1]), MAX(number(field[0]), 0),
					     (int)number_below(field[2], UINT16_MAX) };
}

static void take_target_cgroup(struct input_recording *recording, const char *const *field)
{
	recording->trace->target_cgroup = trace_string(recording->trace, field[0]);
}

static void take_target_container(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	trace->containers.target =
		(struct container_choice){ *field[0] ? trace_string(trace, field[0]) : NULL,
					   *field[1] ? trace_string(trace, field[1]) : NULL };
}

static void take_local_pid(struct input_recording *recording, const char *const *field)
{
	if (id(field[0]) > 0 && id(field[1]) > 0)
		trace_set_local_pid(&recording->trace->containers, id(field[0]), id(field[1]));
}

static void take_keep(struct input_recording *recording, const char *const *field)
{
	recording->is_rolling = number(field[0]) > 0 || number(field[1]) > 0;
}

static void take_span(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	*vector_push(&trace->spans) = (struct trace_span){
		trace_string(trace, field[0]),
		trace_string(trace, field[1]),
		trace_string(trace, field[2]),
	};
}

static void take_path_limit(struct input_recording *recording, const char *const *field)
{
	recording->trace->path_limit = (uint32_t)MAX(number_below(field[0], INT32_MAX), 0);
}

/* The first scan comes just after tracing began, and stands for the start. */
static void take_scan(struct input_recording *recording, const char *const *field)
{
	if (recording->scans++)
		recording->scan_ns = MAX(recording->scan_ns, number(field[0]));
}

/*
 * Each segment starts with a scan. The recording starts with the first whose events are all there.
 * Later scans say nothing that the events do not, unless some of those were lost.
 */
static void take_segment(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;
	int64_t start_ns = number(field[1]);
	bool is_first = !recording->has_segment && start_ns >= trace->start_ns;

	if (is_first && !recording->is_open)
		trace->start_ns = start_ns;
	if (is_first || recording->following)
		trace_set_wall_clock(trace, start_ns, number(field[2]));
	/* Process ids are used again, and each segment lists those that are lrec's now. */
	if (recording->following)
		trace->own_pids.count = 0;
	recording->has_segment |= is_first;
	recording->skips_scan = !is_first && (!recording->has_segment ||
					      recording->gap_end_ns <= recording->segment_ns);
	recording->segment_ns = start_ns;
	recording->scan_ns = MAX(recording->scan_ns, start_ns);
	recording->scans = 0;
}

static void take_snapshot(struct input_recording *recording, const char *const *field)
{
	recording->snapshot_end_ns = MAX(number(field[0]), 0);
	trace_add_property(recording->trace, "trigger", field[1]);
}

static void take_own(struct input_recording *recording, const char *const *field)
{
	if (recording->trace->own_pids.count < MAX_OWN_PIDS &&
	    !ids_contain(&recording->trace->own_pids, id(field[0])))
		*vector_push(&recording->trace->own_pids) = id(field[0]);
}

static void take_disk(struct input_recording *recording, const char *const *field)
{
	trace_name_disk(recording->trace,
			device_from((uint64_t)number(field[0]), (uint64_t)number(field[1])),
			field[2]);
}

static void take_symbol(struct input_recording *recording, const char *const *field)
{
	uint64_t address = strtoull(field[0], NULL, 16);
	const char *name = trace_string(recording->trace, field[2]);

	/* Each segment repeats them. */
	if (!map_put(&recording->symbol_names, address, (uintptr_t)name, (void *)name))
		symbol_table_add(&recording->trace->kernel_image.symbols, address,
				 (uint64_t)MAX(number(field[1]), 1), name);
}

static void take_symbols_hidden(struct input_recording *recording, const char *const *field)
{
	(void)field;
	recording->trace->symbols_hidden = true;
}

static void take_target_hidden(struct input_recording *recording, const char *const *field)
{
	(void)field;
	recording->trace->has_hidden_target = true;
}

static void take_writer(struct input_recording *recording, const char *const *field)
{
	*vector_push(&recording->trace->writers) = (struct trace_writer){
		.number = number(field[0]),
		.tid = number(field[1]),
		.cpus = trace_string(recording->trace, field[2]),
		.events = number(field[3]),
		.lost_events = number(field[4]),
		.bytes = number(field[5]),
		.polls = number(field[6]),
		.skips = number(field[7]),
	};
}

static void take_ring(struct input_recording *recording, const char *const *field)
{
	int64_t index = number_below(field[0], (int64_t)recording->streams.count);

	if (index >= 0 && recording->streams.at[index].declared &&
	    !recording->streams.at[index].is_code)
		recording->trace->streams.at[recording->streams.at[index].row].least_free =
			number(field[1]);
}

static void take_end(struct input_recording *recording, const char *const *field)
{
	struct trace *trace = recording->trace;

	recording->has_end = true;
	trace->end_ns = MAX(trace->end_ns, number(field[0]));
	if (!*field[1])
		return;
	log_warning("%s is incomplete: the recorder stopped early: %s", trace->path, field[1]);
	trace_add_property(trace, "stopped by", field[1]);
	trace->complete = false;
}

static const struct note_kind header_kinds[] = {
	{ "recorder", take_recorder },
	{ "machine", take_machine },
	{ "start", take_start },
	{ "cpus", take_cpus },
	{ "hypervisor", take_hypervisor },
	{ "idle_state", take_idle_state },
	{ "profiles", take_profiles },
	{ "stream", take_stream },
	{ "source_stream", take_source_stream },
	{ "source_note", take_source_note },
	{ "format", take_format },
	{ "target", take_target },
	{ "command", take_command },
	{ "target_cgroup", take_target_cgroup },
	{ "target_container", take_target_container },
	{ "local_pid", take_local_pid },
	{ "keep", take_keep },
	{ "span", take_span },
	{ "path_limit", take_path_limit },
	{ "filter", take_filter },
	{ 0 },
};

static const struct note_kind later_kinds[] = {
	{ "symbol", take_symbol },
	{ "scan", take_scan },
	{ "steal", take_steal },
	{ "own", take_own },
	{ "local_pid", take_local_pid },
	{ "disk", take_disk },
	{ "symbols_hidden", take_symbols_hidden },
	{ "target_hidden", take_target_hidden },
	{ "writer", take_writer },
	{ "ring", take_ring },
	{ "end", take_end },
	{ "segment", take_segment },
	{ "snapshot", take_snapshot },
	{ "interrupted", take_interrupted },
	{ "target_end", take_target_end },
	{ 0 },
};

static void take_all(struct input_recording *recording, char *text, const struct note_kind *kinds)
{
	struct note note;

	while (note_next(&text, &note)) {
		const struct note_kind *kind = kinds;

		while (kind->name && strcmp(kind->name, note.kind) != 0)
			kind++;
		if (kind->name)
			kind->take(recording, note.field);
		else if (kinds == later_kinds)
			take_scan_note(recording, &note);
	}
}

bool recording_admit_notes(struct input_recording *recording, const struct bytes *text,
			   size_t packed_size)
{
	size_t count = 0;

	for (size_t i = 0; i < text->size; i++)
		count += text->data[i] == '\n';
	recording->packed_note_bytes += packed_size;
	recording->note_bytes += text->size + count * BYTES_TO_HOLD_A_NOTE;
	if (recording->note_bytes > FREE_NOTE_BYTES &&
	    recording->note_bytes / MAX_NOTE_EXPANSION > recording->packed_note_bytes)
		return fail("%s: its notes would take over %d MiB, and over %d times their size in "
			    "the file, so lrec did not write them. Record again.",
			    recording->trace->path, FREE_NOTE_BYTES >> 20, MAX_NOTE_EXPANSION);
	if (recording->notes.count + count > MAX_HELD_NOTES)
		return fail(
			"%s has over %s notes on threads, files and locks. Record for a shorter "
			"time, or with --keep.",
			recording->trace->path, format_count(MAX_HELD_NOTES).text);
	return true;
}

bool recording_take_header(struct input_recording *recording, char *text)
{
	struct trace *trace = recording->trace;

	take_all(recording, text, header_kinds);
	if (!trace->long_size || trace->start_ns < 0 || !trace->streams.count)
		return fail("%s has a header without a machine, a start or a stream, so lrec did "
			    "not write it",
			    trace->path);
	for (size_t i = 0; i < recording->streams.count; i++)
		recording->streams.at[i].end_ns = trace->start_ns;
	recording->has_header = true;
	return true;
}

void recording_take_notes(struct input_recording *recording, char *text)
{
	take_all(recording, text, later_kinds);
}
