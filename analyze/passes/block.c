/* How long requests waited for block devices, and how long the devices took. */
#include "analyze/model/block/requests.h"
#include "analyze/replay/pass.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/io_filters.h"
#include "analyze/views/listing.h"
#include "analyze/views/selected_calls.h"
#include "common/pattern.h"

enum part {
	PART_TOTAL,
	PART_QUEUE,
	PART_DEVICE,
	PARTS,
};

enum breakdown {
	PER_DEVICE,
	PER_OPERATION,
	PER_THREAD,
	BREAKDOWNS,
};

struct block {
	enum part measured;
	text_list devices;
	unsigned operations;
	struct size_limits sizes;

	struct run *run;
	struct block_requests *requests;
	struct pairing reported;
	struct grouped_stats *stats[BREAKDOWNS];
	struct table *listing;
	int64_t unfinished;
};

struct sums {
	struct {
		int64_t count, total_ns, max_ns;
	} parts[PARTS];
	int64_t bytes, merges, requeues, partial_completions, errors;
	struct thread_snapshot owner;
};

#define DEVICE_COLUMN                                                                              \
	{                                                                                          \
		"device", COLUMN_TEXT, SHOW_ALWAYS                                                 \
	}
#define OPERATION_COLUMN                                                                           \
	{                                                                                          \
		"operation", COLUMN_TEXT, SHOW_ALWAYS                                              \
	}

static const struct column sum_columns[] = {
	{ "bytes", COLUMN_BYTES, SHOW_ALWAYS },
	{ "queue_mean_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "queue_max_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ "device_mean_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "device_max_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ "merges", COLUMN_COUNT, SHOW_IF_ROOM },
	{ "requeues", COLUMN_COUNT, SHOW_IF_WIDE },
	{ "partial_completions", COLUMN_COUNT, SHOW_IN_DATA_ONLY },
	{ "errors", COLUMN_COUNT, SHOW_IF_ROOM },
	{ 0 },
};

static const struct column request_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_IN_DATA_ONLY },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "queue_ns", COLUMN_DURATION, SHOW_IF_ROOM },
	{ "on_device_ns", COLUMN_DURATION, SHOW_IF_ROOM },
	DEVICE_COLUMN,
	OPERATION_COLUMN,
	{ "sector", COLUMN_ID, SHOW_IF_WIDE },
	{ "bytes", COLUMN_BYTES, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ "submitter_tid", COLUMN_ID, SHOW_IN_DATA_ONLY },
	{ "submitter_comm", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "merges", COLUMN_COUNT, SHOW_IF_WIDE },
	{ "requeues", COLUMN_COUNT, SHOW_IN_DATA_ONLY },
	{ "partial_completions", COLUMN_COUNT, SHOW_IN_DATA_ONLY },
	{ "error", COLUMN_TEXT, SHOW_IF_ROOM },
	{ 0 },
};

static struct cell *thread_cells(const struct thread_snapshot *thread, struct cell *cells)
{
	*cells++ = cell_known(thread->tid);
	*cells++ = cell_known(thread->pid);
	*cells++ = cell_text(thread->comm.text);
	return cells;
}

static void sum_cells(const struct group *group, struct cell *cells)
{
	const struct sums *sums = group_extra(group);

	*cells++ = cell_integer(sums->bytes);
	for (enum part part = PART_QUEUE; part < PARTS; part++) {
		int64_t count = sums->parts[part].count;

		*cells++ = count ? cell_real((double)sums->parts[part].total_ns / (double)count)
				 : cell_null();
		*cells++ = count ? cell_integer(sums->parts[part].max_ns) : cell_null();
	}
	*cells++ = cell_integer(sums->merges);
	*cells++ = cell_integer(sums->requeues);
	*cells++ = cell_integer(sums->partial_completions);
	*cells = cell_integer(sums->errors);
}

static void describe_device(void *context, const struct group *group, struct cell *cells)
{
	const struct block *self = context;

	*cells++ = cell_text(trace_disk(self->run->trace, (uint32_t)group->key.number));
	if (group->key.name)
		*cells++ = cell_text(group->key.name);
	sum_cells(group, cells);
}

