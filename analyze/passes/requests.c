/* How long requests took: those that a program served, and those that it made of others. */
#include "analyze/passes/requests.h"

#include "analyze/model/requests/requests.h"
#include "analyze/replay/pass.h"
#include "analyze/views/group_by.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/heat_maps.h"
#include "analyze/views/listing.h"
#include "analyze/views/selected_calls.h"
#include "common/log.h"
#include "common/pattern.h"
#include "common/units.h"

/* A few bytes of a damaged recording could otherwise fill a disk. */
#define MAX_ESTIMATED_ROWS 500000000

struct requests_report {
	const char *architecture;
	text_list addresses;
	enum socket_role direction; /* ROLE_NONE for both */
	struct group_by by;
	bool has_unlisted;
	bool lists_counted;

	struct run *run;
	struct requests *requests;
	struct grouped_stats *stats;
	struct table *listing, *slowest;
	struct heat_maps *heat; /* for a page */
	struct pairing reported;
	int64_t estimated_rows;
	int64_t unfinished, without_arrival, began_earlier, multiplexed, drops;
};

/* A group's key has the server's address for a name, and these two in its number. */
struct endpoint_row {
	int32_t pid;
	bool is_served;
	struct comm comm;
	int64_t unanswered;
};

/* By whether it was served. */
static const char *const heat_map_names[] = { "call", "request" };

static const struct column endpoint_columns[] = {
	{ "pid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "direction", COLUMN_TEXT, SHOW_ALWAYS },
	{ "address", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column outcome_columns[] = {
	{ "unanswered", COLUMN_COUNT, SHOW_IF_ROOM },
	{ "multiplexed", COLUMN_BOOL, SHOW_IF_WIDE },
	{ 0 },
};

static const struct column request_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "pid", COLUMN_ID, SHOW_IF_WIDE },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "direction", COLUMN_TEXT, SHOW_ALWAYS },
	{ "local", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "peer", COLUMN_TEXT, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_IN_DATA_ONLY },
	{ "estimated", COLUMN_BOOL, SHOW_IN_DATA_ONLY },
	{ 0 },
};

static struct cell direction_cell(bool is_served)
{
	return cell_text(is_served ? "in" : "out");
}

static void describe(void *context, const struct group *group, struct cell *cells)
{
	const struct endpoint_row *endpoint = group_extra(group);

	(void)context;
	*cells++ = cell_known(endpoint->pid);
	*cells++ = cell_text(endpoint->comm.text);
	*cells++ = direction_cell(endpoint->is_served);
	*cells++ = cell_text(group->key.name);
	*cells++ = cell_integer(endpoint->unanswered);
	*cells = cell_integer(group->hides_times);
}

static void list_request(struct table *table, const struct request *request)
{
	table_add(table, (struct cell[]){
				 cell_integer(request->start_ns),
				 cell_integer(request->end_ns - request->start_ns),
				 cell_known(request->task->pid),
				 cell_integer(request->task->tid),
				 cell_text(request->task->comm.text),
				 direction_cell(request_is_served(request)),
				 cell_text(request->connection->local.text),
				 cell_text(request->connection->peer.text),
				 request->counted ? cell_null() : cell_integer(request->end_ns),
				 cell_integer(request->counted > 0),
			 });
}

static void list_counted(struct requests_report *self, const struct request *request)
{
	self->estimated_rows += request->counted;
	if (self->estimated_rows > MAX_ESTIMATED_ROWS && !self->run->failed) {
		log_error("%s counts over %s requests, which is too many for a row each. 'lrec "
			  "analyze requests' has their statistics.",
			  self->run->trace->path, format_count(MAX_ESTIMATED_ROWS).text);
		self->run->failed = true;
	}
	for (int64_t i = 0; i < request->counted && !self->run->failed; i++)
		list_request(self->listing, request);
}

void requests_list_counted(void *state)
{
	((struct requests_report *)state)->lists_counted = true;
}

/* For one that is not counted, or was counted as shorter. */
static void raise_max(struct stats *stats, const struct request *request)
{
	if (!stats->count || request->end_ns - request->start_ns <= stats->max_ns)
		return;
	stats->max_ns = request->end_ns - request->start_ns;
	stats->max_start_ns = request->start_ns;
	stats->max_end_ns = request->end_ns;
}

