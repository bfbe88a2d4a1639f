#include "analyze/views/listing.h"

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

bool listing_wants(struct table *listing, int64_t duration_ns)
{
	return listing && table_wants(listing, NULL, duration_ns);
}
