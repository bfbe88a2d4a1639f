#include "common/trigger.h"

#include <string.h>

#include "common/units.h"

#define ANY_KEYS "comm=GLOB, tid=N, pid=N, cpu=N"
#define WRONG_KEY(kind, keys) "a trigger: the conditions of '" kind "' are " ANY_KEYS keys " and rt"

static const struct {
	const char *name, *name_key, *wrong_key;
} kinds[TRIGGER_KINDS] = {
	[TRIGGER_WAKEUP] = { "wakeup", NULL, WRONG_KEY("wakeup", "") },
	[TRIGGER_SLEEP] = { "sleep", "reason", WRONG_KEY("sleep", ", reason=GLOB, blocked") },
	[TRIGGER_IO] = { "io", "syscall", WRONG_KEY("io", ", syscall=GLOB, path=GLOB") },
	[TRIGGER_BLOCK] = { "block", "device", WRONG_KEY("block", ", device=GLOB") },
	[TRIGGER_SPAN] = { "span", "name", WRONG_KEY("span", ", name=GLOB") },
	[TRIGGER_REQUEST] = { "request", "address", WRONG_KEY("request", ", address=GLOB, out") },
	[TRIGGER_TIMER] = { "timer", NULL, WRONG_KEY("timer", "") },
};

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	return text + strspn(text, " ");
}

static const char *parse_threshold(struct trigger *trigger, char *rest)
{
	const char *kind = trimmed(strsep(&rest, ">"));

	while (trigger->kind < TRIGGER_KINDS && strcmp(kinds[trigger->kind].name, kind) != 0)
		trigger->kind++;
	if (!rest)
		return "a trigger such as 'wakeup>15ms,comm=db' (quote it for the shell)";
	if (trigger->kind == TRIGGER_KINDS)
		return "a trigger: it starts with wakeup, timer, sleep, io, block, span or request";

	bool inclusive = *rest == '=';
	const char *time = trimmed(rest + inclusive);

	/* A bare 15 would be seconds, and never fire. */
	if (!time[strspn(time, "0123456789.")] || !parse_duration(time, &trigger->least_ns))
		return "a trigger: '>' takes a time with its unit, such as 15ms";
	trigger->least_ns = saturating_add(trigger->least_ns, !inclusive);
	return NULL;
}

static const char *parse_id(const char *text, id_list *ids)
{
	int64_t value;

	if (ids->count || !parse_integer(text, &value) || value <= 0 || value > INT32_MAX)
		return "a trigger: tid and pid each take one positive number";
	*vector_push(ids) = (int32_t)value;
	return NULL;
}

static const char *parse_glob(const char *text, const char **glob)
{
	if (*glob || !*text)
		return "a trigger: each condition takes one value; give a trigger for each";
	*glob = text;
	return NULL;
}

static const char *parse_comm(const char *text, text_list *comms)
{
	enum {
		LONGEST_COMM = 15
	};

	if (strlen(text) > LONGEST_COMM && !strpbrk(text, "*["))
		return "a trigger that can fire: the kernel cuts a thread's name to 15 bytes";
	if (!comms->count)
		*vector_push(comms) = NULL;
	return parse_glob(text, comms->at);
}

static const char *parse_condition(struct trigger *trigger, char *value)
{
	const char *key = trimmed(strsep(&value, "=")), *name_key = kinds[trigger->kind].name_key;

	if (!value) {
		bool real_time = strcmp(key, "rt") == 0;
		bool blocked = trigger->kind == TRIGGER_SLEEP && strcmp(key, "blocked") == 0;
		bool outgoing = trigger->kind == TRIGGER_REQUEST && strcmp(key, "out") == 0;

		trigger->outgoing |= outgoing;
		trigger->selector.real_time |= real_time;
		trigger->blocked |= blocked;
		return real_time || blocked || outgoing ? NULL : kinds[trigger->kind].wrong_key;
	}
	value = trimmed(value);
	if (strcmp(key, "comm") == 0)
		return parse_comm(value, &trigger->selector.comms);
	if (strcmp(key, "tid") == 0)
		return parse_id(value, &trigger->selector.tids);
	if (strcmp(key, "pid") == 0)
		return parse_id(value, &trigger->selector.pids);
	if (strcmp(key, "cpu") == 0)
		return !cpuset_count(&trigger->selector.cpus) &&
				       cpuset_parse(&trigger->selector.cpus, value) &&
				       cpuset_count(&trigger->selector.cpus)
			       ? NULL
			       : "a trigger: cpu takes one number or range, such as 2-3";
	if (name_key && strcmp(key, name_key) == 0)
		return parse_glob(value, &trigger->name);
	if (trigger->kind == TRIGGER_IO && strcmp(key, "path") == 0)
		return parse_glob(value, &trigger->path);
	return kinds[trigger->kind].wrong_key;
}

const char *opt_trigger(void *field, const char *text)
{
	trigger_list *triggers = field;

	for (size_t i = 0; i < triggers->count; i++)
		if (strcmp(triggers->at[i].text, text) == 0)
			return NULL;

	struct trigger *trigger = vector_push(triggers);

	*trigger = (struct trigger){ .text = text, .storage = xstrdup(text) };

	char *rest = trigger->storage;
	const char *expected = parse_threshold(trigger, strsep(&rest, ","));

	while (rest && !expected)
		expected = parse_condition(trigger, strsep(&rest, ","));
	return expected;
}

void triggers_free(trigger_list *triggers)
{
	for (size_t i = 0; i < triggers->count; i++) {
		selector_free(&triggers->at[i].selector);
		free(triggers->at[i].storage);
	}
	free(triggers->at);
}