static void count_request(struct requests_report *self, const struct request *request)
{
	/* A server may leave each answer to a child of its own. */
	const struct task *reader = model_find(self->run->model, request->reader_tid);
	const struct task *task = reader ? reader : request->task;
	int32_t pid = self->by.key == BY_PROCESS ? task->process->pid : TID_UNKNOWN;
	bool is_served = request_is_served(request);
	struct group *group = grouped_stats_group(
		self->stats, (struct group_key){ .number = 2 * (int64_t)pid + is_served,
						 .name = request->connection->endpoint });
	struct endpoint_row *row = group_extra(group);

	if (!group->is_shown) {
		const struct task *leader = model_find(self->run->model, task->process->pid);

		*row = (struct endpoint_row){ pid, is_served,
					      .comm = (leader ? leader : task)->comm };
	}
	group->is_shown = true;
	group->hides_times |= request->is_multiplexed;
	row->unanswered += request->outcome != REQUEST_ANSWERED;
	if (request->former_end_ns && group->stats.count)
		group->stats.total_ns = saturating_add(group->stats.total_ns,
						       request->end_ns - request->former_end_ns);
	if (request->outcome == REQUEST_UNFINISHED || request->former_end_ns)
		raise_max(&group->stats, request);
	else
		stats_add_like(&group->stats, MAX(request->counted, 1), request->start_ns,
			       request->end_ns);
}

/* Any trace ends amid some requests, and after some messages that need no answer. */
static bool is_overdue(const struct request *request)
{
	return request->is_awaited && request->end_ns - request->start_ns >= LONG_ANSWER_NS;
}

static void draw_request(const struct requests_report *self, const struct request *request)
{
	if (request->outcome == REQUEST_UNFINISHED || request->is_multiplexed)
		return;
	if (!request->former_end_ns)
		heat_maps_add(self->heat, request_is_served(request), request->start_ns,
			      request->end_ns, request->counted);
	if (!request->counted && listing_wants(self->slowest, request->end_ns - request->start_ns))
		list_request(self->slowest, request);
}

static void take_request(void *context, const struct request *request)
{
	struct requests_report *self = context;
	const struct connection *connection = request->connection;

	if ((self->direction && self->direction != connection->role) ||
	    !patterns_match(&self->addresses, connection->endpoint ? connection->endpoint : "") ||
	    !filter_selects(&self->run->filter, request->task, request->task->cpu,
			    request->start_ns, request->end_ns))
		return;
	self->unfinished += request->outcome == REQUEST_UNFINISHED;
	if (request->outcome == REQUEST_UNFINISHED && (self->listing || !is_overdue(request)))
		return;
	self->began_earlier += request->began_earlier;
	self->multiplexed += request->is_multiplexed;
	self->without_arrival += request_is_served(request) && !connection->endpoint;
	self->has_unlisted |= request->counted && self->listing && !self->lists_counted &&
			      self->run->trace->has_windows;
	if (self->heat)
		draw_request(self, request);
	if (!self->listing)
		count_request(self, request);
	else if (request->is_multiplexed)
		return;
	else if (request->counted && self->lists_counted)
		list_counted(self, request);
	else if (!request->counted &&
		 listing_wants(self->listing, request->end_ns - request->start_ns))
		list_request(self->listing, request);
}

static void take_overflow(void *context, const struct overflow *overflow)
{
	struct requests_report *self = context;

	if (!overflow->is_repeated_syn && self->direction != ROLE_OUT &&
	    patterns_match(&self->addresses, overflow->endpoint ? overflow->endpoint : ""))
		self->drops += overflow->count;
}

