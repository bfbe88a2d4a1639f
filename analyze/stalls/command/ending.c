/* When a command is over, and the verdict that is taken then. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"

#include <signal.h>
#include <sys/wait.h>

/* The recorder notices a signal within this time after the command has got it. */
#define SIGNAL_LEAD_NS (100 * NS_PER_MS)
/* A command that goes on for longer after Ctrl-C took it for a key, as an interpreter's prompt
 * does. */
#define LONGEST_CLEANUP_NS (10 * NS_PER_S)

/* The row in which ROW's program computes, or NULL. */
static struct breakdown_row *computing_beside(const struct breakdown *breakdown,
					      const struct breakdown_row *row)
{
	for (struct breakdown_row *at = breakdown->rows.at; at < vector_end(&breakdown->rows); at++)
		if (at->cause == &cause_busy && strcmp(at->program.text, row->program.text) == 0)
			return at;
	return NULL;
}

static void claim_computing(struct breakdown *breakdown)
{
	for (struct breakdown_row *row = breakdown->rows.at; row < vector_end(&breakdown->rows);
	     row++) {
		struct breakdown_row *busy = computing_beside(breakdown, row);

		if (busy && row->cause == &cause_lock)
			locks_claim_held_code(row, busy);
		else if (busy && row->cause == &cause_block_io)
			calls_claim_syncing(row, busy);
	}
}

static void conclude(struct command *command, struct task *last, int64_t end_ns,
		     enum command_end end)
{
	struct command_result *result = &command->result;

	steps_advance(command, last, end_ns);
	trail_sum(member_of(command, last)->trail, &result->path);
	claim_computing(&result->path.breakdown);
	breakdown_sort(&result->path.breakdown);
	result->end_ns = member_of(command, last)->accounted_ns;
	result->end = end;
	command->stage = ENDED;
}

static void count_unfinished(void *context, struct task *task)
{
	const struct model *model = ((struct command *)context)->model;
	struct interval interval;

	if (model_open_interval(model, task, model->now_ns, &interval))
		member_count_running(context, &interval);
}

static void cut_off(struct command *command, int64_t end_ns, enum command_end end)
{
	model_visit_tasks(command->model, count_unfinished, command);

	struct task *last = open_waits_resolve(command, end_ns);

	if (last)
		conclude(command, last, end_ns, end);
	else
		command->stage = LOST;
}

/* NULL unless the recorder saw it end. */
static const struct target_end *ending_of(const struct command *command)
{
	const struct trace *trace = command->model->trace;

	for (size_t i = 0; i < trace->target_ends.count; i++)
		if (trace->target_ends.at[i].pid == first_pid(command))
			return &trace->target_ends.at[i];
	return NULL;
}

/* When a signal from outside ended the command, as far as the recorder noticed; or 0. */
static int64_t signal_time(const struct command *command, enum command_end *end)
{
	const struct target_end *ending = ending_of(command);
	int64_t interrupted_ns = command->model->trace->interrupted_ns;
	int signal = ending && WIFSIGNALED(ending->status) ? WTERMSIG(ending->status) : 0;

	*end = COMMAND_INTERRUPTED;
	if (interrupted_ns && (!ending || ending->time_ns - interrupted_ns < LONGEST_CLEANUP_NS))
		return interrupted_ns;
	*end = COMMAND_KILLED;
	return signal == SIGINT || signal == SIGTERM || signal == SIGKILL || signal == SIGHUP ||
			       signal == SIGQUIT
		       ? ending->time_ns
		       : 0;
}

bool ending_by_signal(struct command *command, int64_t time_ns, bool may_be_signal)
{
	enum command_end end;
	int64_t noticed_ns = signal_time(command, &end);

	if (!noticed_ns || time_ns < noticed_ns - (may_be_signal ? SIGNAL_LEAD_NS : 0))
		return false;
	cut_off(command, MAX(MIN(time_ns, noticed_ns), command->latest_ns), end);
	return true;
}

/* Its last thread may lose the CPU once it has told its parent, and be gone only much later. */
void ending_by_exit(struct command *command, struct task *last, int64_t time_ns)
{
	const struct target_end *ending = ending_of(command);

	if (ending && ending->status > 0 && WIFEXITED(ending->status))
		command->result.status = WEXITSTATUS(ending->status);
	conclude(command, last, ending && ending->time_ns ? MIN(time_ns, ending->time_ns) : time_ns,
		 COMMAND_EXITED);
}

static void describe_run(void *command, struct task *task)
{
	if (member_of(command, task))
		member_describe_run(command, task);
}

/* Computing has no steps to count, and what a program calls is summed beside the path too. */
static void describe_computing(struct command_result *result)
{
	struct breakdown *breakdown = &result->path.breakdown;

	for (struct breakdown_row *row = breakdown->rows.at; row < vector_end(&breakdown->rows);
	     row++) {
		/* The report then finds one for every row, even for that of all the others. */
		const struct program *program = programs_get(&result->programs, &row->program);
		const struct call_sum *call = program_main_call(program);

		if (row->cause != &cause_busy)
			continue;
		row->count = program->runs;
		row->details[DETAIL_CALL] =
			(struct vote){ call ? call->name : NULL, .had_ns = row->duration_ns };
	}
}

const struct command_result *command_finish(struct command *command, int64_t end_ns)
{
	struct task *last = model_find(command->model, command->last_tid);

	if (!command->first_threads && living_member(command, last))
		ending_by_exit(command, last, end_ns);
	if (command->stage == UNDER_WAY && !ending_by_signal(command, end_ns, true))
		cut_off(command, MAX(end_ns, command->model->now_ns), COMMAND_OUTLIVED);
	if (command->stage != ENDED)
		return NULL;
	model_visit_tasks(command->model, describe_run, command);
	describe_computing(&command->result);
	command->result.is_server = calls_show_server(command);
	return &command->result;
}
