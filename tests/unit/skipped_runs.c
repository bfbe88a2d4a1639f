/* The kernel passes over a BPF program that is already running on that CPU. That is a loss. */
#include "tests/support/unit.h"

#include "record/bpf/output.h"

static uint64_t skipped_runs;

/* These stand in for all that output.c takes from program.c. */
uint64_t program_skipped_runs(const struct program *program)
{
	(void)program;
	return skipped_runs;
}

void *program_memory(struct program *program, const char *name)
{
	static uint64_t refused[2];

	(void)program, (void)name;
	return refused;
}

bool program_send_to(struct program *program, const char *name, int cpu, int fd)
{
	(void)program, (void)name, (void)cpu, (void)fd;
	return true;
}

static void each_is_counted_once_also_at_the_end(void **state)
{
	struct program program = { 0 };
	struct output_ring rings[2] = { 0 };

	(void)state;
	/* It counts even if the perf events are refused. */
	for (int cpu = 0; cpu < 2; cpu++)
		output_ring_open(&rings[cpu], NULL, &program, "test", cpu, 64 << 10);
	skipped_runs = 3;
	assert_int_equal(output_ring_take_loss(&rings[0], NS_PER_S) +
				 output_ring_take_loss(&rings[1], NS_PER_S),
			 3);
	assert_int_equal(output_ring_take_loss(&rings[0], 2 * NS_PER_S), 0);
	skipped_runs = 5;
	assert_int_equal(
		output_ring_final_loss(&rings[0].ring) + output_ring_final_loss(&rings[1].ring), 2);
	for (int cpu = 0; cpu < 2; cpu++)
		perf_ring_close(&rings[cpu].perf);
}

static void none_is_a_loss_before_the_program_is_needed(void **state)
{
	struct output_ring ring = { 0 };
	__u64 is_needed = 0;

	(void)state;
	output_ring_open(&ring, NULL, &(struct program){ 0 }, "test", 0, 64 << 10);
	ring.needs_runs = &is_needed;
	skipped_runs = 3;
	assert_int_equal(output_ring_take_loss(&ring, NS_PER_S), 0);
	is_needed = 1;
	skipped_runs = 5;
	assert_int_equal(output_ring_take_loss(&ring, 2 * NS_PER_S), 2);
	perf_ring_close(&ring.perf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_is_counted_once_also_at_the_end),
		cmocka_unit_test(none_is_a_loss_before_the_program_is_needed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
