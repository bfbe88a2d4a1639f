#include "analyze/input/lrec/loader.h"

#include <pthread.h>

enum {
	/* All streams end their chunks at about the same time, and this spreads out the work. */
	MOST_LOADED_AHEAD = 64,
	MOST_DECODED_PAYLOADS = 1 << 17, /* of all streams together */
};

enum job_state {
	JOB_NONE,
	JOB_EXPECTED,
	JOB_RUNNING,
	JOB_DONE,
};

struct job {
	enum job_state state;
	struct piece piece;
	struct loaded_chunk *chunk; /* once done; NULL if the piece is damaged */
};

struct tools {
	struct unpacker *unpacker;
	struct bytes body;
	struct decoded_chunk scratch; /* for the references and payloads of raw chunks */
};

struct loader {
	const struct recording *recording; /* its files do not change while there is a guest */
	struct tools tools[2];             /* by whether they are the guest's */
	pthread_mutex_t lock;              /* guards what follows */
	pthread_cond_t job_done;
	struct loaded_chunk *spare;
	size_t loaded_ahead;
	size_t streams;
	struct job jobs[];
};

struct loader *loader_new(const struct recording *recording)
{
	size_t streams = recording->streams.count;
	struct loader *loader = xcalloc(1, sizeof(*loader) + streams * sizeof(*loader->jobs));

	loader->recording = recording;
	loader->streams = streams;
	pthread_mutex_init(&loader->lock, NULL);
	pthread_cond_init(&loader->job_done, NULL);
	return loader;
}

/* The lock is held. */
static void put_aside(struct loader *loader, struct loaded_chunk *chunk)
{
	if (!chunk)
		return;
	chunk->next = loader->spare;
	loader->spare = chunk;
}

static void swap_references(struct decoded_chunk *a, struct decoded_chunk *b)
{
	struct decoded_chunk old = *a;

	a->refs = b->refs;
	a->payloads = b->payloads;
	b->refs = old.refs;
	b->payloads = old.payloads;
}

static bool should_stay_raw(const struct recording *recording, const struct decoded_chunk *content)
{
	size_t payloads = content->payloads.count;
	uint32_t sizes = 0;

	if (recording->following || (payloads * 2 <= content->times.count &&
				     payloads * recording->streams.count <= MOST_DECODED_PAYLOADS))
		return false;
	for (size_t i = 0; i < payloads; i++)
		sizes |= content->payloads.at[i].size;
	return sizes < 1U << LOCATOR_SIZE_BITS;
}

static void make_locators(struct loaded_chunk *chunk)
{
	const struct decoded_chunk *content = &chunk->content;

	vector_renew(&chunk->locators, content->refs.count);
	for (size_t i = 0; i < content->refs.count; i++) {
		const struct payload *payload = &content->payloads.at[content->refs.at[i]];

		chunk->locators.at[i] =
			locator_of((size_t)(payload->data - content->table.data), payload->size);
	}
}

static bool unpack(const struct recording *recording, struct tools *tools,
		   const struct piece *piece, struct loaded_chunk *chunk)
{
	struct decoded_chunk *content = &chunk->content;
	uint64_t bits = 0;

	if (!tools->unpacker)
		tools->unpacker = unpacker_new();
	swap_references(content, &tools->scratch);
	if (!recording_read_body(recording, recording->files.at[piece->file].name, piece,
				 &tools->body) ||
	    !unpack_events(tools->unpacker, tools->body.data, tools->body.size,
			   (uint64_t)piece->count, piece->start_ns, content))
		return false;
	for (size_t i = 0; i < content->times.count; i++)
		bits |= (uint64_t)content->times.at[i];
	chunk->is_raw = should_stay_raw(recording, content);
	if (chunk->is_raw) {
		make_locators(chunk);
		swap_references(content, &tools->scratch);
	}
	return bits < (uint64_t)MAX_TIME_NS;
}

