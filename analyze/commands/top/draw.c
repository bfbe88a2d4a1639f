/* Draws the screen: two lines of heading, the list, the selected thread, and a line of keys. */
#include "analyze/commands/top/screen_state.h"

#include <curses.h>
#include <time.h>

#include "analyze/commands/top/recent_stalls.h"
#include "analyze/output/text_width.h"
#include "analyze/report/cell_text.h"
#include "common/printable.h"

enum {
	LIST_TOP = 3,
	LEAST_LINES_FOR_DETAIL = 14,
	MOST_REASONS = 4,
	WRAP_INDENT = 5,
};

static const char *const help[] = {
	"1 2 3 4, Tab, Left, Right   wakeup latency, sleep, I/O calls, stalls",
	"Up Down, j k, PgUp PgDn     select a thread; the selection stays on it",
	"Home, End                   back to the top row; the last row",
	"s, r                        the next sort key; reverse the order",
	"/, Esc                      filter by name, path, thread or process id; clear that",
	"p, Space                    pause the screen; recording goes on",
	"w                           save the last seconds in the current directory",
	"q                           quit",
	"",
	"Press any key.",
};

/* The length of the start of the printable TEXT that fits in WIDTH. */
static size_t fitting(const char *text, size_t width)
{
	const char *at = text;
	uint32_t code;

	for (size_t length; *at; at += length) {
		char character[5] = "";

		length = MAX(utf8_decode(at, &code), 1);
		memcpy(character, at, length);
		if (text_width(character) > width)
			break;
		width -= text_width(character);
	}
	return (size_t)(at - text);
}

/* Adds TEXT at the cursor, as far as the line goes. The last column stays free, lest it wrap. */
static void put(const char *text, attr_t look)
{
	struct bytes printable = { 0 };
	int room = COLS - 1 - getcurx(stdscr);

	printable_append(&printable, text);
	attr_set(look, 0, NULL);
	addnstr(bytes_text(&printable), (int)fitting(bytes_text(&printable), (size_t)MAX(room, 0)));
	bytes_free(&printable);
}

static void put_line(int line, attr_t look, const char *format, ...) PRINTF_LIKE(3);
static void put_line(int line, attr_t look, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);

	if (move(line, 0) == OK) {
		clrtoeol();
		put(text, look);
		if (look & A_REVERSE)
			mvchgat(line, 0, -1, look, 0, NULL);
	}
	free(text);
}

static void draw_heading(struct screen *screen)
{
	const struct period *period = screen->period;
	time_t seconds = period ? (time_t)(period->wall_end_ns / NS_PER_S) : time(NULL);
	struct bytes text = { 0 };
	struct tm parts;
	char clock[16];

	strftime(clock, sizeof(clock), "%T", localtime_r(&seconds, &parts));
	put_line(0, A_BOLD, "lrec top  %s  ", clock);
	put(screen->paused ? "PAUSED  " : "", A_BOLD);
	put(screen->ended ? "ENDED  " : "", A_BOLD);
	if (period)
		bytes_printf(&text, "last %s, %s lost",
			     format_duration(screen->tab == TOP_STALLS ? STALLS_REMEMBERED_NS
								       : period->length_ns)
				     .text,
			     format_counted(period->lost_events, "event").text);
	if (period && period->discarded)
		bytes_printf(&text, ", %s discarded",
			     format_counted(period->discarded, "interval").text);
	put(bytes_text(&text), A_NORMAL);

	move(1, 0);
	for (enum top_table tab = 0; tab < (enum top_table)TABS; tab++) {
		bool shown = tab == screen->tab;

		text.size = 0;
		bytes_printf(&text, shown ? "[%d %s]" : " %d %s ", (int)tab + 1, tabs[tab].name);
		put(bytes_text(&text), shown ? A_BOLD : A_NORMAL);
	}
	text.size = 0;
	bytes_printf(&text, "  sort: %s%s",
		     tabs[screen->tab].sort_keys[screen->sort_keys[screen->tab]],
		     screen->reversed ? ", reversed" : "");
	if (screen->filter.size)
		bytes_printf(&text, "  filter: %s", bytes_text(&screen->filter));
	put(bytes_text(&text), A_NORMAL);
	bytes_free(&text);
}

