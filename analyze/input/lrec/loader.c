#include "analyze/input/lrec/loader.h"

#include <pthread.h>

enum {
	/* All streams end their chunks at about the same time, and this spreads out the work. */
	MOST_LOADED_AHEAD = 64,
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

static bool unpack(const struct recording *recording, struct tools *tools,
		   const struct piece *piece, struct decoded_chunk *chunk)
{
	uint64_t bits = 0;

	if (!tools->unpacker)
		tools->unpacker = unpacker_new();
	if (!recording_read_body(recording, recording->files.at[piece->file].name, piece,
				 &tools->body) ||
	    !unpack_events(tools->unpacker, tools->body.data, tools->body.size,
			   (uint64_t)piece->count, piece->start_ns, chunk))
		return false;
	for (size_t i = 0; i < chunk->times.count; i++)
		bits |= (uint64_t)chunk->times.at[i];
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

	bool intact =
		unpack(loader->recording, &loader->tools[is_guest], &job->piece, &chunk->content);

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
		free(chunk->events.at);
		free(chunk);
	}
	for (size_t i = 0; i < ARRAY_SIZE(loader->tools); i++) {
		unpacker_free(loader->tools[i].unpacker);
		bytes_free(&loader->tools[i].body);
	}
	free(loader);
}
