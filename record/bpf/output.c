#include "record/bpf/output.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "common/units.h"
#include "record/system/files.h"

#define ASK_FOR_SKIPS_NS (200 * NS_PER_MS)

enum {
	LARGEST_RING = 2 << 20,
	SMALLEST_RING = 256 << 10,
	ALL_RINGS = 32 << 20,
};

size_t output_ring_size(const struct cpuset *cpus)
{
	size_t size = LARGEST_RING;

	while (size > SMALLEST_RING && size * (size_t)cpuset_count(cpus) > ALL_RINGS)
		size /= 2;
	return size;
}

static int open_event(int cpu, struct perf_event_attr wakeups)
{
	wakeups.type = PERF_TYPE_SOFTWARE;
	wakeups.config = PERF_COUNT_SW_BPF_OUTPUT;
	wakeups.sample_type = PERF_SAMPLE_RAW;
	wakeups.sample_period = 1;
	return perf_event_open_on(cpu, wakeups);
}

bool output_ring_open(struct output_ring *self, const struct ring_ops *ops, struct program *program,
		      const char *name, int cpu, size_t size)
{
	size_t wake_at = size / 4;
	int fd = open_event(cpu, (struct perf_event_attr){ .watermark = true,
							   .wakeup_watermark = (uint32_t)wake_at });
	bool is_offline = fd < 0 && errno == ENODEV;

	self->ring = (struct ring){ ops, fd, cpu, (int64_t)size, (int64_t)wake_at, .name = name };
	bool is_mapped = perf_ring_map(&self->perf, fd, size);
	char *losses_name = xasprintf("%s_lost", name);
	const uint64_t *losses = program_memory(program, losses_name);

	free(losses_name);
	if (!losses)
		return false;
	self->refused = &losses[cpu];
	self->program = program->has_ring ? NULL : program;
	program->has_ring = true;
	return (is_mapped && program_send_to(program, name, cpu, fd)) || is_offline;
}

/* The program's map keeps the event. */
bool output_ring_add_urgent(struct output_ring *self, struct program *program)
{
	if (self->ring.fd < 0)
		return true;

	int fd = open_event(self->ring.cpu, (struct perf_event_attr){ .wakeup_events = 1 });
	char *name = xasprintf("%s_urgent", self->ring.name);
	bool is_added = fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, self->ring.fd) == 0 &&
			program_send_to(program, name, self->ring.cpu, fd);

	free(name);
	close_fd(&fd);
	return is_added;
}

void output_ring_lose(struct output_ring *self, uint64_t count)
{
	self->dropped += count;
}

static uint64_t total_loss(const struct output_ring *self)
{
	return __atomic_load_n(self->refused, __ATOMIC_RELAXED) + self->skipped + self->dropped;
}

uint64_t output_ring_take_loss(struct output_ring *self, int64_t now_ns)
{
	uint64_t before = self->in_gaps;

	if (self->program && now_ns - self->asked_ns >= ASK_FOR_SKIPS_NS) {
		self->asked_ns = now_ns;

		uint64_t runs = MAX(program_skipped_runs(self->program),
				    self->skipped + self->needless_runs);

		if (self->needs_runs && !__atomic_load_n(self->needs_runs, __ATOMIC_RELAXED))
			self->needless_runs = runs - self->skipped;
		self->skipped = runs - self->needless_runs;
	}
	self->in_gaps = total_loss(self);
	return self->in_gaps - before;
}

uint64_t output_ring_final_loss(struct ring *ring)
{
	return output_ring_take_loss((struct output_ring *)ring, INT64_MAX);
}

const uint8_t *output_ring_next(struct output_ring *self, uint32_t *size)
{
	for (const struct perf_event_header *record; (record = perf_ring_next(&self->perf));) {
		const uint8_t *body = (const uint8_t *)(record + 1);

		if (record->type == PERF_RECORD_SAMPLE) {
			memcpy(size, body, sizeof(*size));
			return body + sizeof(*size);
		}
	}
	return NULL;
}

bool output_ring_level(struct ring *ring, struct ring_level *level)
{
	struct output_ring *self = (struct output_ring *)ring;

	*level = (struct ring_level){ (int64_t)perf_ring_unread(&self->perf), total_loss(self) };
	return true;
}
