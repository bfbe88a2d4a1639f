#include "analyze/model/spans/frames.h"

#include "analyze/model/spans/spans.h"
#include "analyze/model/subscriptions.h"

#define UI_SPAN "Choreographer#doFrame"
#define DRAW_SPAN "DrawFrame"
#define VSYNC_COUNTER "|VSYNC-app|"

/* Displays refresh 20 to 360 times a second, and most often 60. */
#define USUAL_PERIOD_NS (NS_PER_S / 60)
#define SHORTEST_PERIOD_NS (NS_PER_S / 380)
#define LONGEST_PERIOD_NS (NS_PER_S / 19)

enum {
	PERIODS = 9,
	PLANS = 8,
};

/* When the timeline expected the frame with this token to start and to end. */
struct plan {
	int64_t token, start_ns, budget_ns;
};

struct app {
	bool has_spans, in_frame;
	int64_t drawing_since_ns; /* for the present frame; 0 if it is not being drawn */
	int32_t render_tid;
	struct app_frame handed_on;
	int64_t handed_on_since_ns; /* likewise, for that one */
	struct plan plans[PLANS];
	size_t plan_count;
};

struct frames {
	struct model *model;
	LISTENERS(frame_listener) listeners;
	struct map apps; /* by pid */
	int64_t vsync_ns, periods_ns[PERIODS];
	size_t period_count;
};

static struct app *app_of(struct frames *self, uint64_t pid)
{
	struct app *app = map_get(&self->apps, pid, 0);

	if (!app)
		map_put(&self->apps, pid, 0, app = xcalloc(1, sizeof(*app)));
	return app;
}

/* The counter changes at each refresh for as long as any app is drawing. */
static void take_marker(void *context, int64_t time_ns, const struct event *event)
{
	struct frames *self = context;
	int64_t period_ns = time_ns - self->vsync_ns;

	if (!event->string.length || *event->string.text != 'C' ||
	    !memmem(event->string.text, event->string.length, VSYNC_COUNTER, strlen(VSYNC_COUNTER)))
		return;
	if (period_ns >= SHORTEST_PERIOD_NS && period_ns <= LONGEST_PERIOD_NS)
		self->periods_ns[self->period_count++ % PERIODS] = period_ns;
	self->vsync_ns = time_ns;
}

/* The median of the latest, since the rate can change. */
static int64_t display_period_ns(const struct frames *self)
{
	size_t count = MIN(self->period_count, PERIODS);
	int64_t median_ns = count ? INT64_MAX : USUAL_PERIOD_NS;

	for (size_t i = 0; i < count; i++) {
		size_t not_longer = 0;

		for (size_t other = 0; other < count; other++)
			not_longer += self->periods_ns[other] <= self->periods_ns[i];
		if (not_longer > count / 2)
			median_ns = MIN(median_ns, self->periods_ns[i]);
	}
	return median_ns;
}

/* From Android 12 on, a token follows the name. NULL if SPAN has another name. */
static const char *after_name(const struct span *span, const char *name)
{
	const char *rest = span->task && strncmp(span->name, name, strlen(name)) == 0
				   ? span->name + strlen(name)
				   : NULL;

	return rest && !rest[strspn(rest, "s -0123456789")] ? rest : NULL;
}

static void take_start(void *context, const struct span *span)
{
	struct frames *self = context;
	bool is_ui = after_name(span, UI_SPAN);
	struct app *app = is_ui || after_name(span, DRAW_SPAN) ? app_of(self, span->tag) : NULL;

	if (is_ui) {
		self->model->trace->is_android = app->has_spans = app->in_frame = true;
		app->drawing_since_ns = 0;
	} else if (app && app->in_frame) {
		app->drawing_since_ns = span->start_ns;
		app->render_tid = span->task->tid;
	}
}

