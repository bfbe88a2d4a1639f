/* Every report, in the order of the help. */
#pragma once

#include "analyze/replay/pass.h"

/* Those that commands run by themselves. */
extern const struct pass summary_pass, explain_pass, wakeup_pass, sleep_pass, io_pass, block_pass,
	syscalls_pass, irq_pass, cpu_pass, pairs_pass, requests_pass, timer_pass, breakdown_pass;

extern const struct pass *const passes[];
extern const size_t pass_count;

const struct pass *pass_find(const char *name);
