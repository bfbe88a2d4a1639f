#include "analyze/input/perfetto/sequences.h"

#include <inttypes.h>

enum {
	CLOCK_ID_REALTIME = 1,
	CLOCK_ID_BOOT = 6,
	FIRST_OWN_CLOCK = 64, /* up to twice this, each sequence has its own */
	STATE_CLEARED = 1,
	SLICE_BEGIN = 1,
	SLICE_END = 2,
	MAX_TRACK_DEPTH = 16,
	MAX_NAME = 1000,
};

struct clock {
	uint64_t offset_ns, unit_ns;
	bool is_incremental;
	uint64_t latest;
};

struct sequence {
	struct map names, clocks;
	uint32_t clock;
	uint64_t track;
};

struct track {
	int32_t pid, tid; /* or 0 */
	uint64_t parent;
	uint32_t depth; /* of its open slices */
};

struct open_frame {
	int64_t start_ns;
	Pf__FrameStart start;
	bool is_actual;
};

struct sequences {
	struct trace *trace;
	struct block_index *index;
	struct map by_id, clocks, tracks, frames;
};

static void *find_or_add(struct map *map, uint64_t key, size_t size)
{
	void *found = map_get(map, key, 0);

	if (!found)
		map_put(map, key, 0, found = xcalloc(1, size));
	return found;
}

static struct map *clocks_for(struct sequences *self, struct sequence *sequence, uint32_t id)
{
	return id / FIRST_OWN_CLOCK == 1 ? &sequence->clocks : &self->clocks;
}

static uint64_t reading_ns(const Pf__Clock *clock)
{
	return clock->timestamp * (clock->unit_ns ? clock->unit_ns : 1);
}

/* A snapshot ties its clocks to the boot clock, or else to one that an earlier one tied to that. */
static bool find_boot_time(const struct sequences *self, const Pf__ClockSnapshot *snapshot,
			   uint64_t *boot_ns)
{
	bool found = false;

	for (size_t i = 0; i < snapshot->n_clocks; i++) {
		const Pf__Clock *reading = snapshot->clocks[i];
		const struct clock *known = map_get(&self->clocks, reading->id, 0);

		if (reading->id == CLOCK_ID_BOOT) {
			*boot_ns = reading_ns(reading);
			return true;
		}
		if (known && !found)
			*boot_ns = reading_ns(reading) + known->offset_ns;
		found |= known != NULL;
	}
	return found;
}

static void take_snapshot(struct sequences *self, struct sequence *sequence,
			  const Pf__ClockSnapshot *snapshot)
{
	uint64_t boot_ns = 0;

	if (!find_boot_time(self, snapshot, &boot_ns))
		return;
	for (size_t i = 0; i < snapshot->n_clocks; i++) {
		const Pf__Clock *reading = snapshot->clocks[i];
		struct clock *clock = find_or_add(clocks_for(self, sequence, reading->id),
						  reading->id, sizeof(*clock));

		*clock = (struct clock){ boot_ns - reading_ns(reading),
					 reading->unit_ns ? reading->unit_ns : 1,
					 reading->is_incremental, reading->timestamp };
		if (reading->id == CLOCK_ID_REALTIME && !self->trace->has_wall_clock)
			trace_set_wall_clock(self->trace, (int64_t)boot_ns,
					     (int64_t)reading_ns(reading));
	}
}

/* -1 if it has none, or is by a clock that is not known. */
static int64_t boot_time_of(struct sequences *self, struct sequence *sequence,
			    const Pf__Packet *packet)
{
	uint32_t id = packet->clock ? packet->clock : sequence->clock;

	if (!packet->has_timestamp)
		return -1;
	if (!id || id == CLOCK_ID_BOOT)
		return valid_time(packet->timestamp);

	struct clock *clock = map_get(clocks_for(self, sequence, id), id, 0);

	if (!clock)
		return -1;
	clock->latest = packet->timestamp + (clock->is_incremental ? clock->latest : 0);
	return valid_time(clock->latest * clock->unit_ns + clock->offset_ns);
}

static void take_state(struct sequence *sequence, const Pf__Packet *packet)
{
	if (packet->state_cleared || (packet->sequence_flags & STATE_CLEARED)) {
		map_clear(&sequence->names, free);
		sequence->clock = 0;
		sequence->track = 0;
	}
	if (packet->defaults) {
		sequence->clock = packet->defaults->clock;
		sequence->track =
			packet->defaults->track_events ? packet->defaults->track_events->track : 0;
	}
	for (size_t i = 0; packet->interned && i < packet->interned->n_event_names; i++) {
		const Pf__InternedText *name = packet->interned->event_names[i];

		if (name->text)
			free(map_put(&sequence->names, name->id, 0, xstrdup(name->text)));
	}
}

static void take_track(struct sequences *self, const Pf__Track *description)
{
	struct track *track = find_or_add(&self->tracks, description->id, sizeof(*track));
	const Pf__TrackOwner *thread = description->thread;

	track->parent = description->parent;
	if (description->process)
		track->pid = MAX(tid_from(description->process->pid), 0);
	if (!thread)
		return;

	const char *name = thread->thread_name ? thread->thread_name : "";

	track->pid = MAX(tid_from(thread->pid), 0);
	track->tid = MAX(tid_from(thread->tid), 0);
	listed_threads_add(&self->index->threads, track->tid, track->pid,
			   comm_from(name, strlen(name)));
}

static int32_t process_of(const struct sequences *self, const struct track *track)
{
	for (int depth = 0; track && !track->pid && depth < MAX_TRACK_DEPTH; depth++)
		track = map_get(&self->tracks, track->parent, 0);
	return track ? track->pid : 0;
}

