/* The first reading of perf's records: where the events lie, who is who, and what was lost. */
#include "analyze/input/perf/file.h"

#include <zstd.h>

#include "analyze/file/file_window.h"
#include "common/log.h"

/* The kernel's are below these. */
enum record_type {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83,
	SIMPLEPERF_KALLSYMS = SIMPLEPERF_FIRST_RECORD + 1,
	SIMPLEPERF_PART = SIMPLEPERF_FIRST_RECORD + 4,
	SIMPLEPERF_PARTS_END = SIMPLEPERF_FIRST_RECORD + 5,
	SIMPLEPERF_EVENT_IDS = SIMPLEPERF_FIRST_RECORD + 6,
	SIMPLEPERF_TRACING_DATA = SIMPLEPERF_FIRST_RECORD + 9,
};

enum {
	UPDATE_NAME = 2,
	MMAP_HAS_BUILD_ID = 1 << 14,
	UNPACKED_AT_ONCE = 128 << 10,
	SAMPLES_TO_LOOK_AT = 4096,
	RUN_SIZE = 32 << 10,
};

struct perf_survey {
	struct perf_file *file;
	struct perf_losses losses;
	int64_t samples, own_tids, foreign_tids;
	bool lacks_cpus, lacks_times;
	struct bytes parts;

	/* Of the present file. A record may lie in several compressed ones. */
	ZSTD_DCtx *zstd;
	struct bytes unpacked;
	int64_t packed_size, unpacked_size;
};

/* In a pid namespace, perf's ids differ from those in the tracepoints' own fields. */
static void look_at_payload(struct perf_survey *self, const struct record_id *id,
			    const uint8_t *record, uint32_t size)
{
	struct perf_file *file = self->file;
	struct scan chain, raw;
	struct event event;

	perf_split_sample(id->attr, record, size, &chain, &raw);
	ftrace_decode(file->decoder, raw.at, (uint32_t)scan_left(&raw), 0, &event);
	if (event.tid > 0 && id->tid >= 0)
		++*(event.tid == id->tid ? &self->own_tids : &self->foreign_tids);
}

/* Returns the record's time if it is an event, and else -1. */
static inline int64_t take_event(struct perf_survey *self, const uint8_t *record, uint32_t size,
				 uint32_t type)
{
	struct record_id id;

	if (!perf_identify(self->file, record, size, type == PERF_RECORD_SAMPLE, &id))
		return -1;
	self->lacks_times |= id.time_ns < 0;
	self->lacks_cpus |= type != PERF_RECORD_SAMPLE && id.cpu < 0;
	if (id.cpu >= 0)
		self->losses.last_ns[id.cpu] = MAX(self->losses.last_ns[id.cpu], id.time_ns + 1);
	if (type != PERF_RECORD_SAMPLE) {
		self->file->has_switch_records = true;
		self->file->trace->hides_other_threads |= type == PERF_RECORD_SWITCH;
	} else if (self->samples++ < SAMPLES_TO_LOOK_AT && id.attr->kind == PERF_TYPE_TRACEPOINT) {
		look_at_payload(self, &id, record, size);
	}
	return id.time_ns;
}

static int32_t take_id(struct scan *body)
{
	return tid_from((int64_t)scan_number(body, 4));
}

static void take_name(struct listed_threads *threads, struct scan body)
{
	int32_t pid = take_id(&body), tid = take_id(&body);

	listed_threads_add(threads, tid, pid, (struct comm){ { 0 } });
	listed_threads_rename(threads, tid, comm_from((const char *)body.at, scan_left(&body)));
}

static void take_fork(struct listed_threads *threads, struct scan body)
{
	int32_t pid = take_id(&body), parent = take_id(&body), tid = take_id(&body);

	listed_threads_add(threads, tid, pid, listed_threads_name(threads, take_id(&body)));
	if (pid == tid)
		listed_threads_set_parent(threads, pid, parent);
}

