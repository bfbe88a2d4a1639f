#include "analyze/file/decompress.h"

#define ZLIB_CONST
#include <errno.h>
#include <iconv.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "analyze/file/chrome_json.h"
#include "common/log.h"
#include "common/mem.h"

enum {
	BUFFER_SIZE = 128 << 10,
	LOOKAHEAD = 32, /* a step has this much input, unless the end is near */
	WINDOW_LOG_LIMIT = 28,
	BANNER_LIMIT = 4096,
	UTF16_SAMPLE = 32,
};

enum step {
	STEP_MORE,
	STEP_WHOLE, /* the data may end here */
	STEP_DONE,  /* whatever follows is not part of it */
	STEP_DAMAGED,
	STEP_TOO_LARGE,
	STEP_NO_TRACE,
};

struct decompressor {
	const char *path, *name;
	enum step (*step)(struct decompressor *self);
	enum step state;
	byte_reader *read_more;
	void *context;
	bool drained, cut_short;
	struct bytes input, output;
	const uint8_t *in, *in_end;
	uint8_t *out, *out_end, *unread;

	z_stream zlib;
	lzma_stream xz;
	ZSTD_DCtx *zstd;
	iconv_t utf16;
	bool big_endian;
	enum json_place json_place;
	bool is_chrome_trace;
	size_t carriage_returns; /* that adb put before each line feed */
};

static size_t available(const struct decompressor *self)
{
	return (size_t)(self->in_end - self->in);
}

static size_t room(const struct decompressor *self)
{
	return (size_t)(self->out_end - self->out);
}

static bool comes_next(const struct decompressor *self, const char *magic, size_t size)
{
	return available(self) >= size && memcmp(self->in, magic, size) == 0;
}

static bool at_gzip(const struct decompressor *self)
{
	return comes_next(self, "\x1f\x8b\x08", 3);
}

