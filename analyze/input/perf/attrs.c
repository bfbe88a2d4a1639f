/* The events that perf opened, and the layout that each gives its records. */
#include "analyze/input/perf/file.h"

enum {
	MAX_ATTRS = 16384,
	MAX_IDS = 1 << 20,
	SAMPLE_ID_ALL_BIT = 18,
	FORMAT_LOST = 1 << 4, /* not in older headers */
};

/* Returns the place of the next word if the attribute has FIELD, and passes it. */
static uint8_t place(const struct perf_attr *attr, uint64_t field, uint8_t *next)
{
	return attr->sample_type & field ? (uint8_t)((*next += 8) - 8) : 0;
}

static void lay_out_sample(struct perf_attr *attr)
{
	uint8_t next = RECORD_HEADER_SIZE, identifier = place(attr, PERF_SAMPLE_IDENTIFIER, &next);

	attr->ip = place(attr, PERF_SAMPLE_IP, &next);
	attr->sample.tid = place(attr, PERF_SAMPLE_TID, &next);
	attr->sample.time = place(attr, PERF_SAMPLE_TIME, &next);
	place(attr, PERF_SAMPLE_ADDR, &next);
	attr->sample.id = place(attr, PERF_SAMPLE_ID, &next);
	place(attr, PERF_SAMPLE_STREAM_ID, &next);
	attr->sample.cpu = place(attr, PERF_SAMPLE_CPU, &next);
	attr->period = place(attr, PERF_SAMPLE_PERIOD, &next);
	attr->variable_part = next;
	attr->sample.id = identifier ? identifier : attr->sample.id;
}

static void lay_out_trailer(struct perf_attr *attr)
{
	uint8_t next = 8, identifier = place(attr, PERF_SAMPLE_IDENTIFIER, &next);

	attr->trailer.cpu = place(attr, PERF_SAMPLE_CPU, &next);
	place(attr, PERF_SAMPLE_STREAM_ID, &next);
	attr->trailer.id = place(attr, PERF_SAMPLE_ID, &next);
	attr->trailer.time = place(attr, PERF_SAMPLE_TIME, &next);
	attr->trailer.tid = place(attr, PERF_SAMPLE_TID, &next);
	attr->trailer.id = identifier ? identifier : attr->trailer.id;
}

/* The structure has only ever grown, so its first members are all that is read. */
void perf_add_attr(struct perf_file *file, struct scan fields, struct scan ids)
{
	if (file->attrs.count == MAX_ATTRS)
		return;

	struct perf_attr *attr = *vector_push(&file->attrs) = xcalloc(1, sizeof(*attr));

	attr->big_endian = fields.big_endian;
	attr->kind = (uint32_t)scan_number(&fields, 4);
	scan_bytes(&fields, 4);
	attr->config = scan_number(&fields, 8);
	scan_bytes(&fields, 8);
	attr->sample_type = scan_number(&fields, 8);
	attr->read_format = scan_number(&fields, 8);
	lay_out_sample(attr);
	if (file->attrs.count == 1 && !fields.big_endian)
		file->common_layout = attr->sample;
	if (memcmp(&file->common_layout, &attr->sample, sizeof(attr->sample)) != 0)
		file->common_layout = (struct id_layout){ 0 };
	/* Bit fields start at the other end on a big-endian machine. */
	if (scan_number(&fields, 8) >>
		    (fields.big_endian ? 63 - SAMPLE_ID_ALL_BIT : SAMPLE_ID_ALL_BIT) &
	    1)
		lay_out_trailer(attr);
	while (scan_left(&ids) >= 8 && file->attrs_by_id.count < MAX_IDS)
		map_put(&file->attrs_by_id, scan_number(&ids, 8), 0, attr);
}

void perf_name_attr(struct perf_file *file, uint64_t id, const char *name)
{
	struct perf_attr *attr = map_get(&file->attrs_by_id, id, 0);

	if (attr)
		attr->name = trace_string(file->trace, name);
}

/* NULL if the record has no such word. */
static inline const uint8_t *word_at(const uint8_t *record, uint32_t size, bool is_sample,
				     uint8_t offset)
{
	if (!offset || offset + 8U > size)
		return NULL;
	return is_sample ? record + offset : record + size - offset;
}

/* perf sees to it that the id lies in the same place for all events. */
static inline struct perf_attr *attr_of(const struct perf_file *file, const uint8_t *record,
					uint32_t size, bool is_sample)
{
	struct perf_attr *first = file->attrs.count ? file->attrs.at[0] : NULL;

	if (file->attrs.count < 2)
		return first;

	const uint8_t *id =
		word_at(record, size, is_sample, is_sample ? first->sample.id : first->trailer.id);
	uint64_t number = id ? perf_number(file, id, 8) : 0;

	/* The records that perf makes up itself have none. */
	return number ? map_get(&file->attrs_by_id, number, 0) : first;
}

uint64_t perf_trailer_id(const struct perf_file *file, const uint8_t *record, uint32_t size)
{
	const uint8_t *id = file->attrs.count
				    ? word_at(record, size, false, file->attrs.at[0]->trailer.id)
				    : NULL;

	return id ? perf_number(file, id, 8) : 0;
}

bool perf_identify(const struct perf_file *file, const uint8_t *record, uint32_t size,
		   bool is_sample, struct record_id *id)
{
	id->attr = attr_of(file, record, size, is_sample);
	if (!id->attr || (is_sample && size < id->attr->variable_part))
		return false;

	struct id_layout layout = is_sample ? id->attr->sample : id->attr->trailer;
	const uint8_t *tid = word_at(record, size, is_sample, layout.tid);
	const uint8_t *time = word_at(record, size, is_sample, layout.time);
	const uint8_t *cpu = word_at(record, size, is_sample, layout.cpu);
	uint64_t time_ns = time ? perf_number(file, time, 8) : UINT64_MAX;
	uint64_t number = cpu ? perf_number(file, cpu, 4) : MAX_CPUS;

	id->tid = tid ? tid_from((int64_t)perf_number(file, tid + 4, 4)) : TID_UNKNOWN;
	id->time_ns = time_ns < MAX_TIME_NS ? (int64_t)time_ns : -1;
	id->cpu = number < MAX_CPUS ? (int32_t)number : -1;
	return true;
}

static void skip_counts(const struct perf_attr *attr, struct scan *rest)
{
	uint64_t format = attr->read_format;
	uint64_t times = (uint64_t)__builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint64_t each = 1 + (uint64_t)__builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
	uint64_t count = format & PERF_FORMAT_GROUP ? scan_number(rest, 8) & UINT16_MAX : 1;

	scan_bytes(rest, 8 * (times + count * each));
}

void perf_split_sample(const struct perf_attr *attr, const uint8_t *record, uint32_t size,
		       struct scan *chain, struct scan *raw)
{
	struct scan rest = { record + attr->variable_part, record + size, attr->big_endian, false };

	*chain = *raw = (struct scan){ rest.end, rest.end, attr->big_endian, false };
	if (unlikely(attr->sample_type & PERF_SAMPLE_READ))
		skip_counts(attr, &rest);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		const uint8_t *start = scan_bytes(&rest, 8 * (scan_number(&rest, 8) & UINT16_MAX));

		if (start)
			*chain = (struct scan){ start, rest.at, attr->big_endian, false };
	}
	if (attr->sample_type & PERF_SAMPLE_RAW)
		*raw = scan_counted(&rest, 4);
}
