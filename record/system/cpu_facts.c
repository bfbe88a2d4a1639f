#include "record/system/cpu_facts.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "common/format/notes.h"
#include "record/system/files.h"

#define IDLE_STATE "/sys/devices/system/cpu/cpu%d/cpuidle/state%d/"

enum {
	STEAL_COLUMN = 8 /* of /proc/stat */
};

/* LINE follows "cpuN". */
static int64_t steal_in(char *line)
{
	int64_t ticks = 0;

	for (int column = 1; column <= STEAL_COLUMN; column++)
		ticks = strtoll(line, &line, 10);
	return ticks;
}

bool steal_scan(struct steal_scanner *scanner, struct bytes *notes)
{
	struct bytes file = { 0 };
	char *rest = read_file(&file, "/proc/stat"), *line;
	int64_t now_ns = monotonic_ns();
	bool counts = false;

	while ((line = strsep(&rest, "\n")) && strncmp(line, "cpu", strlen("cpu")) == 0) {
		if (!isdigit((unsigned char)line[strlen("cpu")]))
			continue;

		size_t cpu = strtoul(line + strlen("cpu"), &line, 10) % MAX_CPUS;
		int64_t ticks = steal_in(line);

		while (scanner->ticks.count <= cpu)
			*vector_push(&scanner->ticks) = -1;
		if (scanner->ticks.at[cpu] >= 0 && ticks > scanner->ticks.at[cpu])
			note_add(notes, "steal", note_int(scanner->read_ns), note_int(now_ns),
				 note_int((int64_t)cpu),
				 note_int((ticks - scanner->ticks.at[cpu]) *
					  (NS_PER_S / sysconf(_SC_CLK_TCK))));
		scanner->ticks.at[cpu] = ticks;
		counts |= ticks > 0;
	}
	scanner->read_ns = now_ns;
	bytes_free(&file);
	return counts;
}

void steal_scanner_free(struct steal_scanner *scanner)
{
	free(scanner->ticks.at);
}

/* Only x86 says so if there is none. */
static void note_hypervisor(struct bytes *notes)
{
	struct steal_scanner scanner = { 0 };
	bool counts_steal = steal_scan(&scanner, notes), is_present = counts_steal;

#if defined(__x86_64__) || defined(__i386__)
	unsigned eax, ebx, ecx = 0, edx;
	bool is_known = __get_cpuid(1, &eax, &ebx, &ecx, &edx);

	is_present |= ecx >> 31;
#else
	bool is_known = counts_steal;
#endif
	if (is_known)
		note_add(notes, "hypervisor", note_int(is_present), note_int(counts_steal));
	steal_scanner_free(&scanner);
}

void note_cpu_facts(int cpu, struct bytes *notes)
{
	struct bytes name = { 0 }, latency = { 0 };

	note_hypervisor(notes);
	for (int state = 0; read_file(&name, IDLE_STATE "name", cpu, state) &&
			    read_file(&latency, IDLE_STATE "latency", cpu, state);
	     state++) {
		name.size = strcspn(bytes_text(&name), "\n");
		note_add(notes, "idle_state", note_int(state), note_text(bytes_text(&name)),
			 note_int(strtoll(bytes_text(&latency), NULL, 10) * NS_PER_US));
	}
	bytes_free(&name);
	bytes_free(&latency);
}
