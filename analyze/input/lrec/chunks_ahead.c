#include "analyze/input/lrec/chunks_ahead.h"

enum {
	/* All streams end their chunks at about the same time, and this spreads out the work. */
	MOST_LOADED_AHEAD = 64,
	MOST_DECODED_PAYLOADS = 1 << 17, /* of all streams together */
};

struct job {
	bool is_requested;
	struct chunk_entry entry;
	struct loaded_chunk *chunk; /* once loaded; NULL if the chunk is damaged */
};

struct tools {
	struct unpacker *unpacker;
	struct bytes body;
	struct decoded_chunk scratch; /* for the references and payloads of raw chunks */
};

struct loader {
	const struct input_recording
		*recording; /* its files do not change while there are two threads */
	struct read_ahead *ahead;
	struct tools tools[READ_AHEAD_THREADS];
	size_t streams;
	struct job jobs[];
};

/* Chunks that were used again would each grow to the size of the busiest moment. */
void loaded_chunk_free(struct loaded_chunk *chunk)
{
	if (!chunk)
		return;
	decoded_chunk_free(&chunk->content);
	free(chunk->locators.at);
	free(chunk->events.at);
	free(chunk);
}

static void swap_references(struct decoded_chunk *a, struct decoded_chunk *b)
{
	struct decoded_chunk old = *a;

	a->refs = b->refs;
	a->payloads = b->payloads;
	b->refs = old.refs;
	b->payloads = old.payloads;
}

static bool should_stay_raw(const struct input_recording *recording,
			    const struct decoded_chunk *content)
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

static bool unpack(const struct input_recording *recording, struct tools *tools,
		   const struct chunk_entry *entry, struct loaded_chunk *chunk)
{
	struct decoded_chunk *content = &chunk->content;
	uint64_t bits = 0;

	if (!tools->unpacker)
		tools->unpacker = unpacker_new();
	swap_references(content, &tools->scratch);
	if (!recording_read_body(recording, recording->files.at[entry->file].name, entry,
				 &tools->body) ||
	    !unpack_events(tools->unpacker, tools->body.data, tools->body.size,
			   (uint64_t)entry->count, entry->start_ns, content))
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

static void load(void *context, size_t stream, size_t thread)
{
	struct loader *loader = context;
	struct job *job = &loader->jobs[stream];
	struct loaded_chunk *chunk = xcalloc(1, sizeof(*chunk));

	if (unpack(loader->recording, &loader->tools[thread], &job->entry, chunk))
		job->chunk = chunk;
	else
		loaded_chunk_free(chunk);
}

struct loader *loader_new(const struct input_recording *recording)
{
	size_t streams = recording->streams.count;
	struct loader *loader = xcalloc(1, sizeof(*loader) + streams * sizeof(*loader->jobs));

	loader->recording = recording;
	loader->streams = streams;
	loader->ahead =
		read_ahead_new(&(struct load_spec){ loader, streams, MOST_LOADED_AHEAD, load });
	return loader;
}

struct read_ahead *loader_read_ahead(const struct loader *loader)
{
	return loader->ahead;
}

void loader_expect(struct loader *loader, size_t stream, const struct chunk_entry *entry)
{
	struct job *job = &loader->jobs[stream];

	if (job->is_requested && job->entry.file == entry->file &&
	    job->entry.offset == entry->offset)
		return;
	read_ahead_cancel(loader->ahead, stream);
	loaded_chunk_free(job->chunk);
	*job = (struct job){ true, *entry, NULL };
	read_ahead_request(loader->ahead, stream, entry->start_ns);
}

struct loaded_chunk *loader_take(struct loader *loader, size_t stream,
				 const struct chunk_entry *entry)
{
	loader_expect(loader, stream, entry);
	read_ahead_wait(loader->ahead, stream);

	struct loaded_chunk *chunk = loader->jobs[stream].chunk;

	loader->jobs[stream] = (struct job){ 0 };
	return chunk;
}

void loader_free(struct loader *loader)
{
	read_ahead_free(loader->ahead);
	for (size_t i = 0; i < loader->streams; i++)
		loaded_chunk_free(loader->jobs[i].chunk);
	for (size_t i = 0; i < ARRAY_SIZE(loader->tools); i++) {
		unpacker_free(loader->tools[i].unpacker);
		bytes_free(&loader->tools[i].body);
		decoded_chunk_free(&loader->tools[i].scratch);
	}
	free(loader);
}
