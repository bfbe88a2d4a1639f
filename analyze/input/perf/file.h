/* An open perf.data: what its header and its first reading say. Private to this folder. */
#pragma once

#include <linux/perf_event.h>

#include "analyze/file/input_file.h"
#include "analyze/input/block_merge.h"
#include "analyze/input/ftrace/decoder.h"

#define PERF_MAGIC "PERFILE2"
#define PERF_SWAPPED_MAGIC "2ELIFREP"
#define PERF_MAGIC_SIZE 8
#define PERF_HEADER_FILE "data" /* of a folder, whose others are "data.N" */
#define RECORD_HEADER_SIZE 8
#define MAX_SECTION_SIZE (64 << 20)

/*
 * Where a record has each of these. In a sample, from its start; else back from its end. 0 if not.
 */
struct id_layout {
	uint8_t tid, time, id, cpu;
};

/* One of the events that perf opened. */
struct perf_attr {
	struct event_type type; /* first, so that an event leads here */
	bool big_endian;
	uint32_t kind; /* enum perf_type_id */
	uint64_t config, sample_type, read_format;
	const char *name; /* interned; may be NULL */
	struct id_layout sample, trailer;
	uint8_t ip, period, variable_part;
};

struct perf_file {
	struct trace *trace;
	VECTOR(int) fds; /* those that it opened */
	VECTOR(struct perf_attr *) attrs;
	struct map attrs_by_id;
	struct ftrace_decoder *decoder;
	bool has_formats, has_switch_samples;
	bool has_switch_records; /* that are of use, for want of such samples */
	/*
	 * Where all samples have their time and CPU; each is 0 if they differ, or are big-endian.
	 */
	struct id_layout common_layout;

	struct block_index index;

	/* For the kernel's symbols. */
	char build_id[41];
	char anchor[32]; /* a symbol, and where it lay */
	uint64_t anchor_address;
	struct bytes kallsyms;
};

/* Who, when and where. What the record lacks is -1. */
struct record_id {
	struct perf_attr *attr;
	int32_t tid, cpu;
	int64_t time_ns;
};

/* attrs.c */
/* IDS are those by which records name it. */
void perf_add_attr(struct perf_file *file, struct scan attr, struct scan ids);
void perf_name_attr(struct perf_file *file, uint64_t id, const char *name);
/* Of a record that is no sample; 0 if it has none. */
uint64_t perf_trailer_id(const struct perf_file *file, const uint8_t *record, uint32_t size);
/* False if the record is too short, or is of no known event. */
bool perf_identify(const struct perf_file *file, const uint8_t *record, uint32_t size,
		   bool is_sample, struct record_id *id);
/* Each is empty if the sample has none. */
void perf_split_sample(const struct perf_attr *attr, const uint8_t *record, uint32_t size,
		       struct scan *chain, struct scan *raw);

/* header.c */
/* Finds where the records lie. A pipe's header comes among them. It reports its errors. */
bool perf_read_header(struct perf_file *file, int fd, uint64_t *start, uint64_t *end);
void perf_take_feature(struct perf_file *file, uint64_t feature, struct scan content);
void perf_take_tracing_data(struct perf_file *file, struct scan data);
void perf_take_build_id(struct perf_file *file, struct scan record);
void perf_set_build_id(struct perf_file *file, const uint8_t *id, size_t size);

/* losses.c. It starts as { 0 }. */
struct perf_losses {
	int64_t last_ns[MAX_CPUS];  /* of the latest event, plus 1 */
	int64_t unplaced[MAX_CPUS]; /* perf's closing totals, less the losses that have a time */
	struct map unplaced_by_id;  /* to the count of that event's CPU */
};

void perf_take_id_index(struct perf_losses *losses, struct scan body);
void perf_take_loss(struct perf_file *file, struct perf_losses *losses, const uint8_t *record,
		    uint32_t size);
/* Also frees what it holds. */
void perf_finish_losses(struct perf_file *file, struct perf_losses *losses);

/* survey.c. The first reading, of one file after another. It reports its errors. */
struct perf_survey *perf_survey_new(struct perf_file *file);
bool perf_survey_read(struct perf_survey *survey, int fd, uint64_t start, uint64_t end);
/* Also frees it. */
void perf_survey_finish(struct perf_survey *survey);

/* symbols.c. For the kernel module's load(). */
void perf_load_symbols(void *file);

static inline uint64_t perf_number(const struct perf_file *file, const uint8_t *at, size_t size)
{
	return load_number(at, size, file->trace->big_endian);
}

static inline struct scan perf_scan(const struct perf_file *file, const uint8_t *at, size_t size)
{
	return (struct scan){ at, at + size, file->trace->big_endian, false };
}

enum {
	SIMPLEPERF_FIRST_RECORD = 32768
};

/* simpleperf's own records keep the upper half of their size where others have flags. */
static inline uint32_t perf_record_size(const struct perf_file *file, const uint8_t *record)
{
	uint32_t size = (uint32_t)perf_number(file, record + 6, 2);

	return unlikely(perf_number(file, record, 4) >= SIMPLEPERF_FIRST_RECORD)
		       ? (uint32_t)perf_number(file, record + 4, 2) << 16 | size
		       : size;
}

static inline bool perf_is_event(uint32_t type)
{
	return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
	       type == PERF_RECORD_SWITCH_CPU_WIDE;
}
