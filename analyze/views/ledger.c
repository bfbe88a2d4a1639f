#include "analyze/views/ledger.h"

struct entry {
	struct task *task; /* a copy of our own, once the model's is gone */
	bool owns_task;
	int64_t sums[];
};

struct ledger {
	struct ledger_spec spec;
	struct table *table;
	size_t slot;
	void *nobody;
	VECTOR(struct entry *) entries;
};

static void **home_of(struct ledger *ledger, struct task *task)
{
	return task ? &task->slots[ledger->slot] : &ledger->nobody;
}

void *ledger_sums(struct ledger *ledger, struct task *task)
{
	void **home = home_of(ledger, task);
	struct entry *entry = *home;

	if (unlikely(!entry)) {
		*home = entry = xcalloc(1, sizeof(*entry) + ledger->spec.size);
		entry->task = task;
		*vector_push(&ledger->entries) = entry;
	}
	return entry->sums;
}

void *ledger_find(struct ledger *ledger, struct task *task)
{
	struct entry *entry = *home_of(ledger, task);

	return entry ? entry->sums : NULL;
}

static void retire(void *self, struct task *task)
{
	struct entry *entry = *home_of(self, task);

	if (!entry)
		return;
	entry->task = xmalloc(sizeof(*task));
	*entry->task = *task;
	entry->owns_task = true;
}

static void report(void *self)
{
	const struct ledger *ledger = self;

	for (size_t i = 0; i < ledger->entries.count; i++) {
		const struct entry *entry = ledger->entries.at[i];
		struct cell cells[MAX_COLUMNS];

		if (ledger->spec.describe(ledger->spec.context, entry->task, entry->sums, cells))
			table_add(ledger->table, cells);
	}
}

static void reset(void *self)
{
	struct ledger *ledger = self;

	while (ledger->entries.count) {
		struct entry *entry = ledger->entries.at[--ledger->entries.count];

		if (entry->owns_task)
			free(entry->task);
		else
			*home_of(ledger, entry->task) = NULL;
		free(entry);
	}
}

static void free_ledger(void *self)
{
	struct ledger *ledger = self;

	reset(ledger);
	free(ledger->entries.at);
	free(ledger);
}

struct ledger *ledger_new(struct run *run, const struct ledger_spec *spec)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	ledger->spec = *spec;
	ledger->table = report_table(run->report, &spec->table);
	ledger->slot = model_claim_slot(run->model);
	model_observe(run->model, &(struct observer){ .self = ledger, .retire = retire });
	run_add_reporter(run, (struct reporter){ ledger, report, reset, free_ledger });
	return ledger;
}
