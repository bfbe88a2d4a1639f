#include "record/write/notes_writer.h"

#include <time.h>

#include "common/format/notes.h"
#include "common/log.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)

enum {
	MOST_WAITING_ADDRESSES = 1 << 17,
	NOTES_PER_CHUNK = 1 << 20, /* bytes */
};

struct work {
	struct bytes notes, last_notes;
	address_list addresses;
	bool repeat_symbols, closing;
};

struct notes_writer {
	pthread_t thread;
	struct control *control;
	struct kernel_ids *ids;

	pthread_mutex_t lock; /* held only to add to `waiting` or to take it */
	pthread_cond_t has_work;
	struct work waiting;
	bool working;

	/* The thread's own. */
	struct sink *sink;
	struct kallsyms *symbols;
	int error;
};

static void write_chunk(struct notes_writer *notes_writer, const struct bytes *notes,
			enum data_class kind)
{
	struct size_limit *size_limit = &notes_writer->control->size_limit;
	struct bytes chunk = { 0 };

	notes_pack(notes, CHUNK_NOTES, &chunk);

	bool fits = size_limit_reserve(size_limit, chunk.size, kind);

	if (fits)
		notes_writer->error = notes_writer->sink->write(notes_writer->sink, &chunk);
	if (!fits || notes_writer->error || size_limit_is_near(size_limit))
		control_request_stop(notes_writer->control);
	bytes_free(&chunk);
}

static void write_notes(struct notes_writer *notes_writer, const struct bytes *notes,
			enum data_class kind)
{
	for (size_t done = 0; done < notes->size && !notes_writer->error;) {
		struct bytes part = { .data = notes->data + done,
				      .size = MIN(notes->size - done, NOTES_PER_CHUNK) };

		while (part.data[part.size - 1] != '\n')
			part.size++;
		write_chunk(notes_writer, &part, kind);
		done += part.size;
	}
}

static bool is_empty(const struct work *work)
{
	return !work->notes.size && !work->addresses.count && !work->repeat_symbols &&
	       !work->closing;
}

/* Notes can be rare, so a file that was deleted or has failed would not show by itself. */
static void check_file(struct notes_writer *notes_writer)
{
	if (!notes_writer->error)
		notes_writer->error =
			notes_writer->sink->write(notes_writer->sink, &(struct bytes){ 0 });
	if (notes_writer->error)
		control_request_stop(notes_writer->control);
}

/* It is empty if nothing came for a while. */
static struct work take_work(struct notes_writer *notes_writer)
{
	const struct work *waiting = &notes_writer->waiting;
	int64_t due_ns = monotonic_ns() + CHECK_EVERY_NS;
	struct timespec due = { (time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S) };

	pthread_mutex_lock(&notes_writer->lock);
	notes_writer->working = false;
	for (int late = 0; !late && is_empty(waiting);)
		late = pthread_cond_timedwait(&notes_writer->has_work, &notes_writer->lock, &due);

	struct work work = *waiting;

	notes_writer->waiting = (struct work){ 0 };
	notes_writer->working = true;
	pthread_mutex_unlock(&notes_writer->lock);
	return work;
}

static void *run(void *argument)
{
	struct notes_writer *notes_writer = argument;
	struct work work;

	pthread_setname_np(pthread_self(), "lrec-notes");
	do {
		work = take_work(notes_writer);
		check_file(notes_writer);
		write_notes(notes_writer, &work.notes, DATA_NOTES);
		work.notes.size = 0;
		if (work.repeat_symbols)
			kallsyms_repeat(notes_writer->symbols, &work.notes);
		kallsyms_note(notes_writer->symbols, work.addresses.at, work.addresses.count,
			      &work.notes);
		write_notes(notes_writer, &work.notes, DATA_NOTES);
		write_notes(notes_writer, &work.last_notes, DATA_CLOSING);
		bytes_free(&work.notes);
		bytes_free(&work.last_notes);
		free(work.addresses.at);
	} while (!work.closing);
	return NULL;
}

static void notes_writer_free(struct notes_writer *notes_writer)
{
	kallsyms_free(notes_writer->symbols);
	free(notes_writer);
}

struct notes_writer *notes_writer_start(struct sink *sink, struct control *control,
					const char *proc, struct kernel_ids *ids)
{
	struct notes_writer *notes_writer = xmalloc(sizeof(*notes_writer));
	pthread_condattr_t monotonic;

	*notes_writer = (struct notes_writer){ .control = control,
					       .ids = ids,
					       .lock = PTHREAD_MUTEX_INITIALIZER,
					       .sink = sink,
					       .symbols = kallsyms_new(proc) };
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&notes_writer->has_work, &monotonic);
	pthread_condattr_destroy(&monotonic);

	int error = pthread_create(&notes_writer->thread, NULL, run, notes_writer);

	if (!error)
		return notes_writer;
	log_error("cannot start a thread: %s", strerror(error));
	notes_writer_free(notes_writer);
	return NULL;
}

static void wake_and_unlock(struct notes_writer *notes_writer)
{
	pthread_cond_signal(&notes_writer->has_work);
	pthread_mutex_unlock(&notes_writer->lock);
}

void notes_writer_add(struct notes_writer *notes_writer, const struct bytes *notes)
{
	struct bytes translated = { 0 };

	if (notes_writer->ids) {
		notes_to_kernel_ids(notes_writer->ids, notes, &translated);
		notes = &translated;
	}
	pthread_mutex_lock(&notes_writer->lock);
	bytes_append(&notes_writer->waiting.notes, notes->data, notes->size);
	wake_and_unlock(notes_writer);
	bytes_free(&translated);
}

bool notes_writer_keeps_up(struct notes_writer *notes_writer)
{
	pthread_mutex_lock(&notes_writer->lock);

	bool keeps_up = notes_writer->waiting.notes.size < NOTES_PER_CHUNK;

	pthread_mutex_unlock(&notes_writer->lock);
	return keeps_up;
}

bool notes_writer_is_idle(struct notes_writer *notes_writer)
{
	pthread_mutex_lock(&notes_writer->lock);

	bool idle = !notes_writer->working && is_empty(&notes_writer->waiting);

	pthread_mutex_unlock(&notes_writer->lock);
	return idle;
}

void notes_writer_repeat_symbols(struct notes_writer *notes_writer)
{
	pthread_mutex_lock(&notes_writer->lock);
	notes_writer->waiting.repeat_symbols = true;
	wake_and_unlock(notes_writer);
}

bool notes_writer_want_symbols(struct notes_writer *notes_writer, const address_list *addresses)
{
	pthread_mutex_lock(&notes_writer->lock);

	bool has_room = notes_writer->waiting.addresses.count < MOST_WAITING_ADDRESSES;

	for (size_t i = 0; has_room && i < addresses->count; i++)
		*vector_push(&notes_writer->waiting.addresses) = addresses->at[i];
	wake_and_unlock(notes_writer);
	return has_room;
}

void notes_writer_close(struct notes_writer *notes_writer, const struct bytes *last_notes)
{
	pthread_mutex_lock(&notes_writer->lock);
	bytes_append(&notes_writer->waiting.last_notes, last_notes->data, last_notes->size);
	notes_writer->waiting.closing = true;
	wake_and_unlock(notes_writer);
}

bool notes_writer_join(struct notes_writer *notes_writer, int *error)
{
	if (!control_join(notes_writer->control, notes_writer->thread))
		return false;
	*error = notes_writer->error;
	notes_writer_free(notes_writer);
	return true;
}
