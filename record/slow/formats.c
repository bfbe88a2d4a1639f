#include "record/slow/formats.h"

#include "common/format/notes.h"
#include "record/slow/events.h"

struct field {
	const char *declaration;
	size_t offset, size;
};

#define FIELD(type, declaration, member)                                                           \
	{                                                                                          \
		declaration, offsetof(struct type, member) - SLOW_PAYLOAD_START,                   \
			sizeof(((struct type *)0)->member)                                         \
	}
#define ENDS(type)                                                                                 \
	FIELD(type, "u8 local[16]", ends.local), FIELD(type, "u8 peer[16]", ends.peer),            \
		FIELD(type, "u16 local_port", ends.local_port),                                    \
		FIELD(type, "u16 peer_port", ends.peer_port), FIELD(type, "u8 role", ends.role),   \
		FIELD(type, "u8 is_guessed", ends.is_guessed),                                     \
		FIELD(type, "char path[74]", ends.path)

static const struct field common[] = {
	FIELD(slow_header, "unsigned short common_type", id),
	FIELD(slow_header, "unsigned char common_flags", context),
	FIELD(slow_header, "unsigned char common_preempt_count", preempt_count),
	FIELD(slow_header, "int common_pid", tid),
	{ 0 },
};
static const struct field stack[] = { FIELD(slow_stack, "long size", size),
				      FIELD(slow_stack, "unsigned long caller[24]", caller),
				      { 0 } };
static const struct field softirq[] = { FIELD(slow_irq, "long vec", number), { 0 } };
static const struct field hardirq[] = { FIELD(slow_irq, "long irq", number),
					FIELD(slow_irq, "char name[24]", name),
					{ 0 } };
static const struct field timer_wake[] = {
	FIELD(slow_timer, "long softexpires", softexpires),
	FIELD(slow_timer, "long expires", expires),
	FIELD(slow_timer, "long now", now),
	FIELD(slow_timer, "long pid", pid),
	{ 0 },
};
static const struct field call_entry[] = {
	FIELD(slow_call_entry, "u64 since", since),
	FIELD(slow_call_entry, "int id", id),
	FIELD(slow_call_entry, "u16 mode", mode),
	FIELD(slow_call_entry, "u16 is_32_bit", is_32_bit),
	FIELD(slow_call_entry, "unsigned long args[6]", args),
	FIELD(slow_call_entry, "char path[256]", path),
	{ 0 },
};
static const struct field call_exit[] = { FIELD(slow_call_exit, "long ret", ret),
					  FIELD(slow_call_exit, "u64 is_inferred", is_inferred),
					  { 0 } };
static const struct field request[] = {
	ENDS(slow_request),
	FIELD(slow_request, "u64 since", since),
	FIELD(slow_request, "u64 until", until),
	FIELD(slow_request, "u64 retransmitted", retransmitted),
	FIELD(slow_request, "u32 polls", polls),
	FIELD(slow_request, "u32 reads", reads),
	FIELD(slow_request, "u32 answers", answers),
	FIELD(slow_request, "u32 long_answers", long_answers),
	FIELD(slow_request, "u32 retransmits", retransmits),
	FIELD(slow_request, "int sender", sender),
	FIELD(slow_request, "u32 outcome", outcome),
	FIELD(slow_request, "u32 drained", drained),
	{ 0 },
};
static const struct field fast_requests[] = { ENDS(slow_fast_requests),
					      FIELD(slow_fast_requests, "u32 counts[240]", counts),
					      { 0 } };
static const struct field work[] = {
	ENDS(slow_work),
	FIELD(slow_work, "u64 since", since),
	FIELD(slow_work, "u64 earlier_ns", earlier_ns),
	FIELD(slow_work, "u32 earlier", earlier),
	FIELD(slow_work, "u16 is_unfinished", is_unfinished),
	FIELD(slow_work, "u16 is_doubtful", is_doubtful),
	{ 0 },
};

/* By id. */
static const struct format {
	const char *system, *name;
	const struct field *fields;
	const char *print;
} formats[] = {
	{ "ftrace", "kernel_stack", stack, "\"\"" },
	{ "irq", "softirq_raise", softirq, "\"vec=%u\", REC->vec" },
	{ "irq", "softirq_entry", softirq, "\"vec=%u\", REC->vec" },
	{ "irq", "softirq_exit", softirq, "\"vec=%u\", REC->vec" },
	{ "irq", "irq_handler_entry", hardirq, "\"irq=%d name=%s\", REC->irq, REC->name" },
	{ "irq", "irq_handler_exit", hardirq, "\"irq=%d\", REC->irq" },
	{ "slow", "timer_wake", timer_wake,
	  "\"pid=%d softexpires=%lld expires=%lld now=%lld\", REC->pid, REC->softexpires, "
	  "REC->expires, REC->now" },
	{ "slow", "call_entry", call_entry,
	  "\"id=%d since=%llu path=%s\", REC->id, REC->since, REC->path" },
	{ "slow", "call_exit", call_exit, "\"ret=%ld\", REC->ret" },
	{ "slow", "request", request,
	  "\"since=%llu until=%llu role=%u outcome=%u\", REC->since, REC->until, REC->role, "
	  "REC->outcome" },
	{ "slow", "fast_requests", fast_requests, "\"role=%u\", REC->role" },
	{ "slow", "turn", work, "\"since=%llu\", REC->since" },
	{ "slow", "job", work, "\"since=%llu\", REC->since" },
	{ "slow", "serving", work, "\"since=%llu\", REC->since" },
	{ "slow", "awaited", work, "\"since=%llu role=%u\", REC->since, REC->role" },
};

_Static_assert(ARRAY_SIZE(formats) == SLOW_AWAITED - SLOW_STACK + 1, "a format for each id");

static void add_fields(const struct field *fields, struct bytes *text)
{
	for (const struct field *field = fields; field->declaration; field++)
		bytes_printf(text, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n",
			     field->declaration, field->offset, field->size,
			     *field->declaration == 'i' || *field->declaration == 'l');
	bytes_puts(text, "\n");
}

void slow_note_formats(bool with_stacks, bool with_irqs, bool with_timers, bool with_calls,
		       struct bytes *notes)
{
	struct bytes text = { 0 };

	for (int id = SLOW_STACK; id <= SLOW_AWAITED; id++, text.size = 0) {
		const struct format *format = &formats[id - SLOW_STACK];

		if (!(id == SLOW_STACK        ? with_stacks
		      : id <= SLOW_IRQ_EXIT   ? with_irqs
		      : id == SLOW_TIMER_WAKE ? with_timers
					      : with_calls))
			continue;
		bytes_printf(&text, "name: %s\nID: %d\nformat:\n", format->name, id);
		add_fields(common, &text);
		add_fields(format->fields, &text);
		bytes_printf(&text, "print fmt: %s\n", format->print);
		note_add(notes, "format", note_text(format->system), note_text(bytes_text(&text)));
	}
	bytes_free(&text);
}
