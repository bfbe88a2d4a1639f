#include "record/flight/latency_counts.h"

enum field {
	LABEL = 1,
	TOTAL,
	FIRST_COUNT,
};

static struct labelled_counts *counts_for(counts_list *list, const char *label)
{
	for (size_t i = 0; i < list->count; i++)
		if (i == MAX_LABELS - 1 || strcmp(list->at[i].label, label) == 0)
			return &list->at[i];

	char *copy = xstrdup(list->count == MAX_LABELS - 1 ? "other" : label);
	struct labelled_counts *added = vector_push(list);

	*added = (struct labelled_counts){ .label = copy };
	return added;
}

void counts_add(counts_list *list, const struct note *note)
{
	struct labelled_counts *sums = counts_for(list, note->field[LABEL]);

	sums->total_ns = saturating_add(sums->total_ns, MAX(note_number(note, TOTAL), 0));
	for (size_t i = 0; i < REQUEST_BUCKETS; i++)
		sums->counts[i] =
			saturating_add(sums->counts[i], MAX(note_number(note, FIRST_COUNT + i), 0));
}

void counts_free(counts_list *list)
{
	while (list->count)
		free(list->at[--list->count].label);
	free(list->at);
}
