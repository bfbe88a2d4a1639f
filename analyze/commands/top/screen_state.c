/* What the keys do: which rows are listed, in which order, and which one is selected. */
#include "analyze/commands/top/screen_state.h"

#include <curses.h>

#include "common/units.h"

#define MESSAGE_NS (6 * NS_PER_S)

enum {
	ESCAPE = 27,
	DELETE = 127,
	CONTROL_L = 12,
	CONTROL_U = 21,
	LONGEST_FILTER = 64,
};

#define THREAD_COLUMNS                                                                             \
	{ "tid", 7, false }, { "pid", 7, true },                                                   \
	{                                                                                          \
		"comm", 15, false                                                                  \
	}
#define LATENCY_COLUMNS                                                                            \
	{ "count", 9, false }, { "total", 9, false }, { "mean", 9, true }, { "p99", 9, true },     \
	{                                                                                          \
		"max", 9, false                                                                    \
	}

const struct tab tabs[TABS] = {
	[TOP_WAKEUP] = { "wakeup",
			 { THREAD_COLUMNS, { "prio", 8, true }, LATENCY_COLUMNS },
			 { "max", "total", "count", "pid", "comm" } },
	[TOP_SLEEP] = { "sleep",
			{ THREAD_COLUMNS, LATENCY_COLUMNS },
			{ "max", "total", "count", "pid", "comm" } },
	[TOP_CALLS] = { "I/O",
			{ { "tid", 7, false },
			  { "comm", 15, false },
			  { "duration", 9, false },
			  { "syscall", 12, false },
			  { "bytes", 10, true },
			  { "path", -10, false } },
			{ "duration", "bytes", "path", "comm" } },
	[TOP_STALLS] = { "stalls",
			 { { "time", 8, true },
			   { "tid", 7, false },
			   { "comm", 15, false },
			   { "duration", 9, false },
			   { "occurrences", 11, true },
			   { "cause", 18, false },
			   { "culprit_comm", -12, false } },
			 { "duration", "time", "occurrences", "cause", "comm" } },
};

void screen_init(struct screen *screen, struct top *top)
{
	*screen = (struct screen){ .top = top, .reversed = top->reversed };
	for (size_t tab = 0; tab < TABS; tab++)
		for (size_t i = 0; tabs[tab].sort_keys[i]; i++)
			if (strcmp(tabs[tab].sort_keys[i], top->sort) == 0)
				screen->sort_keys[tab] = i;
}

void screen_destroy(struct screen *screen)
{
	period_free(screen->period);
	bytes_free(&screen->filter);
	bytes_free(&screen->message);
	free(screen->rows.at);
}

void screen_say(struct screen *screen, const char *text)
{
	screen->message.size = 0;
	bytes_puts(&screen->message, text);
	screen->message_until_ns = monotonic_ns() + MESSAGE_NS;
}

static bool matches(const struct table *table, const struct cell *cells, const char *filter)
{
	int64_t id;

	if (parse_integer(filter, &id) &&
	    (id == row_number(table, cells, "tid") || id == row_number(table, cells, "pid")))
		return true;
	return strcasestr(row_text(table, cells, "comm"), filter) ||
	       strcasestr(row_text(table, cells, "path"), filter);
}

static int64_t tid_of_row(const struct screen *screen, size_t row)
{
	return row_number(&screen->period->tables[screen->tab], screen->rows.at[row], "tid");
}

static void find_selection(struct screen *screen)
{
	size_t count = screen->rows.count;

	screen->selected = screen->selected_tid && count ? MIN(screen->selected, count - 1) : 0;
	if (!count || tid_of_row(screen, screen->selected) == screen->selected_tid)
		return;
	for (size_t i = count; i-- > 0;)
		if (tid_of_row(screen, i) == screen->selected_tid)
			screen->selected = i;
}

