#include "common/prio.h"

#include <string.h>
#include <strings.h>

struct short_text format_prio(int prio, const char *gap)
{
	struct short_text result = { "deadline" };

	if (prio > MAX_RT_PRIO)
		snprintf(result.text, sizeof(result.text), "nice%s%d", gap, prio - NICE_0_PRIO);
	else if (prio != DEADLINE_PRIO)
		snprintf(result.text, sizeof(result.text), "RT%s%d", gap, MAX_RT_PRIO - prio);
	return result;
}

static bool take_word(char **text, const char *word)
{
	bool has_it = strncasecmp(*text, word, strlen(word)) == 0;

	if (has_it)
		*text += strlen(word) + strspn(*text + strlen(word), " ");
	return has_it;
}

/* *HIGHEST and *LOWEST are the kernel's. */
static bool parse_item(char *text, int64_t *highest, int64_t *lowest)
{
	int64_t first, last;

	if (strcasecmp(text, "deadline") == 0) {
		*highest = *lowest = DEADLINE_PRIO;
		return true;
	}
	if (take_word(&text, "nice")) {
		if (!parse_integer(text, &first) || first < -20 || first > 19)
			return false;
		*highest = *lowest = NICE_0_PRIO + first;
		return true;
	}
	take_word(&text, "RT");

	const char *from = strsep(&text, "-");

	if (!parse_integer(from, &first) || !parse_integer(text ? text : from, &last) ||
	    first < 1 || first > last || last > MAX_RT_PRIO)
		return false;
	*highest = MAX_RT_PRIO - last;
	*lowest = MAX_RT_PRIO - first;
	return true;
}

const char *opt_prios(void *field, const char *text)
{
	struct prio_set *set = field;
	char *list = xstrdup(text), *rest = list;
	bool ok = true;

	set->is_given = true;
	for (int64_t prio, lowest; rest && (ok = parse_item(strsep(&rest, ","), &prio, &lowest));)
		while (prio <= lowest)
			set->has[prio++ - DEADLINE_PRIO] = true;
	free(list);
	return ok ? NULL
		  : "a list of priorities as chrt and nice give them: 80, 50-99, nice5, deadline";
}
