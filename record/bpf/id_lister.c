#include "record/bpf/id_lister.h"

#include <errno.h>

#include "record/system/namespace.h"

static void list(void *program, struct bytes *pairs)
{
	program_iterate(program, "lrec_ids", pairs);
}

char *id_lister_open(struct program *program, struct kernel_ids *ids)
{
	if (!proc_is_own())
		return xstrdup("/proc is not that of this namespace; mount it anew, as 'unshare "
			       "--mount-proc' does");

	char *failure = program_load(program, PROGRAM_IDS);

	if (failure)
		return failure;

	uint32_t *namespace = program_memory(program, ".bss");

	if (!namespace || !program_attach(program, "lrec_ids"))
		return xasprintf("cannot attach lrec's BPF program (%s)", strerror(errno));
	*namespace = own_pid_namespace();
	ids->list = list;
	ids->context = program;
	kernel_ids_update(ids);
	return NULL;
}
