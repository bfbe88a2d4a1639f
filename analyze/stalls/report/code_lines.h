/* The code behind a stall, in words and as stacks. */
#pragma once

#include "analyze/stalls/select/stall.h"
#include "analyze/symbols/places.h"

struct code_line {
	const char *label; /* "waited in" */
	const char *role;  /* "victim", "culprit" or "waker" */
	int32_t tid;
	int64_t samples; /* 0 unless it stands for samples */
	struct bytes text;
	place_list places;
};

/* Starts as { 0 }. */
struct code_lines {
	VECTOR(struct code_line) all;
	struct bytes culprit_place; /* where it mostly ran, or else waited; may be empty */
	const char *activity;       /* the kernel's for the culprit, such as "in fork"; or NULL */
	bool awaits_gil;            /* the victim does */
};

struct code_lines code_lines_of(struct debug_info *info, const struct stall_group *group);
void code_lines_free(struct code_lines *lines);
