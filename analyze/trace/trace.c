#include "analyze/trace/trace.h"

#include "common/log.h"

void trace_init(struct trace *trace, const char *path)
{
	*trace = (struct trace){ .path = path, .start_ns = -1, .end_ns = -1, .complete = true };
	trace->kernel_image.trace = trace;
	string_table_init(&trace->strings);
}

void trace_free(struct trace *trace)
{
	map_clear(&trace->quotas, free);
	trace_containers_free(&trace->containers);
	free(trace->cpu_facts.steals.at);
	free(trace->target_pids.at);
	free(trace->own_pids.at);
	free(trace->target_ends.at);
	free(trace->shed.at);
	free(trace->streams.at);
	free(trace->writers.at);
	free(trace->spans.at);
	free(trace->properties.at);
	free(trace->types.at);
	symbol_table_free(&trace->kernel_image.symbols);
	code_free(&trace->code);
	stack_table_free(&trace->stacks);
	stack_table_free(&trace->stacks_by_function);
	string_table_free(&trace->strings);
	map_clear(&trace->disks, NULL);
}

const char *trace_intern(struct trace *trace, const char *text, size_t length)
{
	return string_intern(&trace->strings, text, length, true);
}

const char *trace_string(struct trace *trace, const char *text)
{
	return trace_intern(trace, text, strlen(text));
}

const char *trace_transient(struct trace *trace, const char *text, size_t length)
{
	return string_intern(&trace->strings, text, length, false);
}

const char *trace_container_of(struct trace *trace, const char *cgroup)
{
	const char *id = container_id_in(cgroup);

	return id ? trace_transient(trace, id, CONTAINER_ID_LENGTH) : NULL;
}

void trace_sweep(struct trace *trace, int64_t now_ns)
{
	struct map old = trace->quotas;

	trace->quotas = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct trace_quota *quota = old.slots[i].value;

		if (quota && quota->listed_until_ns >= now_ns) {
			map_put(&trace->quotas, (uintptr_t)quota->path, 0, quota);
			string_mark(&trace->strings, quota->path);
		} else {
			free(quota);
		}
	}
	map_clear(&old, NULL);
	cpu_facts_forget_before(&trace->cpu_facts, now_ns - 10 * NS_PER_S);
	trace_containers_sweep(&trace->containers, &trace->strings, now_ns);
	string_table_sweep(&trace->strings);
}

void trace_set_wall_clock(struct trace *trace, int64_t time_ns, int64_t wall_ns)
{
	if (time_ns < 0 || time_ns > MAX_TIME_NS || wall_ns <= 0 || wall_ns > MAX_TIME_NS)
		return;
	trace->has_wall_clock = true;
	trace->wall_clock_offset_ns = wall_ns - time_ns;
}

void trace_add_type(struct trace *trace, struct event_type *type)
{
	type->index = (uint32_t)trace->types.count;
	*vector_push(&trace->types) = type;
	trace->has_windows |= strcmp(type->system, "light") == 0;
}

void trace_add_property(struct trace *trace, const char *name, const char *value)
{
	*vector_push(&trace->properties) =
		(struct trace_property){ trace_string(trace, name), trace_string(trace, value) };
}

void trace_name_disk(struct trace *trace, uint32_t device, const char *name)
{
	map_put(&trace->disks, device, 0, (void *)trace_string(trace, name));
}

const char *trace_disk(struct trace *trace, uint32_t device)
{
	if (!map_get(&trace->disks, device, 0)) {
		char numbers[24];

		snprintf(numbers, sizeof(numbers), "%u:%u", device >> 20, device & 0xfffff);
		trace_name_disk(trace, device, numbers);
	}
	return map_get(&trace->disks, device, 0);
}

bool ids_contain(const id_list *ids, int32_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->at[i] == id)
			return true;
	return false;
}

int64_t trace_detail_ns(const struct trace *trace, int64_t start_ns, int64_t end_ns)
{
	int64_t detail_ns = MAX(end_ns - start_ns, 0);

	for (size_t i = trace->shed.count; i-- && trace->shed.at[i].end_ns > start_ns;) {
		const struct shed_time *shed = &trace->shed.at[i];

		detail_ns -= MAX(MIN(shed->end_ns, end_ns) - MAX(shed->start_ns, start_ns), 0);
	}
	return detail_ns;
}

double trace_detail_share(const struct trace *trace, int64_t start_ns, int64_t end_ns)
{
	return end_ns > start_ns ? (double)trace_detail_ns(trace, start_ns, end_ns) /
					   (double)(end_ns - start_ns)
				 : 1;
}

void trace_note_damage(struct trace *trace)
{
	if (trace->complete)
		log_warning("%s is cut short or damaged; reading what is there", trace->path);
	trace->complete = false;
}
