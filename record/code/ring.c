#include "record/code/ring.h"

#include <ctype.h>
#include <errno.h>

#include "common/format/notes.h"
#include "record/bpf/output.h"
#include "record/system/files.h"
#include "record/unwind/stack_copy.h"
#include "record/write/stream.h"

enum {
	LOOKS_QUEUE = 2 << 20,
	LOOKS_AT_ONCE = 4096,
};

struct code_ring {
	struct output_ring output;
	struct channel channel;
	struct cpu_budget *budget;
	struct bytes text;
	int64_t unanswered_ns; /* no job that is under way is older */
	int64_t sent_ns;       /* when the latest was passed on */
	/* Its descriptor is -1 in most rings. The next of its payloads waits for its time here. */
	struct channel looks;
	struct job look;
	struct bytes look_text;
};

static void pass_on(struct code_ring *self, const uint8_t *body, uint32_t size)
{
	struct job job = { .kind = JOB_UNWIND };

	memcpy(&job.time_ns, body + offsetof(struct thread_state, time_ns), sizeof(job.time_ns));
	if (!channel_is_waiting(&self->channel))
		self->unanswered_ns = job.time_ns;
	self->sent_ns = monotonic_ns();
	if (!channel_send(&self->channel, job, body, MIN(size, sizeof(struct stack_copy))))
		output_ring_lose(&self->output, 1);
}

static void store_looks(struct code_ring *self, struct stream *stream, int64_t until_ns)
{
	for (int count = 0; self->looks.fd >= 0 && count < LOOKS_AT_ONCE; count++) {
		if (!self->look_text.size &&
		    !channel_take(&self->looks, &self->look, &self->look_text))
			return;
		self->look.time_ns = MIN(self->look.time_ns, monotonic_ns());
		if (self->look.time_ns > until_ns)
			return;
		if (self->look_text.size)
			stream_add(stream, self->look.time_ns, self->look_text.data,
				   (uint32_t)self->look_text.size);
		self->look_text.size = 0;
	}
}

/* One that comes after the stream has moved on would get a wrong time. */
static void store_answers(struct code_ring *self, struct stream *stream, int64_t deadline_ns)
{
	uint64_t answered = self->channel.answered;
	struct job job;

	while (channel_receive(&self->channel, deadline_ns, &job, &self->text)) {
		bool is_late = job.time_ns < stream->last_ns - SHORTEST_WAIT_NS;

		output_ring_lose(&self->output,
				 job.sequence - answered - 1 + (is_late || !self->text.size));
		answered = job.sequence;
		self->unanswered_ns = job.time_ns;
		store_looks(self, stream, job.time_ns);
		if (!is_late && self->text.size)
			stream_add(stream, job.time_ns, self->text.data, (uint32_t)self->text.size);
	}
}

static void store_left_out(struct code_ring *self, struct stream *stream)
{
	uint64_t count = __atomic_exchange_n(&self->budget->left_out, 0, __ATOMIC_RELAXED);
	uint64_t longest_ns =
		__atomic_exchange_n(&self->budget->longest_left_out_ns, 0, __ATOMIC_RELAXED);

	if (!count)
		return;
	self->text.size = 0;
	note_add(&self->text, "left_out", note_int((int64_t)count), note_int((int64_t)longest_ns));
	stream_add(stream, stream->last_ns, self->text.data, (uint32_t)self->text.size);
}

/* Only the last drain waits for the unwinder. */
static int64_t drain(struct ring *ring, struct stream *stream, int64_t now_ns)
{
	struct code_ring *self = (struct code_ring *)ring;
	size_t unread = perf_ring_unread(&self->output.perf);
	uint32_t size;

	for (const uint8_t *record; (record = output_ring_next(&self->output, &size));)
		pass_on(self, record, size);
	store_answers(self, stream, now_ns == INT64_MAX ? self->sent_ns + UNWINDER_PATIENCE_NS : 0);
	if (self->budget)
		store_left_out(self, stream);

	uint64_t lost = output_ring_take_loss(&self->output, now_ns);

	if (lost)
		stream_gap(stream, lost, stream->last_ns);
	stream->withheld_ns = channel_is_waiting(&self->channel)
				      ? MAX(self->unanswered_ns, now_ns - UNWINDER_PATIENCE_NS)
				      : INT64_MAX;
	store_looks(self, stream, MIN(stream->withheld_ns, now_ns - COMMIT_SLACK_NS));
	return (int64_t)unread;
}

static uint64_t final_loss(struct ring *ring)
{
	const struct channel *channel = &((struct code_ring *)ring)->channel;

	return channel->sent - channel->answered;
}

/* The kernel's frames follow a payload's first line. Every line ends in a newline. */
static uint8_t scan_chunk(const struct ring *ring, const struct encoder *chunk,
			  address_list *addresses)
{
	static const char kind[] = "\nkernel\t";
	const size_t length = strlen(kind);

	(void)ring;
	for (uint32_t i = 0, size; i < encoder_payload_count(chunk); i++) {
		const char *payload = (const char *)encoder_payload(chunk, i, &size);
		const char *end = payload + size;
		char *next;

		for (const char *at = memchr(payload, '\n', size);
		     at + length < end && memcmp(at, kind, length) == 0 &&
		     isxdigit((unsigned char)at[length]);
		     at = next)
			*vector_push(addresses) = strtoull(at + length, &next, 16);
	}
	return 0;
}

static void close_ring(struct ring *ring)
{
	struct code_ring *self = (struct code_ring *)ring;

	perf_ring_close(&self->output.perf);
	close_fd(&self->channel.fd);
	close_fd(&self->looks.fd);
	bytes_free(&self->look_text);
	bytes_free(&self->text);
	free(self);
}

static const struct ring_ops ops = { drain, final_loss, scan_chunk, close_ring, output_ring_level };

struct ring *code_ring_open(struct program *program, struct unwinder *unwinder, const char *name,
			    int cpu, size_t size, struct cpu_budget *budget)
{
	struct code_ring *self = xcalloc(1, sizeof(*self));

	self->budget = budget;
	self->channel.fd = self->looks.fd = -1;
	if (output_ring_open(&self->output, &ops, program, name, cpu, size) &&
	    output_ring_add_urgent(&self->output, program) &&
	    unwinder_add_channel(unwinder, &self->channel, ARGUMENT_SOCKET, 2 * size))
		return &self->output.ring;

	int error = errno;

	close_ring(&self->output.ring);
	errno = error;
	return NULL;
}

bool code_ring_add_looks(struct ring *ring, struct unwinder *unwinder)
{
	return unwinder_add_channel(unwinder, &((struct code_ring *)ring)->looks,
				    ARGUMENT_GOROUTINES, LOOKS_QUEUE);
}
