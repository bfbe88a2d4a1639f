/* HotSpot stopped its threads for something other than a collection. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/causes/vm_operation.h"

static bool claim(void *walker, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	if (segment->parent < 0 ||
	    (segment->type != &segment_running && segment->type != &segment_unfollowed))
		return false;

	struct vm_operation operation = vm_operation_of(walker, path, segment);

	blame->culprit = segment->thread;
	return *operation.name && !operation.collects;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	bytes_printf(&out->verdict, "safepoint: it was paused for %s, by ",
		     vm_operation_noted(finding->verdict).name);
	describe_thread(&finding->verdict->culprit, &out->verdict);
	bytes_puts(&out->next_step, "find what asks the JVM for that, such as jcmd, an agent or a "
				    "monitor; -Xlog:safepoint lists each time");
}

const struct cause cause_safepoint = {
	.name = "safepoint",
	.doing = "paused at a safepoint",
	.is_imposed = true,
	.title = "Safepoint",
	.meaning = "The JVM paused all its threads, and not to collect garbage.",
	.is_process_wide = true,
	.claim = claim,
	.refine = vm_operation_note,
	.describe = describe,
};
