/* The kernel's `trace` file, with its TGID column and with nanoseconds. */
#include "analyze/commands/export/format.h"

#include <inttypes.h>

#include "analyze/commands/export/canonical_event.h"
#include "analyze/trace/fields.h"
#include "analyze/trace/payload_cache.h"
#include "analyze/trace/symbolizer.h"
#include "common/digits.h"
#include "common/printable.h"

struct writer {
	struct run *run;
	struct canonical_event canonical;
	struct payload_cache bodies;
	struct bytes text, line; /* the second is printable */
};

static void *open_text(struct run *run)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));
	const struct trace *trace = run->trace;

	writer->run = run;
	fputs("# tracer: nop\n#\n", run->file);
	if (trace->architecture) {
		printable_append(&writer->line, trace->architecture);
		fprintf(run->file, "# arch : %s\n#\n", bytes_text(&writer->line));
		writer->line.size = 0;
	}
	fputs("#           TASK-PID       TGID    CPU#  ||||     TIMESTAMP  FUNCTION\n"
	      "#              | |           |       |   ||||        |         |\n",
	      run->file);
	return writer;
}

static void write_loss(void *context, int cpu, int64_t lost)
{
	const struct writer *writer = context;

	if (lost < 0)
		fprintf(writer->run->file, "CPU:%d [LOST EVENTS]\n", cpu);
	else
		fprintf(writer->run->file, "CPU:%d [LOST %" PRId64 " EVENTS]\n", cpu, lost);
}

/* There is no printf here, which would take half of the time. */
static void add_thread(struct bytes *text, const struct exported *exported)
{
	const struct task *task = exported->task;

	bytes_puts(text, task && *task->comm.text ? task->comm.text
			 : exported->tid          ? "<...>"
						  : "<idle>");
	bytes_pad(text, 0, 16, true);
	bytes_puts(text, "-");

	size_t start = text->size;

	put_integer(text, exported->tid);
	bytes_pad(text, start, 7, false);
	bytes_puts(text, " (");
	start = text->size;
	if (task && task->pid != TID_UNKNOWN)
		put_integer(text, task->pid);
	else
		bytes_puts(text, "-------");
	bytes_pad(text, start, 7, true);
	bytes_puts(text, ")");
}

static void add_header(struct writer *writer, const struct exported *exported)
{
	struct bytes *text = &writer->text;

	add_thread(text, exported);
	bytes_puts(text, " [");
	put_digits(text, (uint64_t)exported->event->cpu, 10, 3);
	bytes_puts(text, exported->context == CONTEXT_HARDIRQ   ? "] ..h. "
			 : exported->context == CONTEXT_SOFTIRQ ? "] ..s. "
								: "] .... ");

	size_t start = text->size;

	if (writer->run->trace->time_unit) {
		put_integer(text, exported->time_ns);
	} else {
		put_integer(text, exported->time_ns / NS_PER_S);
		bytes_puts(text, ".");
		put_digits(text, (uint64_t)(exported->time_ns % NS_PER_S), 10, 9);
	}
	bytes_pad(text, start, 15, true);
	bytes_puts(text, ": ");
}

static void add_canonical(struct bytes *text, const struct canonical_event *canonical,
			  bool is_switch)
{
	bytes_printf(text, "%s:", canonical_text(canonical, canonical->name));
	for (size_t i = 0; i < canonical->fields.count; i++) {
		const struct canonical_field *field = &canonical->fields.at[i];
		const char *name = canonical_text(canonical, field->name);

		bytes_printf(text, " %s=", name);
		if (!is_switch || strcmp(name, "prev_state") != 0)
			field_format(
				&(struct field){ name, field->kind, field->number,
						 .text = canonical_text(canonical, field->text) },
				text);
		else if (field->number % STATE_PREEMPTED)
			bytes_printf(text, "%c ==>", STATE_LETTERS[__builtin_ctzll(field->number)]);
		else
			bytes_puts(text, field->number ? "R+ ==>" : "R ==>");
	}
}

/* As recent kernels print it: sys_openat(dfd: 0x3, filename: 0x7f10 "notes.txt", flags: 0x0) */
static void add_named_call(struct bytes *text, const struct canonical_event *canonical,
			   const struct event *event)
{
	const struct canonical_field *path = canonical_find(canonical, "__filename_val");

	if (event->kind == EVENT_SYSCALL_EXIT) {
		bytes_printf(text, "sys_%s -> 0x%" PRIx64, event->syscall.name,
			     (uint64_t)event->syscall.result);
		return;
	}
	bytes_printf(text, "sys_%s(", event->syscall.name);
	for (size_t i = 0; i < event->syscall.arg_count; i++) {
		const char *name = canonical_text(canonical, canonical->fields.at[1 + i].name);

		bytes_printf(text, "%s%s: 0x%" PRIx64, i ? ", " : "", name, event->syscall.args[i]);
		if (path && (strcmp(name, "filename") == 0 || strcmp(name, "pathname") == 0))
			bytes_printf(text, " \"%s\"", canonical_text(canonical, path->text));
	}
	bytes_puts(text, ")");
}

static void take_text(struct writer *writer, const char *end)
{
	printable_append(&writer->line, bytes_text(&writer->text));
	bytes_puts(&writer->line, end);
	writer->text.size = 0;
}

static void add_body(struct writer *writer, const struct event *event)
{
	struct bytes *text = &writer->text;
	bool is_call = event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_EXIT;
	/* Other tools spell these their own way, which viewers do not read. */
	bool is_scheduling = event->kind == EVENT_SWITCH || event->kind == EVENT_WAKEUP;

	if (event->kind == EVENT_STACK) {
		bytes_puts(text, "<stack trace>");
		for (size_t i = 0; i < event->stack->depth; i++) {
			take_text(writer, "\n");
			bytes_printf(text, " => %s", frame_locate(event->stack->frames[i]).name);
		}
	} else if (event->kind == EVENT_MARKER) {
		bytes_puts(text, "tracing_mark_write: ");
		bytes_append(text, event->string.text, event->string.length);
	} else if (is_call && event->syscall.name) {
		canonical_fill(&writer->canonical, event);
		add_named_call(text, &writer->canonical, event);
	} else if (event->type->describe && !is_scheduling) {
		bytes_printf(text, "%s: ", event->type->name);
		event_describe(event, text);
	} else {
		canonical_fill(&writer->canonical, event);
		add_canonical(text, &writer->canonical, event->kind == EVENT_SWITCH);
	}
	take_text(writer, "\n");
}

static void write_event(void *context, const struct exported *exported)
{
	struct writer *writer = context;
	const struct event *event = exported->event;
	struct bytes *line = &writer->line;

	if (exported->follows_loss)
		write_loss(writer, event->cpu, exported->lost);
	add_header(writer, exported);
	take_text(writer, "");
	if (!payload_cache_append(&writer->bodies, writer->run->trace, event, line)) {
		add_body(writer, event);
		payload_cache_keep(&writer->bodies, line);
	}
	fwrite(line->data, 1, line->size, writer->run->file);
	line->size = 0;
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	canonical_free(&writer->canonical);
	payload_cache_free(&writer->bodies);
	bytes_free(&writer->text);
	bytes_free(&writer->line);
	free(writer);
}

const struct export_format ftrace_export = {
	.name = "ftrace",
	.suffixes = " .txt .ftrace ",
	.open = open_text,
	.event = write_event,
	.last_loss = write_loss,
	.free = free_writer,
};
