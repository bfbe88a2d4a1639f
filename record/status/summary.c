#include "record/status/summary.h"

#include <inttypes.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "common/units.h"

struct totals {
	uint64_t events, lost, gaps, left_out;
	uint64_t largest_gap_bytes; /* estimated from the events of its stream */
};

void summary_layout(const struct recording *recording, const char *ring_backend)
{
	const group_list *groups = recording->groups;
	size_t rings = 0;

	for (size_t i = 0; i < recording->rings->count; i++)
		rings += recording->rings->at[i]->is_ftrace;

	log_info("writer threads: %zu; rings: %zu of %s, through %s", groups->count, rings,
		 format_size(recording->ring_size).text, ring_backend);
	for (size_t i = 0; i < groups->count; i++) {
		struct bytes cpus = { 0 }, affinity = { 0 };

		cpuset_format(&groups->at[i].cpus, &cpus);
		cpuset_format(&groups->at[i].affinity, &affinity);
		log_info("writer %zu: reads CPUs %s, runs on %s", i, bytes_text(&cpus),
			 affinity.size ? bytes_text(&affinity) : "any");
		bytes_free(&cpus);
		bytes_free(&affinity);
	}
}

static void print_least_free(const struct writer *writer)
{
	struct bytes rings = { 0 };

	for (size_t i = 0; i < writer->streams.count; i++)
		bytes_printf(&rings, "%s%s ring of CPU %d %" PRId64 "K", i ? ", " : "",
			     writer->streams.at[i].name, writer->streams.at[i].cpu,
			     writer->stats->rings[i].least_ever / 1024);
	log_info("writer %zu: stalls: %" PRIu64 "; least free space: %s", writer->number,
		 writer->stats->stalls, bytes_text(&rings));
	bytes_free(&rings);
}

void summary_writers(const struct recording *recording)
{
	for (size_t i = 0; i < recording->writers.count && !recording->stuck; i++) {
		const struct writer_stats *stats = recording->writers.at[i]->stats;

		log_info("writer %zu: pid %d, %" PRIu64 " events, %" PRIu64 " lost, %" PRIu64
			 " bytes, %" PRIu64 " polls, %" PRIu64 " skips",
			 i, stats->tid, stats->events, stats->lost, stats->bytes, stats->polls,
			 stats->skips);
		print_least_free(recording->writers.at[i]);
	}
}

static struct short_text lost_events(uint64_t lost)
{
	return lost ? format_counted((int64_t)lost, "event") : (struct short_text){ "some events" };
}

static void print_gap(const struct gap *gap, int cpu)
{
	log_warning("CPU %d lost %s between %s and %s", cpu, lost_events(gap->lost).text,
		    format_seconds(gap->start_ns).text, format_seconds(gap->end_ns).text);
}

/* Prints the first few gaps on the way. */
static void add_stream(struct totals *totals, const struct stream *stream)
{
	const struct stream_totals *own = &stream->totals;

	if (stream->is_ftrace || source_has_formats(stream->source))
		totals->events += own->events;
	/* Its gaps void no interval, and -b does not size its ring. */
	if (!stream->is_ftrace) {
		if (own->gap_count)
			log_warning("CPU %d lost %s of the ring '%s'", stream->cpu,
				    lost_events(own->lost - own->left_out).text, stream->name);
		return;
	}
	totals->lost += own->lost;
	totals->left_out += own->left_out;
	for (uint64_t i = 0; i < own->gap_count && totals->gaps + i < GAPS_REMEMBERED; i++)
		print_gap(&own->first_gaps[i], stream->cpu);
	totals->gaps += own->gap_count;
	if (own->events)
		totals->largest_gap_bytes = MAX(totals->largest_gap_bytes,
						own->largest_gap * (own->ring_bytes / own->events));
}

static void advise(const struct totals *totals, int64_t ring_size)
{
	uint64_t needed = (uint64_t)ring_size + totals->largest_gap_bytes, mib = 1;

	if (totals->gaps > GAPS_REMEMBERED)
		log_warning("there are %" PRIu64 " gaps in all; 'lrec analyze info' lists them",
			    totals->gaps);
	while (mib << 20 < needed + needed / 4)
		mib *= 2;
	log_warning("the rings of %s overflowed. A buffer size of %" PRIu64 "M (-b %" PRIu64
		    "M) would have held the largest gap; or record less, with -P.",
		    format_size(ring_size).text, mib, mib);
}

/* The command to run next, in a form that a shell accepts. */
static char *next_command(const char *path)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
				    "_-+./";
	struct bytes command = { 0 };
	const char *quote = path[strspn(path, plain)] ? "'" : "";

	bytes_puts(&command, "lrec analyze");
	if (strcmp(path, "lrec.data") == 0)
		return bytes_text(&command);

	/* It must not read as an option, or as the name of a report. */
	bool is_word = !path[strspn(path, "abcdefghijklmnopqrstuvwxyz")];

	bytes_printf(&command, " %s%s", path[0] == '-' || is_word ? "./" : "", quote);
	for (; *path; path++)
		bytes_printf(&command, *path == '\'' ? "'\\'%c" : "%c", *path);
	bytes_puts(&command, quote);
	return bytes_text(&command);
}

static void print_totals(const struct recording *recording, const struct record_options *options,
			 const char *next)
{
	struct totals totals = { 0 };

	for (size_t w = 0; w < recording->writers.count; w++) {
		const struct writer *writer = recording->writers.at[w];

		for (size_t s = 0; s < writer->streams.count; s++)
			add_stream(&totals, &writer->streams.at[s]);
	}
	if (totals.gaps)
		advise(&totals, recording->ring_size);
	if (totals.left_out)
		log_warning("lost the last %s, which did not fit",
			    format_counted((int64_t)totals.left_out, "event").text);
	if (totals.left_out || size_limit_is_near(&recording->control.size_limit))
		log_info("stopped to stay within --max-size %s",
			 format_size(options->max_size).text);
	if (options->quiet || options->tells_verdict)
		return;
	if (recording->segments && recording->segments->kept.count &&
	    recording->segments->kept.at[0].number)
		log_info("kept the last %s",
			 format_duration(recording->end_ns -
					 recording->segments->kept.at[0].start_ns)
				 .text);
	log_info("%s, %s lost, %s in %s. Next: %s",
		 format_counted((int64_t)totals.events, "event").text,
		 format_count((int64_t)totals.lost).text,
		 format_size(atomic_load(&recording->control.size_limit.used)).text,
		 format_duration(recording->end_ns - recording->context.start_ns).text, next);
}

void summary_close(const struct recording *recording, const struct record_options *options)
{
	char *next = next_command(recording->path);

	if (!recording->failure)
		print_totals(recording, options, next);
	else if (recording->deleted)
		log_error("%s, so lrec has stopped. What was deleted is lost. To bound a "
			  "recording's size, use --keep or --max-size.",
			  recording->failure);
	else if (recording->writers.count)
		log_error("%s. The recording is incomplete; what was written is kept. Next: %s",
			  recording->failure, next);
	else
		log_error("%s. Nothing was recorded.", recording->failure);
	free(next);
}
