#include "analyze/stalls/report/row_code.h"

#include "analyze/stalls/report/profile.h"
#include "analyze/symbols/hints.h"
#include "common/pattern.h"

enum {
	FEWEST_SAMPLES = 3
};

/* A function with this share to itself says more than the caller that has all of them. */
#define OWN_SHARE 0.25

struct tally {
	size_t samples;
	struct vote line;
	struct place place;
};

/* From index FIRST outwards: the program's own, or else any in a library. */
static struct place first_named(const place_list *places, size_t first)
{
	struct place found = { 0 };

	for (const struct place *at = vector_from(places, first); at < vector_end(places); at++) {
		if (!at->function || place_is_kernel(at))
			continue;
		if (at->is_own)
			return *at;
		if (!found.frame &&
		    !text_starts_with_any(at->function,
					  "__libc_start _start start_thread __clone clone"))
			found = *at;
	}
	return found;
}

/* As in a profiler, a function has the time of those inlined in it. But main() says nothing. */
static struct place innermost_called(const place_list *places)
{
	struct place found = first_named(places, 0);

	for (const struct place *at = places->at; found.is_own && at < vector_end(places); at++) {
		if (at->frame == found.frame && at->is_own && at->function &&
		    !pattern_matches("*main", at->function))
			found = *at;
	}
	return found;
}

static place_list places_in(struct debug_info *info, const struct code_stack *stack)
{
	return places_of(info, stack->frames, stack->depth);
}

/* The program's innermost function in most samples. It has the time of the libraries too. */
static struct row_code most_often_innermost(struct debug_info *info, const struct samples *samples)
{
	struct map tallies = { 0 };
	const struct tally *most = NULL;
	struct row_code code = { 0 };

	for (size_t i = 0; i < samples->kept.count; i++) {
		place_list places = places_in(info, samples->kept.at[i]);
		struct place place = innermost_called(&places);
		struct tally *tally = map_get(&tallies, (uintptr_t)place.function, 0);

		free(places.at);
		if (!place.frame)
			continue;
		if (!tally)
			map_put(&tallies, (uintptr_t)place.function, 0,
				tally = xcalloc(1, sizeof(*tally)));
		vote_cast(&tally->line, (const void *)(uintptr_t)place.line, 1);
		if ((uintptr_t)tally->line.choice == (uintptr_t)place.line)
			tally->place = place;
		if (++tally->samples > (most ? most->samples : 0))
			most = tally;
	}
	if (most)
		code = (struct row_code){ most->place, .share = (double)most->samples /
								(double)samples->kept.count };
	map_clear(&tallies, free);
	return code;
}

static struct row_code code_of_samples(struct debug_info *info, const struct samples *samples)
{
	struct profile profile = profile_of(info, samples);
	struct row_code code = most_often_innermost(info, samples);
	struct place caller = first_named(&profile.places, profile.hot);

	if (code.share < OWN_SHARE || (caller.is_own && !code.place.is_own))
		code = (struct row_code){
			caller,
			.share = caller.frame && caller.function ==
							 profile.places.at[profile.hot].function
					 ? (double)profile.in_hot / (double)profile.samples
					 : 0
		};
	code.activity = profile.activity;
	free(profile.places.at);
	return code;
}

struct row_code row_code_of(struct debug_info *info, const struct breakdown_row *row)
{
	const struct samples *samples = &row->samples;

	if (info && samples->kept.count >= FEWEST_SAMPLES &&
	    (!row->wait || samples->offered * debug_info_trace(info)->code.sample_period_ns >=
				   row->duration_ns / 2))
		return code_of_samples(info, samples);
	if (!info || !row->wait)
		return (struct row_code){ 0 };

	place_list places = places_in(info, row->wait);
	struct row_code code = { .place = first_named(&places, 0) };

	free(places.at);
	/* A thread of Go's that has nothing to run says nothing of the goroutine that waits. */
	return code.place.frame && text_starts_with_any(code.place.function, "runtime.")
		       ? (struct row_code){ 0 }
		       : code;
}

bool place_is_users(const struct place *place)
{
	const struct module *module = place->is_own ? place->frame->module : NULL;

	if (!module || module->is_jit)
		return module;
	/* Version managers install under hidden folders. */
	return !text_starts_with_any(module->path, "/usr/ /lib /bin/ /sbin/ /nix/ /snap/") &&
	       !strstr(module->path, "/.") && !strstr(module->path, "/lib/python") &&
	       !text_starts_with_any(place_module(place), "python libpython libnode. libruby") &&
	       strcmp(place_module(place), "node") != 0;
}

const char *row_code_hint(struct debug_info *info, const struct breakdown_row *row)
{
	if (!info || row->samples.kept.count < FEWEST_SAMPLES)
		return NULL;

	struct profile profile = profile_of(info, &row->samples);
	struct place place = first_named(&profile.places, 0);
	const char *hint = place_is_users(&place) ? hint_for(info, &profile.places)
						  : jit_hint(&profile.places);

	free(profile.places.at);
	return hint;
}

static bool takes_lock(const place_list *places)
{
	for (const struct place *at = places->at; at < vector_end(places) && !at->is_own; at++)
		if (!place_is_kernel(at) && at->function && strstr(at->function, "lock") &&
		    !strstr(at->function, "unlock") && !strstr(at->function, "wake") &&
		    !strstr(at->function, "clock"))
			return true;
	return false;
}

/* Short waits have no stack, but a sample may have caught a thread on its way into one. */
struct place row_lock_place(struct debug_info *info, const struct breakdown_row *row)
{
	struct place found = { 0 };

	for (size_t i = 0; info && !found.is_own && i <= row->samples.kept.count; i++) {
		const struct code_stack *stack = i ? row->samples.kept.at[i - 1] : row->wait;
		place_list places = stack ? places_in(info, stack) : (place_list){ 0 };

		if (takes_lock(&places))
			found = first_named(&places, 0);
		free(places.at);
	}
	return found.is_own ? found : (struct place){ 0 };
}
