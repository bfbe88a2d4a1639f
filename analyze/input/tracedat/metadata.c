/* What the headers and options of a trace.dat say. A malformed option is ignored. */
#include "analyze/input/tracedat/sections.h"

#include "analyze/input/kallsyms.h"
#include "common/log.h"

/* The number after LABEL, or 0. */
static int64_t number_after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;
	int64_t number = found ? strtoll(found + strlen(label), NULL, 10) : 0;

	return MAX(number, 0);
}

static void take_page_header(struct dat_file *file, struct scan *scan)
{
	scan->failed |= strcmp(scan_string(scan), "header_page") != 0;

	struct scan page = scan_counted(scan, 8);
	char *text = scan_copy(&page);
	int64_t long_size = number_after(strstr(text, " commit;"), "size:");
	int64_t data_offset = number_after(strstr(text, " data;"), "offset:");

	if (long_size == 4 || long_size == 8) {
		file->trace->long_size = (int)long_size;
		file->page_header_size = data_offset == 16 ? 16 : 8 + (uint32_t)long_size;
	}
	free(text);
	scan->failed |= strcmp(scan_string(scan), "header_event") != 0;
	scan_counted(scan, 8);
}

static void load_symbols(void *context)
{
	struct dat_file *file = context;
	struct bytes storage = { 0 };
	struct scan section = dat_section(file, DAT_KALLSYMS, &storage);
	struct scan text = scan_counted(&section, 4);

	bytes_append(&file->kallsyms, text.at, scan_left(&text));
	bytes_free(&storage);
	kallsyms_add(file->trace, bytes_text(&file->kallsyms), 0);
}

/* Lines of "TID NAME". */
static void take_names(struct dat_file *file, struct scan lines)
{
	char *text = scan_copy(&lines);

	for (char *rest = text; rest;) {
		char *name;
		int32_t tid = tid_from(strtoll(strsep(&rest, "\n"), &name, 10));

		if (tid <= 0 || *name != ' ' || strcmp(name, " <...>") == 0)
			continue;

		struct saved_name *saved = xmalloc(sizeof(*saved));

		*saved = (struct saved_name){ comm_from(name + 1, strlen(name + 1)), INT64_MAX };
		free(map_put(&file->names, (uint64_t)tid, 0, saved));
	}
	free(text);
}

static void take_strings(struct dat_file *file, struct scan lines)
{
	ftrace_add_strings(file->decoder, (const char *)lines.at, scan_left(&lines));
}

void dat_take_part(struct dat_file *file, enum dat_option id, struct scan *scan)
{
	switch (id) {
	case DAT_HEADERS:
		take_page_header(file, scan);
		break;
	case DAT_FTRACE_FORMATS:
		ftrace_add_formats(file->decoder, scan, "ftrace");
		break;
	case DAT_EVENT_FORMATS:
		for (uint64_t count = scan_number(scan, 4); count && !scan->failed; count--)
			ftrace_add_formats(file->decoder, scan, scan_string(scan));
		break;
	case DAT_PRINTK:
		take_strings(file, scan_counted(scan, 4));
		break;
	case DAT_CMDLINES:
		take_names(file, scan_counted(scan, 8));
		break;
	default: /* the symbols, which are read when the first is needed */
		scan_counted(scan, 4);
		break;
	}
}

const char *dat_selected_clock(const struct dat_file *file, struct scan list)
{
	const char *open = memchr(list.at, '[', MIN(scan_left(&list), 256));
	const char *close =
		open ? memchr(open, ']', (size_t)((const char *)list.end - open)) : NULL;

	return close ? trace_intern(file->trace, open + 1, (size_t)(close - open - 1)) : NULL;
}

/* An option "\nBuffer: NAME\n\n" goes before those of each instance but the top one. */
static void take_stats(struct dat_file *file, const char *text)
{
	const char *instance = strstr(text, "Buffer: ");

	if (instance)
		file->stats_instance =
			trace_intern(file->trace, instance + 8, strcspn(instance + 8, "\n"));
	if (!strstr(text, "CPU: ") || file->stats.count == MAX_RINGS)
		return;
	*vector_push(&file->stats) = (struct cpu_stats){
		file->stats_instance,
		(int)MIN(number_after(text, "CPU: "), MAX_CPUS),
		number_after(text, "\noverrun:"),
		saturating_add(number_after(text, "\ndropped events:"),
			       number_after(text, "\ncommit overrun:")),
	};
}

