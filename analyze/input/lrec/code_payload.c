#include "analyze/input/lrec/code_payload.h"

#include "analyze/trace/module.h"
#include "common/format/notes.h"
#include "common/units.h"

enum {
	MOST_FRAMES = 2 * MAX_STACK_DEPTH
};

static int64_t amount(const struct note *note, size_t index)
{
	return MIN(MAX(note_number(note, index), 0), MAX_TIME_NS);
}

/* False if it begins no stack. */
static bool take_first_line(struct trace_code *code, const struct note *note,
			    struct code_stack *stack)
{
	stack->tid = tid_from(note_number(note, 0));
	if (strcmp(note->kind, "wait") == 0) {
		stack->role = CODE_WAIT;
		stack->start_ns -= amount(note, 1);
	} else if (strcmp(note->kind, "waker") == 0) {
		stack->role = CODE_WAKER;
		stack->wakee = tid_from(note_number(note, 1));
	} else if (strcmp(note->kind, "goroutines") == 0) {
		stack->role = CODE_GOROUTINES;
		code->look.number = amount(note, 1);
		code->look.seen_ns = amount(note, 2);
		code->look.cohorts.count = 0;
		if (code->unknown_go == stack->tid)
			code->unknown_go = 0;
	} else if (strcmp(note->kind, "sample") != 0) {
		if (strcmp(note->kind, "unknown_go") == 0)
			code->unknown_go = MAX(stack->tid, 0);
		stack->tid = TID_UNKNOWN;
	}
	if (strcmp(note->kind, "left_out") == 0) {
		code->left_out = saturating_add(code->left_out, amount(note, 0));
		code->longest_left_out_ns = MAX(code->longest_left_out_ns, amount(note, 1));
	}
	return stack->tid > 0;
}

/* NULL for a line that is no frame. *MODULE is that of the frames that follow. */
static const struct frame *take_line(struct trace *trace, const struct note *note,
				     struct module **module)
{
	const char *const *field = note->field;

	if (*module && strcmp(note->kind, "frame") == 0)
		return code_frame(&trace->code, *module, strtoull(field[0], NULL, 16),
				  *field[1] ? trace_string(trace, field[1]) : NULL);
	if (!*module && strcmp(note->kind, "kernel") == 0)
		return frame_at(&trace->code.stacks, &trace->kernel_image,
				strtoull(field[0], NULL, 16));
	if (strcmp(note->kind, "module") == 0) {
		*module = code_file(&trace->code, trace_string(trace, field[1]),
				    trace_string(trace, field[0]));
		(*module)->pid = MAX(tid_from(note_number(note, 2)), 0);
	} else if (strcmp(note->kind, "jit") == 0) {
		*module = code_jit(&trace->code, tid_from(note_number(note, 0)));
	}
	return NULL;
}

static struct code_stack *read_stack(struct trace *trace, const struct event *event)
{
	char *text = xstrndup(event->raw, event->raw_size), *rest = text;
	struct code_stack head = { event->code.time_ns, event->code.time_ns, .cpu = event->cpu,
				   .references = 1 };
	const struct frame *frames[MOST_FRAMES];
	struct module *module = NULL;
	struct note note;
	bool is_stack = note_next(&rest, &note) && take_first_line(&trace->code, &note, &head);

	while (is_stack && head.depth < MOST_FRAMES && note_next(&rest, &note)) {
		if (module && head.depth > head.kernel_depth && strcmp(note.kind, "no_cfi") == 0)
			((struct frame *)frames[head.depth - 1])->lacks_cfi = true;
		if (head.role == CODE_GOROUTINES && strcmp(note.kind, "parked") == 0)
			*vector_push(&trace->code.look.cohorts) =
				(struct cohort){ amount(&note, 0), amount(&note, 1),
						 (uint32_t)MIN(amount(&note, 2), INT32_MAX) };
		if ((frames[head.depth] = take_line(trace, &note, &module))) {
			head.depth++;
			head.kernel_depth += !module;
		}
	}
	free(text);
	if (!is_stack)
		return NULL;

	size_t size = head.depth * sizeof(const struct frame *);
	struct code_stack *stack = xmalloc(sizeof(*stack) + size);

	*stack = head;
	memcpy(stack->frames, frames, size);
	return stack;
}

struct event code_event(int64_t time_ns, int cpu, const void *payload, uint32_t size)
{
	return (struct event){ .kind = EVENT_CODE,
			       .cpu = (int16_t)cpu,
			       .tid = TID_UNKNOWN,
			       .code = { time_ns, read_stack },
			       .raw = payload,
			       .raw_size = size };
}

void code_take_source_note(struct trace *trace, const char *const *field)
{
	struct trace_code *code = &trace->code;

	if (strcmp(field[0], "absent") == 0) {
		char *text = xasprintf("none: %s", field[1]);

		code->absence = trace_string(trace, field[1]);
		trace_add_property(trace, "user stacks", text);
		free(text);
	} else if (strcmp(field[0], "stacks") == 0 &&
		   parse_integer(field[2], &code->sample_period_ns) &&
		   parse_integer(field[3], &code->shortest_wait_ns)) {
		code->sample_period_ns = MIN(MAX(code->sample_period_ns, 1), NS_PER_S);
		code->is_recorded = true;
		code->is_of_all = strcmp(field[1], "all") == 0;
		trace_add_property(trace, "user stacks", field[1]);
	}
}
