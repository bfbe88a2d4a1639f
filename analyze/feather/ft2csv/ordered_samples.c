#include "analyze/feather/ft2csv/ordered_samples.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/folders.h"
#include "common/log.h"
#include "common/mem.h"

enum slot_state {
	SLOT_AWAITED,
	SLOT_EMPTY,
	SLOT_FULL,
};

struct slot {
	struct sample sample;
	int64_t state; /* enum slot_state; this wide so that no padding is written */
};

struct samples {
	FILE *file;
	bool binary, failed;
	/* The temporary file has the serial numbers from `first_spilled`, and the ring from
	 * `first`. */
	uint64_t first_spilled, first;
	uint64_t awaited_in_file;
	int spill_fd;
	struct slot ring[SAMPLES_IN_MEMORY];
};

struct samples *samples_new(FILE *file, bool binary)
{
	struct samples *samples = xcalloc(1, sizeof(*samples));

	samples->file = file;
	samples->binary = binary;
	samples->spill_fd = -1;
	return samples;
}

/*
 * Writes backwards from END, and returns the first character. printf() would triple the run time.
 */
static char *prepend_number(char *end, int64_t number, const char *suffix)
{
	for (size_t i = strlen(suffix); i-- > 0;)
		*--end = suffix[i];
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

static void print(const struct samples *samples, const struct slot *slot)
{
	if (slot->state != SLOT_FULL)
		return;
	if (samples->binary) {
		float value = (float)slot->sample.duration;

		fwrite_unlocked(&value, sizeof(value), 1, samples->file);
		return;
	}

	char line[72], *end = line + sizeof(line);
	char *text = prepend_number(end, slot->sample.duration, "\n");

	text = prepend_number(text, slot->sample.end, ", ");
	text = prepend_number(text, slot->sample.start, ", ");
	fwrite_unlocked(text, 1, (size_t)(end - text), samples->file);
}

static void check_spill(struct samples *samples, bool ok)
{
	if (!ok && !samples->failed)
		log_error("cannot keep samples in %s: %s. Set TMPDIR to a directory with room.",
			  temporary_root(), strerror(errno));
	samples->failed |= !ok;
}

static off_t offset_of(const struct samples *samples, uint64_t serial)
{
	return (off_t)((serial - samples->first_spilled) * sizeof(struct slot));
}

static void write_slots(struct samples *samples, uint64_t serial, const struct slot *slots,
			size_t count)
{
	errno = ENOSPC; /* a short write sets none */
	check_spill(samples,
		    pwrite(samples->spill_fd, slots, count * sizeof(*slots),
			   offset_of(samples, serial)) == (ssize_t)(count * sizeof(*slots)));
}

/* Moves the whole ring to the temporary file. */
static void spill(struct samples *samples)
{
	size_t head = samples->first % SAMPLES_IN_MEMORY, rest = SAMPLES_IN_MEMORY - head;

	if (samples->spill_fd < 0) {
		char *path = xasprintf("%s/ft2csv.XXXXXX", temporary_root());

		samples->spill_fd = mkstemp(path);
		check_spill(samples, samples->spill_fd >= 0 && unlink(path) == 0);
		free(path);
	}
	if (!samples->awaited_in_file)
		samples->first_spilled = samples->first;
	write_slots(samples, samples->first, samples->ring + head, rest);
	write_slots(samples, samples->first + rest, samples->ring, head);
	for (size_t i = 0; i < SAMPLES_IN_MEMORY; i++) {
		samples->awaited_in_file += samples->ring[i].state == SLOT_AWAITED;
		samples->ring[i].state = SLOT_AWAITED;
	}
	samples->first += SAMPLES_IN_MEMORY;
}

static void print_spilled(struct samples *samples)
{
	struct slot slots[SAMPLES_IN_MEMORY / 256];

	for (uint64_t serial = samples->first_spilled; serial < samples->first;
	     serial += ARRAY_SIZE(slots)) {
		check_spill(samples, pread(samples->spill_fd, slots, sizeof(slots),
					   offset_of(samples, serial)) == sizeof(slots));
		for (size_t i = 0; i < ARRAY_SIZE(slots) && !samples->failed; i++)
			print(samples, &slots[i]);
	}
}

void samples_put(struct samples *samples, uint64_t serial, const struct sample *sample)
{
	struct slot slot = { .state = SLOT_EMPTY };

	if (sample)
		slot = (struct slot){ *sample, SLOT_FULL };
	while (unlikely(serial >= samples->first + SAMPLES_IN_MEMORY) && !samples->failed)
		spill(samples);
	if (samples->failed)
		return;
	if (likely(serial >= samples->first)) {
		samples->ring[serial % SAMPLES_IN_MEMORY] = slot;
	} else {
		if (sample)
			write_slots(samples, serial, &slot, 1);
		if (!--samples->awaited_in_file)
			print_spilled(samples);
	}
	while (!samples->awaited_in_file) {
		struct slot *head = &samples->ring[samples->first % SAMPLES_IN_MEMORY];

		if (head->state == SLOT_AWAITED)
			break;
		print(samples, head);
		head->state = SLOT_AWAITED;
		samples->first++;
	}
}

bool samples_close(struct samples *samples)
{
	bool ok = !samples->failed;

	if (samples->spill_fd >= 0)
		close(samples->spill_fd);
	free(samples);
	return ok;
}