static void describe_thread(void *context, const struct group *group, struct cell *cells)
{
	const struct sums *sums = group_extra(group);

	(void)context;
	cells = thread_cells(&sums->owner, cells);
	*cells++ = cell_text(group->key.name);
	sum_cells(group, cells);
}

/* A part is -1 if the trace does not say. */
static void measure(const struct block_request *request, int64_t times[PARTS])
{
	times[PART_TOTAL] = request->completed_ns - request->start_ns;
	times[PART_DEVICE] = request->issued_ns >= 0 ? request->device_ns : -1;
	times[PART_QUEUE] = request->issued_ns >= 0 && request->submitted_ns >= 0
				    ? times[PART_TOTAL] - request->device_ns
				    : -1;
}

static void count_request(const struct block *self, enum breakdown by, struct group_key key,
			  const struct block_request *request, const int64_t times[PARTS])
{
	struct group *group = grouped_stats_group(self->stats[by], key);
	struct sums *sums = group_extra(group);

	stats_add(&group->stats, times[self->measured], request->start_ns, request->completed_ns);
	for (enum part part = PART_QUEUE; part < PARTS; part++) {
		if (times[part] < 0)
			continue;
		sums->parts[part].count++;
		sums->parts[part].total_ns =
			saturating_add(sums->parts[part].total_ns, times[part]);
		sums->parts[part].max_ns = MAX(sums->parts[part].max_ns, times[part]);
	}
	sums->bytes = saturating_add(sums->bytes, request->bytes);
	sums->merges += request->merges;
	sums->requeues += request->requeues;
	sums->partial_completions += request->partial_completions;
	sums->errors += request->error != 0;
	sums->owner = request->owner;
}

static void list_request(const struct block *self, const struct block_request *request,
			 const int64_t times[PARTS])
{
	struct short_text error = error_text(self->run->trace, request->error);
	struct cell cells[ARRAY_SIZE(request_columns)], *cell = cells;

	*cell++ = cell_integer(request->start_ns);
	*cell++ = cell_integer(request->completed_ns);
	*cell++ = cell_integer(times[self->measured]);
	*cell++ = cell_known(times[PART_QUEUE]);
	*cell++ = cell_known(times[PART_DEVICE]);
	*cell++ = cell_text(trace_disk(self->run->trace, request->device));
	*cell++ = cell_text(block_operation_names[request->operation]);
	*cell++ = cell_known(request->bytes ? (int64_t)request->sector : -1);
	*cell++ = cell_integer(request->bytes);
	cell = thread_cells(&request->owner, cell);
	*cell++ = cell_known(request->submitter.tid);
	*cell++ = cell_text(request->submitter.comm.text);
	*cell++ = cell_integer(request->merges);
	*cell++ = cell_integer(request->requeues);
	*cell++ = cell_integer(request->partial_completions);
	*cell = cell_text(error.text);
	table_add(self->listing, cells);
}

static bool is_wanted(const struct block *self, const struct block_request *request)
{
	const struct filter *filter = &self->run->filter;
	bool named = !self->devices.count;

	for (size_t i = 0; i < self->devices.count; i++) {
		const char *pattern = self->devices.at[i];

		if (strncmp(pattern, "/dev/", strlen("/dev/")) == 0)
			pattern += strlen("/dev/");
		named |= pattern_matches(pattern, trace_disk(self->run->trace, request->device));
	}
	return named && (!self->operations || (self->operations & 1U << request->operation)) &&
	       size_limits_allow(&self->sizes, request->bytes) &&
	       (!filter->by_thread_or_cpu ||
		selector_matches(&filter->options->selector, self->run->model, &request->owner,
				 request->cpu));
}