static void take_uname(struct trace *trace, const char *text)
{
	char host[65], release[65], machine[65];

	if (sscanf(text, "Linux %64s %64s %64s", host, release, machine) != 3)
		return;
	trace->host = trace_string(trace, host);
	trace->kernel = trace_string(trace, release);
	trace->architecture = strcmp(machine, "unknown") != 0 ? trace_string(trace, machine) : NULL;
}

static void add_offset(struct dat_file *file, const char *text, int64_t unit_ns)
{
	char *end;
	int64_t offset = (int64_t)strtoull(text, &end, 0);

	if (!*end && !__builtin_mul_overflow(offset, unit_ns, &offset) &&
	    !__builtin_add_overflow(offset, file->offset_ns, &offset))
		file->offset_ns = offset;
}

void dat_take_option(struct dat_file *file, uint64_t id, struct scan value)
{
	char *text = xstrndup((const char *)value.at, MIN(scan_left(&value), 4096));

	if (id == DAT_DATE || id == DAT_OFFSET) {
		add_offset(file, text, id == DAT_DATE ? NS_PER_US : 1);
	} else if (id == DAT_CPU_STATS) {
		take_stats(file, text);
	} else if (id == DAT_CLOCK) {
		file->clock = file->clock ? file->clock : dat_selected_clock(file, value);
		file->clock_follows_rings = true;
	} else if (id == DAT_NOTES) {
		dat_take_notes(file, value);
	} else if (id == DAT_UNAME) {
		take_uname(file->trace, text);
	} else if (id == DAT_CPU_COUNT && scan_left(&value) == 4) {
		uint64_t count = scan_number(&value, 4);

		file->cpu_count = count <= MAX_CPUS ? (int)count : 0;
	} else if (id == DAT_TSC_TO_NS && scan_left(&value) == 16) {
		file->tsc_multiplier = (uint32_t)scan_number(&value, 4);
		file->tsc_shift = (uint32_t)scan_number(&value, 4);
		if (file->tsc_shift > 32)
			file->tsc_multiplier = 0;
	}
	free(text);
}

static const char *unit_of(const struct dat_file *file, const char *clock)
{
	static const char *const in_nanoseconds[] = { "local",    "global", "perf", "mono",
						      "mono_raw", "boot",   "tai" };

	for (size_t i = 0; i < ARRAY_SIZE(in_nanoseconds); i++)
		if (strcmp(clock, in_nanoseconds[i]) == 0)
			return NULL;
	return strcmp(clock, "counter") == 0 ? "ticks" : file->tsc_multiplier ? NULL : "cycles";
}

static const char *clock_of(const struct dat_file *file, const struct dat_ring *ring)
{
	return ring->clock && *ring->clock ? ring->clock : file->clock ? file->clock : "local";
}

static void find_stats(const struct dat_file *file, struct dat_ring *ring)
{
	for (size_t i = 0; i < file->stats.count; i++) {
		const struct cpu_stats *stats = &file->stats.at[i];

		if (stats->instance == ring->instance && stats->cpu == ring->cpu) {
			ring->overrun = stats->overrun;
			ring->dropped = stats->dropped;
		}
	}
}

void dat_settle_rings(struct dat_file *file)
{
	struct trace *trace = file->trace;
	const char *clock = file->rings.count ? clock_of(file, file->rings.at) : "local";
	const char *left_out = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < file->rings.count; i++) {
		struct dat_ring ring = file->rings.at[i];

		find_stats(file, &ring);
		if (strcmp(clock_of(file, &ring), clock) == 0) {
			file->rings.at[kept++] = ring;
		} else if (ring.instance != left_out) {
			left_out = ring.instance;
			log_warning("%s: instance '%s' is left out, since its clock is %s and the "
				    "first one's is %s",
				    trace->path, left_out, clock_of(file, &ring), clock);
		}
	}
	file->rings.count = kept;
	trace->cpu_count = file->cpu_count;
	trace->time_unit = unit_of(file, clock);
	trace_add_property(trace, "clock", clock);
	if (file->sections[DAT_KALLSYMS]) {
		trace->kernel_image.load = load_symbols;
		trace->kernel_image.context = file;
	}
}
