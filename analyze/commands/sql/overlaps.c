#include "analyze/commands/sql/overlaps.h"

#include <stdio.h>

#include "analyze/commands/sql/schema.h"
#include "common/log.h"

enum {
	SERIES,
	START,
	END,
	COMPLETE,
	WANTED
};

bool spans_read(span_list *spans, const char *path)
{
	static const char *const names[WANTED] = { "series_id", "start_ns", "end_ns", "complete" };
	FILE *file = fopen(path, "re");
	int places[WANTED] = { 0 };
	char *line = NULL;
	bool has_header = false, ok = true;

	if (!file)
		return fail("cannot open %s: %m", path);
	for (size_t size = 0; ok && getline(&line, &size, file) > 0;) {
		bool is_header = strncmp(line, ID_COLUMN "\t", strlen(ID_COLUMN "\t")) == 0;
		int64_t values[WANTED] = { 0 };
		char *rest = line, *field;

		ok = (has_header |= is_header) ||
		     fail("%s is no recordings.tsv of 'export --to clickhouse'", path);
		for (int place = 0; (field = strsep(&rest, "\t\n")); place++) {
			for (size_t i = 0; i < WANTED; i++) {
				if (is_header && (!place || strcmp(field, names[i]) == 0))
					places[i] = place;
				else if (!is_header && place && place == places[i])
					values[i] = strtoll(field, NULL, 10);
			}
		}
		if (values[COMPLETE])
			*vector_push(spans) =
				(struct loaded_span){ values[SERIES], values[START], values[END] };
	}
	ok = ok && (!ferror(file) || fail("cannot read %s: %m", path));
	free(line);
	fclose(file);
	return ok;
}

struct stretch stretch_from(const span_list *spans, int64_t series, int64_t start_ns)
{
	int64_t loaded_until_ns = start_ns, next_ns;

	for (bool grew = true; grew;) {
		grew = false;
		next_ns = INT64_MAX;
		for (size_t i = 0; series && i < spans->count; i++) {
			const struct loaded_span *span = &spans->at[i];

			if (span->series != series || span->end_ns <= loaded_until_ns)
				continue;
			if (span->start_ns > loaded_until_ns) {
				next_ns = MIN(next_ns, span->start_ns);
				continue;
			}
			loaded_until_ns = span->end_ns;
			grew = true;
		}
	}
	return loaded_until_ns > start_ns ? (struct stretch){ loaded_until_ns, true }
					  : (struct stretch){ next_ns, false };
}
