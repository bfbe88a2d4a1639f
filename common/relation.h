/* The comparisons in --fail-if and in conditions on events. */
#pragma once

#include "common/base.h"

/* The outcomes that satisfy it. */
struct relation {
	bool less, equal, greater;
};

/* Reads one of < <= = == != >= > with any blanks around it. Returns the rest, or NULL. */
const char *relation_parse(struct relation *relation, const char *text);

/* ORDER is as from strcmp(). */
static inline bool relation_holds(struct relation relation, int order)
{
	return order < 0 ? relation.less : order > 0 ? relation.greater : relation.equal;
}