static void list_rows(struct screen *screen)
{
	screen->rows.count = 0;
	if (!screen->period)
		return;

	struct table *table = &screen->period->tables[screen->tab];

	table_copy_sort(table, tabs[screen->tab].sort_keys[screen->sort_keys[screen->tab]],
			screen->reversed);
	for (size_t i = 0; i < table->rows.count; i++)
		if (matches(table, table->rows.at[i]->cells, bytes_text(&screen->filter)))
			*vector_push(&screen->rows) = table->rows.at[i]->cells;
	find_selection(screen);
}

void screen_take_period(struct screen *screen, struct period *period)
{
	period_free(screen->period);
	screen->period = period;
	table_copy_sort(&period->tables[TOP_REASONS], "total", false);
	list_rows(screen);
}

static void move_selection(struct screen *screen, int64_t rows)
{
	if (!screen->rows.count)
		return;
	rows = MIN((int64_t)screen->selected + rows, (int64_t)screen->rows.count - 1);
	screen->selected = (size_t)MAX(rows, 0);
	screen->selected_tid = tid_of_row(screen, screen->selected);
}

static void edit_filter(struct screen *screen, int key)
{
	struct bytes *filter = &screen->filter;

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		while (filter->size && (filter->data[--filter->size] & 0xc0) == 0x80)
			;
	} else if (key == ESCAPE || key == CONTROL_U) {
		filter->size = 0;
	} else if (key >= ' ' && key <= UINT8_MAX && filter->size < LONGEST_FILTER) {
		*bytes_extend(filter, 1) = (uint8_t)key;
	}
	screen->edits_filter = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void save(struct screen *screen)
{
	const struct top *top = screen->top;

	if (!top->recorder.cleanup_pid) {
		screen_say(screen, "This is not top's own recording. Send its recorder SIGUSR1.");
	} else if (!top->can_save) {
		screen_say(screen, "Cannot save: the current directory is not writable.");
	} else if (screen->ended) {
		screen_say(screen, "Cannot save: the recorder has stopped.");
	} else {
		recorder_save(&top->recorder);
		screen_say(screen, "Saving the last seconds...");
	}
}

/* False if KEY is none of these. */
static bool take_movement(struct screen *screen, int key)
{
	int64_t page = (int64_t)screen->page;

	if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
		move_selection(screen, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_selection(screen, key == KEY_PPAGE ? -page : page);
	else if (key == KEY_END || key == 'G')
		move_selection(screen, (int64_t)screen->rows.count);
	else if (key == KEY_HOME || key == 'g')
		screen->selected_tid = 0;
	else if (key >= '1' && key < '1' + TABS)
		screen->tab = (enum top_table)(key - '1');
	else if (key == '\t' || key == KEY_RIGHT)
		screen->tab = (screen->tab + 1) % TABS;
	else if (key == KEY_BTAB || key == KEY_LEFT)
		screen->tab = (screen->tab + TABS - 1) % TABS;
	else
		return false;
	return true;
}

static void take_command(struct screen *screen, int key)
{
	size_t *sort_key = &screen->sort_keys[screen->tab];

	switch (key) {
	case 's':
		*sort_key = tabs[screen->tab].sort_keys[*sort_key + 1] ? *sort_key + 1 : 0;
		break;
	case 'r':
		screen->reversed = !screen->reversed;
		break;
	case '/':
	case ESCAPE:
		screen->filter.size = 0;
		screen->edits_filter = key == '/';
		break;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		break;
	case 'w':
		save(screen);
		break;
	case '?':
	case 'h':
		screen->shows_help = true;
		break;
	case 'q':
		screen->quits = true;
		break;
	case CONTROL_L:
		clearok(curscr, true);
		break;
	default:
		break;
	}
}

void screen_take_key(struct screen *screen, int key)
{
	if (key == KEY_RESIZE)
		return;
	screen->message_until_ns = 0;
	if (screen->edits_filter)
		edit_filter(screen, key);
	else if (screen->shows_help)
		screen->shows_help = false;
	else if (!take_movement(screen, key))
		take_command(screen, key);
	list_rows(screen);
}
