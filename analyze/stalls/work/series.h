/*
 * Work of one kind at one place, such as the requests to an address. Every piece is counted, by its
 * length. Where there are too many to follow, some stand for the others of their length.
 */
#pragma once

#include "analyze/report/stats.h"
#include "analyze/stalls/account/breakdown.h"
#include "analyze/stalls/work/shift.h"
#include "analyze/stalls/work/work.h"

/* They begin at 10, 15, 20, 30, 50, 70 and 100 us, and so on. */
#define LEVELS 50

/* Pieces that were not followed, and that no other stands for yet. */
struct skipped {
	int64_t count, total_ns;
	struct work last;
};

/* The pieces of about one length, in this period. */
struct level {
	int64_t count, longest_ns;
	int64_t steps;       /* that following them took */
	int64_t usual_steps; /* of one; a piece is charged so many before it is followed */
	struct skipped skipped[WORK_DETAILS]; /* a piece stands only for those with its detail */
	int64_t cut;           /* pieces in `sums` that the recording holds only a part of */
	int64_t summed;        /* pieces in `sums` */
	struct breakdown sums; /* only if the kind has a baseline */
};

struct series {
	const struct work_kind *kind;
	uint64_t key;
	const char *address; /* NULL if unknown */
	bool is_targets, is_multiplexed;
	struct stats all, in_period; /* of those that ended */
	int64_t open, abandoned;     /* in this period, of those that were offered */
	int64_t habit_lead;   /* likewise: those on connections that mostly wait, less those on new
				 ones */
	struct trend *trend;  /* may be NULL */
	int64_t latest_ns[4]; /* lengths */
	int64_t latest_end_ns;
	struct level *levels[LEVELS];

	/* The rule's, at the end of a period. */
	int64_t usual_ns; /* 0 if there are too few to tell */
	int64_t slow_ns;  /* from this length they are looked into */
	int64_t once_ns;  /* and from this, a single one is a stall */
	int64_t parked;
	bool has_unseen_polls; /* some were taken for parked only by their connection's habit */
	bool is_held_up;       /* most of them are, so `usual_ns` is only their own time */
	struct shift shift;
};

/* Starts as { 0 }. */
struct series_set {
	struct map by_key;
	VECTOR(struct series *) all;
	struct series *main; /* the targets' with most requests; NULL if none has a few */
};

/* WORK stands for COUNT pieces of about its length, which took TOTAL_NS. */
typedef void work_listener(void *context, struct work *work, int64_t count, int64_t total_ns);

int level_of(int64_t length_ns);
int64_t level_start_ns(int level);

struct series *series_get(struct series_set *set, const struct work_kind *kind, uint64_t key);
/* Counts COUNT pieces that have ended. */
void series_add(struct series *series, int64_t count, int64_t start_ns, int64_t end_ns);
/* False if another is to stand for WORK. */
bool series_samples(struct series *series, const struct work *work);
/* Hands on a piece that was sampled. The listener sets its level's `usual_steps`. */
void series_follow(struct work *work, work_listener *listener, void *context);
/* The same for those that none stands for yet. */
void series_follow_rest(struct series_set *set, work_listener *listener, void *context);

void series_begin_period(struct series_set *set);
void series_mark(const struct series_set *set, struct string_table *strings);
void series_free(struct series_set *set);

/* In this period, with those that had no answer. */
static inline int64_t series_count(const struct series *series)
{
	return series->in_period.count + series->open + series->abandoned;
}
