/* A row of a command's breakdown, with all that is known about it, and its words. */
#pragma once

#include "analyze/stalls/command/command.h"
#include "analyze/stalls/report/row_code.h"

struct command_row {
	const struct trace *trace;
	const struct command_result *command;
	const struct breakdown_row *sums;
	const struct program *program;
	const struct program_run *run; /* that had most of it; or NULL */
	struct row_code code;
	bool takes_turns; /* at a lock, for a good part of the row */
	struct place lock;
	struct bytes subject; /* "cc1 big.c" */
	struct bytes caller;  /* the program that started it; may be empty */
};

struct command_row command_row_of(const struct trace *trace, struct debug_info *info,
				  const struct command_result *command,
				  const struct breakdown_row *sums);
void command_row_free(struct command_row *row);

/* "cc1 big.c, computing" */
void command_row_describe(const struct command_row *row, struct bytes *out);
/* Further lines, each with a newline at its end. */
void command_row_add_details(const struct command_row *row, struct bytes *out);

/* "cc1 big.c": its command line if that is known and short. RUN may be NULL. */
void describe_run(const struct comm *program, const struct program_run *run, struct bytes *out);
static inline double command_cores(const struct command_result *command)
{
	return (double)command->running_ns / (double)MAX(command->path.breakdown.total_ns, 1);
}
