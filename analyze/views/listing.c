#include "analyze/views/listing.h"

enum {
	SLOWEST_ROWS = 20
};

struct table *listing_new(struct run *run, const char *name, const struct column *columns)
{
	enum view view = run->options->view;

	if (view != VIEW_TOP && view != VIEW_LOG)
		return NULL;
	return report_table(run->report, &(struct table_spec){
						 .name = name,
						 .columns = columns,
						 .sort_by = view == VIEW_TOP ? "duration" : NULL,
						 .flags = TABLE_STREAMED,
					 });
}

struct table *listing_of_slowest(struct run *run, const struct column *columns)
{
	const struct run_options *options = run->options;

	if (!options->report.output->draws || options->view == VIEW_TOP ||
	    options->view == VIEW_LOG)
		return NULL;

	struct table *table = report_table(
		run->report,
		&(struct table_spec){ "slowest", "The slowest", columns, "duration",
				      .flags = TABLE_KEEP_ORDER | TABLE_HIDE_IF_EMPTY });

	if (options->report.limit < 0)
		table->limit = SLOWEST_ROWS;
	return table;
}

bool listing_wants(struct table *listing, int64_t duration_ns)
{
	return listing && table_wants(listing, NULL, duration_ns);
}