static void take_request(void *context, const struct block_request *request)
{
	const struct block *self = context;
	const struct filter *filter = &self->run->filter;
	const char *operation = block_operation_names[request->operation];
	int64_t times[PARTS];

	measure(request, times);
	if (!filter_when(filter, request->start_ns, request->completed_ns) ||
	    !filter_duration(filter, times[self->measured]) || !is_wanted(self, request))
		return;
	if (self->listing) {
		if (listing_wants(self->listing, times[self->measured]))
			list_request(self, request, times);
		return;
	}
	count_request(self, PER_DEVICE, (struct group_key){ .number = request->device }, request,
		      times);
	count_request(self, PER_OPERATION,
		      (struct group_key){ .number = request->device, .name = operation }, request,
		      times);
	count_request(self, PER_THREAD,
		      (struct group_key){ .number = request->owner.tid, .name = operation },
		      request, times);
}

static void count_unfinished(void *context, const struct block_request *request)
{
	struct block *self = context;

	self->unfinished += is_wanted(self, request);
}

static void report(void *context)
{
	struct block *self = context;

	run_report_pairing(self->run,
			   pairing_since(block_requests_pairing(self->requests), &self->reported));
	if (self->run->is_last)
		block_requests_visit_open(self->requests, count_unfinished, self);
	report_count(self->run->report, "unfinished", self->unfinished);
}

static enum exit_status start(void *context, struct run *run)
{
	static const struct {
		const char *name, *title;
		struct column columns[5];
	} tables[BREAKDOWNS] = {
		[PER_DEVICE] = { "devices", "Block requests", { DEVICE_COLUMN } },
		[PER_OPERATION] = { "operations",
				    "By operation",
				    { DEVICE_COLUMN, OPERATION_COLUMN } },
		[PER_THREAD] = { "threads", "By owner", { TASK_COLUMNS, OPERATION_COLUMN } },
	};
	struct block *self = context;

	if (!size_limits_check(&self->sizes))
		return STATUS_USAGE;
	self->run = run;
	self->listing = listing_new(run, "requests", request_columns);
	for (enum breakdown by = 0; by < BREAKDOWNS; by++)
		self->stats[by] = grouped_stats_new(
			run,
			&(struct grouped_stats_spec){
				.table = { .name = tables[by].name,
					   .title = tables[by].title,
					   .columns = tables[by].columns,
					   .flags = by == PER_DEVICE ? 0 : TABLE_HIDE_IF_EMPTY },
				.columns_after = sum_columns,
				.describe = by == PER_THREAD ? describe_thread : describe_device,
				.context = self,
				.extra_size = sizeof(struct sums),
				.histogram =
					by == PER_OPERATION ? HISTOGRAM_PER_GROUP : HISTOGRAM_NONE,
			});
	self->requests = model_block_requests(run->model);
	block_requests_listen(self->requests, take_request, self);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report });
	return STATUS_OK;
}

static void free_block(void *context)
{
	free(((struct block *)context)->devices.at);
}

static const char *opt_part(void *field, const char *text)
{
	static const char *const names[PARTS] = { "total", "queue", "device" };

	for (enum part part = 0; part < PARTS; part++) {
		if (strcmp(names[part], text) == 0) {
			*(enum part *)field = part;
			return NULL;
		}
	}
	return "one of total, queue and device";
}

static const char *opt_operations(void *field, const char *text)
{
	return choices_parse(text, block_operation_names, BLOCK_OPERATIONS, field)
		       ? NULL
		       : "a list of read, write, discard, flush and other";
}

#define AT(member) offsetof(struct block, member)

static const struct opt opts[] = {
	{ "time", 0, "PART", opt_part, AT(measured),
	  "measure the total (default), queue or device" },
	{ "device", 0, "GLOB", opt_texts, AT(devices), "only this disk; repeatable" },
	{ "operation", 0, "LIST", opt_operations, AT(operations),
	  "of read, write, discard, flush and other" },
	SIZE_OPTIONS(AT(sizes)),
	{ 0 },
};

const struct pass block_pass = {
	.name = "block",
	.summary = "disk requests: time queued and on the device, and whose they were",
	.examples = "  lrec analyze block --top --operation write,flush\n"
		    "  lrec analyze block --hist --time device --device nvme0n1\n",
	.flags = PASS_VIEWS,
	.needs = { { KIND(EVENT_BLOCK), "block_rq_issue and block_rq_complete", "block" } },
	.size = sizeof(struct block),
	.opts = opts,
	.start = start,
	.free = free_block,
};
