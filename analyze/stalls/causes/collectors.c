/* The threads of garbage collectors, by their names. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/causes/vm_operation.h"

/* Of HotSpot, OpenJ9, ART, .NET and Mono. The kernel keeps 15 bytes of a name. */
static const char *const prefixes[] = {
	SAFEPOINT_THREAD, "GC Thread#",  "GC task thread", "ParGC Thread",   "G1 Conc#",
	"G1 Main Marker", "ZDriver",     "ZWorker",        "XDriver",        "XWorker",
	"Shenandoah",     "GC Worker",   "GC Slave",       "HeapTaskDaemon", ".NET Server GC",
	".NET BGC",       "SGen worker",
};

bool is_collector(const struct thread_snapshot *thread)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (*thread->comm.text == *prefixes[i] &&
		    strncmp(thread->comm.text, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}
