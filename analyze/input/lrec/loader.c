#include "analyze/input/lrec/loader.h"

#include <pthread.h>
#include <sched.h>

enum {
	/* Working ahead doubles the memory of each stream, and a thread takes time to start. */
	MOST_STREAMS = 64,
	FEWEST_EVENTS = 100000,
};

enum job_state {
	JOB_NONE,
	JOB_QUEUED,
	JOB_RUNNING, /* the helper thread owns it */
	JOB_DONE,
};

struct job {
	enum job_state state;
	struct piece piece;
	struct decoded_chunk chunk;
	bool intact;
};

struct tools {
	struct unpacker *unpacker;
	struct bytes body;
};

struct loader {
	const struct recording *recording; /* its files do not change while there is a helper */
	struct tools own, helpers;
	bool has_helper;
	pthread_t helper;
	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	bool stopping;
	struct job jobs[MOST_STREAMS];
};

static bool load(const struct recording *recording, struct tools *tools, const struct piece *piece,
		 struct decoded_chunk *chunk)
{
	uint64_t bits = 0;

	if (!recording_read_body(recording, recording->files.at[piece->file].name, piece,
				 &tools->body) ||
	    !unpack_events(tools->unpacker, tools->body.data, tools->body.size,
			   (uint64_t)piece->count, piece->start_ns, chunk))
		return false;
	for (size_t i = 0; i < chunk->times.count; i++)
		bits |= (uint64_t)chunk->times.at[i];
	return bits < (uint64_t)MAX_TIME_NS;
}

static struct job *earliest_queued(struct loader *loader)
{
	struct job *earliest = NULL;

	for (struct job *job = loader->jobs; job < loader->jobs + MOST_STREAMS; job++)
		if (job->state == JOB_QUEUED &&
		    (!earliest || job->piece.start_ns < earliest->piece.start_ns))
			earliest = job;
	return earliest;
}

static void *help(void *context)
{
	struct loader *loader = context;

	pthread_mutex_lock(&loader->lock);
	while (!loader->stopping) {
		struct job *job = earliest_queued(loader);

		if (!job) {
			pthread_cond_wait(&loader->changed, &loader->lock);
			continue;
		}
		job->state = JOB_RUNNING;
		pthread_mutex_unlock(&loader->lock);
		job->intact = load(loader->recording, &loader->helpers, &job->piece, &job->chunk);
		pthread_mutex_lock(&loader->lock);
		job->state = JOB_DONE;
		pthread_cond_signal(&loader->changed);
	}
	pthread_mutex_unlock(&loader->lock);
	return NULL;
}

/* Left to itself, the scheduler wakes the helper on the reader's own CPU, where it gains nothing.
 */
static bool start_helper(struct loader *loader)
{
	pthread_attr_t attributes;
	cpu_set_t others;
	int here = sched_getcpu();

	if (here < 0 || sched_getaffinity(0, sizeof(others), &others) < 0 || CPU_COUNT(&others) < 2)
		return false;
	CPU_CLR((size_t)here, &others);
	loader->helpers.unpacker = unpacker_new();
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);

	bool started = pthread_create(&loader->helper, &attributes, help, loader) == 0;

	pthread_attr_destroy(&attributes);
	return started;
}

struct loader *loader_new(const struct recording *recording)
{
	struct loader *loader = xcalloc(1, sizeof(*loader));

	loader->recording = recording;
	loader->own.unpacker = unpacker_new();
	pthread_mutex_init(&loader->lock, NULL);
	pthread_cond_init(&loader->changed, NULL);
	loader->has_helper = !recording->following && recording->streams.count <= MOST_STREAMS &&
			     recording->trace->events >= FEWEST_EVENTS && start_helper(loader);
	return loader;
}

static void free_tools(struct tools *tools)
{
	unpacker_free(tools->unpacker);
	bytes_free(&tools->body);
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	pthread_mutex_lock(&loader->lock);
	loader->stopping = true;
	pthread_cond_signal(&loader->changed);
	pthread_mutex_unlock(&loader->lock);
	if (loader->has_helper)
		pthread_join(loader->helper, NULL);
	for (size_t i = 0; i < MOST_STREAMS; i++)
		decoded_chunk_free(&loader->jobs[i].chunk);
	free_tools(&loader->own);
	free_tools(&loader->helpers);
	free(loader);
}

bool loader_take(struct loader *loader, size_t stream, const struct piece *piece,
		 const struct piece *next, struct decoded_chunk *chunk)
{
	if (!loader->has_helper)
		return load(loader->recording, &loader->own, piece, chunk);

	struct job *job = &loader->jobs[stream];

	pthread_mutex_lock(&loader->lock);
	while (job->state == JOB_RUNNING)
		pthread_cond_wait(&loader->changed, &loader->lock);

	bool ready = job->state == JOB_DONE && job->intact && job->piece.file == piece->file &&
		     job->piece.offset == piece->offset;

	if (ready) {
		struct decoded_chunk used = *chunk;

		*chunk = job->chunk;
		job->chunk = used;
	}
	job->state = next ? JOB_QUEUED : JOB_NONE;
	job->piece = next ? *next : *piece;
	pthread_cond_signal(&loader->changed);
	pthread_mutex_unlock(&loader->lock);
	return ready || load(loader->recording, &loader->own, piece, chunk);
}
