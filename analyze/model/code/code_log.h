/* The latest user stacks of each thread, in bounded memory. */
#pragma once

#include "analyze/model/code/goroutines.h"
#include "analyze/symbols/places.h"

struct code_log;

/* NULL if the trace has no user stacks. */
struct code_log *model_code_log(struct model *model);
/* What names the frames of its stacks. */
struct debug_info *code_log_debug_info(const struct code_log *log);
struct goroutines *code_log_goroutines(const struct code_log *log);

/* Stacks that these give are borrowed until the next event. */
typedef void code_listener(void *context, struct code_stack *stack);

/* Visits those that touch the time from START_NS to END_NS, latest first. A waker's TID is its
 * wakee's. */
void code_log_visit(const struct code_log *log, enum code_role role, int32_t tid, int64_t start_ns,
		    int64_t end_ns, code_listener *visit, void *context);
/* Of the thread's waits that have a stack, the one that covers most of that time; or NULL. */
struct code_stack *code_log_wait(const struct code_log *log, int32_t tid, int64_t start_ns,
				 int64_t end_ns);
/* The same, without a search for a wait that is too short to have a stack. LOG may be NULL. */
const struct code_stack *code_log_long_wait(const struct code_log *log, int32_t tid,
					    int64_t start_ns, int64_t end_ns);
/* The same for a sleep that has just ended, but interned. LOG may be NULL. */
const struct stack *code_log_sleep(const struct code_log *log, const struct interval *sleep);

/* LISTENER gets each stack once the replay has reached its time, and the rest on a flush. */
void code_log_listen(struct code_log *log, code_listener *listener, void *context);
void code_log_flush(struct code_log *log);
