#include "analyze/model/code/goroutines.h"

#include "common/hash.h"

/* A process that has not been heard of for this long is gone. */
#define FORGOTTEN_NS (120 * NS_PER_S)

enum {
	ENDED_KEPT = 1 << 13,
	MOST_OPEN = 1 << 16,
	MOST_PROCESSES = 256,
};

typedef VECTOR(struct goroutine_wait) wait_list;

struct go_process {
	int32_t pid;
	int64_t number, seen_ns; /* of its latest payload */
	wait_list open;          /* by their start */
};

struct goroutines {
	struct model *model;
	VECTOR(struct go_process) processes;
	size_t open_count;
	struct goroutine_wait *ended; /* a ring, by their `latest_ns` */
	uint64_t ended_count, told;
	goroutine_listener *listener;
	void *context;
};

static void forget_open(struct goroutines *self, struct go_process *process)
{
	self->open_count -= process->open.count;
	while (process->open.count)
		code_stack_release(process->open.at[--process->open.count].stack);
}

static void forget_process(struct goroutines *self, size_t index)
{
	forget_open(self, &self->processes.at[index]);
	free(self->processes.at[index].open.at);
	self->processes.at[index] = self->processes.at[--self->processes.count];
}

static struct go_process *find_process(const struct goroutines *self, int32_t pid)
{
	for (struct go_process *at = self->processes.at; at < vector_end(&self->processes); at++)
		if (at->pid == pid)
			return at;
	return NULL;
}

static struct go_process *add_process(struct goroutines *self, int32_t pid)
{
	size_t stalest = 0;

	for (size_t i = 0; i < self->processes.count; i++)
		if (self->processes.at[i].seen_ns < self->processes.at[stalest].seen_ns)
			stalest = i;
	if (self->processes.count == MOST_PROCESSES ||
	    (self->processes.count &&
	     self->processes.at[stalest].seen_ns < self->model->now_ns - FORGOTTEN_NS))
		forget_process(self, stalest);
	*vector_push(&self->processes) = (struct go_process){ .pid = pid };
	return vector_end(&self->processes) - 1;
}

/* Also tells of one that is about to lose its place. */
static void tell_until(struct goroutines *self, int64_t time_ns)
{
	for (; self->listener && self->told < self->ended_count; self->told++) {
		const struct goroutine_wait *wait = &self->ended[self->told % ENDED_KEPT];

		if (wait->end_ns > time_ns && self->ended_count - self->told < ENDED_KEPT)
			return;
		self->listener(self->context, wait);
	}
}

static void add_ended(struct goroutines *self, struct goroutine_wait wait, uint32_t count,
		      int64_t seen_ns, int64_t gone_ns)
{
	wait.count = count;
	wait.end_ns = MAX(seen_ns, wait.start_ns);
	wait.latest_ns = MAX(gone_ns, wait.end_ns);
	tell_until(self, self->model->now_ns);
	if (!self->ended)
		self->ended = xcalloc(ENDED_KEPT, sizeof(*self->ended));

	struct goroutine_wait *slot = &self->ended[self->ended_count++ % ENDED_KEPT];

	code_stack_release(slot->stack);
	*slot = wait;
	code_stack_hold(slot->stack);
}

/* The index of the one with its start and its site, or else the place for it. */
static size_t place_of(const wait_list *open, const struct goroutine_wait *wait)
{
	size_t low = 0, high = open->count;

	while (low < high) {
		const struct goroutine_wait *middle = &open->at[low + (high - low) / 2];

		if (middle->start_ns != wait->start_ns ? middle->start_ns < wait->start_ns
						       : middle->site < wait->site)
			low += (high - low) / 2 + 1;
		else
			high = low + (high - low) / 2;
	}
	return low;
}

