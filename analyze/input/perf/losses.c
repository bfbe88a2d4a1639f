/*
 * The kernel reports a loss once its ring has room again, so never one that lasts to the end. From
 * Linux 6.0, perf closes with each event's total, which has no time and includes those reported.
 */
#include "analyze/input/perf/file.h"

enum {
	DROPPED_BY_FILTER = 1 << 15, /* perf's --filter left them out, as asked */
	INDEX_ENTRY_SIZE = 32,
};

void perf_take_id_index(struct perf_losses *losses, struct scan body)
{
	for (uint64_t count = scan_number(&body, 8); count && scan_left(&body) >= INDEX_ENTRY_SIZE;
	     count--) {
		uint64_t id = scan_number(&body, 8);

		scan_bytes(&body, 8);

		uint64_t cpu = scan_number(&body, 8);

		scan_bytes(&body, 8);
		if (cpu < MAX_CPUS)
			map_put(&losses->unplaced_by_id, id, 0, &losses->unplaced[cpu]);
	}
}

void perf_take_loss(struct perf_file *file, struct perf_losses *losses, const uint8_t *record,
		    uint32_t size)
{
	struct scan body = perf_scan(file, record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);
	bool is_of_ring = perf_number(file, record, 4) == PERF_RECORD_LOST;
	struct record_id id = { .cpu = -1, .time_ns = -1 };

	perf_identify(file, record, size, false, &id);
	scan_bytes(&body, is_of_ring ? 8 : 0);

	uint64_t count = scan_number(&body, 8);
	int64_t lost = (int64_t)MIN(count, UINT32_MAX); /* so that no sum can overflow */
	int cpu = MAX(id.cpu, 0);
	int64_t last_ns = losses->last_ns[cpu] - 1;

	if (!is_of_ring && (!lost || (perf_number(file, record + 4, 2) & DROPPED_BY_FILTER)))
		return;
	if (!is_of_ring && id.time_ns <= 0) {
		int64_t *unplaced =
			map_get(&losses->unplaced_by_id, perf_trailer_id(file, record, size), 0);

		*(unplaced ? unplaced : &losses->unplaced[cpu]) += lost;
		return;
	}
	block_index_add_gap(&file->index, cpu, last_ns,
			    id.time_ns < 0 ? MAX(last_ns, 0) : id.time_ns, lost);
	/* The totals leave out what the hardware dropped. */
	if (is_of_ring)
		losses->unplaced[cpu] -= lost;
}

void perf_finish_losses(struct perf_file *file, struct perf_losses *losses)
{
	int64_t left = 0, end_ns = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		left += losses->unplaced[cpu];
		end_ns = MAX(end_ns, losses->last_ns[cpu] - 1);
	}
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		int64_t lost = MIN(losses->unplaced[cpu], left);

		if (lost <= 0)
			continue;
		block_index_add_gap(&file->index, cpu, losses->last_ns[cpu] - 1, end_ns, lost);
		left -= lost;
	}
	map_clear(&losses->unplaced_by_id, NULL);
}
