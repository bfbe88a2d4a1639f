#include "analyze/stalls/account/program_run.h"

#include <stdlib.h>

struct program_run *program_run_hold(struct program_run *run)
{
	if (run)
		run->references++;
	return run;
}

void program_run_release(struct program_run *run)
{
	if (!run || --run->references)
		return;
	free(run->title);
	free(run->input);
	free(run);
}