/* A width of 0 leaves the column out. */
static void lay_out(const struct tab *tab, size_t widths[MOST_TAB_COLUMNS])
{
	int spare = COLS - 1, count = 0;

	for (; count < MOST_TAB_COLUMNS && tab->columns[count].name; count++) {
		widths[count] = (size_t)abs(tab->columns[count].width);
		spare -= (int)widths[count] + 1;
	}
	for (int i = count; i-- > 0 && spare < 0;) {
		if (tab->columns[i].optional) {
			spare += (int)widths[i] + 1;
			widths[i] = 0;
		}
	}
	if (spare > 0 && tab->columns[count - 1].width < 0)
		widths[count - 1] += (size_t)spare;
}

static void append_aligned(struct bytes *line, const char *text, size_t width, bool to_left)
{
	struct bytes printable = { 0 }, cut = { 0 };

	printable_append(&printable, text);

	size_t taken = text_append_cut(&cut, bytes_text(&printable), width);
	int padding = (int)(width - MIN(taken, width));

	bytes_printf(line, " %*s%s%*s", to_left ? 0 : padding, "", bytes_text(&cut),
		     to_left ? padding : 0, "");
	bytes_free(&printable);
	bytes_free(&cut);
}

/* With no CELLS, the headings. */
static void format_row(const struct screen *screen, const struct cell *cells, struct bytes *line)
{
	static const struct trace in_nanoseconds;
	const struct table *table = &screen->period->tables[screen->tab];
	const struct tab *tab = &tabs[screen->tab];
	size_t widths[MOST_TAB_COLUMNS] = { 0 };
	struct bytes text = { 0 };

	lay_out(tab, widths);
	line->size = 0;
	for (size_t i = 0; i < MOST_TAB_COLUMNS; i++) {
		int index = widths[i] ? columns_find(table->columns, table->column_count,
						     tab->columns[i].name)
				      : -1;

		if (index < 0)
			continue;
		text.size = 0;
		if (cells)
			cell_for_people(&in_nanoseconds, &table->columns[index], &cells[index],
					&text);
		else
			bytes_puts(&text, tab->columns[i].name);
		append_aligned(line, bytes_text(&text), widths[i],
			       table->columns[index].type == COLUMN_TEXT);
	}
	bytes_free(&text);
}

static void draw_list(struct screen *screen, int end)
{
	size_t page = screen->page = (size_t)MAX(end - LIST_TOP, 1);
	struct bytes line = { 0 };

	format_row(screen, NULL, &line);
	put_line(LIST_TOP - 1, A_REVERSE, " %s", bytes_text(&line));
	screen->first_shown = MIN(screen->first_shown, screen->selected);
	if (screen->selected >= screen->first_shown + page)
		screen->first_shown = screen->selected - page + 1;
	for (size_t i = 0; i < page && screen->first_shown + i < screen->rows.count; i++) {
		bool selected = screen->first_shown + i == screen->selected;

		format_row(screen, screen->rows.at[screen->first_shown + i], &line);
		put_line(LIST_TOP + (int)i, selected ? A_REVERSE | A_BOLD : A_NORMAL, "%c%s",
			 selected ? '>' : ' ', bytes_text(&line));
	}
	if (!screen->rows.count)
		put_line(LIST_TOP, A_NORMAL, "  Nothing%s.",
			 screen->filter.size ? " matches the filter" : " in this time");
	bytes_free(&line);
}

/* These return the next free line. */
static int draw_wrapped(int line, const char *text)
{
	struct bytes printable = { 0 };

	printable_append(&printable, text);

	const char *rest = bytes_text(&printable);

	for (int indent = 0; *rest && line < LINES - 1; indent = WRAP_INDENT) {
		size_t length = fitting(rest, (size_t)MAX(COLS - 1 - indent, 2));
		const char *space = rest[length] ? memrchr(rest, ' ', length) : NULL;

		if (space && (size_t)(space - rest) > length / 2)
			length = (size_t)(space - rest) + 1;
		put_line(line++, A_NORMAL, "%*s%.*s", indent, "", (int)length, rest);
		rest += length;
	}
	bytes_free(&printable);
	return line;
}

