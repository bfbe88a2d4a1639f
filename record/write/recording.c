#include "record/write/recording.h"

#include <errno.h>

#include "common/format/notes.h"
#include "common/log.h"

enum {
	/* So that a recording on a full disk can still name its symbols and say why it ended. */
	NOTES_RESERVE = 512 << 10
};

/* Takes over REASON. */
static void set_failure(struct recording *recording, char *reason)
{
	if (recording->failure)
		free(reason);
	else
		recording->failure = reason;
}

static void check_write(struct recording *recording, int error)
{
	recording->deleted |= error == SINK_DELETED;
	if (error == SINK_DELETED)
		set_failure(recording, xasprintf("%s, or a file in it, was deleted while recording",
						 recording->path));
	else if (error)
		set_failure(recording,
			    xasprintf("cannot write to %s: %s", recording->path, strerror(error)));
}

void recording_give_up(struct recording *recording)
{
	recording->stuck = true;
	set_failure(recording, xasprintf("writes to %s do not return", recording->path));
}

static struct sink *create_sink(const struct recording *recording, const struct directory *output,
				const char *name, bool with_reserve)
{
	if (recording->segments)
		return segments_add_sink(recording->segments, name);

	int fd = directory_create_file(output, name);

	if (fd < 0)
		return NULL;
	if (!with_reserve)
		return file_sink_new(fd, NULL);

	struct reserve reserve = reserve_take(output->fd, NOTES_RESERVE);

	return file_sink_new(fd, &reserve);
}

bool recording_create(struct recording *recording, const struct record_options *options,
		      const struct directory *output, const group_list *groups,
		      const ring_list *rings)
{
	recording->path = output->path;
	recording->groups = groups;
	recording->rings = rings;
	recording->ring_size = rings->at[0]->size;
	recording->context = (struct writer_context){
		.control = &recording->control,

		.stats_period_ns = options->stats_period_ns ? options->stats_period_ns : NS_PER_S
	};
	if (!control_init(&recording->control, options->max_size, rings->count))
		return false;
	recording->control.may_warn_of_cost = !options->profiles.given && !options->quiet;
	if (is_flight_recorder(options))
		recording->segments = segments_new(output, options->keep, &recording->control);
	if (options->stats_period_ns || options->metrics_path || recording->segments)
		recording->context.published = published_stats_new(groups->count);

	struct sink *sink = recording->notes_sink =
		create_sink(recording, output, RECORDING_NOTES_FILE, true);

	for (size_t i = 0; sink && i < groups->count; i++) {
		char *name = xasprintf(RECORDING_EVENTS_PREFIX "%zu", i);

		sink = create_sink(recording, output, name, false);
		if (sink)
			*vector_push(&recording->sinks) = sink;
		free(name);
	}
	return sink;
}

static bool write_headers(struct recording *recording, const struct bytes *header)
{
	struct bytes chunk = { 0 };
	size_t files = recording->sinks.count + 1;

	notes_pack(header, CHUNK_HEADER, &chunk);
	if (recording->segments)
		bytes_append(&recording->segments->header, chunk.data, chunk.size);
	if (!size_limit_reserve(&recording->control.size_limit, files * chunk.size, DATA_EVENTS))
		set_failure(recording, xstrdup("--max-size is too small even for the headers"));
	for (size_t i = 0; i < files && !recording->failure; i++) {
		struct sink *sink = i ? recording->sinks.at[i - 1] : recording->notes_sink;

		check_write(recording, sink->write(sink, &chunk));
	}
	bytes_free(&chunk);
	return !recording->failure;
}

static bool start_writer(struct recording *recording, size_t number)
{
	const struct cpu_group *group = &recording->groups->at[number];
	struct writer *writer =
		writer_new(&recording->context, number, recording->sinks.at[number]);

	for (size_t i = 0; i < recording->rings->count; i++)
		if (cpuset_has(&group->cpus, recording->rings->at[i]->cpu))
			writer_add_ring(writer, (uint32_t)i, recording->rings->at[i]);
	if (!writer_start(writer, &group->affinity)) {
		writer_free(writer);
		return false;
	}
	*vector_push(&recording->writers) = writer;
	return true;
}

