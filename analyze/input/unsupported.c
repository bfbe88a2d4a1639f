#include "analyze/input/unsupported.h"

#include <fcntl.h>
#include <unistd.h>

#include "analyze/input/slice.h"
#include "common/log.h"
#include "common/printable.h"

/* In the advice, '@' stands for the file. */
struct refusal {
	const char *what, *advice;
};

#define ANALYZE_PIPE " | lrec analyze -"
#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1
#define UTF32_TEXT                                                                                 \
	{                                                                                          \
		"text in UTF-32", "Convert it: iconv -f UTF-32 -t UTF-8 @" ANALYZE_PIPE            \
	}
#define CTF_FILE                                                                                   \
	{                                                                                          \
		"one file of a CTF trace", "Name the folder that holds it."                        \
	}
#define CAPTURE                                                                                    \
	{                                                                                          \
		"a capture of network packets", "Wireshark reads it; lrec reads kernel traces."    \
	}

static const struct {
	size_t offset;
	const char *bytes;
	size_t size;
	struct refusal refusal;
} signatures[] = {
	{ MAGIC(4, "1AY&SY"), { "packed with bzip2", "Unpack it: bzip2 -dc @" ANALYZE_PIPE } },
	{ MAGIC(0, "\x04\x22\x4d\x18"),
	  { "packed with LZ4", "Unpack it: lz4 -dc @" ANALYZE_PIPE } },
	{ MAGIC(0, "\177ELF"),
	  { "an ELF file, such as a program or a core dump",
	    "To trace a program: lrec record -- @" } },
	{ MAGIC(0, "\xff\xfe\0\0"), UTF32_TEXT },
	{ MAGIC(0, "\0\0\xfe\xff"), UTF32_TEXT },
	{ MAGIC(0, "\xc1\x1f\xfc\xc1"), CTF_FILE },
	{ MAGIC(0, "\xc1\xfc\x1f\xc1"), CTF_FILE },
	{ MAGIC(0, "\x57\x1d\xd1\x75"), CTF_FILE },
	{ MAGIC(0, "\x75\xd1\x1d\x57"), CTF_FILE },
	{ MAGIC(0, "/* CTF 1."), CTF_FILE },
	{ MAGIC(0, "\xd4\xc3\xb2\xa1"), CAPTURE },
	{ MAGIC(8, "\x4d\x3c\x2b\x1a"), CAPTURE },
	{ MAGIC(0, "Ftrace!"), { "a uftrace file", "Read it with: uftrace report" } },
	{ MAGIC(0, "# tracer: function_graph"),
	  { "the function_graph tracer's output, whose layout hides the events' threads and times",
	    "Trace again with 'nop' in current_tracer, or use 'lrec record'." } },
};

static const struct refusal
	perf_without_columns = { "perf script's output without the CPU or the time",
				 "Print it again: perf script --ns -F "
				 "comm,pid,tid,cpu,time,event,trace" },
	empty = { "empty", "Check that the command which wrote it succeeded." },
	other_text = { "text, but no line near its start is a trace event",
		       "lrec reads the text of the kernel's trace and trace_pipe, trace-cmd "
		       "report, "
		       "perf script, atrace and systrace." },
	unknown = { "not a trace that lrec can read",
		    "lrec reads its own recordings, trace.dat, perf.data, Perfetto, LTTng's CTF, "
		    "Feather-Trace, and the "
		    "text of ftrace, perf script and systrace." };

static void refuse(const struct input_file *input, const struct refusal *refusal)
{
	struct bytes advice = { 0 };

	for (const char *c = refusal->advice; *c; c++) {
		if (*c != '@')
			bytes_append(&advice, c, 1);
		else
			put_for_shell(&advice, input->is_stdin ? "FILE" : input->path);
	}
	log_error("%s is %s. %s", input->path, refusal->what, bytes_text(&advice));
	bytes_free(&advice);
}

static void skip_white_space(struct slice *text)
{
	while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
		text->at++;
}

static const struct refusal *find_signature(const struct input_file *input)
{
	const struct bytes *head = &input->head;

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (head->size >= signatures[i].offset + signatures[i].size &&
		    memcmp(head->data + signatures[i].offset, signatures[i].bytes,
			   signatures[i].size) == 0)
			return &signatures[i].refusal;
	return NULL;
}

bool refuse_by_signature(const struct input_file *input)
{
	const struct refusal *refusal = find_signature(input);

	if (refusal)
		refuse(input, refusal);
	return refusal;
}

static void refuse_folder(const struct input_file *input)
{
	static const struct {
		const char *member;
		struct refusal refusal;
	} folders[] = {
		{ "lrec.data", { "a folder with a recording in it", "Name that: @/lrec.data" } },
		{ "trace.dat", { "a folder with a trace in it", "Name that: @/trace.dat" } },
		{ "trace_pipe", { "the kernel's tracing folder", "Name its text: @/trace" } },
	};
	static const struct refusal other = {
		"a folder that holds no recording and no CTF trace",
		"Name a trace inside it, or make one with 'lrec record'."
	};
	const struct refusal *refusal = &other;

	for (size_t i = ARRAY_SIZE(folders); i-- > 0;)
		if (faccessat(input->fd, folders[i].member, F_OK, 0) == 0)
			refusal = &folders[i].refusal;
	refuse(input, refusal);
}

void refuse_by_looks(const struct input_file *input)
{
	struct slice text = slice_of_head(&input->head);

	skip_white_space(&text);
	if (input->is_directory)
		refuse_folder(input);
	else if (text.at == text.end && input->head.size < INPUT_HEAD_SIZE)
		refuse(input, &empty);
	else if (find_char(text, '\0'))
		refuse(input, &unknown);
	else if (find_text(text, " sched:sched_") || find_text(text, " cycles:") ||
		 find_text(text, " cpu-clock:"))
		refuse(input, &perf_without_columns);
	else
		refuse(input, &other_text);
}
