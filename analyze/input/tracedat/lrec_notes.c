/* The notes in a trace.dat that lrec exported. docs/format.md lists them. */
#include "analyze/input/tracedat/file.h"

#include "common/format/notes.h"
#include "common/log.h"

#define MAX_NOTES 1000000

static int64_t number_at(const struct note *note, size_t index)
{
	return strtoll(note->field[index], NULL, 10);
}

static int64_t time_at(const struct note *note, size_t index)
{
	int64_t time_ns = number_at(note, index);

	return MIN(MAX(time_ns, 0), MAX_TIME_NS - 1);
}

static bool fill_event(struct trace *trace, const struct note *note, struct event *event)
{
	int64_t first = number_at(note, 1);

	if (strcmp(note->kind, "task") == 0) {
		event->kind = EVENT_TASK_INFO;
		event->task.tid = tid_from(first);
		event->task.pid = tid_from(number_at(note, 2));
		event->task.kernel_thread = number_at(note, 3);
		event->task.user_thread = number_at(note, 5);
		event->task.comm = comm_from(note->field[4], strlen(note->field[4]));
	} else if (strcmp(note->kind, "fd") == 0) {
		event->kind = EVENT_FD_INFO;
		event->fd.pid = tid_from(first);
		event->fd.fd = (int32_t)number_at(note, 2);
		event->fd.close_on_exec = number_at(note, 3);
		event->fd.class = (uint8_t)MIN((uint64_t)number_at(note, 4), FD_NETWORK);
		event->fd.path = *note->field[5] ? trace_string(trace, note->field[5]) : NULL;
	} else if (strcmp(note->kind, "scan") == 0) {
		struct note scanned = { .kind = note->field[1] };

		for (size_t i = 0; i < NOTE_MAX_FIELDS; i++)
			scanned.field[i] = i + 2 < NOTE_MAX_FIELDS ? note->field[i + 2] : "";
		event->kind = EVENT_SCAN;
		event->note = note_copy(&scanned);
	} else if (strcmp(note->kind, "gap") == 0 && first >= 0 && first < MAX_CPUS) {
		event->kind = EVENT_GAP;
		event->cpu = (int16_t)first;
		event->gap.end_ns = time_at(note, 2);
		event->gap.lost = MAX(number_at(note, 3), -1);
		event->gap.scope = number_at(note, 4) ? GAP_SYSCALLS : GAP_ALL_EVENTS;
	}
	return event->kind != EVENT_OTHER;
}

void dat_forget_notes(struct dat_file *file)
{
	for (size_t i = 0; i < file->notes.count; i++)
		if (file->notes.at[i].event.kind == EVENT_SCAN)
			free((void *)file->notes.at[i].event.note);
	file->notes.count = 0;
}

void dat_take_notes(struct dat_file *file, struct scan value)
{
	struct trace *trace = file->trace;
	char *text = scan_copy(&value), *rest = text;
	bool is_ours = strncmp(text, DAT_NOTES_SIGNATURE, strlen(DAT_NOTES_SIGNATURE)) == 0;
	int64_t last_ns = 0;
	struct note note;

	for (int count = 0; is_ours && !file->has_notes && note_next(&rest, &note); count++) {
		if (count == MAX_NOTES) {
			log_warning("%s has over %d notes, so they are ignored", trace->path,
				    MAX_NOTES);
			dat_forget_notes(file);
			is_ours = false;
			break;
		}

		struct event event = { .tid = TID_UNKNOWN };

		if (fill_event(trace, &note, &event)) {
			last_ns = MAX(time_at(&note, 0), last_ns);
			if (event.kind == EVENT_GAP)
				event.gap.end_ns = MAX(event.gap.end_ns, last_ns);
			*vector_push(&file->notes) = (struct dat_note){ last_ns, event };
		} else if (strcmp(note.kind, "disk") == 0) {
			trace_name_disk(trace, (uint32_t)number_at(&note, 0), note.field[1]);
		} else if (strcmp(note.kind, "span") == 0) {
			*vector_push(&trace->spans) = (struct trace_span){
				trace_string(trace, note.field[0]),
				trace_string(trace, note.field[1]),
				trace_string(trace, note.field[2]),
			};
		}
	}
	file->has_notes |= is_ours;
	free(text);
}
