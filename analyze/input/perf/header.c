/* The header of a perf.data, and the features that follow its records. */
#include "analyze/input/perf/file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "analyze/file/file_window.h"
#include "common/log.h"

enum {
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	FEATURE_BITS_OFFSET = 72,
	FEATURES = 256,
	SECTION_SIZE = 16,
	BUILD_ID_SIZE = 20,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPUS = 7,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SIMPLEPERF_INFO = 129,
};

/* It starts as a trace.dat does. */
void perf_take_tracing_data(struct perf_file *file, struct scan data)
{
	const uint8_t *magic = scan_bytes(&data, DAT_MAGIC_SIZE);

	if (!magic || memcmp(magic, DAT_MAGIC, DAT_MAGIC_SIZE) != 0)
		return;
	scan_string(&data);
	scan_bytes(&data, 1);
	file->trace->long_size = scan_number(&data, 1) == 4 ? 4 : 8;
	scan_bytes(&data, 4);
	for (int header = 0; header < 2; header++) {
		scan_string(&data);
		scan_counted(&data, 8);
	}
	ftrace_add_formats(file->decoder, &data, "ftrace");
	for (uint64_t count = scan_number(&data, 4); count && !data.failed; count--)
		ftrace_add_formats(file->decoder, &data, scan_string(&data));
	file->has_formats = true;
	scan_counted(&data, 4);

	struct scan strings = scan_counted(&data, 4);

	ftrace_add_strings(file->decoder, (const char *)strings.at, scan_left(&strings));
}

void perf_set_build_id(struct perf_file *file, const uint8_t *id, size_t size)
{
	for (size_t i = 0; i < MIN(size, BUILD_ID_SIZE); i++)
		snprintf(file->build_id + 2 * i, 3, "%02x", id[i]);
}

void perf_take_build_id(struct perf_file *file, struct scan record)
{
	scan_bytes(&record, RECORD_HEADER_SIZE + 4);

	const uint8_t *id = scan_bytes(&record, BUILD_ID_SIZE + 4);

	if (id && strcmp(scan_string(&record), "[kernel.kallsyms]") == 0)
		perf_set_build_id(file, id, BUILD_ID_SIZE);
}

static void take_build_ids(struct perf_file *file, struct scan records)
{
	while (scan_left(&records) >= RECORD_HEADER_SIZE) {
		size_t size = (size_t)perf_number(file, records.at + 6, 2);
		const uint8_t *record = scan_bytes(&records, MAX(size, RECORD_HEADER_SIZE));

		if (record)
			perf_take_build_id(file, perf_scan(file, record, size));
	}
}

static const char *take_string(struct trace *trace, struct scan *content)
{
	struct scan text = scan_counted(content, 4);

	return trace_intern(trace, (const char *)text.at,
			    strnlen((const char *)text.at, scan_left(&text)));
}

static void take_event_names(struct perf_file *file, struct scan content)
{
	uint64_t count = scan_number(&content, 4), attr_size = scan_number(&content, 4);

	for (size_t i = 0; i < MIN(count, file->attrs.count) && scan_bytes(&content, attr_size);
	     i++) {
		uint64_t ids = scan_number(&content, 4);

		file->attrs.at[i]->name = take_string(file->trace, &content);
		scan_bytes(&content, 8 * ids);
	}
}

/* Lines of "NAME,TYPE,CONFIG". */
static void take_simpleperf_names(struct perf_file *file, const char *lines)
{
	char name[128], kind[11], config[21];

	for (; sscanf(lines, " %127[^,],%10[0-9],%20[0-9]", name, kind, config) == 3;
	     lines = strchrnul(lines + 1, '\n'))
		for (size_t i = 0; i < file->attrs.count; i++)
			if (file->attrs.at[i]->kind == strtoull(kind, NULL, 10) &&
			    file->attrs.at[i]->config == strtoull(config, NULL, 10))
				file->attrs.at[i]->name = trace_string(file->trace, name);
}

static void take_simpleperf_info(struct perf_file *file, struct scan content)
{
	while (scan_left(&content)) {
		const char *key = scan_string(&content), *value = scan_string(&content);

		file->trace->is_android |= strcmp(key, "product_props") == 0;
		if (strcmp(key, "event_type_info") == 0 && strlen(value) < MAX_FORMAT_SIZE)
			take_simpleperf_names(file, value);
	}
}

static void take_clock_data(struct trace *trace, struct scan content)
{
	scan_bytes(&content, 8);

	int64_t wall_ns = (int64_t)scan_number(&content, 8);

	trace_set_wall_clock(trace, (int64_t)scan_number(&content, 8), wall_ns);
}

static void take_cpus(struct trace *trace, struct scan content)
{
	scan_bytes(&content, 4);

	uint64_t online = scan_number(&content, 4);

	trace->cpu_count = online <= MAX_CPUS ? (int)online : 0;
}