/* The kernel's mapping is named after a symbol, and has that one's address as its offset. */
static void take_mapping(struct perf_file *file, struct scan body, uint32_t type, uint64_t flags)
{
	static const char prefix[] = "[kernel.kallsyms]";

	scan_bytes(&body, 24);

	uint64_t address = scan_number(&body, 8);
	const uint8_t *origin = scan_bytes(&body, type == PERF_RECORD_MMAP2 ? 32 : 0);
	const char *name = scan_string(&body);

	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return;
	snprintf(file->anchor, sizeof(file->anchor), "%s", name + strlen(prefix));
	file->anchor_address = address;
	/* A newer perf has it here, after its size, in place of the device and the inode. */
	if (type == PERF_RECORD_MMAP2 && (flags & MMAP_HAS_BUILD_ID))
		perf_set_build_id(file, origin + 4, *origin);
}

static void take_attr(struct perf_file *file, struct scan body)
{
	struct scan ids = body;

	scan_bytes(&ids, 4);

	uint64_t size = scan_number(&ids, 4);

	scan_bytes(&ids, size - MIN(size, 8));
	perf_add_attr(file, body, ids);
}

static void take_update(struct perf_file *file, struct scan body)
{
	uint64_t kind = scan_number(&body, 8), id = scan_number(&body, 8);

	if (kind == UPDATE_NAME)
		perf_name_attr(file, id, scan_string(&body));
}

static void take_event_ids(struct perf_file *file, struct scan body)
{
	for (scan_bytes(&body, 8); scan_left(&body) >= 16;) {
		uint64_t index = scan_number(&body, 8), id = scan_number(&body, 8);

		if (index < file->attrs.count)
			map_put(&file->attrs_by_id, id, 0, file->attrs.at[index]);
	}
}

static void take_description(struct perf_file *file, uint32_t type, struct scan body)
{
	if (type == RECORD_TRACING_DATA || type == SIMPLEPERF_TRACING_DATA) {
		perf_take_tracing_data(file, scan_counted(&body, 4));
	} else if (type == SIMPLEPERF_KALLSYMS) {
		struct scan text = scan_counted(&body, 4);

		file->kallsyms.size = 0;
		bytes_append(&file->kallsyms, text.at, scan_left(&text));
	} else if (type == SIMPLEPERF_EVENT_IDS) {
		take_event_ids(file, body);
	} else if (type == RECORD_ATTR) {
		take_attr(file, body);
	} else if (type == RECORD_EVENT_UPDATE) {
		take_update(file, body);
	} else if (type == RECORD_FEATURE) {
		uint64_t feature = scan_number(&body, 8);

		perf_take_feature(file, feature, body);
	}
}

static void join_parts(struct perf_survey *self)
{
	struct scan joined =
		perf_scan(self->file, (uint8_t *)bytes_text(&self->parts), self->parts.size);
	uint32_t type = (uint32_t)scan_number(&joined, 4);

	scan_bytes(&joined, 4);
	take_description(self->file, type, joined);
	self->parts.size = 0;
}

static COLD void take_other(struct perf_survey *self, const uint8_t *record, uint32_t size,
			    uint32_t type)
{
	struct perf_file *file = self->file;
	struct scan body = perf_scan(file, record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);

	if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
		perf_take_loss(file, &self->losses, record, size);
	else if (type == RECORD_ID_INDEX)
		perf_take_id_index(&self->losses, body);
	else if (type == PERF_RECORD_COMM)
		take_name(&file->index.threads, body);
	else if (type == PERF_RECORD_FORK)
		take_fork(&file->index.threads, body);
	else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
		take_mapping(file, body, type, perf_number(file, record + 4, 2));
	else if (type == RECORD_BUILD_ID)
		perf_take_build_id(file, perf_scan(file, record, size));
	else if (type == SIMPLEPERF_PART && self->parts.size < MAX_SECTION_SIZE)
		bytes_append(&self->parts, body.at, scan_left(&body));
	else if (type == SIMPLEPERF_PARTS_END)
		join_parts(self);
	else
		take_description(file, type, body);
}

