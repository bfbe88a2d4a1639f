#include "record/ftrace/probes.h"

#include <errno.h>
#include <string.h>

/* Linux has had the first since 5.0. Before that, lrec has no other probes than the second's. */
static const char *definitions(void)
{
	return tracefs_file_exists(NULL, "dynamic_events") ? "dynamic_events" : "uprobe_events";
}

/* Opening the file with O_TRUNC would delete everyone's probes. */
static bool command(char *line)
{
	bool ok = tracefs_instance_file_append(NULL, definitions(), line) >= 0;

	free(line);
	return ok;
}

bool probe_add(const struct tag *tag, char kind, const char *name, const char *definition)
{
	return command(xasprintf("%c:" PROBE_GROUP_PREFIX "%s/%s %s\n", kind, tag->text, name,
				 definition));
}

/* Returns the next "GROUP/NAME" of lrec's in the list at *REST. */
static const char *next_probe(char **rest, struct tag *tag)
{
	while (*rest) {
		char *line = strsep(rest, "\n");
		const char *colon = strchr(strsep(&line, " "), ':');

		if (colon && tag_parse(colon + 1, PROBE_GROUP_PREFIX, tag))
			return colon + 1;
	}
	return NULL;
}

bool probes_remove(const struct tag *tag)
{
	char *list = tracefs_instance_file_read(NULL, definitions(), NULL), *rest = list;
	struct tag owner;
	bool removed = true;

	for (const char *probe; (probe = next_probe(&rest, &owner));)
		if (strcmp(owner.text, tag->text) == 0 && !command(xasprintf("-:%s\n", probe)) &&
		    errno != ENOENT)
			removed = false;
	free(list);
	return removed;
}

void probes_list_tags(tag_list *tags)
{
	char *list = tracefs_instance_file_read(NULL, definitions(), NULL), *rest = list;
	struct tag tag;

	while (next_probe(&rest, &tag))
		*vector_push(tags) = tag;
	free(list);
}
