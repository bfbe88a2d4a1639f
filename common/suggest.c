#include "common/suggest.h"

#include <stdio.h>
#include <string.h>

enum {
	LONGEST_WORD = 64
};

/* Insertions, deletions, substitutions and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

void suggest_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate);

	if (typed > LONGEST_WORD || length > LONGEST_WORD)
		return;

	size_t distance = edit_distance(suggestion->typed, typed, candidate, length);

	if (typed >= 3 && strncmp(suggestion->typed, candidate, typed) == 0)
		distance = MIN(distance, 1);
	if (distance <= 1 + typed / 5 && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *suggest_hint(struct suggestion *suggestion, const char *prefix)
{
	if (!suggestion->best)
		return "";
	snprintf(suggestion->hint, sizeof(suggestion->hint), " Did you mean '%s%s'?", prefix,
		 suggestion->best);
	return suggestion->hint;
}