static int draw_explanation(int line, const char *explanation)
{
	char *copy = xstrdup(explanation);

	for (char *rest = copy; rest;)
		line = draw_wrapped(line, strsep(&rest, "\n"));
	free(copy);
	return line;
}

static int draw_reasons(int line, const struct table *reasons, int64_t tid, int most)
{
	int first = line;

	for (size_t i = 0; i < reasons->rows.count && line - first < most; i++) {
		const struct cell *cells = reasons->rows.at[i]->cells;
		struct cell share = row_cell(reasons, cells, "share");

		if (row_number(reasons, cells, "tid") == tid)
			put_line(line++, A_NORMAL, "Asleep %8s %5.1f%%  max %8s  %s",
				 format_duration(row_number(reasons, cells, "total")).text,
				 100 * cell_number(&share),
				 format_duration(row_number(reasons, cells, "max")).text,
				 row_text(reasons, cells, "reason"));
	}
	return line;
}

static const struct cell *worst_stall(const struct table *stalls, int64_t tid)
{
	const struct cell *worst = NULL;

	for (size_t i = 0; i < stalls->rows.count; i++) {
		const struct cell *cells = stalls->rows.at[i]->cells;

		if (row_number(stalls, cells, "tid") == tid &&
		    (!worst ||
		     row_number(stalls, cells, "duration") > row_number(stalls, worst, "duration")))
			worst = cells;
	}
	return worst;
}

static void draw_detail(const struct screen *screen, int line)
{
	const struct table *tables = screen->period->tables, *stalls = &tables[TOP_STALLS];
	const struct cell *row = screen->rows.at[screen->selected];
	int64_t tid = row_number(&tables[screen->tab], row, "tid");
	const struct cell *stall = screen->tab == TOP_STALLS ? row : worst_stall(stalls, tid);

	put_line(line++, A_REVERSE, " %s (%d)", row_text(&tables[screen->tab], row, "comm"),
		 (int)tid);
	if (screen->tab != TOP_STALLS)
		line = draw_reasons(line, &tables[TOP_REASONS], tid,
				    stall ? MOST_REASONS : LINES - 2 - line);
	if (!stall) {
		put_line(line, A_NORMAL, "No stall lately.");
		return;
	}
	if (screen->tab != TOP_STALLS)
		put_line(line++, A_BOLD, "Worst stall, at %s:", row_text(stalls, stall, "time"));
	draw_explanation(line, row_text(stalls, stall, "explanation"));
}

static void draw_body(struct screen *screen)
{
	bool has_detail = LINES >= LEAST_LINES_FOR_DETAIL && screen->rows.count;
	int list_end = has_detail ? (LINES + 1) / 2 : LINES - 1;

	if (screen->shows_help) {
		for (size_t i = 0; i < ARRAY_SIZE(help); i++)
			put_line(LIST_TOP + (int)i, A_NORMAL, " %s", help[i]);
	} else if (!screen->period) {
		put_line(LIST_TOP, A_NORMAL, "  Waiting for the first period...");
	} else if (!screen->period->tables[screen->tab].column_count) {
		draw_wrapped(LIST_TOP,
			     screen->tab == TOP_CALLS
				     ? "  I/O calls are not recorded. Run lrec top with -p PID, "
				       "or with --io for every process."
				     : "  The events for this are not recorded.");
	} else {
		draw_list(screen, list_end);
		if (has_detail)
			draw_detail(screen, list_end);
	}
}

void screen_draw(struct screen *screen)
{
	erase();
	draw_body(screen);
	draw_heading(screen);
	if (screen->edits_filter)
		put_line(LINES - 1, A_BOLD, "Filter: %s_", bytes_text(&screen->filter));
	else if (monotonic_ns() < screen->message_until_ns)
		put_line(LINES - 1, A_BOLD, "%s", bytes_text(&screen->message));
	else
		put_line(LINES - 1, A_NORMAL,
			 "1-4 view  s sort  r reverse  / filter  p pause  w save  ? help  q quit");
	refresh();
}
