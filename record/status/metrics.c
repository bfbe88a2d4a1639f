#include "record/status/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/printable.h"
#include "common/units.h"
#include "record/system/clock.h"

struct family {
	const char *name, *help;
	size_t offset;
};

static const struct family writer_families[] = {
	{ "writer_events_total", "Events written.", offsetof(struct writer_stats, events) },
	{ "writer_lost_events_total", "Events that the kernel overwrote before they were read.",
	  offsetof(struct writer_stats, lost) },
	{ "writer_written_bytes_total", "Compressed bytes written.",
	  offsetof(struct writer_stats, bytes) },
	{ "writer_polls_total", "Waits in poll().", offsetof(struct writer_stats, polls) },
	{ "writer_skips_total", "Passes that found data and so skipped the wait.",
	  offsetof(struct writer_stats, skips) },
	{ "writer_stalls_total", "Stalls that a writer has come out of.",
	  offsetof(struct writer_stats, stalls) },
};

static const struct family ring_families[] = {
	{ "ring_free_bytes", "Free space in a ring now.", offsetof(struct ring_space, latest) },
	{ "ring_least_free_bytes", "The least free space that a ring has ever had.",
	  offsetof(struct ring_space, least_ever) },
};

bool metrics_check(const char *path)
{
	char *copy = xstrdup(path), *directory = xasprintf("%s/.", dirname(copy));
	int error = !*path ? ENOENT : access(directory, W_OK | X_OK) < 0 ? errno : 0;
	struct stat file;

	free(copy);
	free(directory);
	if (error)
		return fail("--metrics-file: cannot write '%s': %s. Its directory must exist.",
			    path, strerror(error));
	return lstat(path, &file) < 0 || S_ISREG(file.st_mode) ||
	       fail("--metrics-file: %s is not a regular file, so it is left alone", path);
}

static void begin_family(struct bytes *out, const char *name, const char *help)
{
	bytes_printf(out, "# HELP lrec_%s %s\n# TYPE lrec_%s %s\n", name, help, name,
		     strstr(name, "_total") ? "counter" : "gauge");
}

static void add_number(struct bytes *out, const char *name, const char *help, int64_t value)
{
	begin_family(out, name, help);
	bytes_printf(out, "lrec_%s %" PRId64 "\n", name, value);
}

static void add_seconds(struct bytes *out, const char *name, const char *help, int64_t ns)
{
	begin_family(out, name, help);
	bytes_printf(out, "lrec_%s %s\n", name, format_seconds(ns).text);
}

static int64_t field_at(const void *base, size_t offset)
{
	int64_t value;

	memcpy(&value, (const char *)base + offset, sizeof(value));
	return value;
}

static void add_rings(const struct family *family, const struct writer *writer,
		      const struct writer_stats *stats, struct bytes *out)
{
	for (size_t i = 0; i < stats->ring_count; i++)
		bytes_printf(out, "lrec_%s{cpu=\"%d\",stream=\"%u\"} %" PRId64 "\n", family->name,
			     writer->streams.at[i].cpu, writer->streams.at[i].number,
			     field_at(&stats->rings[i], family->offset));
}

static void add_ring_names(const writer_list *writers, struct bytes *out)
{
	begin_family(out, "ring_info", "Always 1. Says what a ring holds, and who drains it.");
	for (size_t w = 0; w < writers->count; w++) {
		for (size_t i = 0; i < writers->at[w]->streams.count; i++) {
			const struct stream *stream = &writers->at[w]->streams.at[i];

			bytes_printf(out,
				     "lrec_ring_info{cpu=\"%d\",stream=\"%u\",ring=\"%s\",writer="
				     "\"%zu\"} 1\n",
				     stream->cpu, stream->number, stream->name, w);
		}
	}
}

/* One snapshot of each writer serves all families, so that its figures belong together. */
static void add_writers(const struct recording *recording, struct bytes *out)
{
	size_t count = recording->writers.count;
	struct writer_stats **stats = xcalloc(count, sizeof(struct writer_stats *));

	for (size_t w = 0; w < count; w++)
		stats[w] = writer_stats_now(recording->writers.at[w]);
	for (size_t f = 0; f < ARRAY_SIZE(writer_families); f++) {
		const struct family *family = &writer_families[f];

		begin_family(out, family->name, family->help);
		for (size_t w = 0; w < count; w++)
			bytes_printf(out, "lrec_%s{writer=\"%zu\"} %" PRId64 "\n", family->name, w,
				     field_at(stats[w], family->offset));
	}
	begin_family(out, "writer_stalled", "1 while a writer is overdue at its rings.");
	for (size_t w = 0; w < count; w++)
		bytes_printf(out, "lrec_writer_stalled{writer=\"%zu\"} %d\n", w,
			     stats[w]->is_stalled);
	add_ring_names(&recording->writers, out);
	for (size_t f = 0; f < ARRAY_SIZE(ring_families); f++) {
		begin_family(out, ring_families[f].name, ring_families[f].help);
		for (size_t w = 0; w < count; w++)
			add_rings(&ring_families[f], recording->writers.at[w], stats[w], out);
	}
	for (size_t w = 0; w < count; w++)
		free(stats[w]);
	free(stats);
}

