#include "record/ftrace/ring_setup.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/log.h"
#include "common/units.h"

enum {
	DEFAULT_RING_SIZE = 8 << 20,
	SMALLEST_DEFAULT_RING = 1 << 20,
	/* A writer wakes at about this much, so that it never holds a CPU for long. */
	WAKE_AT_BYTES = 512 << 10,
	LATEST_WAKE_PERCENT = 25,
};

static int64_t memory_size(void)
{
	return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static bool choose_ring_size(int64_t wanted, int64_t rings, int64_t *chosen)
{
	int64_t size = wanted ? wanted : DEFAULT_RING_SIZE;

	while (!wanted && size > SMALLEST_DEFAULT_RING &&
	       size * rings > MIN(memory_size() / 50, INT64_C(1) << 30))
		size /= 2;
	*chosen = size;
	/* The kernel would try, and the OOM killer might choose another process. */
	return size * rings <= memory_size() / 2 ||
	       fail("%" PRId64 " rings of %s would take more than half of this machine's memory; "
		    "choose a smaller -b, or fewer CPUs with -C",
		    rings, format_size(size).text);
}

static bool set_size(struct tracefs_instance *instance, int64_t size, int cpu)
{
	char file[64] = "buffer_size_kb", kib[24];

	if (cpu >= 0)
		snprintf(file, sizeof(file), "per_cpu/cpu%d/buffer_size_kb", cpu);
	snprintf(kib, sizeof(kib), "%" PRId64, (size + 1023) / 1024);
	return tracefs_instance_file_write(instance, file, kib) >= 0 ||
	       fail("the kernel cannot allocate rings of %s: %s; choose a smaller -b",
		    format_size(size).text, strerror(errno));
}

static bool restrict_cpus(struct tracefs_instance *instance, int64_t size,
			  const struct cpuset *cpus, const struct cpuset *online)
{
	struct bytes list = { 0 }, mask = { 0 };

	cpuset_format(cpus, &list);
	cpuset_format_mask(cpus, &mask);

	bool ok =
		tracefs_instance_file_write(instance, "tracing_cpumask", bytes_text(&mask)) >= 0 ||
		fail("the kernel refuses to trace CPUs %s alone", bytes_text(&list));

	cpuset_for_each(cpu, cpus)
		if (ok && cpuset_has(online, cpu))
			ok = set_size(instance, size, cpu);
	bytes_free(&list);
	bytes_free(&mask);
	return ok;
}

static bool set_watermark(struct tracefs_instance *instance, struct ring_settings *settings)
{
	int64_t percent = INT64_C(100) * WAKE_AT_BYTES / settings->size;

	percent = MAX(MIN(percent, LATEST_WAKE_PERCENT), 1);
	settings->wake_at = settings->size * percent / 100;
	/* Linux has had the file since 5.0. */
	return !tracefs_file_exists(instance, "buffer_percent") ||
	       instance_set(instance, "buffer_percent", format_count(percent).text);
}

static bool open_ring(struct ring_settings *settings, const char *directory, int cpu,
		      bool may_fall_back, ring_list *rings)
{
	struct ftrace_ring *ring = ftrace_ring_open(settings, directory, cpu);

	if (!ring && may_fall_back) {
		settings->backend = &ring_backend_read;
		ring = ftrace_ring_open(settings, directory, cpu);
	}
	if (!ring && settings->backend == &ring_backend_mmap)
		return fail(
			"cannot map the ring of CPU %d: %s. That takes Linux 6.10 or later; use "
			"--ring read.",
			cpu, strerror(errno));
	if (!ring)
		return fail("cannot open the ring of CPU %d: %s", cpu, strerror(errno));
	*vector_push(rings) = &ring->ring;
	return true;
}

static bool read_layout(struct tracefs_instance *instance, struct ring_page_layout *layout)
{
	char *text = tracefs_instance_file_read(instance, "events/header_page", NULL);
	bool ok = text && page_layout_parse(text, layout);

	free(text);
	return ok || fail("cannot make sense of this kernel's events/header_page");
}

static bool set_up_instance(const struct source_context *context, struct tracefs_instance *instance,
			    struct ring_settings *settings)
{
	bool on_some_cpus = cpuset_count(&context->options->cpus);

	/*
	 * The kernel waits for RCU after it resizes a ring that is off. No event is enabled yet,
	 * and setting the clock empties the rings.
	 */
	return instance_set(instance, "tracing_on", "1") &&
	       (on_some_cpus ? restrict_cpus(instance, settings->size, context->recorded,
					     context->online)
			     : set_size(instance, settings->size, -1)) &&
	       instance_set(instance, "tracing_on", "0") &&
	       instance_set(instance, "trace_clock", "mono") && set_watermark(instance, settings) &&
	       read_layout(instance, &settings->page_layout);
}

bool rings_open(const struct source_context *context, const struct tag *tag,
		struct tracefs_instance *const instances[SCOPE_COUNT],
		struct ring_settings *settings, ring_list *rings)
{
	const struct record_options *options = context->options;
	int64_t count =
		(instances[SCOPE_TARGET] ? 2 : 1) * (int64_t)cpuset_count(context->recorded);
	bool may_fall_back = options->ring == RING_AUTO;
	bool ok = choose_ring_size(options->buffer_size, count, &settings->size);

	settings->backend = options->ring == RING_READ ? &ring_backend_read : &ring_backend_mmap;
	for (enum scope scope = 0; ok && scope < SCOPE_COUNT && instances[scope]; scope++) {
		char *directory = instance_directory(tag, scope);

		settings->name = scope_names[scope];
		ok = set_up_instance(context, instances[scope], settings);
		cpuset_for_each(cpu, context->recorded) {
			ok = ok && open_ring(settings, directory, cpu, may_fall_back, rings);
			may_fall_back &= !cpuset_has(context->online, cpu);
		}
		free(directory);
	}
	return ok;
}
