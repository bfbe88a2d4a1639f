/* Off-CPU stacks for flame graphs: "thread;outermost;...;innermost MICROSECONDS". */
#include "analyze/commands/export/format.h"

#include <inttypes.h>

#include "analyze/model/code/code_log.h"
#include "analyze/model/reasons/reasons.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/units.h"

struct line {
	const char *text; /* interned */
	int64_t total_ns;
};

struct writer {
	struct run *run;
	struct reasons *reasons;
	struct code_log *code_log; /* may be NULL */
	struct map by_sleep;       /* by the thread's name, the reason and the user stack */
	struct map by_text;        /* owns the lines */
};

static struct line *line_of(struct writer *writer, const char *comm, const struct reason *reason,
			    const struct stack *code)
{
	struct bytes text = { 0 };

	fold_frame(*comm ? comm : "[unknown]", &text);
	if (code)
		fold_stack(code_log_debug_info(writer->code_log), code, false, &text);
	for (size_t i = reason->depth; i-- > 0;)
		fold_frame(reason->frames[i], &text);
	bytes_puts(&text, reason->depth || code ? "" : ";[no stack]");

	const char *interned = trace_string(writer->run->trace, bytes_text(&text));
	struct line *line = map_get(&writer->by_text, (uintptr_t)interned, 0);

	bytes_free(&text);
	if (!line) {
		line = xcalloc(1, sizeof(*line));
		line->text = interned;
		map_put(&writer->by_text, (uintptr_t)interned, 0, line);
	}
	return line;
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct writer *writer = context;

	if (!run_accepts(writer->run, sleep))
		return;

	const char *comm = trace_string(writer->run->trace, sleep->task->comm.text);
	const struct reason *reason = reasons_of_stack(writer->reasons, sleep->stack);
	const struct stack *code = code_log_sleep(writer->code_log, sleep);
	uint64_t key = XXH3_64bits((const void *[]){ reason, code }, 2 * sizeof(void *));
	struct line *line = map_get(&writer->by_sleep, (uintptr_t)comm, key);

	if (!line) {
		line = line_of(writer, comm, reason, code);
		map_put(&writer->by_sleep, (uintptr_t)comm, key, line);
	}
	line->total_ns = saturating_add(line->total_ns, sleep->end_ns - sleep->start_ns);
}

static void *open_writer(struct run *run)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->run = run;
	writer->reasons = model_reasons(run->model);
	writer->code_log = model_code_log(run->model);
	model_observe(run->model, &(struct observer){
					  .self = writer,
					  .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
					  .interval = take_sleep,
				  });
	return writer;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static void write_lines(void *context)
{
	struct writer *writer = context;
	struct run *run = writer->run;
	int64_t discarded = run->report->quality.at[0].value;

	if (!(run->trace->kinds & KIND(EVENT_STACK)) && !writer->code_log) {
		log_error("%s has no stacks to fold. Record them with: lrec record -P sched,stacks",
			  run->trace->path);
		run->failed = true;
		return;
	}

	struct line *lines = xcalloc(writer->by_text.count, sizeof(*lines));
	size_t count = 0;

	for (size_t i = 0; i < writer->by_text.capacity; i++)
		if (writer->by_text.slots[i].value)
			lines[count++] = *(struct line *)writer->by_text.slots[i].value;
	qsort(lines, count, sizeof(*lines), by_text);
	for (size_t i = 0; i < count; i++)
		fprintf(run->file, "%s %" PRId64 "\n", lines[i].text,
			saturating_add(lines[i].total_ns, NS_PER_US / 2) / NS_PER_US);
	free(lines);
	if (discarded)
		log_discards(discarded, "sleep");
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	map_clear(&writer->by_sleep, NULL);
	map_clear(&writer->by_text, free);
	free(writer);
}

const struct export_format folded_export = {
	.name = "folded",
	.suffixes = " .folded ",
	.needs_time = true,
	.open = open_writer,
	.finish = write_lines,
	.free = free_writer,
};
