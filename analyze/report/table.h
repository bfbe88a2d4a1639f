/* Typed tables: what passes produce and outputs render. */
#pragma once

#include "analyze/trace/event.h"
#include "common/mem.h"

#define MAX_COLUMNS 64

enum column_type {
	COLUMN_ID,    /* a number that names something; sorts upwards */
	COLUMN_COUNT, /* like all amounts, sorts downwards */
	COLUMN_DURATION,
	COLUMN_TIME,
	COLUMN_BYTES,
	COLUMN_SHARE,  /* 1.0 is 100% */
	COLUMN_BAR,    /* a share, drawn as a bar */
	COLUMN_NUMBER, /* of no known meaning, as a query gives */
	COLUMN_BOOL,
	COLUMN_TEXT,
	COLUMN_FIELDS, /* an event's fields; in streamed tables only */
};

/* Data formats have every column but the last kind. This is about formats for people. */
enum column_showing {
	SHOW_ALWAYS,
	SHOW_IF_ROOM,
	SHOW_IF_WIDE, /* the first to go when the terminal is narrow */
	SHOW_IN_DATA_ONLY,
	SHOW_TO_PEOPLE_ONLY,
};

/* A list of these ends with { 0 }. The names of durations and times end in "_ns". */
struct column {
	const char *name;
	enum column_type type;
	enum column_showing showing;
};

/* It has the kernel's priorities, which people are shown as chrt and nice have them. */
static inline bool column_is_prio(const struct column *column)
{
	return column->type == COLUMN_ID && strcmp(column->name, "prio") == 0;
}

enum cell_kind {
	CELL_NULL,
	CELL_INTEGER,
	CELL_REAL,
	CELL_TEXT,
	CELL_EVENT,
};

struct cell {
	enum cell_kind kind;
	union {
		int64_t integer;
		double real;
		const char *text;
		const struct event *event;
	};
};

static inline struct cell cell_null(void)
{
	return (struct cell){ .kind = CELL_NULL };
}

static inline struct cell cell_integer(int64_t value)
{
	return (struct cell){ .kind = CELL_INTEGER, .integer = value };
}

/* Null if VALUE is negative, which is how ids and counts say "unknown". */
static inline struct cell cell_known(int64_t value)
{
	return value < 0 ? cell_null() : cell_integer(value);
}

static inline struct cell cell_prio(int prio)
{
	return prio == PRIO_UNKNOWN ? cell_null() : cell_integer(prio);
}

static inline struct cell cell_real(double value)
{
	return (struct cell){ .kind = CELL_REAL, .real = value };
}

/* Null if TEXT is NULL or empty. Tables copy the text that they keep. */
static inline struct cell cell_text(const char *text)
{
	return text && *text ? (struct cell){ .kind = CELL_TEXT, .text = text } : cell_null();
}

static inline double cell_number(const struct cell *cell)
{
	return cell->kind == CELL_REAL ? cell->real : (double)cell->integer;
}

enum table_flag {
	TABLE_STREAMED = 1,   /* rows go out as they come, unless they have to be sorted */
	TABLE_UNLIMITED = 2,  /* --limit does not apply */
	TABLE_KEEP_ORDER = 4, /* nor does --sort or --reverse */
	TABLE_NOT_IN_TEXT = 8,
	TABLE_HIDE_IF_EMPTY = 16, /* in formats for people */
	TABLE_ONLY_DRAWN = 32,    /* a page shows it as a chart, unless --table asks for it */
};

struct table_spec {
	const char *name;
	const char *title; /* for people; may be NULL */
	const struct column *columns;
	const char *sort_by; /* the default order; NULL keeps rows as they were added */
	unsigned flags;
	/*
	 * Rows then follow the order and the limit of the parent's rows with the same key. In text
	 * each appears under that row, in those of the parent's columns that it shares by name.
	 */
	struct table *parent;
};

struct row {
	const void *key;
	uint64_t serial;
	size_t parent_rank;
	struct cell cells[];
};

/* Made by report_table(). Outputs read `spec`, `columns`, `omitted` and `streaming`. */
struct table {
	struct table_spec spec;
	struct column columns[MAX_COLUMNS];
	size_t column_count;
	int64_t omitted; /* rows past the limit */

	struct report *report;
	VECTOR(struct row *) rows;
	int sort_column; /* or -1 */
	bool reversed, streaming;
	size_t limit; /* 0 for none */
	uint64_t added;
	const struct row *cutoff; /* the last row within the limit, when rows were last pruned */
};

/* Finds "p99_ns" by "p99" too. Returns -1 if there is none. */
int columns_find(const struct column *columns, size_t count, const char *name);
/* Copies the list MORE after the COUNT columns in ALL, ends it, and returns the new count. */
size_t columns_append(struct column *all, size_t count, const struct column *more);

/* Keeps a copy of the row. Rows that can no longer be within the limit are dropped. */
void table_hold(struct table *table, const void *key, const struct cell *cells);
/* False if a row with this key, and this value in the sort column, would be dropped anyway. */
bool table_could_hold(const struct table *table, const void *key, int64_t value);
/* Sorts the rows and cuts them to the limit. Its parent must have been through this. */
void table_arrange(struct table *table);
void table_empty(struct table *table);