static inline int64_t take_record(struct perf_survey *self, const uint8_t *record, uint32_t size)
{
	uint32_t type = (uint32_t)perf_number(self->file, record, 4);

	if (likely(perf_is_event(type)))
		return take_event(self, record, size, type);
	take_other(self, record, size, type);
	return -1;
}

/* Leaves the start of a record that is not whole yet. */
static bool take_unpacked(struct perf_survey *self)
{
	struct bytes *data = &self->unpacked;
	size_t at = 0;

	for (uint32_t size; data->size - at >= RECORD_HEADER_SIZE; at += size) {
		size = MAX(perf_record_size(self->file, data->data + at), RECORD_HEADER_SIZE);
		if (size > data->size - at)
			break;

		int64_t time_ns = take_record(self, data->data + at, size);

		if (time_ns >= 0 &&
		    !block_index_spool(&self->file->index,
				       (struct indexed_block){ time_ns, .size = size },
				       data->data + at))
			return false;
	}
	memmove(data->data, data->data + at, data->size -= at);
	return true;
}

/* All of a file's compressed records are one stream. */
static bool unpack(struct perf_survey *self, struct scan packed)
{
	ZSTD_inBuffer in = { packed.at, scan_left(&packed), 0 };
	ZSTD_outBuffer out = { 0 };

	self->packed_size += (int64_t)in.size;
	while (in.pos < in.size || (out.size && out.pos == out.size)) {
		out = (ZSTD_outBuffer){ bytes_extend(&self->unpacked, UNPACKED_AT_ONCE),
					UNPACKED_AT_ONCE, 0 };

		bool is_damaged = ZSTD_isError(ZSTD_decompressStream(self->zstd, &out, &in));

		self->unpacked.size -= out.size - out.pos;
		self->unpacked_size += (int64_t)out.pos;
		if (!check_expansion(self->file->trace->path, self->packed_size,
				     self->unpacked_size) ||
		    !take_unpacked(self))
			return false;
		if (is_damaged || self->unpacked.size > MAX_SECTION_SIZE) {
			trace_note_damage(self->file->trace);
			self->unpacked.size = 0;
			break;
		}
	}
	return true;
}

/* Two kinds of record are followed by data that their size leaves out. Returns its size. */
static uint64_t take_attachment(struct perf_survey *self, struct file_window *window,
				uint64_t offset, uint32_t type, struct scan body)
{
	if (type == RECORD_AUXTRACE)
		return scan_number(&body, 8);
	if (type != RECORD_TRACING_DATA || scan_left(&body) > 8)
		return 0;

	size_t size = (size_t)scan_number(&body, 4);
	const uint8_t *data =
		size <= MAX_SECTION_SIZE ? file_window_at(window, offset, size) : NULL;

	if (data)
		perf_take_tracing_data(self->file, perf_scan(self->file, data, size));
	return size;
}

/*
 * Nearly all records are samples, of which only the time and the CPU matter here. Passes over a run
 * of them, of those that are in the window, and returns its size.
 */
static uint32_t take_samples(struct perf_survey *self, const struct file_window *window,
			     uint64_t offset)
{
	struct id_layout layout = self->file->common_layout;
	const uint8_t *start = window->data.data + (offset - window->start), *at = start;
	const uint8_t *end = start + MIN(RUN_SIZE, window->data.size - (offset - window->start));
	uint64_t first_ns = MAX_TIME_NS;

	if (!layout.time || !layout.cpu || self->samples < SAMPLES_TO_LOOK_AT)
		return 0;
	for (size_t size; end - at >= layout.cpu + 8; at += size) {
		uint64_t header = load_le64(at), time_ns = load_le64(at + layout.time);
		uint32_t cpu = load_le32(at + layout.cpu);

		size = (size_t)(header >> 48);
		if ((uint32_t)header != PERF_RECORD_SAMPLE || size < layout.cpu + 8U ||
		    size > (size_t)(end - at) || time_ns >= MAX_TIME_NS || cpu >= MAX_CPUS)
			break;
		first_ns = MIN(first_ns, time_ns);
		self->losses.last_ns[cpu] = (int64_t)time_ns + 1;
	}
	if (at > start)
		block_index_add(&self->file->index,
				(struct indexed_block){ (int64_t)first_ns, offset,
							(uint32_t)(at - start), .fd = window->fd });
	return (uint32_t)(at - start);
}

