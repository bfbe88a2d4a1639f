#include "record/light/formats.h"

#include "common/format/notes.h"
#include "record/light/events.h"

struct field {
	const char *declaration;
	size_t offset, size;
};

#define FIELD(type, declaration, member)                                                           \
	{                                                                                          \
		declaration, offsetof(struct type, member) - LIGHT_PAYLOAD_START,                  \
			sizeof(((struct type *)0)->member)                                         \
	}
#define ENDS(type)                                                                                 \
	FIELD(type, "u8 local[16]", ends.local), FIELD(type, "u8 peer[16]", ends.peer),            \
		FIELD(type, "u16 local_port", ends.local_port),                                    \
		FIELD(type, "u16 peer_port", ends.peer_port), FIELD(type, "u8 role", ends.role),   \
		FIELD(type, "char path[75]", ends.path)

static const struct field common[] = {
	FIELD(light_header, "unsigned short common_type", id),
	FIELD(light_header, "unsigned char common_flags", context),
	FIELD(light_header, "unsigned char common_preempt_count", preempt_count),
	FIELD(light_header, "int common_pid", tid),
	{ 0 },
};
static const struct field stack[] = { FIELD(light_stack, "long size", size),
				      FIELD(light_stack, "unsigned long caller[24]", caller),
				      { 0 } };
static const struct field detail[] = { FIELD(light_detail, "u64 since", since),
				       FIELD(light_detail, "u64 watched_since", watched_since),
				       FIELD(light_detail, "u64 watched_until", watched_until),
				       FIELD(light_detail, "u32 shed", shed),
				       { 0 } };
static const struct field thread[] = { FIELD(light_thread, "u64 since", since),
				       FIELD(light_thread, "u32 state", state),
				       FIELD(light_thread, "u32 cpu", cpu),
				       { 0 } };
static const struct field call[] = {
	FIELD(light_call, "u64 since", since),
	FIELD(light_call, "int id", id),
	FIELD(light_call, "u16 mode", mode),
	FIELD(light_call, "u16 is_32_bit", is_32_bit),
	FIELD(light_call, "unsigned long args[6]", args),
	FIELD(light_call, "char path[256]", path),
	{ 0 },
};
static const struct field file[] = { FIELD(light_call, "int fd", id),
				     FIELD(light_call, "u16 mode", mode),
				     FIELD(light_call, "char path[256]", path),
				     { 0 } };
static const struct field request[] = {
	ENDS(light_request),
	FIELD(light_request, "u64 since", since),
	FIELD(light_request, "u64 former_until", former_until),
	FIELD(light_request, "u64 written", written),
	FIELD(light_request, "u64 retransmitted", retransmitted),
	FIELD(light_request, "u32 retransmits", retransmits),
	FIELD(light_request, "u64 until", until),
	FIELD(light_request, "u64 skaddr", skaddr),
	FIELD(light_request, "int owner", owner),
	FIELD(light_request, "u32 outcome", outcome),
	FIELD(light_request, "u32 answers", answers),
	FIELD(light_request, "u32 long_answers", long_answers),
	{ 0 },
};
static const struct field fast_requests[] = { ENDS(light_fast_requests),
					      FIELD(light_fast_requests, "u32 counts[240]", counts),
					      { 0 } };

/* By id. */
static const struct format {
	const char *system, *name;
	const struct field *fields;
	const char *print;
} formats[] = {
	{ "ftrace", "kernel_stack", stack, "\"\"" },
	{ "light", "detail", detail, "\"shed=%u since=%llu\", REC->shed, REC->since" },
	{ "light", "thread", thread, "\"state=%u since=%llu\", REC->state, REC->since" },
	{ "light", "call", call, "\"id=%d since=%llu path=%s\", REC->id, REC->since, REC->path" },
	{ "light", "request", request,
	  "\"since=%llu until=%llu role=%u outcome=%u\", REC->since, REC->until, REC->role, "
	  "REC->outcome" },
	{ "light", "overdue", request, "\"since=%llu role=%u\", REC->since, REC->role" },
	{ "light", "fast_requests", fast_requests, "\"role=%u\", REC->role" },
	{ "light", "file", file, "\"fd=%d path=%s\", REC->fd, REC->path" },
};

_Static_assert(ARRAY_SIZE(formats) == LIGHT_FILE - LIGHT_STACK + 1, "a format for each id");

static void add_fields(const struct field *fields, struct bytes *text)
{
	for (const struct field *field = fields; field->declaration; field++)
		bytes_printf(text, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n",
			     field->declaration, field->offset, field->size,
			     *field->declaration == 'i' || *field->declaration == 'l');
	bytes_puts(text, "\n");
}

void light_note_formats(struct bytes *notes)
{
	struct bytes text = { 0 };

	for (int id = LIGHT_STACK; id <= LIGHT_FILE; id++, text.size = 0) {
		const struct format *format = &formats[id - LIGHT_STACK];

		bytes_printf(&text, "name: %s\nID: %d\nformat:\n", format->name, id);
		add_fields(common, &text);
		add_fields(format->fields, &text);
		bytes_printf(&text, "print fmt: %s\n", format->print);
		note_add(notes, "format", note_text(format->system), note_text(bytes_text(&text)));
	}
	bytes_free(&text);
}