/*
 * As atrace would write it. NAME is NULL for an end. A track that is no thread's is asynchronous.
 */
static bool add_marker(struct sequences *self, uint64_t track_id, int64_t time_ns, const char *name)
{
	struct track *track = find_or_add(&self->tracks, track_id, sizeof(*track));
	int32_t pid = process_of(self, track);
	Pf__Print print = PF__PRINT__INIT;
	Pf__Event event = PF__EVENT__INIT;

	if (track->tid && name)
		print.buf = xasprintf("B|%d|%.*s", pid, MAX_NAME, name);
	else if (track->tid)
		print.buf = xasprintf("E|%d", pid);
	else if (name)
		print.buf = xasprintf("G|%d|%" PRIu64 "|%.*s|%u", pid, track_id, MAX_NAME, name,
				      ++track->depth);
	else
		print.buf = xasprintf("H|%d|%" PRIu64 "|%u", pid, track_id,
				      track->depth ? track->depth-- : 0);
	event.payload_case = PF__EVENT__PAYLOAD_PRINT;
	event.print = &print;

	bool ok = spool_event(self->index, time_ns, track->tid, &event);

	free(print.buf);
	return ok;
}

/* Chrome's older events have a letter for their type. */
static bool take_slice(struct sequences *self, const struct sequence *sequence, int64_t time_ns,
		       const Pf__TrackEvent *slice)
{
	uint64_t track = slice->has_track ? slice->track : sequence->track;
	const char *name = slice->name ? slice->name : map_get(&sequence->names, slice->name_id, 0);
	int32_t phase = !slice->type && slice->legacy ? slice->legacy->phase : 0;

	if ((slice->type == SLICE_BEGIN || phase == 'B' || phase == 'X') &&
	    !add_marker(self, track, time_ns, name ? name : "(unnamed)"))
		return false;
	if (phase == 'X')
		time_ns = valid_time((uint64_t)time_ns +
				     (uint64_t)slice->legacy->duration_us * NS_PER_US);
	return !(slice->type == SLICE_END || phase == 'E' || phase == 'X') ||
	       add_marker(self, track, time_ns, NULL);
}

/* What was expected is told at its start, and what happened at its end. */
static bool add_frame(struct sequences *self, const struct open_frame *frame, int64_t end_ns)
{
	static const char *const names[] = { "pid", "token", "duration", "on_time_finish",
					     "jank_type" };
	const int64_t values[] = { frame->start.pid, frame->start.token, end_ns - frame->start_ns,
				   frame->start.on_time_finish, frame->start.jank_type };
	Pf__GenericField fields[ARRAY_SIZE(names)], *pointers[ARRAY_SIZE(names)];
	Pf__Generic generic = PF__GENERIC__INIT;
	Pf__Event event = PF__EVENT__INIT;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		pf__generic_field__init(pointers[i] = &fields[i]);
		fields[i].name = (char *)names[i];
		fields[i].has_number = true;
		fields[i].number = values[i];
	}
	generic.name = frame->is_actual ? "actual_frame" : "expected_frame";
	generic.n_fields = ARRAY_SIZE(names) - (frame->is_actual ? 0 : 2);
	generic.fields = pointers;
	event.payload_case = PF__EVENT__PAYLOAD_GENERIC;
	event.generic = &generic;
	return spool_event(self->index, frame->is_actual ? end_ns : frame->start_ns,
			   MAX(tid_from(frame->start.pid), 0), &event);
}

static bool take_frame(struct sequences *self, int64_t time_ns, const Pf__FrameTimeline *timeline)
{
	const Pf__FrameStart *start = timeline->actual ? timeline->actual : timeline->expected;
	struct open_frame *frame;

	self->trace->is_android = true;
	if (start) {
		frame = find_or_add(&self->frames, (uint64_t)start->cookie, sizeof(*frame));
		*frame = (struct open_frame){ time_ns, *start, timeline->actual };
	}
	frame = timeline->end ? map_remove(&self->frames, (uint64_t)timeline->end->cookie, 0)
			      : NULL;

	bool ok = !frame || time_ns < frame->start_ns || add_frame(self, frame, time_ns);

	free(frame);
	return ok;
}

bool sequences_take(struct sequences *self, const Pf__Packet *packet)
{
	struct sequence *sequence = find_or_add(&self->by_id, packet->sequence, sizeof(*sequence));

	take_state(sequence, packet);
	if (packet->clock_snapshot) {
		take_snapshot(self, sequence, packet->clock_snapshot);
		return true;
	}

	int64_t time_ns = boot_time_of(self, sequence, packet);

	if (packet->track)
		take_track(self, packet->track);
	if (time_ns >= 0 && packet->track_event)
		return take_slice(self, sequence, time_ns, packet->track_event);
	return time_ns < 0 || !packet->frame_timeline ||
	       take_frame(self, time_ns, packet->frame_timeline);
}

int64_t sequences_clock_offset(const struct sequences *self, uint32_t id)
{
	const struct clock *clock = map_get(&self->clocks, id, 0);

	return clock ? (int64_t)clock->offset_ns : 0;
}

struct sequences *sequences_new(struct trace *trace, struct block_index *index)
{
	struct sequences *self = xmalloc(sizeof(*self));

	*self = (struct sequences){ .trace = trace, .index = index };
	return self;
}

static void free_sequence(void *context)
{
	struct sequence *sequence = context;

	map_clear(&sequence->names, free);
	map_clear(&sequence->clocks, free);
	free(sequence);
}

void sequences_free(struct sequences *self)
{
	map_clear(&self->by_id, free_sequence);
	map_clear(&self->clocks, free);
	map_clear(&self->tracks, free);
	map_clear(&self->frames, free);
	free(self);
}
