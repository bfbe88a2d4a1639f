/* What system calls add: whole syncs, whom a thread asked, and what a program worked on. */
#include "analyze/model/pairing.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"
#include "analyze/trace/module.h"
#include "analyze/trace/symbolizer.h"
#include "common/pattern.h"

#include <fcntl.h>

enum {
	/* A command that answers so many requests is a server, even if they are all its own. */
	FEWEST_OWN_REQUESTS = 100
};

/* A file that is open for this long tells more than which one came first. */
#define LONG_READING_NS (50 * NS_PER_MS)

static bool is_input(const struct call *call)
{
	return call->fd == 0 ||
	       text_starts_with_any(file_path(call->file), "/dev/tty /dev/pts/ /dev/console");
}

static const char *name_of_input(const struct call *call)
{
	if (text_starts_with_any(file_path(call->file), "/dev/"))
		return "the terminal";
	return call->fd == 0 ? "standard input" : NULL;
}

bool calls_await_answer(const struct command *command, const struct task *task)
{
	return member_of(command, task)->job->asked_ns >
	       model_gap_end(command->model, task, GAP_SYSCALLS);
}

/* Which descriptors are polled is not recorded, but select() says how many. So readline waits. */
bool calls_poll_input(const struct call *call)
{
	return call && call->type->wait == WAITS_IN_POLL && strstr(call->type->name, "select") &&
	       call->arg_count > 1 && call->args[0] == 1 && call->args[1];
}

static void explain_wait_for_peer(struct command *command, struct task *task, enum wait_class class)
{
	struct member *member = member_of(command, task);
	const struct job *job = member->job;

	member->sleep.resource = member->peer ? member->peer : job->peer;
	member->sleep.goes_on = job->questions && member->counted_question == job->questions &&
				member_calls_are_current(command, task);
	member->counted_question = job->questions;
	if (class == WAIT_SOCKET || calls_await_answer(command, task))
		member->sleep.is_for = FOR_PEER;
}

static void begin_sync(struct command *command, const struct call *call)
{
	struct member *member = member_of(command, call->task);

	steps_advance(command, call->task, call->start_ns);
	member->sync_call = call->type->name;

	const char *file = file_interned_path(command->model->trace, call->file);

	member->job->program->syncs_many_files |= member->sync_file && member->sync_file != file;
	member->sync_file = file;
	member->sync_fd = call->fd;
}

static bool is_sync_function(const char *name)
{
	return strstr(name, "sync_file") || strstr(name, "fsync") || strstr(name, "write_sync");
}

static bool is_within_sync(const struct reason *reason)
{
	for (uint32_t i = 0; i < reason->depth; i++)
		if (is_sync_function(reason->frames[i]))
			return true;
	return false;
}

static bool is_syncing(const void *context, const struct code_stack *sample)
{
	(void)context;
	for (uint32_t i = 0; i < sample->kernel_depth; i++)
		if (is_sync_function(frame_locate(sample->frames[i]).name))
			return true;
	return false;
}

void calls_claim_syncing(struct breakdown_row *disk, struct breakdown_row *busy)
{
	const char *call = breakdown_detail(disk, DETAIL_CALL), *file = breakdown_resource(disk);
	int64_t moved_ns = breakdown_move(disk, busy, is_syncing, NULL);

	vote_cast(&disk->details[DETAIL_CALL], call, moved_ns);
	vote_cast(&disk->details[DETAIL_RESOURCE], file, moved_ns);
}

/* A reason begins with its call. A sync waits several times, as the known ones did. */
static void explain_unseen_call(struct command *command, struct member *member,
				const struct reason *reason)
{
	const char *label = reason->label;
	const struct program *program = member->job->program;
	size_t length = strcspn(label, ": ");

	if (label[length] != ':')
		return;
	member->sleep.call = trace_intern(command->model->trace, label, length);
	if (!program->waits_in_syncs || !is_within_sync(reason))
		return;
	member->sleep.call = program->sync_call;
	member->sleep.resource = program->syncs_many_files ? NULL : member->sync_file;
	member->unseen_syncs += MIN((double)program->syncs / (double)program->waits_in_syncs, 1);
	member->sleep.goes_on = member->unseen_syncs < 1;
	member->unseen_syncs -= !member->sleep.goes_on;
}

void calls_explain_sleep(struct command *command, struct task *task, const struct reason *reason)
{
	struct member *member = member_of(command, task);
	const struct call *call = syscalls_current(command->syscalls, task);
	struct own_sleep *sleep = &member->sleep;
	enum wait_class class = reason->class;

	member_calls_are_current(command, task);
	if (class == WAIT_BLOCK_IO && call && call->class == CALL_WRITE && !member->sync_call &&
	    is_within_sync(reason))
		begin_sync(command, call);
	member->job->program->waits_in_syncs += class == WAIT_BLOCK_IO && member->sync_call;
	if (class == WAIT_BLOCK_IO && call) {
		sleep->call = call->type->name;
		sleep->resource = file_interned_path(command->model->trace, call->file);
	} else if (class == WAIT_BLOCK_IO) {
		explain_unseen_call(command, member, reason);
	} else if (class == WAIT_TERMINAL) {
		sleep->resource = "the terminal";
	} else if (calls_poll_input(call)) {
		sleep->is_for = FOR_INPUT;
		sleep->resource = "standard input";
	} else if (class == WAIT_SOCKET || class == WAIT_POLL) {
		explain_wait_for_peer(command, task, class);
	} else if (call && call->class == CALL_READ && is_input(call)) {
		sleep->resource = name_of_input(call);
	}
}