/* A frame that starts late has used up some of its budget already. */
static void end_ui_part(struct frames *self, const struct span *span, int64_t token)
{
	struct app *app = app_of(self, span->tag);
	struct app_frame frame = { span->task->tid, 0,
				   span->start_ns,  span->end_ns,
				   span->end_ns,    display_period_ns(self) };

	for (size_t i = 0; token > 0 && i < PLANS; i++) {
		if (app->plans[i].token != token)
			continue;
		frame.start_ns = MIN(frame.start_ns, app->plans[i].start_ns);
		frame.budget_ns = app->plans[i].budget_ns;
	}
	app->in_frame = false;
	if (!app->drawing_since_ns) {
		listeners_call(&self->listeners, &frame);
		return;
	}
	frame.render_tid = app->render_tid;
	app->handed_on = frame;
	app->handed_on_since_ns = app->drawing_since_ns;
}

static void end_drawing(struct frames *self, const struct span *span)
{
	struct app *app = app_of(self, span->tag);

	if (span->start_ns == app->drawing_since_ns)
		app->drawing_since_ns = 0;
	if (!app->handed_on_since_ns || span->start_ns != app->handed_on_since_ns)
		return;
	app->handed_on_since_ns = 0;
	app->handed_on.end_ns = span->end_ns;
	listeners_call(&self->listeners, &app->handed_on);
}

static void take_span(void *self, const struct span *span)
{
	const char *token = after_name(span, UI_SPAN);

	if (token)
		end_ui_part(self, span, strtoll(token, NULL, 10));
	else if (after_name(span, DRAW_SPAN))
		end_drawing(self, span);
}

static void take_expected(void *self, int64_t time_ns, struct task *task, const struct event *event)
{
	struct app *app = app_of(self, (uint64_t)event_amount(event, "pid"));

	(void)task;
	app->plans[app->plan_count++ % PLANS] =
		(struct plan){ event_amount(event, "token"), time_ns,
			       event_amount(event, "duration") };
}

struct render_search {
	int32_t pid, tid;
};

static void match_render_thread(void *context, struct task *task)
{
	struct render_search *search = context;

	if (task->pid == search->pid && task->state != TASK_DEAD &&
	    strcmp(task->comm.text, "RenderThread") == 0)
		search->tid = task->tid;
}

/* Without spans, the UI thread's part is taken to end with its going to sleep. */
static void take_actual(void *context, int64_t time_ns, struct task *ui, const struct event *event)
{
	struct frames *self = context;
	struct app *app = ui ? app_of(self, (uint64_t)ui->tid) : NULL;

	if (!app || app->has_spans)
		return;

	int64_t start_ns = MAX(time_ns - event_amount(event, "duration"), 0);
	struct app_frame frame = {
		ui->tid, 0, start_ns, time_ns, time_ns, display_period_ns(self)
	};
	struct render_search search = { .pid = ui->tid };

	for (size_t i = 0; i < PLANS; i++)
		if (app->plans[i].budget_ns && app->plans[i].token == event_amount(event, "token"))
			frame.budget_ns = app->plans[i].budget_ns;
	if (time_ns - start_ns > frame.budget_ns && ui->state == TASK_SLEEPING &&
	    ui->since_ns > start_ns)
		model_visit_tasks(self->model, match_render_thread, &search);
	if (search.tid) {
		frame.render_tid = search.tid;
		frame.handed_on_ns = ui->since_ns;
	}
	listeners_call(&self->listeners, &frame);
}

static void free_frames(void *context)
{
	struct frames *self = context;

	map_clear(&self->apps, free);
	free(self->listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct frames *self = xcalloc(1, sizeof(*self));

	self->model = model;
	spans_listen(model_spans(model), take_span, self);
	spans_listen_to_starts(model_spans(model), take_start, self);
	model_subscribe(model, "frame_timeline/expected_frame", take_expected, self);
	model_subscribe(model, "frame_timeline/actual_frame", take_actual, self);
	model_observe(model, &(struct observer){ self, KIND(EVENT_MARKER), take_marker,
						 .free = free_frames });
	return self;
}

void frames_listen(struct model *model, frame_listener *listener, void *context)
{
	struct frames *self = model_tracker(model, create);

	listeners_add(&self->listeners, listener, context);
}
