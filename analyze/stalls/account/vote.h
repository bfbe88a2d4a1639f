/* Which of any number of choices had most of some time, by Boyer and Moore's majority vote. */
#pragma once

#include "common/base.h"

/* Starts as { 0 }. A choice that had over half of the time wins. */
struct vote {
	const void *choice; /* may be NULL */
	int64_t had_ns;     /* at least */
	int64_t lead_ns;
};

static inline void vote_merge(struct vote *into, struct vote from)
{
	if (from.choice == into->choice) {
		into->had_ns = saturating_add(into->had_ns, from.had_ns);
		into->lead_ns = saturating_add(into->lead_ns, from.lead_ns);
	} else if ((into->lead_ns -= from.lead_ns) < 0) {
		*into = (struct vote){ from.choice, from.had_ns, -into->lead_ns };
	}
}

static inline void vote_cast(struct vote *vote, const void *choice, int64_t time_ns)
{
	vote_merge(vote, (struct vote){ choice, time_ns, time_ns });
}

/* NULL unless it had a good part of TOTAL_NS. */
static inline const void *vote_winner(const struct vote *vote, int64_t total_ns)
{
	return vote->had_ns >= total_ns / 3 ? vote->choice : NULL;
}
