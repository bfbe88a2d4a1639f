/* Finds the chunks in a recording's files, and what is missing between them. */
#include "analyze/input/lrec/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/identity.h"
#include "common/log.h"

enum {
	SEARCH_BLOCK = 64 << 10
};

static int is_recording_file(const struct dirent *entry)
{
	const char *name = entry->d_name;
	size_t stem = strcspn(name, ".");

	return (strncmp(name, RECORDING_NOTES_FILE ".", stem + 1) == 0 ||
		strcmp(name, RECORDING_NOTES_FILE) == 0 ||
		strncmp(name, RECORDING_EVENTS_PREFIX, stem + 1) == 0) &&
	       !name[stem + strspn(name + stem, ".0123456789")];
}

static int list_files(const struct input_file *input, struct dirent ***entries)
{
	return scandirat(input->fd, ".", entries, is_recording_file, versionsort);
}

static void free_list(struct dirent **entries, int count)
{
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}

bool recording_probe(const struct input_file *input)
{
	struct dirent **entries = NULL;

	if (!input->is_directory)
		return input->size >= 0 && input->head.size >= CHUNK_HEADER_SIZE &&
		       chunk_parse_header(input->head.data, &(struct chunk){ 0 });

	int count = list_files(input, &entries);

	free_list(entries, count);
	return count > 0;
}

