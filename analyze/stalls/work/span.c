/* The spans that --span names. */
#include "analyze/model/spans/spans.h"
#include "analyze/stalls/work/kinds.h"
#include "common/pattern.h"

struct span_finder {
	struct finder *finder;
	struct pairing reported;
};

static const struct work_kind work_span = {
	.name = "span",
	.verb = "took",
	.noun = "spans",
	.directness = AWAITED_WORK,
};

static void take_span(void *context, const struct span *span)
{
	struct finder *finder = context;

	if (!span->task || !pattern_matches(finder->selection->span, span->name))
		return;

	struct series *series = series_get(&finder->series, &work_span, 0);

	finder->spans++;
	series_add(series, 1, span->start_ns, span->end_ns);
	finder_offer(finder, span->task, span->cpu,
		     &(struct work){ &work_span, series, span->start_ns, span->end_ns,
				     .span = span->name });
}

static void end_period(void *context, bool is_last)
{
	struct span_finder *self = context;
	const struct run *run = self->finder->run;

	(void)is_last;
	report_discard(
		run->report,
		pairing_since(spans_pairing(model_spans(run->model)), &self->reported).across_gap);
}

void find_spans(struct finder *finder)
{
	if (!finder->selection->span)
		return;

	struct span_finder *self = xcalloc(1, sizeof(*self));

	self->finder = finder;
	spans_listen(model_spans(finder->run->model), take_span, finder);
	listeners_add(&finder->period_listeners, end_period, self);
	model_observe(finder->run->model, &(struct observer){ self, .free = free });
}
