#include "analyze/commands/diff/comparison.h"

void comparison_init(struct comparison *comparison, const char *before, const char *after)
{
	char *title = xasprintf("%s \u2192 %s", before, after);

	*comparison = (struct comparison){ 0 };
	trace_init(&comparison->both, "");
	comparison->both.path = trace_string(&comparison->both, title);
	comparison->traces[BEFORE].path = trace_string(&comparison->both, before);
	comparison->traces[AFTER].path = trace_string(&comparison->both, after);
	free(title);
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->subjects.count; i++)
		free(comparison->subjects.at[i]->causes.at);
	for (enum side side = BEFORE; side < SIDES; side++)
		free(comparison->traces[side].remarks.at);
	free(comparison->subjects.at);
	map_clear(&comparison->by_name, free);
	trace_free(&comparison->both);
}

struct subject *comparison_subject(struct comparison *comparison, const char *name)
{
	const char *interned = trace_string(&comparison->both, name);
	struct subject *subject = map_get(&comparison->by_name, (uintptr_t)interned, 0);

	if (!subject) {
		subject = *vector_push(&comparison->subjects) = xcalloc(1, sizeof(*subject));
		subject->name = interned;
		map_put(&comparison->by_name, (uintptr_t)interned, 0, subject);
	}
	return subject;
}

struct cause_times *subject_cause(struct subject *subject, const char *interned_name)
{
	for (size_t i = 0; i < subject->causes.count; i++)
		if (subject->causes.at[i].name == interned_name)
			return &subject->causes.at[i];

	struct cause_times *cause = vector_push(&subject->causes);

	cause->name = interned_name;
	return cause;
}
