#include "record/unwind/vm_processes.h"

#define FIRST_RETRY_NS (10 * NS_PER_MS)

enum {
	MOST_MEMORY = 24 << 20
};

struct vm_host {
	struct vm_process process;
	int64_t retry_ns, retry_after_ns, used_ns;
};

static struct vm_plan *slot_of(const struct vm_processes *processes, int32_t pid, int32_t holder)
{
	for (uint32_t i = 0; processes->plans && i < VM_PLAN_PROBES; i++)
		if (processes->plans[((uint32_t)pid + i) % VM_PLANS].pid == holder)
			return &processes->plans[((uint32_t)pid + i) % VM_PLANS];
	return NULL;
}

static bool is_same(const struct vm_plan *a, const struct vm_plan *b)
{
	return memcmp((const char *)a, (const char *)b, sizeof(*a)) == 0;
}

/* A plan that is half written gives witnesses that do not hold, and nothing worse. */
static void publish(const struct vm_processes *processes, const struct vm_plan *plan)
{
	struct vm_plan *slot = slot_of(processes, plan->pid, plan->pid);

	slot = slot ? slot : slot_of(processes, plan->pid, 0);
	if (!slot && processes->plans)
		slot = &processes->plans[(uint32_t)plan->pid % VM_PLANS];
	if (slot && !is_same(slot, plan))
		memcpy(slot, plan, sizeof(*plan));
}

static struct vm_host *host_of(const struct vm_processes *processes,
			       const struct address_space *space)
{
	return map_get(&processes->by_space, (uint64_t)space->pid, (uint64_t)space->since_ns);
}

/* False if MAPPING lies apart from the rest of its file, as V8 maps its built-in code again. */
static bool find_bias(const struct mapping *mapping, const struct binary *binary, uint64_t *bias)
{
	/* The first page may be another segment's too. */
	uint64_t middle = (mapping->end - mapping->start) / 2;
	char magic[SELFMAG];

	*bias = mapping->start + middle - binary_address(binary, mapping->offset + middle);
	return target_read(magic, SELFMAG, *bias + binary_address(binary, 0)) &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* A machine that is starting is tried again, at ever longer intervals. */
void vm_processes_meet(struct vm_processes *processes, const struct address_space *space,
		       const struct mapping *mapping, const struct binary *binary)
{
	struct vm_host *host = host_of(processes, space);
	uint64_t bias;

	if (!host) {
		host = xmalloc(sizeof(*host));
		*host = (struct vm_host){ { .plan.pid = space->pid, .vm = binary->vm },
					  .retry_after_ns = FIRST_RETRY_NS };
		map_put(&processes->by_space, (uint64_t)space->pid, (uint64_t)space->since_ns,
			host);
	}
	if (host->process.plan.kind || host->process.vm != binary->vm ||
	    monotonic_ns() < host->retry_ns)
		return;
	if (!find_bias(mapping, binary, &bias))
		return;
	if (binary->vm->understand(&host->process, &binary->exports, bias))
		publish(processes, &host->process.plan);
	host->retry_ns = monotonic_ns() + host->retry_after_ns;
	host->retry_after_ns += host->retry_after_ns / 2;
}

static bool is_understood(const struct vm_host *host)
{
	return host && host->process.plan.kind;
}

struct vm_process *vm_processes_find(struct vm_processes *processes, struct binaries *binaries,
				     const struct address_space *space, int64_t now_ns)
{
	struct vm_host *host = host_of(processes, space);

	target_choose(space->pid);
	for (size_t i = 0; !is_understood(host) && i < space->mappings.count; i++) {
		struct mapping *mapping = &space->mappings.at[i];
		const struct binary *binary =
			mapping->file && !mapping->is_data && vm_may_be_in(mapping->file->path)
				? binaries_find(binaries, space->pid, mapping, now_ns)
				: NULL;

		if (binary && binary->vm) {
			vm_processes_meet(processes, space, mapping, binary);
			host = host_of(processes, space);
		}
	}
	if (!is_understood(host))
		return NULL;
	if (host->process.memory > MOST_MEMORY)
		vm_forget(&host->process);
	if (!space->until_ns)
		publish(processes, &host->process.plan);
	host->used_ns = now_ns;
	return &host->process;
}

static bool is_among(const struct address_spaces *spaces, const struct map_slot *slot)
{
	const struct address_space *space = map_get(&spaces->by_pid, slot->a, 0);

	while (space && (uint64_t)space->since_ns != slot->b)
		space = space->earlier;
	return space;
}

static void drop(const struct vm_processes *processes, struct vm_host *host)
{
	const struct vm_plan *plan = &host->process.plan;
	struct vm_plan *slot = slot_of(processes, plan->pid, plan->pid);

	/* The process may have run another program since. */
	if (slot && is_same(slot, plan))
		slot->pid = 0;
	vm_process_free(&host->process);
	free(host);
}

void vm_processes_expire(struct vm_processes *processes, const struct address_spaces *spaces,
			 int64_t before_ns)
{
	struct map old = processes->by_space;
	size_t memory = 0;

	processes->by_space = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct vm_host *host = old.slots[i].value;

		if (host && !is_among(spaces, &old.slots[i])) {
			drop(processes, host);
		} else if (host) {
			if (host->used_ns < before_ns ||
			    memory + host->process.memory > MOST_MEMORY)
				vm_forget(&host->process);
			memory += host->process.memory;
			map_put(&processes->by_space, old.slots[i].a, old.slots[i].b, host);
		}
	}
	map_clear(&old, NULL);
}
