#include "record/system/kernel_ids.h"

#include "common/format/notes.h"

#define FIELD(index) (1U << (index))

/* The notes of docs/format.md that hold ids of the recorder's own finding. */
static const struct note_ids {
	const char *kind;
	unsigned fields;
	bool keeps_local_id; /* in a note of its own */
} notes_with_ids[] = {
	{ "recorder", FIELD(1), false },
	{ "target", FIELD(0), true },
	{ "task", FIELD(0) | FIELD(1), false },
	{ "process", FIELD(0) | FIELD(1), true },
	{ "fd", FIELD(0), false },
	{ "32_bit", FIELD(0), false },
	{ "socket", FIELD(0), false },
	{ "queued", FIELD(0), false },
	{ "listen_drops", FIELD(0), false },
	{ "file_lock", FIELD(0), false },
	{ "futex_owner", FIELD(0) | FIELD(2), false },
	{ "affinity", FIELD(0), false },
	{ "target_end", FIELD(1), false },
	{ "own", FIELD(0), false },
};

struct kernel_ids *kernel_ids_new(void)
{
	struct kernel_ids *ids = xmalloc(sizeof(*ids));

	*ids = (struct kernel_ids){ .lock = PTHREAD_MUTEX_INITIALIZER };
	return ids;
}

void kernel_ids_free(struct kernel_ids *ids)
{
	if (!ids)
		return;
	map_clear(&ids->by_kernel, NULL);
	map_clear(&ids->by_local, free);
	free(ids);
}

static void forget(struct kernel_ids *ids, struct id_pair *pair)
{
	if (!pair)
		return;
	map_remove(&ids->by_local, (uint32_t)pair->local, 0);
	map_remove(&ids->by_kernel, (uint32_t)pair->kernel, 0);
	free(pair);
}

void kernel_ids_add(struct kernel_ids *ids, struct id_pair pair)
{
	struct id_pair *kept = xmalloc(sizeof(*kept));

	*kept = pair;
	pthread_mutex_lock(&ids->lock);
	forget(ids, map_get(&ids->by_local, (uint32_t)pair.local, 0));
	forget(ids, map_get(&ids->by_kernel, (uint32_t)pair.kernel, 0));
	map_put(&ids->by_local, (uint32_t)pair.local, 0, kept);
	map_put(&ids->by_kernel, (uint32_t)pair.kernel, 0, kept);
	pthread_mutex_unlock(&ids->lock);
}

void kernel_ids_update(struct kernel_ids *ids)
{
	struct bytes pairs = { 0 };
	struct id_pair pair;

	if (ids && ids->list)
		ids->list(ids->context, &pairs);
	for (size_t at = 0; at + sizeof(pair) <= pairs.size; at += sizeof(pair)) {
		memcpy(&pair, pairs.data + at, sizeof(pair));
		kernel_ids_add(ids, pair);
	}
	bytes_free(&pairs);
}

static int32_t other_id(struct kernel_ids *ids, int32_t id, bool is_local)
{
	if (!ids)
		return id;
	pthread_mutex_lock(&ids->lock);

	const struct id_pair *pair =
		map_get(is_local ? &ids->by_local : &ids->by_kernel, (uint32_t)id, 0);
	int32_t other = !pair ? 0 : is_local ? pair->kernel : pair->local;

	pthread_mutex_unlock(&ids->lock);
	return other;
}

int32_t kernel_id_of(struct kernel_ids *ids, int32_t local)
{
	return other_id(ids, local, true);
}

static void translate_list(struct kernel_ids *ids, id_list *list, bool is_local)
{
	size_t kept = 0;

	kernel_ids_update(ids);
	for (size_t i = 0; i < list->count; i++)
		if ((list->at[kept] = other_id(ids, list->at[i], is_local)))
			kept++;
	list->count = kept;
}

void ids_to_kernel(struct kernel_ids *ids, id_list *list)
{
	translate_list(ids, list, true);
}

void ids_to_local(struct kernel_ids *ids, id_list *list)
{
	translate_list(ids, list, false);
}

static const struct note_ids *ids_in(const char *line)
{
	size_t length = strcspn(line, "\t");

	for (const struct note_ids *at = notes_with_ids;
	     at < notes_with_ids + ARRAY_SIZE(notes_with_ids); at++)
		if (strlen(at->kind) == length && memcmp(at->kind, line, length) == 0)
			return at;
	return NULL;
}

/* A note is about its first id. Another that is unknown, such as a parent's outside, becomes 0. */
static void translate_note(struct kernel_ids *ids, const struct note_ids *layout, char *line,
			   struct bytes *out)
{
	struct id_pair subject = { 0 };
	size_t start = out->size;

	bytes_puts(out, strsep(&line, "\t"));
	for (unsigned fields = layout->fields; line; fields >>= 1) {
		const char *field = strsep(&line, "\t");

		if (!(fields & 1)) {
			bytes_printf(out, "\t%s", field);
			continue;
		}

		int32_t local = (int32_t)strtol(field, NULL, 10), kernel = kernel_id_of(ids, local);

		if (!subject.kernel && !kernel) {
			out->size = start;
			return;
		}
		if (!subject.kernel)
			subject = (struct id_pair){ local, kernel };
		bytes_printf(out, "\t%d", kernel);
	}
	bytes_puts(out, "\n");
	if (layout->keeps_local_id)
		note_add(out, "local_pid", note_int(subject.kernel), note_int(subject.local));
}

void notes_to_kernel_ids(struct kernel_ids *ids, const struct bytes *notes, struct bytes *out)
{
	if (!ids || !notes->size) {
		bytes_append(out, notes->data, notes->size);
		return;
	}

	char *text = xstrndup((const char *)notes->data, notes->size);
	bool is_up_to_date = false;

	for (char *rest = text; rest && *rest;) {
		char *line = strsep(&rest, "\n");
		const struct note_ids *layout = ids_in(line);

		if (layout && !is_up_to_date)
			kernel_ids_update(ids);
		is_up_to_date |= layout != NULL;
		if (layout)
			translate_note(ids, layout, line, out);
		else
			bytes_printf(out, "%s\n", line);
	}
	free(text);
}