/* Files are opened for each use: there can be more of them than descriptors. */
static int open_file(const struct input_recording *recording, const char *name)
{
	const struct input_file *input = recording->input;

	return input->is_directory ? openat(input->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
				   : dup(input->fd);
}

static bool read_body(int fd, const struct chunk_entry *entry, struct bytes *body)
{
	struct chunk chunk = { .body_size = entry->body_size,
			       .body_checksum = entry->body_checksum };

	body->size = 0;
	return pread(fd, bytes_extend(body, chunk.body_size), chunk.body_size,
		     entry->offset + CHUNK_HEADER_SIZE) == (ssize_t)chunk.body_size &&
	       chunk_body_intact(&chunk, body->data);
}

bool recording_read_body(const struct input_recording *recording, const char *file,
			 const struct chunk_entry *entry, struct bytes *body)
{
	int fd = open_file(recording, file);
	bool ok = fd >= 0 && read_body(fd, entry, body);

	if (fd >= 0)
		close(fd);
	return ok;
}

void recording_name_damage(struct input_recording *recording, uint32_t file, int64_t offset,
			   const char *what)
{
	struct recording_file *damaged = &recording->files.at[file];

	recording->trace->complete = false;
	if (!damaged->named_damage)
		log_warning("%s%s%s %s at byte %" PRId64 "; reading what is intact",
			    recording->input->path, *damaged->name ? "/" : "", damaged->name, what,
			    offset);
	damaged->named_damage = true;
}

void recording_name_absence(struct input_recording *recording, const struct chunk_entry *entry,
			    const char *what)
{
	bool deleted = recording->is_rolling && !recording->snapshot_end_ns && recording->is_open &&
		       (recording->following || !recording->has_end);

	if (!deleted) {
		recording_name_damage(recording, entry->file, entry->offset, what);
		return;
	}
	recording->trace->complete = false;
	if (monotonic_ns() - recording->warned_ns < NS_PER_S)
		return;
	recording->warned_ns = monotonic_ns();
	log_warning("fell behind the recorder, which has deleted events that were not yet read; "
		    "they count as lost. A longer --keep leaves more time.");
}

static void add_entry(struct input_recording *recording, struct stream_index *stream,
		      struct chunk_entry entry)
{
	struct trace *trace = recording->trace;
	struct trace_stream *row = &trace->streams.at[stream->row];
	int64_t *in_stream = entry.is_gap ? &row->lost_events : &row->events;
	int64_t *in_trace = entry.is_gap ? &trace->lost_events : &trace->events;

	*vector_push(&stream->entries) = entry;
	*in_stream = saturating_add(*in_stream, MAX(entry.count, 0));
	*in_trace = saturating_add(*in_trace, MAX(entry.count, 0));
	trace->has_uncounted_loss |= entry.count < 0;
	if (entry.is_gap)
		recording->gap_end_ns = MAX(recording->gap_end_ns, entry.end_ns);
	else
		recording->files.at[entry.file].unread++;
}

static void add_gap(struct input_recording *recording, struct stream_index *stream, int64_t end_ns,
		    int64_t lost)
{
	add_entry(recording, stream,
		  (struct chunk_entry){ stream->end_ns, MAX(end_ns, stream->end_ns), lost,
					.is_gap = true });
}

static bool is_plausible(const struct input_recording *recording, const struct chunk *chunk)
{
	const uint64_t most_events = UINT64_C(1) << 56;

	return chunk->stream < recording->streams.count &&
	       recording->streams.at[chunk->stream].declared && chunk->start_ns >= 0 &&
	       chunk->start_ns <= chunk->end_ns && chunk->end_ns < MAX_TIME_NS &&
	       chunk->count < most_events && chunk->position < most_events &&
	       chunk->position >= recording->streams.at[chunk->stream].position;
}

static void index_stream_chunk(struct input_recording *recording, const struct chunk *chunk,
			       struct chunk_entry entry)
{
	if (!is_plausible(recording, chunk)) {
		recording_name_damage(recording, entry.file, entry.offset, "has a misplaced chunk");
		return;
	}

	struct stream_index *stream = &recording->streams.at[chunk->stream];
	struct trace *trace = recording->trace;

	if (!stream->started && recording->is_rolling &&
	    (!recording->is_open || chunk->start_ns <= trace->start_ns)) {
		trace->start_ns = MAX(trace->start_ns, chunk->start_ns);
	} else if (chunk->position > stream->position || chunk->start_ns > stream->end_ns) {
		int64_t missing = (int64_t)(chunk->position - stream->position);

		recording_name_absence(recording, &entry, "lacks chunks");
		add_gap(recording, stream, chunk->start_ns, missing ? missing : -1);
	}

	entry.is_gap = chunk->type == CHUNK_GAP || chunk->type == CHUNK_SOURCE_GAP;
	entry.count = entry.is_gap && !chunk->count ? -1 : (int64_t)chunk->count;
	if (entry.count)
		add_entry(recording, stream, entry);
	stream->started = true;
	stream->ended = chunk->flags & CHUNK_LAST;
	stream->position = chunk->position + chunk->count;
	stream->end_ns = chunk->end_ns;
	trace->end_ns = MAX(trace->end_ns, chunk->end_ns);
}

/* What such a stream lacks changes no interval, so it is only counted. */
static void index_code_chunk(struct input_recording *recording, const struct chunk *chunk,
			     struct chunk_entry entry)
{
	if (!is_plausible(recording, chunk))
		return;

	struct stream_index *stream = &recording->streams.at[chunk->stream];
	int64_t *lost = &recording->trace->code.lost;

	if (stream->started || !recording->is_rolling)
		*lost = saturating_add(*lost, (int64_t)(chunk->position - stream->position));
	entry.count = (int64_t)chunk->count;
	if (chunk->type != CHUNK_SOURCE_EVENTS) {
		*lost = saturating_add(*lost, entry.count);
	} else if (entry.count && !recording->skips_code) {
		*vector_push(&stream->entries) = entry;
		recording->files.at[entry.file].unread++;
	}
	stream->started = true;
	stream->ended |= chunk->flags & CHUNK_LAST;
	stream->position = chunk->position + chunk->count;
	stream->end_ns = chunk->end_ns;
}

/* Those of a source that this lrec does not know are skipped. */
static void index_chunk(struct input_recording *recording, const struct chunk *chunk,
			struct chunk_entry entry)
{
	bool is_declared = chunk->stream < recording->streams.count &&
			   recording->streams.at[chunk->stream].declared;

	if (is_declared && recording->streams.at[chunk->stream].is_code)
		index_code_chunk(recording, chunk, entry);
	else if (chunk->type < CHUNK_SOURCE_EVENTS || is_declared)
		index_stream_chunk(recording, chunk, entry);
}

void recording_skip_code(struct input_recording *recording)
{
	recording->skips_code = true;
	for (size_t i = 0; i < recording->streams.count; i++) {
		struct stream_index *stream = &recording->streams.at[i];

		stream->ended |= stream->is_code;
		while (stream->is_code && stream->entries.count)
			recording->files.at[stream->entries.at[--stream->entries.count].file]
				.unread--;
	}
}

static bool read_notes(struct input_recording *recording, int fd, const struct chunk *chunk,
		       const struct chunk_entry *entry)
{
	bool is_copy = chunk->type == CHUNK_HEADER && recording->has_header;
	struct bytes text = { 0 };
	bool ok = true;

	if (!read_body(fd, entry, &recording->scratch) ||
	    (!is_copy && !notes_unpack(recording->scratch.data, recording->scratch.size, &text)))
		recording_name_damage(recording, entry->file, entry->offset, "is damaged");
	else if (!recording_admit_notes(recording, &text, recording->scratch.size))
		ok = false;
	else if (chunk->type == CHUNK_NOTES)
		recording_take_notes(recording, bytes_text(&text));
	else if (!is_copy) {
		recording->trace->series = identity_of_bytes(&text);
		ok = recording_take_header(recording, bytes_text(&text));
	}
	bytes_free(&text);
	return ok;
}

/* The offset of the next intact header after OFFSET, or else of the end. */
static int64_t find_header(struct input_recording *recording, int fd, int64_t offset, int64_t size)
{
	recording->scratch.size = 0;

	uint8_t *block = bytes_extend(&recording->scratch, SEARCH_BLOCK);
	struct chunk chunk;
	ssize_t got;

	for (offset++; (got = pread(fd, block, SEARCH_BLOCK, offset)) >= CHUNK_HEADER_SIZE;
	     offset += got - CHUNK_HEADER_SIZE + 1)
		for (ssize_t i = 0; i + CHUNK_HEADER_SIZE <= got; i++)
			if (block[i] == CHUNK_MAGIC[0] && chunk_parse_header(block + i, &chunk))
				return offset + i;
	return size;
}

/* Until the header is known, this looks at nothing but the file's first chunk. */
static bool scan_chunks(struct input_recording *recording, uint32_t number, int fd, int64_t size)
{
	struct recording_file *file = &recording->files.at[number];
	uint8_t bytes[CHUNK_HEADER_SIZE];
	struct chunk chunk;

	while (size - file->scanned >= CHUNK_HEADER_SIZE &&
	       (recording->has_header || !file->scanned)) {
		int64_t offset = file->scanned;

		if (pread(fd, bytes, sizeof(bytes), offset) != sizeof(bytes) ||
		    !chunk_parse_header(bytes, &chunk)) {
			recording_name_damage(recording, number, offset, "is damaged");
			file->scanned = find_header(recording, fd, offset, size);
			continue;
		}
		if (chunk.version > FORMAT_VERSION)
			return fail("%s has format version %d, and this lrec reads up to %d. "
				    "Use a newer lrec.",
				    recording->input->path, chunk.version, FORMAT_VERSION);
		if (chunk.body_size > size - offset - CHUNK_HEADER_SIZE)
			break;

		struct chunk_entry entry = {
			.start_ns = chunk.start_ns,
			.end_ns = chunk.end_ns,
			.offset = offset,
			.file = number,
			.body_size = chunk.body_size,
			.body_checksum = chunk.body_checksum,
			.has_lifecycle = chunk.flags & CHUNK_LIFECYCLE,
		};

		if (!recording->has_header && chunk.type != CHUNK_HEADER)
			break;
		file->scanned += CHUNK_HEADER_SIZE + chunk.body_size;
		if (chunk.type >= CHUNK_EVENTS && chunk.type <= CHUNK_SOURCE_GAP)
			index_chunk(recording, &chunk, entry);
		else if (chunk.type <= CHUNK_NOTES && !read_notes(recording, fd, &chunk, &entry))
			return false;
	}
	return true;
}

static bool scan_file(struct input_recording *recording, uint32_t number, bool *grew)
{
	struct recording_file *file = &recording->files.at[number];
	int64_t before = file->scanned;
	int fd = open_file(recording, file->name);
	struct stat status;

	/* A flight recorder deletes its old segments. */
	if (fd < 0)
		return errno == ENOENT ||
		       fail("cannot open %s/%s: %m", recording->input->path, file->name);

	bool ok = fstat(fd, &status) < 0 || scan_chunks(recording, number, fd, status.st_size);

	*grew |= file->scanned > before;
	close(fd);
	return ok;
}

/* Files are asked for in much the same order each time. */
static uint32_t file_number(struct input_recording *recording, const char *name)
{
	size_t count = recording->files.count, vacant = count;

	for (size_t step = 0; step < count; step++) {
		size_t i = (recording->file_hint + step) % count;
		struct recording_file *file = &recording->files.at[i];

		if (!file->name) {
			vacant = i;
		} else if (strcmp(file->name, name) == 0) {
			file->listed = true;
			recording->file_hint = i;
			return (uint32_t)i;
		}
	}
	*(vacant < count ? &recording->files.at[vacant] : vector_push(&recording->files)) =
		(struct recording_file){ .name = xstrdup(name), .listed = true };
	return (uint32_t)vacant;
}

static void forget_deleted_files(struct input_recording *recording)
{
	for (size_t i = 0; i < recording->files.count; i++) {
		struct recording_file *file = &recording->files.at[i];

		if (!file->listed && !file->unread) {
			free(file->name);
			file->name = NULL;
		}
		file->listed = false;
	}
}

bool recording_scan(struct input_recording *recording, bool *grew)
{
	struct dirent **entries = NULL;
	bool ok = true;

	*grew = false;
	if (!recording->input->is_directory)
		return scan_file(recording, file_number(recording, ""), grew);

	int count = list_files(recording->input, &entries);

	for (int i = 0; ok && i < count && !recording->has_header; i++)
		ok = scan_file(recording, file_number(recording, entries[i]->d_name), grew);
	for (int i = 0; ok && i < count && recording->has_header; i++)
		ok = scan_file(recording, file_number(recording, entries[i]->d_name), grew);
	free_list(entries, count);
	if (ok && count > 0 && recording->has_header)
		forget_deleted_files(recording);
	return ok;
}

static void name_cut_files(struct input_recording *recording)
{
	for (uint32_t i = 0; i < recording->files.count; i++) {
		const struct recording_file *file = &recording->files.at[i];
		int fd = file->name ? open_file(recording, file->name) : -1;
		struct stat status;

		if (fd < 0)
			continue;
		if (fstat(fd, &status) == 0 && (status.st_size > file->scanned || !status.st_size))
			recording_name_damage(recording, i, status.st_size, "is cut short");
		close(fd);
	}
}

void recording_seal(struct input_recording *recording)
{
	struct trace *trace = recording->trace;
	struct cpuset cut = { { 0 } };
	struct bytes list = { 0 };

	recording->is_sealed = true;
	name_cut_files(recording);
	if (recording->snapshot_end_ns)
		recording_cut_notes(recording, trace->end_ns = recording->snapshot_end_ns);
	trace->end_ns = MAX(trace->end_ns, trace->start_ns);
	for (size_t i = 0; i < recording->streams.count; i++) {
		struct stream_index *stream = &recording->streams.at[i];

		stream->ended |= stream->is_code;
		stream->ended |= recording->snapshot_end_ns && stream->end_ns >= trace->end_ns;
		if (!stream->declared || stream->ended)
			continue;
		cpuset_add(&cut, stream->cpu);
		if (stream->end_ns < trace->end_ns)
			add_gap(recording, stream, trace->end_ns, -1);
		stream->ended = true;
	}
	cpuset_format(&cut, &list);
	if (!recording->has_end)
		log_warning("%s is incomplete: its recorder was killed or is still running, or its "
			    "'" RECORDING_NOTES_FILE "' file was cut",
			    recording->input->path);
	else if (list.size)
		log_warning("%s is incomplete: the events of CPU %s end early, because an "
			    "'" RECORDING_EVENTS_PREFIX "*' file was cut or is missing",
			    recording->input->path, bytes_text(&list));
	trace->complete &= recording->has_end && !list.size;
	bytes_free(&list);
}
