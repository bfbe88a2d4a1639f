#include "analyze/views/listing.h"

#include "analyze/base/gate.h"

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
	if (!listing)
		return false;
	if (listing->report->options->sort || gate_is_armed(listing->report->gate))
		return true;

	bool wanted = listing->streaming ? !listing->limit || listing->added < listing->limit
					 : table_could_hold(listing, duration_ns);

	listing->omitted += !wanted;
	return wanted;
}