void perf_take_feature(struct perf_file *file, uint64_t feature, struct scan content)
{
	struct trace *trace = file->trace;

	if (feature == FEATURE_TRACING_DATA)
		perf_take_tracing_data(file, content);
	else if (feature == FEATURE_BUILD_IDS)
		take_build_ids(file, content);
	else if (feature == FEATURE_HOST)
		trace->host = take_string(trace, &content);
	else if (feature == FEATURE_RELEASE)
		trace->kernel = take_string(trace, &content);
	else if (feature == FEATURE_ARCHITECTURE)
		trace->architecture = take_string(trace, &content);
	else if (feature == FEATURE_CPUS)
		take_cpus(trace, content);
	else if (feature == FEATURE_EVENT_NAMES)
		take_event_names(file, content);
	else if (feature == FEATURE_CLOCK_DATA)
		take_clock_data(trace, content);
	else if (feature == FEATURE_SIMPLEPERF_INFO)
		take_simpleperf_info(file, content);
}

/* PLACE holds its offset and size. It has failed if the file lacks the section. */
static struct scan section_at(const struct perf_file *file, struct file_window *window,
			      const uint8_t *place)
{
	uint64_t offset = perf_number(file, place, 8), size = perf_number(file, place + 8, 8);
	const uint8_t *content =
		size <= MAX_SECTION_SIZE ? file_window_at(window, offset, (size_t)size) : NULL;

	return content ? perf_scan(file, content, (size_t)size)
		       : (struct scan){ place, place, false, true };
}

static bool read_attrs(struct perf_file *file, struct file_window *window, const uint8_t *header)
{
	struct file_window other = { window->fd, window->size, 0, { 0 } };
	uint64_t size = perf_number(file, header + 16, 8);
	struct scan attrs = section_at(file, window, header + 24);

	for (const uint8_t *attr; size > SECTION_SIZE && (attr = scan_bytes(&attrs, size));)
		perf_add_attr(file, perf_scan(file, attr, (size_t)size),
			      section_at(file, &other, attr + size - SECTION_SIZE));
	bytes_free(&other.data);
	return file->attrs.count;
}

static void read_features(struct perf_file *file, struct file_window *window, const uint8_t *bits,
			  uint64_t offset)
{
	for (unsigned feature = 0; feature < FEATURES; feature++) {
		if (!(perf_number(file, bits + (size_t)feature / 64 * 8, 8) >> feature % 64 & 1))
			continue;

		const uint8_t *found = file_window_at(window, offset, SECTION_SIZE);
		uint8_t place[SECTION_SIZE];

		if (!found) {
			trace_note_damage(file->trace);
			return;
		}
		memcpy(place, found, sizeof(place));
		offset += SECTION_SIZE;

		struct scan content = section_at(file, window, place);

		if (!content.failed)
			perf_take_feature(file, feature, content);
		else if (perf_number(file, place + 8, 8) <= MAX_SECTION_SIZE)
			trace_note_damage(file->trace);
	}
}

/* perf writes the size of the records last, so it is 0 if perf was killed. */
static bool read_file_header(struct perf_file *file, struct file_window *window, uint64_t *start,
			     uint64_t *end)
{
	const uint8_t *found = file_window_at(window, 0, FILE_HEADER_SIZE);
	uint8_t header[FILE_HEADER_SIZE];

	if (!found)
		return false;
	memcpy(header, found, sizeof(header));

	uint64_t size = perf_number(file, header + 48, 8);

	*start = MIN(perf_number(file, header + 40, 8), window->size);
	if (!read_attrs(file, window, header))
		return false;
	if (!size || size > window->size - *start) {
		trace_note_damage(file->trace);
		return true;
	}
	*end = *start + size;
	read_features(file, window, header + FEATURE_BITS_OFFSET, *end);
	return true;
}

bool perf_read_header(struct perf_file *file, int fd, uint64_t *start, uint64_t *end)
{
	struct stat status;
	struct file_window window = { .fd = fd,
				      .size = fstat(fd, &status) ? 0 : (uint64_t)status.st_size };
	const uint8_t *head = file_window_at(&window, 0, PIPE_HEADER_SIZE);

	*start = PIPE_HEADER_SIZE;
	*end = window.size;
	file->trace->big_endian = head && memcmp(head, PERF_SWAPPED_MAGIC, PERF_MAGIC_SIZE) == 0;

	bool ok = head && (perf_number(file, head + PERF_MAGIC_SIZE, 8) == PIPE_HEADER_SIZE ||
			   read_file_header(file, &window, start, end));

	bytes_free(&window.data);
	return ok || fail("%s is a perf.data file whose header is cut short or damaged. Copy it "
			  "again, in binary mode.",
			  file->trace->path);
}