/* pzstd starts with a skippable frame. */
static bool at_zstd(const struct decompressor *self)
{
	uint32_t magic = available(self) >= 4 ? load_le32(self->in) : 0;

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* Android Studio joins several dumps of `atrace -z`. Passes over the line that starts one. */
static bool take_atrace_banner(struct decompressor *self)
{
	static const char start[] = "\nTRACE:\n\x78";
	const char *wanted = start + !comes_next(self, "\n", 1);

	if (!comes_next(self, wanted, strlen(wanted)))
		return false;
	self->in += strlen(wanted) - 1;
	return true;
}

static enum step step_zlib(struct decompressor *self)
{
	z_stream *stream = &self->zlib;

	/* A gzip file may have several members. */
	if (self->state == STEP_WHOLE &&
	    (!(at_gzip(self) || take_atrace_banner(self)) || inflateReset(stream) != Z_OK))
		return STEP_DONE;
	stream->next_in = self->in;
	stream->avail_in = (uInt)available(self);
	stream->next_out = self->out;
	stream->avail_out = (uInt)room(self);

	int result = inflate(stream, Z_NO_FLUSH);

	self->in = stream->next_in;
	self->out = stream->next_out;
	if (result == Z_STREAM_END)
		return STEP_WHOLE;
	return result == Z_OK || result == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static enum step step_zstd(struct decompressor *self)
{
	if (self->state == STEP_WHOLE && !at_zstd(self))
		return STEP_DONE;

	ZSTD_inBuffer in = { self->in, available(self), 0 };
	ZSTD_outBuffer out = { self->out, room(self), 0 };
	size_t result = ZSTD_decompressStream(self->zstd, &out, &in);

	self->in += in.pos;
	self->out += out.pos;
	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return STEP_TOO_LARGE;
	return ZSTD_isError(result) ? STEP_DAMAGED : result ? STEP_MORE : STEP_WHOLE;
}

static enum step step_xz(struct decompressor *self)
{
	lzma_stream *stream = &self->xz;

	stream->next_in = self->in;
	stream->avail_in = available(self);
	stream->next_out = self->out;
	stream->avail_out = room(self);

	lzma_ret result = lzma_code(stream, self->drained ? LZMA_FINISH : LZMA_RUN);

	self->in = stream->next_in;
	self->out = stream->next_out;
	if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR)
		return STEP_TOO_LARGE;
	if (result == LZMA_STREAM_END)
		return STEP_DONE;
	return result == LZMA_OK || result == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static uint32_t utf16_unit(const uint8_t *at, bool big_endian)
{
	return (uint32_t)at[big_endian] | (uint32_t)at[!big_endian] << 8;
}

static enum step step_utf16(struct decompressor *self)
{
	size_t in_left = available(self), out_left = room(self);
	char *in = (char *)self->in, *out = (char *)self->out;
	bool is_unpaired =
		iconv(self->utf16, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;

	self->in = (const uint8_t *)in;
	self->out = (uint8_t *)out;
	/* Half of a surrogate pair must not cost the trace. It becomes invalid UTF-8 in turn. */
	if (is_unpaired && room(self) >= 3) {
		uint32_t unit = utf16_unit(self->in, self->big_endian);

		self->in += 2;
		*self->out++ = 0xed;
		*self->out++ = (uint8_t)(0x80 | (unit >> 6 & 0x3f));
		*self->out++ = (uint8_t)(0x80 | (unit & 0x3f));
	}
	return available(self) ? STEP_MORE : STEP_WHOLE;
}

/* An old `adb shell` runs through a terminal, which rewrites line feeds even in binary data. */
static enum step step_terminal(struct decompressor *self)
{
	size_t extra = self->carriage_returns;

	while (available(self) > (self->drained ? 0 : extra) && room(self)) {
		if (comes_next(self, &"\r\r\n"[2 - extra], extra + 1))
			self->in += extra;
		*self->out++ = *self->in++;
	}
	return STEP_WHOLE;
}

static enum step step_json(struct decompressor *self)
{
	self->is_chrome_trace =
		self->is_chrome_trace || has_chrome_events(self->in, available(self));
	self->json_place = chrome_json_take(self->json_place, &self->in, self->in_end, &self->out,
					    self->out_end);
	if (self->json_place < JSON_IN_TEXT && self->drained && available(self) < LOOKAHEAD)
		return STEP_NO_TRACE;
	return self->json_place == JSON_PAST_TEXT ? STEP_DONE : STEP_MORE;
}

static bool start_json(struct decompressor *self)
{
	self->name = "JSON";
	self->step = step_json;
	return is_json(self->in, available(self));
}

static bool start_zlib(struct decompressor *self, const char *name)
{
	self->name = name;
	self->step = step_zlib;
	return inflateInit2(&self->zlib, MAX_WBITS + 32) == Z_OK; /* either kind of header */
}

static bool start_zstd(struct decompressor *self)
{
	self->name = "zstd";
	self->step = step_zstd;
	self->zstd = ZSTD_createDCtx();
	return self->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax,
								  WINDOW_LOG_LIMIT));
}

static bool start_xz(struct decompressor *self)
{
	self->name = "xz";
	self->step = step_xz;
	return lzma_stream_decoder(&self->xz, 1 << WINDOW_LOG_LIMIT, LZMA_CONCATENATED) == LZMA_OK;
}

/* With or without a byte order mark, a trace starts with mostly ASCII. */
static bool start_utf16(struct decompressor *self, bool big_endian)
{
	size_t units = MIN(available(self) / 2, UTF16_SAMPLE), ascii = 0;

	for (size_t i = 0; i < units; i++) {
		uint32_t code = utf16_unit(self->in + 2 * i, big_endian);

		if (code < '\t')
			return false;
		ascii += code < 0x7f || code == 0xfeff;
	}
	if (ascii <= units / 2)
		return false;
	self->utf16 = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
	if (self->utf16 == (iconv_t)-1)
		return false;
	self->name = "UTF-16";
	self->step = step_utf16;
	self->big_endian = big_endian;
	return true;
}

/* `atrace -z` writes a banner, "TRACE:" on a line, and a zlib stream. */
static bool start_atrace(struct decompressor *self)
{
	const uint8_t *at = memmem(self->in, MIN(available(self), BANNER_LIMIT), "TRACE:", 6);

	if (!at || memchr(self->in, 0, (size_t)(at - self->in)))
		return false;
	for (at += 6; at < self->in_end && *at == '\r' && self->carriage_returns < 2; at++)
		self->carriage_returns++;
	if (self->in_end - at < 3 || at[0] != '\n' || at[1] != 0x78 || (at[1] << 8 | at[2]) % 31)
		return false;
	if (self->carriage_returns) {
		self->name = "adb";
		self->step = step_terminal;
		return true;
	}
	self->in = at + 1;
	return start_zlib(self, "zlib");
}

static bool start(struct decompressor *self)
{
	if (at_gzip(self))
		return start_zlib(self, "gzip");
	if (at_zstd(self))
		return start_zstd(self);
	if (comes_next(self, "\3757zXZ", 6))
		return start_xz(self);
	return start_utf16(self, false) || start_utf16(self, true) || start_json(self) ||
	       start_atrace(self);
}

struct decompressor *decompressor_new(const char *path, const struct bytes *head,
				      byte_reader *read_more, void *context)
{
	struct decompressor *self = xmalloc(sizeof(*self));

	*self = (struct decompressor){ .path = path, .read_more = read_more, .context = context };
	self->in = bytes_extend(&self->input, MAX(head->size, BUFFER_SIZE));
	self->in_end = mempcpy(self->input.data, head->data, head->size);
	if (!start(self)) {
		decompressor_free(self);
		return NULL;
	}
	self->out = self->unread = bytes_extend(&self->output, BUFFER_SIZE);
	self->out_end = self->out + BUFFER_SIZE;
	return self;
}

void decompressor_free(struct decompressor *self)
{
	inflateEnd(&self->zlib);
	lzma_end(&self->xz);
	ZSTD_freeDCtx(self->zstd);
	if (self->step == step_utf16)
		iconv_close(self->utf16);
	bytes_free(&self->input);
	bytes_free(&self->output);
	free(self);
}

static bool refill(struct decompressor *self)
{
	size_t kept = available(self), wanted = self->input.size - kept;

	memmove(self->input.data, self->in, kept);

	ssize_t got = self->read_more(self->context, self->input.data + kept, wanted);

	self->in = self->input.data;
	self->in_end = self->in + kept + MAX(got, 0);
	self->drained = got < (ssize_t)wanted;
	return got >= 0;
}

/* Takes a step into the emptied output buffer. */
static bool advance(struct decompressor *self)
{
	if (available(self) < LOOKAHEAD && !self->drained && !refill(self))
		return false;

	const uint8_t *before = self->in;

	self->out = self->unread = self->output.data;
	self->state = self->step(self);
	if (self->state == STEP_DAMAGED)
		return fail("%s: its %s data is damaged. Copy the file again, in binary mode.",
			    self->path, self->name);
	if (self->state == STEP_NO_TRACE && !self->is_chrome_trace)
		return fail("%s is JSON, not a trace. Name the trace that it was made from.",
			    self->path);
	if (self->state == STEP_NO_TRACE)
		return fail(
			"%s is a JSON trace in Chrome's format, without kernel events. Record with "
			"system tracing on, or with Perfetto.",
			self->path);
	if (self->state == STEP_TOO_LARGE)
		return fail("%s needs more than %d MiB of memory to unpack. Unpack it first: %s -d",
			    self->path, 1 << (WINDOW_LOG_LIMIT - 20),
			    self->zstd ? "zstd --long=31" : "xz");
	if (self->drained && self->in == before && self->out == self->unread) {
		self->cut_short = self->state == STEP_MORE;
		self->state = STEP_DONE;
	}
	return true;
}

ssize_t decompressor_read(void *context, uint8_t *buffer, size_t size)
{
	struct decompressor *self = context;
	size_t done = 0;

	for (;;) {
		size_t part = MIN(size - done, (size_t)(self->out - self->unread));

		memcpy(buffer + done, self->unread, part);
		self->unread += part;
		done += part;
		if (done == size || self->state == STEP_DONE)
			return (ssize_t)done;
		if (!advance(self))
			return -1;
	}
}

bool decompressor_was_cut_short(const struct decompressor *self)
{
	return self->cut_short;
}

bool decompress_whole(const uint8_t *packed, size_t size, size_t limit, struct bytes *out)
{
	struct decompressor self = { .in = packed, .in_end = packed + size, .drained = true };
	bool moves = size && (at_zstd(&self) ? start_zstd(&self) : start_zlib(&self, "zlib"));

	for (out->size = 0; moves && self.state == STEP_MORE && out->size < limit;) {
		self.out = bytes_extend(out, BUFFER_SIZE);
		self.out_end = self.out + BUFFER_SIZE;
		self.state = self.step(&self);
		out->size -= room(&self);
		moves = !room(&self);
	}
	inflateEnd(&self.zlib);
	ZSTD_freeDCtx(self.zstd);
	return self.state == STEP_WHOLE;
}