bool recording_start(struct recording *recording, const struct bytes *header, int64_t start_ns,
		     struct kernel_ids *ids)
{
	struct bytes translated = { 0 };

	recording->context.start_ns = start_ns;
	notes_to_kernel_ids(ids, header, &translated);

	bool has_headers = write_headers(recording, &translated);

	bytes_free(&translated);
	if (!has_headers)
		return false;
	recording->context.notes_writer =
		notes_writer_start(recording->notes_sink, &recording->control, "/proc", ids);

	bool ok = recording->context.notes_writer;

	for (size_t i = 0; ok && i < recording->groups->count; i++)
		ok = start_writer(recording, i);
	if (!ok)
		set_failure(recording, xstrdup("the recorder's threads did not start"));
	return ok;
}

static void note_totals(const struct recording *recording, const struct writer *writer,
			struct bytes *notes)
{
	const struct writer_stats *stats = writer->stats;
	struct bytes cpus = { 0 };

	cpuset_format(&recording->groups->at[writer->number].cpus, &cpus);
	note_add(notes, "writer", note_int((int)writer->number), note_int(stats->tid),
		 note_text(bytes_text(&cpus)), note_int((int64_t)stats->events),
		 note_int((int64_t)stats->lost), note_int((int64_t)stats->bytes),
		 note_int((int64_t)stats->polls), note_int((int64_t)stats->skips));
	for (size_t i = 0; i < writer->streams.count; i++)
		note_add(notes, "ring", note_int((int)writer->streams.at[i].number),
			 note_int(stats->rings[i].least_ever));
	bytes_free(&cpus);
}

static void close_sink(struct recording *recording, struct sink **sink)
{
	if (*sink)
		check_write(recording, (*sink)->close(*sink));
	*sink = NULL;
}

static void join_writer(struct recording *recording, struct writer *writer, struct bytes *notes)
{
	if (!control_join(&recording->control, writer->thread)) {
		recording_give_up(recording);
		return;
	}
	check_write(recording, writer->write_error);
	close_sink(recording, &recording->sinks.at[writer->number]);
	if (writer->ring_error)
		set_failure(recording, xasprintf("cannot read the kernel's ring: %s",
						 strerror(writer->ring_error)));
	note_totals(recording, writer, notes);
}

void recording_stop(struct recording *recording, int64_t end_ns)
{
	struct bytes notes = { 0 };

	recording->end_ns = end_ns;
	control_stop(&recording->control, end_ns);
	for (size_t i = 0; i < recording->writers.count && !recording->stuck; i++)
		join_writer(recording, recording->writers.at[i], &notes);
	note_add(&notes, "end", note_int(end_ns),
		 note_text(recording->failure ? recording->failure : ""));
	if (recording->context.notes_writer)
		notes_writer_close(recording->context.notes_writer, &notes);
	bytes_free(&notes);
}

void recording_finish(struct recording *recording)
{
	int error = 0;

	if (recording->stuck)
		return;
	if (recording->context.notes_writer &&
	    !notes_writer_join(recording->context.notes_writer, &error)) {
		recording_give_up(recording);
		return;
	}
	recording->context.notes_writer = NULL;
	check_write(recording, error);
	close_sink(recording, &recording->notes_sink);
	for (size_t i = 0; i < recording->sinks.count; i++)
		close_sink(recording, &recording->sinks.at[i]);
}

void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->writers.count; i++)
		writer_free(recording->writers.at[i]);
	free(recording->writers.at);
	free(recording->sinks.at);
	free(recording->failure);
	segments_free(recording->segments);
	published_stats_free(recording->context.published);
	if (recording->context.control)
		control_destroy(&recording->control);
}
