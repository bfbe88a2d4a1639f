/* The input for what perf and simpleperf record. */
#include "analyze/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/perf/decoder.h"
#include "common/log.h"

enum {
	SAMPLE_EVENTS = 20000,
	/* More at once would leave the cache before they are used. */
	MOST_EVENTS_AT_ONCE = 1024,
};

struct reader {
	struct perf_file file;
	struct perf_decoder *decoder;
	struct block_merge *merge;
	struct coverage coverage;
};

static ssize_t read_events(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *self = context;
	ssize_t count;

	while ((count = block_merge_read(self->merge, events, MIN(capacity, MOST_EVENTS_AT_ONCE))) >
		       0 &&
	       !(count = (ssize_t)perf_complete_switches(self->decoder, events, (size_t)count)))
		continue;
	return count;
}

static void rewind_events(struct reader *self)
{
	block_merge_free(self->merge);
	self->merge = block_merge_new(&self->file.index, perf_decode_block, self->decoder);
}

/* Unless its first events show that it hides threads or CPUs, the rest are not looked at. */
static bool find_coverage(struct reader *self)
{
	struct timed_event events[MOST_EVENTS_AT_ONCE];
	bool hides = false;
	ssize_t count = 0;

	for (int64_t seen = 0; (hides || seen < SAMPLE_EVENTS) &&
			       (count = read_events(self, events, ARRAY_SIZE(events))) > 0;) {
		for (ssize_t i = 0; i < count && (hides || seen < SAMPLE_EVENTS); i++) {
			if (!events[i].event->type || events[i].event->kind == EVENT_STACK)
				continue;
			coverage_take(&self->coverage, events[i].event);
			if (++seen == SAMPLE_EVENTS)
				hides = coverage_conclude(&self->coverage);
		}
	}
	if (!coverage_conclude(&self->coverage))
		coverage_clear(&self->coverage);
	rewind_events(self);
	return count >= 0;
}

/* -1 if the folder has no such file. */
static int open_member(struct perf_file *file, int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd >= 0)
		*vector_push(&file->fds) = fd;
	return fd;
}

/* With --threads, each of perf's threads writes its records to a file of its own. */
static bool survey_members(struct perf_file *file, struct perf_survey *survey, int folder)
{
	for (int number = 0;; number++) {
		char name[24];
		struct stat status;

		snprintf(name, sizeof(name), PERF_HEADER_FILE ".%d", number);

		int fd = open_member(file, folder, name);

		if (fd < 0 || fstat(fd, &status) != 0)
			return errno == ENOENT ||
			       fail("cannot open %s/%s: %m", file->trace->path, name);
		if (!perf_survey_read(survey, fd, 0, (uint64_t)status.st_size))
			return false;
	}
}

static bool survey_files(struct perf_file *file, struct input_file *input)
{
	if (!input->is_directory && !input_file_make_seekable(input))
		return false;

	int fd = input->is_directory ? open_member(file, input->fd, PERF_HEADER_FILE) : input->fd;
	struct perf_survey *survey = perf_survey_new(file);
	uint64_t start, end;

	file->trace->complete &= !input->cut_short;

	bool ok = perf_read_header(file, fd, &start, &end) &&
		  perf_survey_read(survey, fd, start, end) &&
		  (!input->is_directory || survey_members(file, survey, input->fd));

	perf_survey_finish(survey);
	return ok;
}

static void close_file(void *context)
{
	struct reader *self = context;
	struct perf_file *file = &self->file;

	block_merge_free(self->merge);
	perf_decoder_free(self->decoder);
	coverage_clear(&self->coverage);
	block_index_free(&file->index);
	ftrace_decoder_free(file->decoder);
	while (file->fds.count)
		close(file->fds.at[--file->fds.count]);
	while (file->attrs.count)
		free(file->attrs.at[--file->attrs.count]);
	map_clear(&file->attrs_by_id, NULL);
	bytes_free(&file->kallsyms);
	free(file->fds.at);
	free(file->attrs.at);
	free(self);
}

static void *open_file(struct input_file *input, struct trace *trace,
		       const struct input_request *request)
{
	struct reader *self = xcalloc(1, sizeof(*self));
	struct perf_file *file = &self->file;

	(void)request;
	trace->long_size = 8;
	trace->kernel_image.load = perf_load_symbols;
	trace->kernel_image.context = file;
	file->trace = trace;
	file->index.path = trace->path;
	file->decoder = ftrace_decoder_new(trace);

	bool ok = survey_files(file, input);

	self->decoder = perf_decoder_new(file);
	rewind_events(self);
	/* Loss looks just like threads that run unseen. */
	if (!ok || (!file->index.gaps.count && file->has_switch_samples && !find_coverage(self))) {
		close_file(self);
		return NULL;
	}
	block_merge_decode_ahead(self->merge);
	return self;
}

static bool is_magic(const void *head)
{
	return memcmp(head, PERF_MAGIC, PERF_MAGIC_SIZE) == 0 ||
	       memcmp(head, PERF_SWAPPED_MAGIC, PERF_MAGIC_SIZE) == 0;
}

static bool probe(const struct input_file *input)
{
	if (!input->is_directory)
		return input->head.size >= PERF_MAGIC_SIZE && is_magic(input->head.data);

	int fd = openat(input->fd, PERF_HEADER_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char head[PERF_MAGIC_SIZE];
	bool found = fd >= 0 && pread(fd, head, sizeof(head), 0) == sizeof(head) && is_magic(head);

	if (fd >= 0)
		close(fd);
	return found;
}

static double progress(const void *context)
{
	return block_merge_progress(((const struct reader *)context)->merge);
}

static const struct coverage *coverage(const void *context)
{
	return &((const struct reader *)context)->coverage;
}

const struct input perf_input = {
	.name = "perf.data",
	.probe = probe,
	.open = open_file,
	.read = read_events,
	.progress = progress,
	.coverage = coverage,
	.close = close_file,
};
