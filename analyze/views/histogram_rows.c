#include "analyze/views/histogram_rows.h"

/* Of narrow rows, a longer run of empty ones is left out. */
#define MOST_EMPTY_ROWS 3

struct bin {
	int64_t number;
	uint64_t count;
};

struct histogram_rows {
	int64_t step_ns;
	VECTOR(struct bin) found; /* a number may repeat */
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

struct histogram_rows *histogram_rows_new(int64_t step_ns)
{
	struct histogram_rows *rows = xcalloc(1, sizeof(*rows));

	rows->step_ns = step_ns;
	return rows;
}

void histogram_rows_free(struct histogram_rows *rows)
{
	free(rows->found.at);
	free(rows);
}

static void add_row(void *context, int64_t number, uint64_t count)
{
	*vector_push(&((struct histogram_rows *)context)->found) = (struct bin){ number, count };
}

void histogram_rows_add(struct histogram_rows *rows, const struct histogram *histogram)
{
	if (rows->step_ns)
		histogram_visit_steps(histogram, add_row, rows);
	else
		histogram_sum(histogram, rows->buckets);
}

/* A row that doubles is a whole number of buckets, so its count is exact. */
static void take_buckets(struct histogram_rows *rows)
{
	for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		uint64_t start = (uint64_t)histogram_bucket_start(bucket);

		if (rows->buckets[bucket])
			add_row(rows, start ? 64 - __builtin_clzll(start) : 0,
				rows->buckets[bucket]);
		rows->buckets[bucket] = 0;
	}
}

static int by_number(const void *left, const void *right)
{
	const struct bin *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

/* Returns the largest count. */
static uint64_t merge_rows(struct histogram_rows *rows)
{
	struct bin *found = rows->found.at;
	uint64_t largest = 0;
	size_t kept = 0;

	if (rows->found.count)
		qsort(found, rows->found.count, sizeof(*found), by_number);
	for (size_t i = 0; i < rows->found.count; i++) {
		if (kept && found[kept - 1].number == found[i].number)
			found[kept - 1].count += found[i].count;
		else
			found[kept++] = found[i];
		largest = MAX(largest, found[kept - 1].count);
	}
	rows->found.count = kept;
	return largest;
}

static int64_t start_of(const struct histogram_rows *rows, int64_t number)
{
	if (rows->step_ns)
		return number > INT64_MAX / rows->step_ns ? INT64_MAX : number * rows->step_ns;
	return number <= 0 ? 0 : number < 64 ? INT64_C(1) << (number - 1) : INT64_MAX;
}

void histogram_rows_report(struct histogram_rows *rows, struct table *table, const char *label)
{
	take_buckets(rows);

	uint64_t largest = merge_rows(rows);

	for (size_t i = 0; i < rows->found.count; i++) {
		const struct bin *row = &rows->found.at[i];
		int64_t number = i ? row[-1].number + 1 : row->number;

		if (rows->step_ns && row->number - number > MOST_EMPTY_ROWS)
			number = row->number;
		for (; number <= row->number; number++) {
			uint64_t count = number == row->number ? row->count : 0;

			table_add(table, (struct cell[]){
						 cell_text(label),
						 cell_integer(start_of(rows, number)),
						 cell_integer(start_of(rows, number + 1)),
						 cell_integer((int64_t)count),
						 cell_real((double)count / (double)largest),
					 });
		}
	}
	rows->found.count = 0;
}