/* This and the next three are called with the lock held. It is let go while a piece is unpacked. */
static void run_job(struct loader *loader, struct job *job, bool is_guest)
{
	struct loaded_chunk *chunk = loader->spare ? loader->spare : xcalloc(1, sizeof(*chunk));

	loader->spare = chunk->next;
	loader->loaded_ahead++;
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&loader->lock);

	bool intact = unpack(loader->recording, &loader->tools[is_guest], &job->piece, chunk);

	pthread_mutex_lock(&loader->lock);
	job->state = JOB_DONE;
	job->chunk = intact ? chunk : NULL;
	put_aside(loader, intact ? NULL : chunk);
	pthread_cond_signal(&loader->job_done);
}

static bool run_earliest_job(struct loader *loader, bool is_guest)
{
	struct job *earliest = NULL;

	if (loader->loaded_ahead >= MOST_LOADED_AHEAD)
		return false;
	for (struct job *job = loader->jobs; job < loader->jobs + loader->streams; job++)
		if (job->state == JOB_EXPECTED &&
		    (!earliest || job->piece.start_ns < earliest->piece.start_ns))
			earliest = job;
	if (earliest)
		run_job(loader, earliest, is_guest);
	return earliest;
}

/* Ends the job, and returns what it has loaded. */
static struct loaded_chunk *collect(struct loader *loader, struct job *job)
{
	while (job->state == JOB_RUNNING)
		if (!run_earliest_job(loader, false))
			pthread_cond_wait(&loader->job_done, &loader->lock);

	struct loaded_chunk *chunk = job->chunk;

	loader->loaded_ahead -= job->state == JOB_DONE;
	job->state = JOB_NONE;
	job->chunk = NULL;
	return chunk;
}

static void expect(struct loader *loader, struct job *job, const struct piece *piece)
{
	if (job->state != JOB_NONE && job->piece.file == piece->file &&
	    job->piece.offset == piece->offset)
		return;
	put_aside(loader, collect(loader, job));
	job->state = JOB_EXPECTED;
	job->piece = *piece;
}

void loader_expect(struct loader *loader, size_t stream, const struct piece *piece)
{
	pthread_mutex_lock(&loader->lock);
	expect(loader, &loader->jobs[stream], piece);
	pthread_mutex_unlock(&loader->lock);
}

struct loaded_chunk *loader_take(struct loader *loader, size_t stream, const struct piece *piece)
{
	struct job *job = &loader->jobs[stream];

	pthread_mutex_lock(&loader->lock);
	expect(loader, job, piece);
	if (job->state == JOB_EXPECTED)
		run_job(loader, job, false);

	struct loaded_chunk *chunk = collect(loader, job);

	pthread_mutex_unlock(&loader->lock);
	return chunk;
}

void loader_give_back(struct loader *loader, struct loaded_chunk *chunk)
{
	if (!chunk)
		return;
	pthread_mutex_lock(&loader->lock);
	put_aside(loader, chunk);
	pthread_mutex_unlock(&loader->lock);
}

bool loader_work_ahead(struct loader *loader, bool is_guest)
{
	pthread_mutex_lock(&loader->lock);

	bool worked = run_earliest_job(loader, is_guest);

	pthread_mutex_unlock(&loader->lock);
	return worked;
}

void loader_free(struct loader *loader)
{
	for (size_t i = 0; i < loader->streams; i++)
		put_aside(loader, loader->jobs[i].chunk);
	while (loader->spare) {
		struct loaded_chunk *chunk = loader->spare;

		loader->spare = chunk->next;
		decoded_chunk_free(&chunk->content);
		free(chunk->locators.at);
		free(chunk->events.at);
		free(chunk);
	}
	for (size_t i = 0; i < ARRAY_SIZE(loader->tools); i++) {
		unpacker_free(loader->tools[i].unpacker);
		bytes_free(&loader->tools[i].body);
		decoded_chunk_free(&loader->tools[i].scratch);
	}
	free(loader);
}
