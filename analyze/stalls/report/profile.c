#include "analyze/stalls/report/profile.h"

#include "common/hash.h"
#include "common/pattern.h"

/* The first row that a kernel stack has counts, so the specific ones come first. */
static const struct activity {
	const char *functions, *words;
} activities[] = {
	{ "try_to_free_pages try_to_free_mem_cgroup_pages", "in memory reclaim" },
	{ "try_to_compact_pages", "in memory compaction" },
	{ "kernel_clone copy_process", "in fork" },
	{ "do_execveat_common bprm_execve", "in exec" },
	{ "do_exit", "in exit" },
	{ "handle_mm_fault do_user_addr_fault exc_page_fault asm_exc_page_fault do_page_fault",
	  "in page faults" },
	{ "__vm_munmap do_madvise do_vmi_munmap", "in freeing memory" },
	{ "handle_softirqs __do_softirq", "in softirqs" },
	{ "do_syscall_64 el0_svc entry_SYSCALL", "in system calls" },
	{ "", "in the kernel" },
};

struct tally {
	size_t samples, own_samples, depths, last_sample;
};

static size_t activity_of(const place_list *places)
{
	size_t best = ARRAY_SIZE(activities) - 1;

	for (size_t i = 0; i < places->count && place_is_kernel(&places->at[i]); i++)
		for (size_t row = 0; row < best; row++)
			if (text_starts_with_any(places->at[i].function, activities[row].functions))
				best = row;
	return best;
}

/* Without a name, only the very same address is known to be the same function. */
static uintptr_t function_of(const struct place *place)
{
	return place->function ? (uintptr_t)place->function : (uintptr_t)place->frame;
}

/*
 * Own and named functions come first, then other named ones, then addresses. A run-time system's
 * function looks own in the odd stack that has none of the program's frames.
 */
static int interest_of(const struct place *place, const struct tally *tally)
{
	bool is_own = place->is_own && 2 * tally->own_samples >= tally->samples;

	return place_is_kernel(place) ? 0 : !place->function ? 1 : is_own ? 3 : 2;
}

static void count_functions(const place_list *stacks, size_t count, struct map *tallies)
{
	for (size_t s = 0; s < count; s++) {
		for (size_t i = 0; i < stacks[s].count; i++) {
			struct tally *tally = map_get(tallies, function_of(&stacks[s].at[i]), 0);

			if (!tally)
				map_put(tallies, function_of(&stacks[s].at[i]), 0,
					tally = xcalloc(1, sizeof(*tally)));
			if (tally->last_sample != s + 1)
				*tally =
					(struct tally){ tally->samples + 1,
							tally->own_samples + stacks[s].at[i].is_own,
							tally->depths + i, s + 1 };
		}
	}
}

/* Below 0 if A is the hotter. Of those that half the samples have, that is the innermost. */
static int compare(const struct tally *a, const struct tally *b, size_t samples)
{
	if (2 * MIN(a->samples, b->samples) < samples && a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a->depths * b->samples < b->depths * a->samples ? -1 : 1;
}

/* Sets `in_hot`. NULL if no sample has a frame outside the kernel. */
static const struct place *find_hot(const place_list *stacks, struct profile *profile)
{
	const struct place *hot = NULL;
	const struct tally *hottest = NULL;
	struct map tallies = { 0 };
	int hot_interest = 0;

	count_functions(stacks, profile->samples, &tallies);
	for (size_t s = 0; s < profile->samples; s++) {
		for (const struct place *at = stacks[s].at; at < vector_end(&stacks[s]); at++) {
			const struct tally *tally = map_get(&tallies, function_of(at), 0);
			/* A stray sample in the program does not outweigh all those in its run-time
			 * system. */
			int interest = MIN(interest_of(at, tally),
					   10 * tally->samples < profile->samples ? 1 : 3);

			if (interest > hot_interest ||
			    (hottest && interest == hot_interest &&
			     compare(tally, hottest, profile->samples) < 0)) {
				hot = at;
				hottest = tally;
				hot_interest = interest;
			}
		}
	}
	profile->in_hot = hottest ? hottest->samples : profile->samples;
	map_clear(&tallies, free);
	return hot;
}

static size_t index_of(const place_list *stack, const struct place *hot)
{
	size_t i = 0;

	while (hot && i < stack->count && function_of(&stack->at[i]) != function_of(hot))
		i++;
	return i;
}

static uint64_t hash_from(const place_list *stack, size_t first)
{
	uint64_t hash = 0;

	for (const struct place *at = vector_from(stack, first); at < vector_end(stack); at++)
		hash = XXH3_64bits_withSeed((uint64_t[]){ function_of(at), (uint64_t)at->line },
					    2 * sizeof(uint64_t), hash);
	return hash;
}

static size_t count_key(struct map *counts, uint64_t a, uint64_t b, size_t step)
{
	size_t count = (uintptr_t)map_get(counts, a, b) + step;

	if (step)
		map_put(counts, a, b, (void *)count);
	return count;
}

/* One with the most common line and callers of HOT, and of those, the most common callees. */
static size_t find_typical(const place_list *stacks, const struct place *hot,
			   const struct profile *profile)
{
	struct map counts = { 0 };
	size_t typical = 0, best = 0;

	for (size_t step = 2; step--;) {
		for (size_t s = 0; s < profile->samples; s++) {
			size_t at = index_of(&stacks[s], hot);

			if (at == stacks[s].count)
				continue;

			size_t callers = count_key(&counts, hash_from(&stacks[s], at), 0, step);
			size_t whole = count_key(&counts, hash_from(&stacks[s], 0), 1, step);
			bool fits = profile->activity ==
				    (place_is_kernel(stacks[s].at)
					     ? activities[activity_of(&stacks[s])].words
					     : NULL);
			size_t score =
				(fits * profile->samples + callers) * profile->samples + whole;

			if (!step && score > best) {
				best = score;
				typical = s;
			}
		}
	}
	map_clear(&counts, NULL);
	return typical;
}

static const char *main_activity(const place_list *stacks, size_t count)
{
	size_t by_row[ARRAY_SIZE(activities)] = { 0 }, in_kernel = 0, most = 0;

	for (size_t s = 0; s < count; s++) {
		if (!stacks[s].count || !place_is_kernel(stacks[s].at))
			continue;

		size_t row = activity_of(&stacks[s]);

		in_kernel++;
		most = ++by_row[row] > by_row[most] ? row : most;
	}
	return 2 * in_kernel > count ? activities[most].words : NULL;
}

struct profile profile_of(struct debug_info *info, const struct samples *samples)
{
	struct profile profile = { .samples = samples->kept.count };
	place_list *stacks = xcalloc(profile.samples, sizeof(*stacks));

	for (size_t s = 0; s < profile.samples; s++)
		stacks[s] =
			places_of(info, samples->kept.at[s]->frames, samples->kept.at[s]->depth);
	profile.activity = main_activity(stacks, profile.samples);

	const struct place *hot = find_hot(stacks, &profile);
	size_t typical = find_typical(stacks, hot, &profile);

	profile.hot = index_of(&stacks[typical], hot);
	profile.places = stacks[typical];
	for (size_t s = 0; s < profile.samples; s++)
		if (s != typical)
			free(stacks[s].at);
	free(stacks);
	return profile;
}
