/* The input for Perfetto's protobuf traces. */
#include "analyze/input/input.h"

#include "analyze/input/perfetto/decoder.h"

struct reader {
	struct perfetto_file file;
	struct perfetto_decoder *decoder;
	struct block_merge *merge;
};

static ssize_t read_events(void *context, struct timed_event *events, size_t capacity)
{
	struct reader *self = context;
	ssize_t count = block_merge_read(self->merge, events, capacity);

	perfetto_complete(self->decoder, events, (size_t)MAX(count, 0));
	return count;
}

static void close_file(void *context)
{
	struct reader *self = context;

	block_merge_free(self->merge);
	perfetto_decoder_free(self->decoder);
	block_index_free(&self->file.index);
	map_clear(&self->file.kernel_symbols, NULL);
	map_clear(&self->file.descriptors, NULL);
	obstack_free(&self->file.storage, NULL);
	free(self);
}

static void *open_file(struct input_file *input, struct trace *trace,
		       const struct input_request *request)
{
	(void)request;
	if (!input_file_make_seekable(input))
		return NULL;

	struct reader *self = xcalloc(1, sizeof(*self));

	trace->complete &= !input->cut_short;
	self->file.trace = trace;
	self->file.index.path = trace->path;
	obstack_init(&self->file.storage);
	if (!perfetto_survey(&self->file, input)) {
		close_file(self);
		return NULL;
	}
	self->decoder = perfetto_decoder_new(&self->file);
	self->merge = block_merge_new(&self->file.index, perfetto_decode_block, self->decoder);
	return self;
}

/* Text that starts with an empty line starts as a packet does. */
static bool is_text(const struct bytes *head)
{
	for (size_t i = 0; i < head->size; i++)
		if (head->data[i] < '\t')
			return false;
	return true;
}

/*
 * It has no signature, and any protobuf may start with its first field, so the packets must tell.
 */
static bool probe(const struct input_file *input)
{
	const uint8_t *at = input->head.data;
	size_t left = input->head.size, header;
	struct obstack storage;
	bool found = false;
	uint64_t length;

	obstack_init(&storage);
	while (!found && (header = packet_header(at, left, &length))) {
		/* One that is too long to look at is compressed, or holds events. */
		if (length > left - header) {
			found = at == input->head.data && left > header + 2 &&
				(memcmp(at + header, "\x92\x03", 2) == 0 ||
				 memcmp(at + header, "\xaa\x08", 2) == 0 ||
				 (length > INPUT_HEAD_SIZE / 2 && memchr(at, '\0', left) &&
				  at[header] == '\n'));
			break;
		}

		const Pf__Packet *packet = packet_unpack(at + header, (size_t)length, &storage);

		if (!packet)
			break;
		found = packet->has_sequence || packet->has_deflated || packet->has_zstd ||
			(packet->bundle && packet->bundle->has_cpu);
		at += header + length;
		left -= header + (size_t)length;
	}
	obstack_free(&storage, NULL);
	return found && !is_text(&input->head);
}

static double progress(const void *context)
{
	return block_merge_progress(((const struct reader *)context)->merge);
}

const struct input perfetto_input = {
	.name = "perfetto",
	.probe = probe,
	.open = open_file,
	.read = read_events,
	.progress = progress,
	.close = close_file,
};
