/* For fts_open(), so that no result depends on the order in a folder. */
#pragma once

#include <fts.h>
#include <string.h>

static inline int fts_by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}
