#include "analyze/views/selected_calls.h"

#include "common/log.h"

struct selected_calls {
	struct selected_calls_spec spec;
	struct run *run;
	struct syscalls *syscalls;
	struct pairing reported;
	bool saw_named, saw_unnamed, warned;
	int64_t unfinished, inferred;
};

struct short_text error_text(const struct trace *trace, int error)
{
	const char *name = error_name(trace, error);
	struct short_text result = { "" };

	if (error && name)
		snprintf(result.text, sizeof(result.text), "%s", name);
	else if (error)
		snprintf(result.text, sizeof(result.text), "%d", error);
	return result;
}

static void take_call(void *context, const struct call *call)
{
	struct selected_calls *self = context;

	self->inferred += call->is_inferred;
	self->saw_named |= !call->type->unnamed;
	self->saw_unnamed |= call->type->unnamed;
	if (filter_selects(&self->run->filter, call->task, call->cpu, call->start_ns, call->end_ns))
		self->spec.selected(self->spec.context, call);
}

static void count_unfinished(void *context, const struct interval *interval)
{
	struct selected_calls *self = context;
	const struct call *call = syscalls_current(self->syscalls, interval->task);

	self->unfinished += call && filter_where(&self->run->filter, call->task, call->cpu);
}

static void check_names(struct selected_calls *self)
{
	static const char advice[] = "Name it with --arch, as in --arch x86_64";
	const char *path = self->run->trace->path;

	if (self->warned || !self->saw_unnamed || !syscalls_lack_architecture(self->syscalls))
		return;
	self->warned = true;
	if (self->spec.needs_names && !self->saw_named) {
		log_error("%s has system calls by number, and no known architecture. %s", path,
			  advice);
		self->run->failed = true;
	} else {
		log_warning("some system calls have no name, as %s has no known architecture. %s",
			    path, advice);
	}
}

static void report(void *context)
{
	struct selected_calls *self = context;
	struct run *run = self->run;

	run_report_pairing(run, pairing_since(syscalls_pairing(self->syscalls), &self->reported));
	run_report_slow_only(run, "system calls", run->trace->slow.call_ns, "io");
	if (run->trace->slow.call_ns)
		report_count(run->report, "inferred", self->inferred);
	if (self->inferred)
		report_remark(
			run->report,
			"Calls were too frequent to watch cheaply, so it inferred %s of them. Each "
			"sleep then counts as a call, and most that did not sleep are missing.",
			format_count(self->inferred).text);
	self->inferred = 0;
	if (syscalls_lack_32_bit_calls(self->syscalls))
		report_remark(run->report, "Of a 32-bit program, the io profile has only the futex "
					   "calls. For all of them: lrec record -P io,syscalls");
	if (run->is_last)
		model_visit_open(run->model, run->report->period_end_ns, count_unfinished, self);
	report_count(run->report, "unfinished", self->unfinished);
	check_names(self);
}

void selected_calls_observe(struct run *run, const struct selected_calls_spec *spec)
{
	struct selected_calls *self = xcalloc(1, sizeof(*self));

	if (spec->architecture)
		run->trace->architecture = trace_string(run->trace, spec->architecture);
	self->spec = *spec;
	self->run = run;
	self->syscalls = model_syscalls(run->model);
	syscalls_listen(self->syscalls, take_call, self);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report, .free = free });
}