/* Leaves the braces open, for more labels. */
static void begin_sample(struct bytes *out, const char *name, const char *label, const char *value)
{
	struct bytes printable = { 0 };

	printable_append(&printable, value);
	bytes_printf(out, "lrec_%s{%s=\"", name, label);
	for (const char *at = bytes_text(&printable); *at; at++)
		bytes_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	bytes_puts(out, "\"");
	bytes_free(&printable);
}

static void add_trigger(struct bytes *out, const char *text, int64_t count)
{
	begin_sample(out, "triggers_fired_total", "trigger", text);
	bytes_printf(out, "} %" PRId64 "\n", count);
}

static void add_stalls(const counts_list *causes, struct bytes *out)
{
	begin_family(out, "stalls_total", "Stalls, as explain finds them.");
	for (size_t i = 0; i < causes->count; i++) {
		begin_sample(out, "stalls_total", "cause", causes->at[i].label);
		bytes_printf(out, "} %" PRId64 "\n", causes->at[i].counts[0]);
	}
	begin_family(out, "stalled_seconds_total", "The length of those stalls.");
	for (size_t i = 0; i < causes->count; i++) {
		begin_sample(out, "stalled_seconds_total", "cause", causes->at[i].label);
		bytes_printf(out, "} %s\n", format_seconds(causes->at[i].total_ns).text);
	}
}

static void add_requests(const counts_list *addresses, struct bytes *out)
{
	bytes_puts(out, "# HELP lrec_request_duration_seconds Requests that the targets served.\n"
			"# TYPE lrec_request_duration_seconds histogram\n");
	for (const struct labelled_counts *each = addresses->at; each < vector_end(addresses);
	     each++) {
		int64_t count = 0;

		for (size_t i = 0; i < REQUEST_BUCKETS; i++) {
			begin_sample(out, "request_duration_seconds_bucket", "address",
				     each->label);
			if (i + 1 < REQUEST_BUCKETS)
				bytes_printf(out, ",le=\"%g\"",
					     (double)request_bucket_ns(i) / NS_PER_S);
			else
				bytes_puts(out, ",le=\"+Inf\"");
			bytes_printf(out, "} %" PRId64 "\n", count += each->counts[i]);
		}
		begin_sample(out, "request_duration_seconds_sum", "address", each->label);
		bytes_printf(out, "} %s\n", format_seconds(each->total_ns).text);
		begin_sample(out, "request_duration_seconds_count", "address", each->label);
		bytes_printf(out, "} %" PRId64 "\n", count);
	}
}

static void add_flight(const struct flight *flight, int64_t now_ns, struct bytes *out)
{
	const trigger_list *triggers = &flight->options->triggers;
	const struct trigger_process *process = &flight->trigger_process;

	add_number(out, "kept_bytes", "The size of the recording, without its snapshots.",
		   segments_kept_size(flight->segments));
	add_seconds(out, "kept_seconds", "How far back the recording reaches.",
		    MAX(now_ns - flight->segments->kept.at[0].start_ns, 0));
	add_number(out, "disk_full", "1 while writes wait for room on the disk.",
		   flight->disk_room.is_full);
	add_number(out, "segments_dropped_total",
		   "Segments deleted early, for want of room on the disk.",
		   flight->disk_room.dropped);
	add_number(out, "snapshots_saved_total", "Snapshots saved.", flight->snapshots.saved);
	add_number(out, "snapshots_failed_total", "Snapshots that could not be saved.",
		   flight->snapshots.failed);
	begin_family(out, "triggers_fired_total",
		     "Latencies that met a trigger, whether or not they led to a snapshot.");
	add_trigger(out, "SIGUSR1", flight->signals);
	for (size_t i = 0; i < triggers->count; i++)
		add_trigger(out, triggers->at[i].text, flight->fired[i]);
	if (!process->counts)
		return;
	add_stalls(&process->stalls, out);
	add_requests(&process->requests, out);
	add_seconds(out, "watcher_lag_seconds", "How far the triggers are behind the present.",
		    MAX(now_ns - process->until_ns, 0));
	add_number(out, "watcher_deaths_total",
		   "Times that the process that applies the triggers died or failed to start.",
		   process->deaths);
}

void metrics_format(const struct recording *recording, const struct flight *flight,
		    struct bytes *out)
{
	int64_t end_ns = atomic_load(&recording->control.end_ns);

	add_number(out, "recording", "1 while lrec records, and 0 once it has stopped.", !end_ns);
	add_seconds(out, "start_time_seconds", "When the recording began, since 1970.",
		    recording->start_wall_ns);
	add_seconds(out, "update_time_seconds", "When this file was written, since 1970.",
		    wall_clock_at(monotonic_ns()));
	add_number(out, "ring_size_bytes", "The size of each ring.", recording->ring_size);
	add_writers(recording, out);
	if (flight)
		add_flight(flight, end_ns ? end_ns : monotonic_ns(), out);
}

/* The collector runs as another user, and reads only names that end in ".prom". */
int metrics_write(const char *path, const struct bytes *text)
{
	char *temporary = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC), error = fd < 0 ? errno : 0;

	if (fd >= 0) {
		fchmod(fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
		error = write_whole_file(fd, text);
		if (!error && rename(temporary, path) < 0)
			error = errno;
		if (error)
			unlink(temporary);
	}
	free(temporary);
	return error;
}
