#include "analyze/stalls/command/members.h"

#include "analyze/model/pairing.h"

enum {
	/* Of a longer lineage, only the end is kept. */
	LONGEST_LINEAGE = 100,
	WORKER_DIVISOR = 32,
};

#define SEPARATOR " > "
/* A fork that runs for longer before its exec has done work of the old program. */
#define LONGEST_PRELUDE_NS (20 * NS_PER_MS)

static const char *lineage_of(struct trace *trace, const char *callers, const struct comm *name)
{
	struct bytes text = { 0 };
	const char *next;
	const char *last = callers ? strrchr(callers, ' ') : NULL;

	if (callers && strcmp(last ? last + 1 : callers, name->text) == 0)
		return callers;
	if (callers && strlen(callers) > LONGEST_LINEAGE &&
	    (next = strstr(callers + strlen("..." SEPARATOR), SEPARATOR)))
		bytes_printf(&text, "...%s" SEPARATOR, next);
	else if (callers)
		bytes_printf(&text, "%s" SEPARATOR, callers);
	bytes_puts(&text, name->text);

	const char *lineage = trace_transient(trace, bytes_text(&text), text.size);

	bytes_free(&text);
	return lineage;
}

static struct job *job_new(const struct task *task, struct job contents)
{
	struct job *job = xmalloc(sizeof(*job));

	*job = contents;
	job->references = 1;
	job->run = xmalloc(sizeof(*job->run));
	*job->run = (struct program_run){ 1, .pid = task->process->pid };
	return job;
}

static void job_release(struct job *job)
{
	if (!job || --job->references)
		return;
	program_run_release(job->run);
	file_release(job->input);
	free(job);
}

static void name_job(struct command *command, struct job *job, const struct comm *name)
{
	job->program = programs_get(&command->result.programs, name);
	job->lineage = lineage_of(command->model->trace, job->callers, name);
	/* A wrapper may have the name of the program that it becomes. */
	job->program->runs += !job->is_successor || job->lineage != job->callers;
	job->is_forked = false;
}

void member_join(struct command *command, struct task *task, const struct task *creator)
{
	struct member *member = task_slot(task, command->slot);
	struct job *from = creator ? member_of(command, creator)->job : NULL;

	if (!from) {
		name_job(command, member->job = job_new(task, (struct job){ 0 }), &task->comm);
	} else if (task->process == creator->process) {
		member->job = from;
		from->references++;
	} else {
		from->program->forks++;
		member->job = job_new(task, (struct job){ .program = from->program,
							  .lineage = from->lineage,
							  .callers = from->lineage,
							  .is_forked = true });
	}
	command->first_threads += task->process->pid == first_pid(command);
	member->accounted_ns = command->model->now_ns;
	member->beside_ns = member_beside(command, member);
}

void member_exec(struct command *command, struct task *task, struct comm name)
{
	struct member *member = member_of(command, task);
	struct job *former = member->job;
	int64_t now_ns = command->model->now_ns;
	bool was_active = member->is_active;

	member_set_active(command, member, false);
	if (!former->is_forked || now_ns - task->born_ns > LONGEST_PRELUDE_NS) {
		steps_advance(command, task, now_ns);
		member->job = job_new(task, (struct job){ .callers = former->is_successor
									     ? former->callers
									     : former->lineage,
							  .is_successor = !former->is_forked });
		job_release(former);
	}
	name_job(command, member->job, &name);
	member->beside_ns = member_beside(command, member);
	member_set_active(command, member, was_active);
}

void member_set_active(struct command *command, struct member *member, bool is_active)
{
	int change = is_active - member->is_active;

	if (!change)
		return;
	member->is_active = is_active;
	member->active_since_ns = command->model->now_ns;
	activity_change(&command->activity, command->model->now_ns, change);
	activity_change(&member->job->program->activity, command->model->now_ns, change);
}

bool member_is_worker(const struct command *command, const struct task *task, int64_t now_ns)
{
	return member_of(command, task)->ran_ns >=
	       (now_ns - MAX(task->born_ns, command->result.start_ns)) / WORKER_DIVISOR;
}

void member_count_running(struct command *command, const struct interval *interval)
{
	struct member *member = living_member(command, interval->task);
	int64_t ran_ns = interval->end_ns - MAX(interval->start_ns, command->result.start_ns);

	if (!member || interval->state != TASK_RUNNING || ran_ns <= 0)
		return;
	member->ran_ns = saturating_add(member->ran_ns, ran_ns);
	if (interval->start_ns >= model_gap_end(command->model, interval->task, GAP_SYSCALLS))
		member->job->program->watched_ns =
			saturating_add(member->job->program->watched_ns, ran_ns);
	command->result.running_ns = saturating_add(command->result.running_ns, ran_ns);
	program_add_running(member->job->program, member->job->run, ran_ns);
}

void member_add_activity(struct command *command, struct member *member, int64_t time_ns)
{
	struct activity *own = &member->job->program->activity;

	command->activity.before_ns = saturating_add(command->activity.before_ns, MAX(time_ns, 0));
	own->before_ns = saturating_add(own->before_ns, MAX(time_ns, 0));
}

void member_describe_run(struct command *command, const struct task *task)
{
	const struct job *job = member_of(command, task)->job;

	text_replace(&job->run->title, task->process->title);
	text_replace(&job->run->input, file_path(job->input));
}

void member_mark(const struct member *member, struct string_table *strings)
{
	string_mark(strings, member->job->lineage);
	string_mark(strings, member->job->callers);
	string_mark(strings, member->sleep.resource);
	string_mark(strings, member->sync_file);
	trail_mark(member->trail, strings);
	trail_mark(member->offer.trail, strings);
}

void member_free(struct member *member)
{
	trail_hold(&member->trail, NULL);
	trail_hold(&member->offer.trail, NULL);
	file_release(member->reading);
	job_release(member->job);
	*member = (struct member){ 0 };
}
