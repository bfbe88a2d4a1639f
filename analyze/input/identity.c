#include "analyze/input/identity.h"

#include <float.h>
#include <stdio.h>

#include "analyze/input/walk_order.h"
#include "common/format/chunk.h"
#include "common/hash.h"
#include "common/log.h"

enum {
	READ_SIZE = 64 << 10
};

static bool add_file(XXH3_state_t *hash, struct input_file *file)
{
	uint8_t buffer[READ_SIZE];
	ssize_t got;

	while ((got = input_file_read(file, buffer, sizeof(buffer))) > 0)
		XXH3_64bits_update(hash, buffer, (size_t)got);
	return !got;
}

static bool add_member(XXH3_state_t *hash, const char *path)
{
	uint8_t buffer[READ_SIZE];
	FILE *file = fopen(path, "re");

	if (!file)
		return fail("cannot open %s: %m", path);
	for (size_t got; (got = fread(buffer, 1, sizeof(buffer), file));)
		XXH3_64bits_update(hash, buffer, got);
	fclose(file);
	return true;
}

/* A snapshot gets its summary later, and a recording its snapshots. */
static bool add_folder(XXH3_state_t *hash, const char *path)
{
	FTS *walk = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL, fts_by_name);
	bool ok = true;

	for (FTSENT *entry; ok && walk && (entry = fts_read(walk));) {
		const char *name = entry->fts_name;

		if (entry->fts_level &&
		    (*name == '.' || strcmp(name, SNAPSHOT_SUMMARY) == 0 ||
		     strncmp(name, SNAPSHOT_PREFIX, strlen(SNAPSHOT_PREFIX)) == 0))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			ok = add_member(hash, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
	return ok;
}

static int64_t as_identity(uint64_t hash)
{
	return (int64_t)(hash >> (64 - DBL_MANT_DIG) | 1);
}

int64_t identity_of_bytes(const struct bytes *bytes)
{
	return as_identity(XXH3_64bits(bytes->data, bytes->size));
}

int64_t identity_of(struct input_file *file)
{
	XXH3_state_t hash;

	XXH3_64bits_reset(&hash);

	bool ok = file->is_directory ? add_folder(&hash, file->location)
				     : input_file_rewind(file) && add_file(&hash, file) &&
					       input_file_rewind(file);

	return ok ? as_identity(XXH3_64bits_digest(&hash)) : -1;
}