/* Nobody works on the system's own files, or on hidden ones. */
static bool may_be_input(const struct file *file)
{
	return file && file->class == FD_DISK &&
	       !text_starts_with_any(file->path,
				     "/usr/ /lib /etc/ /opt/ /nix/ /run/ /bin/ /sbin/") &&
	       !strstr(file->path, "/.") &&
	       (*file->path != '.' || file->path[1] == '/' || file->path[1] == '.') &&
	       !is_shared_library(file->path);
}

/* A program's input is the first file that it reads, unless it keeps another open for long. */
static void note_input(struct member *member, const struct call *call)
{
	struct job *job = member->job;
	int64_t open_ns = call->end_ns - member->reading_since_ns;

	if (member->reading && call->file == member->reading && call->class == CALL_CLOSE) {
		if (open_ns > MAX(job->input_ns, LONG_READING_NS)) {
			file_assign(&job->input, member->reading);
			job->input_ns = open_ns;
		}
		file_assign(&member->reading, NULL);
	} else if (call->class == CALL_OPEN && !member->reading && call->arg_count > 2 &&
		   call->type->effect == EFFECT_OPEN_AT && !(call->args[2] & O_ACCMODE) &&
		   may_be_input(call->file)) {
		file_assign(&member->reading, call->file);
		member->reading_since_ns = call->start_ns;
	} else if (call->class == CALL_READ && !job->input && may_be_input(call->file)) {
		file_assign(&job->input, call->file);
	}
}

static void take_entry(void *context, const struct call *call)
{
	struct command *command = context;
	struct member *member = living_member(command, call->task);

	if (!member)
		return;

	struct futex_call futex = futex_call_of(call);

	member_calls_are_current(command, call->task);
	member->called_ns = command->model->now_ns;
	member->slept_in_call = false;
	member->sync_call = NULL;
	if (futex.does != FUTEX_DOES_WAIT)
		member->trying_since_ns = 0;
	else if (!member->trying_since_ns || member->tried_futex != futex.address)
		member->trying_since_ns = call->start_ns;
	member->tried_futex = futex.address;
	if (call->class == CALL_SYNC ||
	    (call->class == CALL_WRITE && member->writes_sync && call->fd == member->sync_fd)) {
		begin_sync(command, call);
	} else if (call->class == CALL_READ && member->sleep.is_for == FOR_UNKNOWN &&
		   member->sleep.was_poll && is_input(call)) {
		member->sleep.is_for = FOR_INPUT;
		member->sleep.resource = name_of_input(call);
	}
	member->sleep.was_poll &= call->class != CALL_READ && call->class != CALL_WRITE;
}

static void note_question(struct member *member, const char *peer, int64_t time_ns)
{
	member->job->questions++;
	member->job->asked_ns = time_ns;
	if (peer)
		member->peer = member->job->peer = peer;
}

static void note_exchange(const struct command *command, struct member *member,
			  const struct call *call)
{
	const struct call_connections *current = connections_of(command->connections, call->task);
	const struct connection *out =
		current->other && current->other->role == ROLE_OUT ? current->other : NULL;

	if ((current->reads && call->result >= 0) || (out && call->class == CALL_CLOSE))
		member->job->asked_ns = 0;
	else if (out)
		note_question(member, out->endpoint, call->end_ns);
}

static void take_return(void *context, const struct call *call)
{
	struct command *command = context;
	struct member *member = living_member(command, call->task);

	if (!member)
		return;
	if (member->sync_call) {
		member->writes_sync = call->class == CALL_WRITE && member->slept_in_call;
		member->job->program->syncs++;
		member->job->program->sync_call = member->sync_call;
		steps_end_sync(command, call->task, call->end_ns);
		return;
	}
	if (!member->slept_in_call && !command->model->trace->slow.call_ns)
		program_add_call(member->job->program, call);
	if (!call->error)
		note_input(member, call);
	note_exchange(command, member, call);
}

/* No other event has the address to which a datagram goes. */
static void take_route(void *context, int64_t time_ns, struct task *task,
		       const struct address *peer)
{
	struct command *command = context;
	struct member *member = living_member(command, task);

	if (member)
		note_question(member, addresses_endpoint(model_addresses(command->model), peer),
			      time_ns);
}

struct endpoint_calls {
	int64_t served, made;
};

static void take_request(void *context, const struct request *request)
{
	struct command *command = context;
	const struct connection *connection = request->connection;
	uintptr_t endpoint = (uintptr_t)connection->endpoint;

	if (!member_of(command, request->task) || connection->role_is_guessed ||
	    (!request_is_served(request) && !endpoint))
		return;

	struct endpoint_calls *calls = map_get(&command->calls_by_endpoint, endpoint, 0);

	if (!calls)
		map_put(&command->calls_by_endpoint, endpoint, 0,
			calls = xcalloc(1, sizeof(*calls)));
	*(request_is_served(request) ? &calls->served : &calls->made) += MAX(request->counted, 1);
}

bool calls_show_server(const struct command *command)
{
	for (size_t i = 0; i < command->calls_by_endpoint.capacity; i++) {
		const struct endpoint_calls *calls = command->calls_by_endpoint.slots[i].value;

		if (calls && calls->served > MIN(2 * calls->made, FEWEST_OWN_REQUESTS - 1))
			return true;
	}
	return false;
}

void calls_observe(struct command *command)
{
	struct requests *requests = model_requests(command->model);

	command->syscalls = model_syscalls(command->model);
	if (!requests)
		return;
	command->connections = model_connections(command->model);
	requests_listen(requests, take_request, command);
	syscalls_listen_to_entries(command->syscalls, take_entry, command);
	syscalls_listen(command->syscalls, take_return, command);
	addresses_listen_to_routes(model_addresses(command->model), take_route, command);
}
