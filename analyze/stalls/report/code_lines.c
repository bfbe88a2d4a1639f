#include "analyze/stalls/report/code_lines.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/report/profile.h"
#include "common/pattern.h"
#include "common/units.h"

enum {
	FEWEST_FOR_SHARE = 4, /* samples */
	WIDTH = 80,
	WIDTH_BESIDE_SHARE = 64,
};

static struct code_line *add_line(struct code_lines *lines, struct code_line line)
{
	*vector_push(&lines->all) = line;
	return &lines->all.at[lines->all.count - 1];
}

/* NULL if there is no stack, or it has no frame. */
static struct code_line *add_stack(struct code_lines *lines, struct debug_info *info,
				   const struct code_stack *stack, const char *role,
				   const char *label)
{
	if (!stack || !stack->depth)
		return NULL;

	struct code_line *line = add_line(
		lines,
		(struct code_line){ label, role, stack->tid,
				    .places = places_of(info, stack->frames, stack->depth) });

	places_describe(&line->places, 0, WIDTH, &line->text);
	return line;
}

/* Without the functions by which every system call and exception enters. */
static void describe_kernel(const place_list *places, struct bytes *out)
{
	for (const struct place *at = places->at;
	     at < vector_end(places) && place_is_kernel(at) && out->size < WIDTH_BESIDE_SHARE;
	     at++) {
		if (out->size &&
		    text_starts_with_any(at->function,
					 "do_syscall_ x64_sys_call entry_ asm_ invoke_syscall el0"))
			return;
		bytes_puts(out, out->size ? " < " : "");
		place_name(at, out);
	}
}

static void add_samples(struct code_lines *lines, struct debug_info *info,
			const struct stall_code *code, const char *label)
{
	struct profile profile = profile_of(info, &code->samples);
	struct code_line *line = add_line(
		lines, (struct code_line){ label, "culprit", code->samples.kept.at[0]->tid,
					   (int64_t)profile.samples, .places = profile.places });

	places_describe(&profile.places, profile.hot, 0, &lines->culprit_place);
	/* The share is that of the hot function, which many of the program's may call. */
	if (places_have_own(&profile.places, profile.hot) &&
	    !profile.places.at[profile.hot].is_own) {
		place_describe(&profile.places.at[profile.hot], &line->text);
		bytes_puts(&line->text, " < ");
	}
	places_describe(&profile.places, profile.hot, WIDTH_BESIDE_SHARE, &line->text);
	if (line->text.size && profile.samples < FEWEST_FOR_SHARE)
		bytes_printf(&line->text, ", by only %s",
			     format_counted((int64_t)profile.samples, "sample").text);
	else if (line->text.size)
		bytes_printf(&line->text, ", %zu%% of %s", 100 * profile.in_hot / profile.samples,
			     format_counted((int64_t)profile.samples, "sample").text);
	lines->activity = profile.activity;
	if (profile.activity)
		describe_kernel(
			&profile.places,
			&add_line(lines, (struct code_line){ "in the kernel", .role = "culprit" })
				 ->text);
}

/* CPython's other locks are semaphores. A stripped one has no name for take_gil(). */
static bool awaits_gil(const place_list *places)
{
	bool is_timed = false;

	for (const struct place *at = places->at; at < vector_end(places); at++) {
		if (!text_starts_with_any(place_module(at), "libc. libc- libpthread"))
			return is_timed &&
			       text_starts_with_any(place_module(at), "python libpython");
		is_timed |= pattern_matches("*pthread_cond_timedwait*", at->function);
	}
	return false;
}

struct code_lines code_lines_of(struct debug_info *info, const struct stall_group *group)
{
	const struct stall_code *code = &group->code;
	const struct verdict *verdict = &group->worst.verdict;
	bool is_lock = verdict->cause == &cause_lock || verdict->cause == &cause_deadlock ||
		       verdict->cause == &cause_priority_inversion;
	bool is_holder = is_lock && verdict->cause != &cause_priority_inversion;
	bool is_itself = verdict->cause == &cause_busy && !code->goroutines;
	struct code_lines lines = { 0 };
	struct code_line *line = add_stack(&lines, info, code->wait, "victim", "waited in");

	lines.awaits_gil = line && awaits_gil(&line->places);
	if (line && code->is_borrowed)
		bytes_puts(&line->text, " (from a similar stall)");
	if (line && is_itself && !code->samples.kept.count)
		places_describe(&line->places, 0, 0, &lines.culprit_place);
	if (code->samples.kept.count)
		add_samples(&lines, info, code,
			    code->is_of_process ? "its process ran"
			    : is_itself         ? "ran"
			    : is_holder         ? "holder ran"
						: "culprit ran");
	line = add_stack(&lines, info, code->culprit_wait, "culprit",
			 is_holder ? "holder waited" : "culprit waited");
	if (line && !lines.culprit_place.size)
		places_describe(&line->places, 0, 0, &lines.culprit_place);
	add_stack(&lines, info, code->waker, "waker", is_lock ? "released in" : "woken from");
	return lines;
}

void code_lines_free(struct code_lines *lines)
{
	for (size_t i = 0; i < lines->all.count; i++) {
		bytes_free(&lines->all.at[i].text);
		free(lines->all.at[i].places.at);
	}
	free(lines->all.at);
	bytes_free(&lines->culprit_place);
}