static void conclude(void *context)
{
	struct requests_report *self = context;
	struct run *run = self->run;

	if (run->is_last)
		requests_finish(self->requests, run->report->period_end_ns);
	run_report_pairing(run, pairing_since(requests_pairing(self->requests), &self->reported));
	report_count(run->report, "unfinished", self->unfinished);
	if (self->listing && run->trace->slow.call_ns) {
		report_count(run->report, "only_from_ns", run->trace->slow.idle_ns);
		report_remark(run->report,
			      "This light recording lists requests from %s and calls from %s. "
			      "Faster ones are counted in the statistics.",
			      format_duration(run->trace->slow.idle_ns).text,
			      format_duration(run->trace->slow.work_ns).text);
	}
	if (self->has_unlisted)
		report_remark(run->report, "Between its windows, this light recording has only "
					   "counted the requests under 5 ms.");
	self->has_unlisted = false;
	if (self->without_arrival)
		report_remark(run->report, "Where there is no address, the trace does not say when "
					   "requests arrived, so they count from their reading. "
					   "The net profile of lrec record adds both.");
	report_count(run->report, "began_earlier", self->began_earlier);
	if (self->began_earlier)
		report_remark(run->report, "Requests that began before the recording took at least "
					   "as long as is shown.");
	report_count(run->report, "listen_drops", self->drops);
	if (self->drops)
		report_remark(run->report,
			      "Listeners dropped attempts to connect, as when their accept "
			      "queue is full. The time until a client got through is not counted.");
	if (self->multiplexed)
		report_remark(
			run->report,
			"Some connections are multiplexed, as with HTTP/2. Which answer is to "
			"which request cannot be seen, so their times are left out.");
	self->unfinished = self->without_arrival = self->began_earlier = self->multiplexed = 0;
	self->drops = 0;
}

static enum exit_status start(void *context, struct run *run)
{
	struct requests_report *self = context;

	self->run = run;
	run->needed_kinds = 0;
	if (self->architecture)
		run->trace->architecture = trace_string(run->trace, self->architecture);
	self->requests = model_requests(run->model);
	if (self->requests) {
		requests_listen(self->requests, take_request, self);
		requests_listen_to_overflows(self->requests, take_overflow, self);
		run_add_reporter(run, (struct reporter){ .self = self, .report = conclude });
	}
	self->listing = listing_new(run, "requests", request_columns);
	self->stats = grouped_stats_new(
		run, &(struct grouped_stats_spec){
			     .table = { "endpoints", "Requests", .columns = endpoint_columns },
			     .columns_after = outcome_columns,
			     .describe = describe,
			     .extra_size = sizeof(struct endpoint_row),
			     .histogram = self->by.key == BY_PROCESS ? HISTOGRAM_MERGED
								     : HISTOGRAM_PER_GROUP,
		     });
	self->slowest = listing_of_slowest(run, request_columns);
	if (run->options->report.output->draws)
		self->heat = heat_maps_new(run, heat_map_names, ARRAY_SIZE(heat_map_names));
	return STATUS_OK;
}

static void free_report(void *context)
{
	free(((struct requests_report *)context)->addresses.at);
}

static const char *opt_direction(void *field, const char *text)
{
	*(enum socket_role *)field = strcmp(text, "in") == 0 ? ROLE_IN : ROLE_OUT;
	return strcmp(text, "in") == 0 || strcmp(text, "out") == 0 ? NULL : "in or out";
}

#define AT(member) offsetof(struct requests_report, member)

static const struct opt opts[] = {
	{ "group-by", 0, "WHAT", opt_group_by, AT(by),
	  "process (default), or total for each address" },
	{ "direction", 0, "in|out", opt_direction, AT(direction),
	  "only those served, or those asked of others" },
	{ "address", 0, "GLOB", opt_texts, AT(addresses),
	  "only with this server's address; repeatable" },
	ARCH_OPTION(AT(architecture)),
	{ 0 },
};

const struct pass requests_pass = {
	.name = "requests",
	.summary = "how long requests took, from their arrival to the answer",
	.examples = "  lrec analyze requests --group-by total\n"
		    "  lrec analyze requests --top --direction out\n",
	.flags = PASS_VIEWS,
	.needs = { NEED_CALLS("net") },
	.size = sizeof(struct requests_report),
	.defaults = &(const struct requests_report){ .by = GROUP_BY(BY_PROCESS, BY_TOTAL) },
	.opts = opts,
	.start = start,
	.free = free_report,
};
