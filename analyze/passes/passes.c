#include "analyze/passes/passes.h"

extern const struct pass mem_pass, info_pass, events_pass;

const struct pass *const passes[] = {
	&summary_pass, &explain_pass, &breakdown_pass, &requests_pass, &wakeup_pass, &timer_pass,
	&sleep_pass,   &io_pass,      &block_pass,     &syscalls_pass, &irq_pass,    &cpu_pass,
	&mem_pass,     &pairs_pass,   &info_pass,      &events_pass,
};
const size_t pass_count = ARRAY_SIZE(passes);

const struct pass *pass_find(const char *name)
{
	for (size_t i = 0; i < pass_count; i++)
		if (strcmp(passes[i]->name, name) == 0)
			return passes[i];
	return NULL;
}
