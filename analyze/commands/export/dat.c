/* trace.dat, in version 6, which every trace-cmd and KernelShark reads. */
#include "analyze/commands/export/dat_payloads.h"

#include "analyze/commands/export/dat_pages.h"
#include "common/format/notes.h"
#include "common/log.h"

#define EVENT_HEADER                                                                               \
	"# compressed entry header\n\ttype_len    :    5 bits\n\ttime_delta  :   27 bits\n"        \
	"\tarray       :   32 bits\n\n\tpadding     : type == 29\n\ttime_extend : type == 30\n"    \
	"\tdata max type_len  == 28\n"

struct writer {
	struct run *run;
	struct payloads *payloads;
	struct dat_pages *pages;
	struct map names; /* the latest struct comm, by tid */
	struct bytes notes, header, text;
};

static void *open_writer(struct run *run)
{
	struct payloads *payloads = payloads_new(run->trace);
	struct dat_pages *pages = dat_pages_new(run->trace->big_endian, payloads->long_size);

	if (!pages) {
		payloads_free(payloads);
		return NULL;
	}

	struct writer *writer = xmalloc(sizeof(*writer));

	*writer = (struct writer){ run, payloads, .pages = pages };
	bytes_puts(&writer->notes, DAT_NOTES_SIGNATURE);
	return writer;
}

static void take_event(void *context, const struct exported *exported)
{
	struct writer *writer = context;
	const struct bytes *payload = payloads_make(writer->payloads, exported);

	if (!payload)
		log_error("%s has more kinds of events than a trace.dat can hold. Use --to ftrace.",
			  writer->run->trace->path);
	writer->run->failed |=
		!payload || !dat_pages_add(writer->pages, exported->event->cpu, exported->time_ns,
					   exported->lost, payload);
}

static void take_thread(void *context, int64_t time_ns, const struct task *task)
{
	struct writer *writer = context;
	struct comm *name = xmalloc(sizeof(*name));

	*name = task->comm;
	free(map_put(&writer->names, (uint64_t)task->tid, 0, name));
	note_add(&writer->notes, "task", note_int(time_ns), note_int(task->tid),
		 note_int(task->pid), note_int(task->kernel_thread), note_text(task->comm.text),
		 note_int(task->user_thread));
}

static void add_scan(struct bytes *notes, int64_t time_ns, const struct note *note)
{
	struct note_field fields[NOTE_MAX_FIELDS + 1] = { note_int(time_ns),
							  note_text(note->kind) };

	for (size_t i = 2; i < NOTE_MAX_FIELDS; i++)
		fields[i] = note_text(note->field[i - 2]);
	note_add_fields(notes, "scan", fields);
}

static void take_note(void *context, int64_t time_ns, const struct event *event)
{
	struct writer *writer = context;

	if (event->kind == EVENT_GAP)
		note_add(&writer->notes, "gap", note_int(time_ns), note_int(event->cpu),
			 note_int(event->gap.end_ns), note_int(event->gap.lost),
			 note_int(event->gap.scope));
	else if (event->kind == EVENT_SCAN)
		add_scan(&writer->notes, time_ns, event->note);
	else
		note_add(&writer->notes, "fd", note_int(time_ns), note_int(event->fd.pid),
			 note_int(event->fd.fd), note_int(event->fd.close_on_exec),
			 note_int(event->fd.class),
			 note_text(event->fd.path ? event->fd.path : ""));
}

static void put(struct writer *writer, size_t size, uint64_t number)
{
	store_number(bytes_extend(&writer->header, size), size, number,
		     writer->run->trace->big_endian);
}

static void put_string(struct writer *writer, const char *text)
{
	bytes_append(&writer->header, text, strlen(text) + 1);
}

static void put_counted(struct writer *writer, size_t width, const char *text)
{
	put(writer, width, strlen(text));
	bytes_puts(&writer->header, text);
}

static void put_option(struct writer *writer, unsigned id, const char *text)
{
	put(writer, 2, id);
	put(writer, 4, strlen(text) + 1);
	put_string(writer, text);
}

static void put_page_header(struct writer *writer)
{
	size_t long_size = writer->payloads->long_size, data = 8 + long_size;
	char *text = xasprintf("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			       "\tfield: local_t commit;\toffset:8;\tsize:%zu;\tsigned:1;\n"
			       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			       "\tfield: char data;\toffset:%zu;\tsize:%zu;\tsigned:0;\n",
			       long_size, data, dat_pages_page_size(writer->pages) - data);

	put_string(writer, "header_page");
	put_counted(writer, 8, text);
	put_string(writer, "header_event");
	put_counted(writer, 8, EVENT_HEADER);
	free(text);
}

static bool is_ftrace(const struct used_format *format)
{
	return strcmp(format->system, "ftrace") == 0;
}

/* The system "ftrace" has a list of its own, which comes first. */
static int by_system(const void *left, const void *right)
{
	const struct used_format *a = *(struct used_format *const *)left;
	const struct used_format *b = *(struct used_format *const *)right;

	if (a->system == b->system)
		return strcmp(a->text, b->text);
	return is_ftrace(a) ? -1 : is_ftrace(b) ? 1 : strcmp(a->system, b->system);
}

