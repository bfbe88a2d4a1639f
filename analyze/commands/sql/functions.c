#include "analyze/commands/sql/functions.h"

#include <math.h>

#include "common/mem.h"

/* A column of times stays exact, which doubles would not keep it. */
union number {
	int64_t whole;
	double real;
};

struct percentile {
	VECTOR(union number) values;
	bool are_real;
	double percent;
};

static void add_to_percentile(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct percentile *self = sqlite3_aggregate_context(context, sizeof(*self));
	int type = sqlite3_value_numeric_type(arguments[0]);
	double percent = sqlite3_value_double(arguments[1]);

	(void)count;
	if (!self || type == SQLITE_NULL)
		return;
	if (type > SQLITE_FLOAT || sqlite3_value_numeric_type(arguments[1]) > SQLITE_FLOAT ||
	    percent < 0 || percent > 100) {
		sqlite3_result_error(
			context, "percentile() takes a number, and a percentage from 0 to 100", -1);
		return;
	}
	for (size_t i = 0; type == SQLITE_FLOAT && !self->are_real && i < self->values.count; i++)
		self->values.at[i].real = (double)self->values.at[i].whole;
	self->are_real |= type == SQLITE_FLOAT;
	self->percent = percent;
	*vector_push(&self->values) =
		self->are_real ? (union number){ .real = sqlite3_value_double(arguments[0]) }
			       : (union number){ sqlite3_value_int64(arguments[0]) };
}

static int by_value(const void *left, const void *right, void *are_real)
{
	const union number *a = left, *b = right;

	return *(bool *)are_real ? (a->real > b->real) - (a->real < b->real)
				 : (a->whole > b->whole) - (a->whole < b->whole);
}

/* By nearest rank, as in the reports. */
static void finish_percentile(sqlite3_context *context)
{
	struct percentile *self = sqlite3_aggregate_context(context, 0);

	if (!self || !self->values.count)
		return;
	qsort_r(self->values.at, self->values.count, sizeof(*self->values.at), by_value,
		&self->are_real);

	/* 99.9% of 1,000 must not come to a hair over 999. */
	double rank = ceil(self->percent * (double)self->values.count / 100 - 1e-7);
	union number found = self->values.at[rank < 1 ? 0 : (size_t)rank - 1];

	if (self->are_real)
		sqlite3_result_double(context, found.real);
	else
		sqlite3_result_int64(context, found.whole);
	free(self->values.at);
}

static void overlap(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	int64_t times[4] = { 0 }, length;

	for (int i = 0; i < count; i++) {
		if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;
		times[i] = sqlite3_value_int64(arguments[i]);
	}
	if (!__builtin_sub_overflow(MIN(times[1], times[3]), MAX(times[0], times[2]), &length))
		sqlite3_result_int64(context, MAX(length, 0));
}

void add_sql_functions(sqlite3 *database)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;

	sqlite3_create_function(database, "percentile", 2, flags, NULL, NULL, add_to_percentile,
				finish_percentile);
	sqlite3_create_function(database, "overlap", 4, flags, NULL, overlap, NULL, NULL);
}
