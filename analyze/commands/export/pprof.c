/* pprof's profile.proto, with the time on the CPU and the time asleep for each stack. */
#include "analyze/commands/export/format.h"

#include "analyze/commands/export/protobuf.h"
#include "analyze/commands/export/site_sums.h"
#include "common/hash.h"
#include "common/log.h"

/* Field numbers, named MESSAGE_FIELD. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

struct writer {
	struct run *run;
	struct site_sums sums;
	struct map strings, messages; /* their numbers, by their content */
	struct bytes profile;
};

static uint64_t string_index(struct writer *writer, const char *text)
{
	XXH128_hash_t hash = XXH3_128bits(text ? text : "", text ? strlen(text) : 0);
	uint64_t number = (uintptr_t)map_get(&writer->strings, hash.low64, hash.high64);

	if (!number) {
		number = writer->strings.count + 1;
		map_put(&writer->strings, hash.low64, hash.high64, (void *)(uintptr_t)number);
		put_text(&writer->profile, PROFILE_STRING, text ? text : "");
	}
	return number - 1;
}

static uint64_t mapping_id(struct writer *writer, const char *path, const char *build_id)
{
	struct bytes mapping = { 0 };

	put_number(&mapping, MAPPING_FILE, string_index(writer, path));
	put_number(&mapping, MAPPING_BUILD_ID, string_index(writer, build_id));
	put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	return put_once(&writer->messages, &writer->profile, PROFILE_MAPPING, &mapping);
}

static void put_location(struct writer *writer, struct bytes *sample, uint64_t mapping,
			 struct place place)
{
	struct bytes function = { 0 }, line = { 0 }, location = { 0 };

	put_number(&function, FUNCTION_NAME, string_index(writer, place.function));
	put_number(&function, FUNCTION_FILE, string_index(writer, place.file));
	put_number(&line, LINE_FUNCTION,
		   put_once(&writer->messages, &writer->profile, PROFILE_FUNCTION, &function));
	put_number(&line, LINE_NUMBER, (uint64_t)place.line);
	put_number(&location, LOCATION_MAPPING, mapping);
	put_bytes(&location, LOCATION_LINE, &line);
	put_number(sample, SAMPLE_LOCATION,
		   put_once(&writer->messages, &writer->profile, PROFILE_LOCATION, &location));
	bytes_free(&line);
}

static void put_code(struct writer *writer, struct bytes *sample, const struct stack *code)
{
	place_list places =
		places_of(code_log_debug_info(writer->sums.code_log), code->frames, code->depth);
	struct bytes name = { 0 };

	for (struct place *place = places.at; place < vector_end(&places); place++, name.size = 0) {
		const struct module *module = place->frame->module;

		place_name(place, &name);
		place->function = bytes_text(&name);
		put_location(writer, sample,
			     mapping_id(writer, module->path ? module->path : KERNEL_MODULE,
					module->build_id),
			     *place);
	}
	bytes_free(&name);
	free(places.at);
}

/* The thread's name is a label, and the outermost frame too. */
static void put_sample(struct writer *writer, const struct site_sum *sum)
{
	const struct site *site = &sum->site;
	const char *comm = site_thread(site);
	struct bytes sample = { 0 }, label = { 0 };

	for (uint32_t i = 0; site->reason && i < site->reason->depth; i++)
		put_location(writer, &sample, mapping_id(writer, KERNEL_MODULE, NULL),
			     (struct place){ .function = site->reason->frames[i] });
	if (site->code)
		put_code(writer, &sample, site->code);
	put_location(writer, &sample, mapping_id(writer, "[thread]", NULL),
		     (struct place){ .function = comm });
	put_number(&sample, SAMPLE_VALUE, site->reason ? 0 : (uint64_t)sum->total_ns);
	put_number(&sample, SAMPLE_VALUE, site->reason ? (uint64_t)sum->total_ns : 0);
	put_number(&label, LABEL_KEY, string_index(writer, "thread"));
	put_number(&label, LABEL_TEXT, string_index(writer, comm));
	put_bytes(&sample, SAMPLE_LABEL, &label);
	put_bytes(&writer->profile, PROFILE_SAMPLE, &sample);
	bytes_free(&sample);
	bytes_free(&label);
}

/* pprof takes the first mapping for the program. This is that of the longest site that has one. */
static void put_main_mapping(struct writer *writer)
{
	const struct module *program = NULL;
	int64_t longest_ns = -1;

	for (size_t i = 0; i < writer->sums.all.count; i++) {
		const struct site_sum *sum = writer->sums.all.at[i];

		for (uint32_t depth = 0;
		     sum->site.code && depth < sum->site.code->depth && sum->total_ns > longest_ns;
		     depth++) {
			const struct module *module = sum->site.code->frames[depth]->module;

			if (module && module->path && *module->path == '/' &&
			    !is_shared_library(module->path)) {
				program = module;
				longest_ns = sum->total_ns;
			}
		}
	}
	mapping_id(writer, program ? program->path : KERNEL_MODULE,
		   program ? program->build_id : NULL);
}

static void put_type(struct writer *writer, const char *name)
{
	struct bytes type = { 0 };

	put_number(&type, TYPE_NAME, string_index(writer, name));
	put_number(&type, TYPE_UNIT, string_index(writer, "nanoseconds"));
	put_bytes(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
	bytes_free(&type);
}

static void finish(void *context)
{
	struct writer *writer = context;
	struct run *run = writer->run;
	const struct report *report = run->report;
	bool has_samples = false;

	if (!site_sums_finish(&writer->sums)) {
		log_error("%s has no stacks to profile. Record them with: lrec record -p PID",
			  run->trace->path);
		run->failed = true;
		return;
	}
	string_index(writer, "");
	put_type(writer, "cpu");
	put_type(writer, "off_cpu");
	put_main_mapping(writer);
	for (size_t i = 0; i < writer->sums.all.count; i++) {
		put_sample(writer, writer->sums.all.at[i]);
		has_samples |= !writer->sums.all.at[i]->site.reason;
	}
	put_number(&writer->profile, PROFILE_DEFAULT_TYPE,
		   string_index(writer, has_samples ? "cpu" : "off_cpu"));
	if (run->trace->has_wall_clock)
		put_number(&writer->profile, PROFILE_TIME,
			   (uint64_t)report->period_start_ns +
				   (uint64_t)run->trace->wall_clock_offset_ns);
	put_number(&writer->profile, PROFILE_DURATION,
		   (uint64_t)(report->period_end_ns - report->period_start_ns));
	fwrite(writer->profile.data, 1, writer->profile.size, run->file);
}

static void *open_writer(struct run *run)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->run = run;
	site_sums_start(&writer->sums, run);
	return writer;
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	site_sums_free(&writer->sums);
	map_clear(&writer->strings, NULL);
	map_clear(&writer->messages, NULL);
	bytes_free(&writer->profile);
	free(writer);
}

const struct export_format pprof_export = {
	.name = "pprof",
	.suffixes = " .pprof .prof ",
	.is_binary = true,
	.needs_time = true,
	.open = open_writer,
	.finish = finish,
	.free = free_writer,
};