/* Those of the system that the format at *NEXT has. */
static void put_system(struct writer *writer, size_t *next)
{
	struct used_format *const *formats = writer->payloads->formats.at;
	size_t end = *next;

	while (end < writer->payloads->formats.count &&
	       formats[end]->system == formats[*next]->system)
		end++;
	put(writer, 4, end - *next);
	while (*next < end)
		put_counted(writer, 8, formats[(*next)++]->text);
}

static void put_formats(struct writer *writer)
{
	struct used_format **formats = writer->payloads->formats.at;
	size_t count = writer->payloads->formats.count, next = 0, systems = 0;

	qsort(formats, count, sizeof(*formats), by_system); // NOLINT(bugprone-sizeof-expression)
	if (is_ftrace(formats[0]))
		put_system(writer, &next);
	else
		put(writer, 4, 0);
	for (size_t i = next; i < count; i++)
		systems += i == next || formats[i]->system != formats[i - 1]->system;
	put(writer, 4, systems);
	while (next < count) {
		put_string(writer, formats[next]->system);
		put_system(writer, &next);
	}
}

static void put_names(struct writer *writer)
{
	for (size_t i = 0; i < writer->names.capacity; i++) {
		const struct map_slot *slot = &writer->names.slots[i];
		const char *name = slot->value ? ((struct comm *)slot->value)->text : "";
		int length = (int)strcspn(name, "\n");

		/* trace-cmd stops reading the list at a name that is blank. */
		if (length > (int)strspn(name, " \t\v\f\r"))
			bytes_printf(&writer->text, "%d %.*s\n", (int)slot->a, length, name);
	}
	put_counted(writer, 8, bytes_text(&writer->text));
}

static const char *clock_of(const struct trace *trace)
{
	if (!trace->time_unit)
		return "[local]";
	return strcmp(trace->time_unit, "cycles") == 0 ? "[x86-tsc]" : "[counter]";
}

static void put_options(struct writer *writer)
{
	const struct trace *trace = writer->run->trace;
	char *uname = xasprintf("Linux %s %s %s", trace->host ? trace->host : "unknown",
				trace->kernel ? trace->kernel : "unknown",
				trace->architecture ? trace->architecture : "unknown");

	for (size_t i = 0; i < trace->spans.count; i++)
		note_add(&writer->notes, "span", note_text(trace->spans.at[i].name),
			 note_text(trace->spans.at[i].entry_event),
			 note_text(trace->spans.at[i].return_event));
	for (size_t i = 0; i < trace->disks.capacity; i++)
		if (trace->disks.slots[i].value)
			note_add(&writer->notes, "disk", note_int((int64_t)trace->disks.slots[i].a),
				 note_text(trace->disks.slots[i].value));
	put_string(writer, "options  ");
	put_option(writer, DAT_CLOCK, clock_of(trace));
	if (trace->host || trace->kernel || trace->architecture)
		put_option(writer, DAT_UNAME, uname);
	put_option(writer, DAT_NOTES, bytes_text(&writer->notes));
	put(writer, 2, DAT_DONE);
	free(uname);
}

static bool put_rings(struct writer *writer, int cpus)
{
	const char *clock = clock_of(writer->run->trace);
	size_t page_size = dat_pages_page_size(writer->pages);

	put_string(writer, "flyrecord");

	size_t end = writer->header.size + 16 * (size_t)cpus + 8 + strlen(clock);
	size_t padding = (page_size - end % page_size) % page_size;
	uint64_t offset = end + padding;

	for (int cpu = 0; cpu < cpus; cpu++) {
		int64_t size = dat_pages_write(writer->pages, cpu, NULL);

		if (size < 0)
			return false;
		put(writer, 8, offset);
		put(writer, 8, (uint64_t)size);
		offset += (uint64_t)size;
	}
	put_counted(writer, 8, clock);
	memset(bytes_extend(&writer->header, padding), 0, padding);
	return true;
}

static void write_file(void *context)
{
	struct writer *writer = context;
	struct run *run = writer->run;
	int cpus = MAX(dat_pages_cpu_count(writer->pages), run->trace->cpu_count);

	bytes_append(&writer->header, DAT_MAGIC, DAT_MAGIC_SIZE);
	put_string(writer, "6");
	put(writer, 1, run->trace->big_endian);
	put(writer, 1, writer->payloads->long_size);
	put(writer, 4, dat_pages_page_size(writer->pages));
	put_page_header(writer);
	put_formats(writer);
	put_counted(writer, 4, bytes_text(&writer->payloads->kallsyms));
	put_counted(writer, 4, ""); /* the strings of trace_printk() */
	put_names(writer);
	put(writer, 4, (uint64_t)cpus);
	put_options(writer);
	run->failed = !put_rings(writer, cpus);
	if (!run->failed)
		fwrite(writer->header.data, 1, writer->header.size, run->file);
	for (int cpu = 0; cpu < cpus && !run->failed && !ferror(run->file); cpu++)
		run->failed = dat_pages_write(writer->pages, cpu, run->file) < 0;
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	payloads_free(writer->payloads);
	dat_pages_free(writer->pages);
	map_clear(&writer->names, free);
	bytes_free(&writer->notes);
	bytes_free(&writer->header);
	bytes_free(&writer->text);
	free(writer);
}

const struct export_format dat_export = {
	.name = "trace.dat",
	.suffixes = " .dat ",
	.is_binary = true,
	.open = open_writer,
	.event = take_event,
	.thread = take_thread,
	.note = take_note,
	.finish = write_file,
	.free = free_writer,
};
