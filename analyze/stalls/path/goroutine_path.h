/*
 * In Go any thread may answer a request, so what that thread did may say nothing. Where a goroutine
 * waited from about the request's start to about its end, that is the path instead.
 */
#pragma once

#include "analyze/stalls/path/walker_state.h"

/* The walker has a request's path by its threads. It gets the `goroutine`, if there is one. */
void goroutine_path_refine(struct walker *walker, struct task *task, bool unfinished);
/* Adds the path of a handler that waited at SITE. TASK leads its process. */
void goroutine_path_add(struct walker *walker, struct task *task, uint64_t site);