static void update(struct goroutines *self, struct go_process *process,
		   const struct goroutine_wait *news, int64_t now_ns)
{
	wait_list *open = &process->open;
	size_t index = place_of(open, news), after = open->count - index;
	struct goroutine_wait *known = after ? &open->at[index] : NULL;

	if (!known || known->start_ns != news->start_ns || known->site != news->site) {
		/* The trace lacks its start, and so how many they were. */
		if (!news->count)
			add_ended(self, *news, 1, process->seen_ns, now_ns);
		if (!news->count || self->open_count == MOST_OPEN)
			return;
		(void)vector_push(open);
		memmove(open->at + index + 1, open->at + index, after * sizeof(*open->at));
		open->at[index] = *news;
		code_stack_hold(news->stack);
		self->open_count++;
		return;
	}
	if (news->count < known->count)
		add_ended(self, *known, known->count - news->count, process->seen_ns, now_ns);
	if (!(known->count = news->count)) {
		code_stack_release(known->stack);
		memmove(known, known + 1, (after - 1) * sizeof(*known));
		open->count--;
		self->open_count--;
	}
}

/* A payload that is missing may have told of any wait's end. */
void goroutines_take(struct goroutines *self, struct code_stack *stack)
{
	const struct goroutine_look *look = &self->model->trace->code.look;
	struct go_process *process = find_process(self, stack->tid);
	struct goroutine_wait news = {
		stack, XXH3_64bits(stack->frames, stack->depth * sizeof(const struct frame *)),
		parking_of(stack), stack->tid, .latest_ns = INT64_MAX
	};

	process = process ? process : add_process(self, stack->tid);
	if (look->number - 1 != process->number)
		forget_open(self, process);
	process->number = look->number;
	process->seen_ns = MIN(look->seen_ns, stack->end_ns);
	for (const struct cohort *at = look->cohorts.at; at < vector_end(&look->cohorts); at++) {
		news.count = at->count;
		news.start_ns = MIN(at->latest_ns, stack->end_ns);
		news.earliest_ns = MIN(at->earliest_ns, news.start_ns);
		update(self, process, &news, stack->end_ns);
	}
	code_stack_release(stack);
	tell_until(self, self->model->now_ns);
}

static void visit_open(struct go_process *process, goroutine_listener *visit, void *context)
{
	for (struct goroutine_wait *at = process->open.at; at < vector_end(&process->open); at++) {
		at->end_ns = MAX(process->seen_ns, at->start_ns);
		visit(context, at);
	}
}

int64_t goroutines_visit(struct goroutines *self, int32_t pid, int64_t since_ns,
			 goroutine_listener *visit, void *context)
{
	struct go_process *process = find_process(self, pid);
	uint64_t back = 0;

	if (!process)
		return 0;
	visit_open(process, visit, context);
	for (; back < MIN(self->ended_count, ENDED_KEPT); back++) {
		const struct goroutine_wait *wait =
			&self->ended[(self->ended_count - 1 - back) % ENDED_KEPT];

		if (wait->latest_ns < since_ns)
			break;
		if (wait->pid == pid)
			visit(context, wait);
	}
	return (int64_t)(process->open.count + back);
}

void goroutines_listen(struct goroutines *self, goroutine_listener *listener, void *context)
{
	self->listener = listener;
	self->context = context;
}

void goroutines_flush(struct goroutines *self, bool is_last)
{
	tell_until(self, is_last ? INT64_MAX : self->model->now_ns);
	for (size_t i = 0; is_last && i < self->processes.count; i++)
		visit_open(&self->processes.at[i], self->listener, self->context);
}

struct goroutines *goroutines_new(struct model *model)
{
	struct goroutines *self = xcalloc(1, sizeof(*self));

	self->model = model;
	return self;
}

void goroutines_free(struct goroutines *self)
{
	for (size_t i = 0; i < self->processes.count; i++) {
		forget_open(self, &self->processes.at[i]);
		free(self->processes.at[i].open.at);
	}
	for (uint64_t i = 0; i < MIN(self->ended_count, ENDED_KEPT); i++)
		code_stack_release(self->ended[i].stack);
	free(self->processes.at);
	free(self->ended);
	free(self);
}