static bool read_records(struct perf_survey *self, struct file_window *window, uint64_t offset)
{
	struct perf_file *file = self->file;
	const uint8_t *record;
	uint32_t size;

	while ((record = file_window_at(window, offset, RECORD_HEADER_SIZE)) &&
	       (size = perf_record_size(file, record)) >= RECORD_HEADER_SIZE &&
	       size <= MAX_SECTION_SIZE && (record = file_window_at(window, offset, size))) {
		uint32_t run = take_samples(self, window, offset);
		int64_t time_ns = run ? -1 : take_record(self, record, size);

		offset += run ? run : size;
		if (run)
			continue;
		if (likely(time_ns >= 0)) {
			block_index_add(&file->index,
					(struct indexed_block){ time_ns, offset - size, size,
								.fd = window->fd });
			continue;
		}

		uint32_t type = (uint32_t)perf_number(file, record, 4);
		struct scan body =
			perf_scan(file, record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);

		if ((type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_PADDED) &&
		    !unpack(self, type == RECORD_COMPRESSED ? body : scan_counted(&body, 8)))
			return false;

		uint64_t attached = take_attachment(self, window, offset, type, body);

		offset += MIN(attached, window->size);
	}
	if (offset != window->size)
		trace_note_damage(file->trace);
	return true;
}

bool perf_survey_read(struct perf_survey *self, int fd, uint64_t start, uint64_t end)
{
	struct file_window window = { .fd = fd, .size = end };

	ZSTD_DCtx_reset(self->zstd, ZSTD_reset_session_only);
	self->unpacked.size = 0;

	bool ok = read_records(self, &window, start);

	bytes_free(&window.data);
	return ok;
}

struct perf_survey *perf_survey_new(struct perf_file *file)
{
	struct perf_survey *self = xcalloc(1, sizeof(*self));

	self->file = file;
	self->zstd = ZSTD_createDCtx();
	if (!self->zstd)
		abort();
	return self;
}

void perf_survey_finish(struct perf_survey *self)
{
	struct perf_file *file = self->file;
	const char *path = file->trace->path;

	bool lacks_formats = false;

	perf_finish_losses(file, &self->losses);
	for (size_t i = 0; i < file->attrs.count; i++) {
		const struct perf_attr *attr = file->attrs.at[i];
		bool has_payload =
			attr->kind == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW);

		lacks_formats |= has_payload && !file->has_formats;
		file->has_switch_samples |=
			has_payload && ftrace_kind_of(file->decoder, attr->config) == EVENT_SWITCH;
	}
	file->has_switch_records &= !file->has_switch_samples;
	file->trace->hides_other_threads &= file->has_switch_records;
	if (self->foreign_tids > self->own_tids)
		listed_threads_free(&file->index.threads);
	if (lacks_formats)
		log_warning(
			"%s lacks the formats of its tracepoints, which perf writes last, so they "
			"can only be counted. 'perf record -o -' writes them first.",
			path);
	if (self->lacks_times)
		log_warning("%s has samples without times, which are left out. Record with -T.",
			    path);
	if (self->lacks_cpus && !file->has_switch_samples)
		log_warning("the switches in %s do not name their CPU. Record with --sample-cpu.",
			    path);
	ZSTD_freeDCtx(self->zstd);
	bytes_free(&self->unpacked);
	bytes_free(&self->parts);
	free(self);
}
