/* The function that a row of a breakdown is about. */
#pragma once

#include "analyze/stalls/account/breakdown.h"

struct row_code {
	struct place place;   /* its frame is NULL if it is unknown */
	double share;         /* of the row's samples; 0 for a wait */
	const char *activity; /* as in struct profile */
};

/* Where the program mostly ran, or else where it waited longest. INFO may be NULL. */
struct row_code row_code_of(struct debug_info *info, const struct breakdown_row *row);
/* What would name more of the code that the row ran. Interned, or NULL. */
const char *row_code_hint(struct debug_info *info, const struct breakdown_row *row);
/* It is no part of a tool or a library that was installed, so the user can change it. */
bool place_is_users(const struct place *place);
/* Where the program takes the lock that the row is about. Its frame is NULL if it is unknown. */
struct place row_lock_place(struct debug_info *info, const struct breakdown_row *row);
