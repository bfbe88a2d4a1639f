#include "record/unwind/go/census.h"

#include "record/unwind/go/memory.h"
#include "record/unwind/target.h"

enum {
	STATUS_IN_CALL = 3,
	STATUS_WAITING = 4,
	STATUS_SCANNED = 0x1000, /* the collector has its stack, and may be moving it */
	LARGEST_COPY = 32 << 10,
};

/* Tells one wait from the next. It is all zeros for a goroutine that is not waiting. */
struct wait {
	uint64_t id;
	uint32_t call_height; /* from Go 1.26 on, a system call is not counted as a turn */
	uint16_t status, turns;
};

struct goroutine {
	struct wait wait;
	struct cohort *cohort; /* NULL until its stack has been read */
};

struct sighting {
	struct wait wait;
	uint64_t sp, pc, height; /* the last is 0 if the stack cannot be read now */
};

/* Those of one step whose stacks are to be read. */
struct stayers {
	size_t count;
	struct goroutine *goroutines[MOST_SPANS];
	struct span records[MOST_SPANS], stacks[MOST_SPANS];
	struct sighting sightings[MOST_SPANS];
};

static struct sighting sight(const struct go_layout *layout, const struct span *record)
{
	const uint8_t *g = record->data;
	uint32_t flagged = g ? load_le32(g + layout->at[G_STATUS]) : 0;
	uint32_t status = flagged & ~(uint32_t)STATUS_SCANNED;

	if ((status != STATUS_WAITING && status != STATUS_IN_CALL) ||
	    g_word(layout, g, G_SELF) != record->address)
		return (struct sighting){ 0 };

	bool is_in_call = status == STATUS_IN_CALL;
	uint64_t sp = g_word(layout, g, is_in_call ? G_CALL_SP : G_SP);
	uint64_t high = g_word(layout, g, G_STACK_HIGH);
	bool is_sound = flagged == status && sp >= g_word(layout, g, G_STACK_LOW) && sp < high;

	return (struct sighting){ { g_word(layout, g, G_ID), is_in_call ? (uint32_t)(high - sp) : 0,
				    (uint16_t)status, g[layout->at[G_TURNS]] },
				  sp,
				  g_word(layout, g, is_in_call ? G_CALL_PC : G_PC),
				  is_sound ? high - sp : 0 };
}

/* A stack counts only if its goroutine is just the same after it was copied. */
static void read_stacks(struct census *self, const struct go_program *program,
			struct stayers *stayers, struct bytes *buffer)
{
	struct bytes records = { 0 };
	struct traceback traceback;

	memory_gather(program->pid, stayers->stacks, stayers->count, buffer);
	memory_gather(program->pid, stayers->records, stayers->count, &records);
	for (size_t i = 0; i < stayers->count; i++) {
		struct sighting again = sight(&self->layout, &stayers->records[i]);
		const struct span *stack = &stayers->stacks[i];

		if (!stack->data || memcmp(&again, &stayers->sightings[i], sizeof(again)) != 0) {
			self->newcomers++;
			continue;
		}
		traceback_take(program, &self->sites, again.pc, stack->data, stack->size,
			       again.height, &traceback);
		stayers->goroutines[i]->cohort =
			cohorts_join(&self->cohorts, &traceback, self->onset);
	}
	bytes_free(&records);
}

static void look_at(struct census *self, struct goroutine *goroutine, const struct span *record,
		    struct stayers *stayers)
{
	struct sighting now = sight(&self->layout, record);

	if (memcmp(&now.wait, &goroutine->wait, sizeof(now.wait)) != 0) {
		if (goroutine->cohort)
			goroutine->cohort->count--;
		*goroutine = (struct goroutine){ .wait = now.wait };
		self->newcomers += now.wait.status != 0;
	} else if (!goroutine->cohort && now.height) {
		stayers->goroutines[stayers->count] = goroutine;
		stayers->records[stayers->count] = *record;
		stayers->sightings[stayers->count] = now;
		stayers->stacks[stayers->count++] =
			(struct span){ now.sp, .size = (size_t)MIN(now.height, LARGEST_COPY) };
	}
}

static void begin_look(struct census *self)
{
	self->earlier_ns = self->started_ns;
	self->started_ns = monotonic_ns();
	self->newcomers = 0;
}

/* What the first look finds may have been waiting for any time. */
static void end_look(struct census *self, const struct go_program *program)
{
	self->next = 0;
	self->onset = (struct onset){ self->earlier_ns, monotonic_ns() };
	if (self->earlier_ns)
		cohorts_tell(&self->cohorts, program, self->earlier_ns);
}

enum census_progress census_step(struct census *self, const struct go_program *program, size_t most,
				 struct bytes *buffer)
{
	uint64_t list[2], addresses[MOST_SPANS];
	struct span records[MOST_SPANS];
	struct stayers stayers;

	if (!self->next)
		begin_look(self);
	/* The list moves as it grows, so it is found anew. */
	if (memory_read(program->pid, list, sizeof(list), self->layout.list) != sizeof(list))
		return CENSUS_FAILED;

	size_t length = MAX((size_t)MIN(list[1], most), self->goroutines.count);
	size_t count = MIN(length - self->next, MOST_SPANS), size = count * sizeof(*addresses);

	if (memory_read(program->pid, addresses, size, list[0] + self->next * sizeof(*addresses)) !=
	    size)
		return CENSUS_FAILED;
	while (self->goroutines.count < self->next + count)
		*vector_push(&self->goroutines) = (struct goroutine){ 0 };
	for (size_t i = 0; i < count; i++)
		records[i] = (struct span){ addresses[i], .size = self->layout.size };
	memory_gather(program->pid, records, count, buffer);
	stayers.count = 0;
	for (size_t i = 0; i < count; i++)
		look_at(self, &self->goroutines.at[self->next++], &records[i], &stayers);
	if (stayers.count)
		read_stacks(self, program, &stayers, buffer);
	if (self->next < length)
		return CENSUS_UNDER_WAY;
	end_look(self, program);
	return CENSUS_DONE;
}

void census_repeat(struct census *self, const struct go_program *program)
{
	begin_look(self);
	end_look(self, program);
}

void census_free(struct census *self)
{
	cohorts_free(&self->cohorts);
	free(self->goroutines.at);
}
