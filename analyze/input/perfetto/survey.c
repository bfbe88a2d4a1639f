#include "analyze/input/perfetto/survey.h"

#include "analyze/file/decompress.h"
#include "analyze/file/file_window.h"
#include "analyze/input/perfetto/sequences.h"
#include "common/log.h"

enum {
	FTRACE_CLOCK_RAW = 4,
	CLOCK_ID_RAW = 5,
	MAX_UNPACKED_SIZE = 32 << 20, /* of one packet */
	STORAGE_CHUNK = 256 << 10,
};

struct survey {
	struct perfetto_file *file;
	struct sequences *sequences;
	struct obstack storage;
	struct bytes unpacked;
	int64_t packed_size, unpacked_size;
	uint32_t symbols_state;
	bool knows_clock, has_other_machines;
	uint32_t ftrace_sequence; /* plus 1 */
	struct surveyed_cpu {
		bool is_seen, follows_loss;
		int64_t last_ns;
	} cpus[MAX_CPUS];
};

struct time_range {
	int64_t first_ns, last_ns;
};

static void widen(struct time_range *range, uint64_t time_ns)
{
	range->first_ns = MIN(range->first_ns, valid_time(time_ns));
	range->last_ns = MAX(range->last_ns, valid_time(time_ns));
}

/* It also gathers the values of prev_state. */
static struct time_range range_of(struct perfetto_file *file, const Pf__Bundle *bundle)
{
	const Pf__CompactSched *compact = bundle->compact;
	struct time_range range = { INT64_MAX, -1 };
	uint64_t switch_ns = file->ftrace_offset_ns, waking_ns = switch_ns;

	for (size_t i = 0; i < bundle->n_events; i++) {
		const Pf__Event *event = bundle->events[i];

		widen(&range, event->timestamp + file->ftrace_offset_ns);
		if (event->payload_case == PF__EVENT__PAYLOAD_SCHED_SWITCH)
			state_evidence_add(&file->states,
					   (uint64_t)event->sched_switch->prev_state);
	}
	for (size_t i = 0, count = compact_switches(compact); i < count; i++) {
		widen(&range, switch_ns += compact->switch_time[i]);
		state_evidence_add(&file->states, (uint64_t)compact->switch_prev_state[i]);
	}
	for (size_t i = 0, count = compact_wakings(compact); i < count; i++)
		widen(&range, waking_ns += compact->waking_time[i]);
	return range;
}

/* One offset serves the whole trace, so that no duration changes. */
static void settle_clock(struct survey *self, const Pf__Bundle *bundle)
{
	if (self->knows_clock || (!bundle->n_events && !bundle->compact && !bundle->has_boot_time))
		return;
	self->knows_clock = true;
	if (bundle->has_boot_time)
		self->file->ftrace_offset_ns =
			(uint64_t)bundle->boot_time - (uint64_t)bundle->ftrace_time;
	else if (bundle->clock == FTRACE_CLOCK_RAW)
		self->file->ftrace_offset_ns =
			(uint64_t)sequences_clock_offset(self->sequences, CLOCK_ID_RAW);
}

static void take_descriptors(struct perfetto_file *file, const Pf__Bundle *bundle)
{
	for (size_t i = 0; i < bundle->n_descriptors; i++) {
		const Pf__MessageDescriptor *message = bundle->descriptors[i]->message;
		uint32_t number = (uint32_t)bundle->descriptors[i]->number;

		if (!message || !message->name || map_get(&file->descriptors, number, 0))
			continue;

		size_t size = pf__message_descriptor__get_packed_size(message);
		uint8_t *packed = xmalloc(size);
		ProtobufCMessage *copy = message_unpack(
			message->base.descriptor, packed,
			pf__message_descriptor__pack(message, packed), &file->storage);

		if (copy)
			map_put(&file->descriptors, number, 0, copy);
		free(packed);
	}
}

static void take_symbols(struct survey *self, const Pf__Interned *interned)
{
	struct perfetto_file *file = self->file;

	for (size_t i = 0; interned && i < interned->n_kernel_symbols; i++) {
		const Pf__InternedText *symbol = interned->kernel_symbols[i];
		const char *name = trace_string(file->trace, symbol->text ? symbol->text : "");
		const char *known = map_get(&file->kernel_symbols, symbol->id, self->symbols_state);

		self->symbols_state += known && known != name;
		map_put(&file->kernel_symbols, symbol->id, self->symbols_state, (void *)name);
	}
}

/* A writer's first packet always claims to follow a loss. A later one may have been of any CPU. */
static void note_lost_packets(struct survey *self, const Pf__Packet *packet)
{
	for (size_t cpu = 0; packet->follows_loss &&
			     self->ftrace_sequence == packet->sequence + 1 && cpu < MAX_CPUS;
	     cpu++)
		self->cpus[cpu].follows_loss |= self->cpus[cpu].is_seen;
	if (packet->bundle)
		self->ftrace_sequence = packet->sequence + 1;
}

/* A CPU's first bundle that names one before it has outlived that one in a full buffer. */
static void note_lost_events(struct survey *self, const Pf__Bundle *bundle, struct time_range range)
{
	struct surveyed_cpu *cpu = &self->cpus[bundle->cpu];

	cpu->follows_loss |=
		bundle->follows_loss ||
		(!cpu->is_seen && (bundle->previous_end_time || bundle->last_read_time));
	if (range.last_ns < 0)
		return;
	if (cpu->follows_loss)
		block_index_add_gap(&self->file->index, (int)bundle->cpu,
				    cpu->is_seen ? cpu->last_ns : -1, range.first_ns, -1);
	*cpu = (struct surveyed_cpu){ true, false, range.last_ns };
}

/* PLACE has the packet's size, and where it lies if that is in the file. */
static bool take_bundle(struct survey *self, const Pf__Bundle *bundle, struct indexed_block place,
			const uint8_t *data)
{
	struct perfetto_file *file = self->file;

	settle_clock(self, bundle);
	take_descriptors(file, bundle);
	if (bundle->cpu >= MAX_CPUS)
		return true;

	struct time_range range = range_of(file, bundle);

	note_lost_events(self, bundle, range);
	place.first_ns = range.first_ns;
	place.state = self->symbols_state;
	if (range.last_ns < 0)
		return true;
	if (place.fd == SPOOL_FD)
		return block_index_spool(&file->index, place, data);
	block_index_add(&file->index, place);
	return true;
}

/* The kernel keeps the start of a program's name, and Android the end of an app's. */
static struct comm name_of_process(const Pf__Process *process)
{
	const char *name = process->n_cmdline ? process->cmdline[0] : "";
	size_t length = strlen(name), most = sizeof(struct comm) - 1;

	if (*name == '/')
		name = strrchr(name, '/') + 1;
	else if (length > most && strchr(name, '.'))
		name += length - most;
	return comm_from(name, strlen(name));
}

static void take_processes(struct listed_threads *threads, const Pf__ProcessTree *tree)
{
	for (size_t i = 0; i < tree->n_threads; i++) {
		const Pf__Thread *thread = tree->threads[i];
		const char *name = thread->name ? thread->name : "";

		listed_threads_add(threads, tid_from(thread->tid), tid_from(thread->tgid),
				   comm_from(name, strlen(name)));
	}
	for (size_t i = 0; i < tree->n_processes; i++) {
		int32_t pid = tid_from(tree->processes[i]->pid);

		listed_threads_add(threads, pid, pid, name_of_process(tree->processes[i]));
		listed_threads_set_parent(threads, pid, tid_from(tree->processes[i]->ppid));
	}
}

static void take_system(struct trace *trace, const Pf__SystemInfo *system)
{
	trace->is_android |= system->android_fingerprint != NULL;
	if (system->utsname && system->utsname->release)
		trace->kernel = trace_string(trace, system->utsname->release);
	if (system->utsname && system->utsname->machine)
		trace->architecture = trace_string(trace, system->utsname->machine);
}

static bool take_packet(struct survey *self, const Pf__Packet *packet, struct indexed_block place,
			const uint8_t *data)
{
	self->has_other_machines |= packet->machine != 0;
	if (packet->machine)
		return true;
	note_lost_packets(self, packet);
	take_symbols(self, packet->interned);
	if (packet->process_tree)
		take_processes(&self->file->index.threads, packet->process_tree);
	if (packet->system_info)
		take_system(self->file->trace, packet->system_info);
	return sequences_take(self->sequences, packet) &&
	       (!packet->bundle || take_bundle(self, packet->bundle, place, data));
}

static bool unpack(struct survey *self, ProtobufCBinaryData packed)
{
	struct trace *trace = self->file->trace;

	if (!decompress_whole(packed.data, packed.len, MAX_UNPACKED_SIZE, &self->unpacked))
		trace_note_damage(trace);
	self->packed_size += (int64_t)packed.len;
	self->unpacked_size += (int64_t)self->unpacked.size;
	return check_expansion(trace->path, self->packed_size, self->unpacked_size);
}

static bool read_packet(struct survey *self, const uint8_t *data, size_t header,
			struct indexed_block place);

// NOLINTNEXTLINE(misc-no-recursion): a compressed packet holds no other
static bool read_unpacked(struct survey *self)
{
	const uint8_t *at = self->unpacked.data;
	size_t left = self->unpacked.size, header;

	for (uint64_t length;
	     (header = packet_header(at, left, &length)) && length <= left - header;) {
		size_t size = header + (size_t)length;

		if (length <= MAX_PACKET_SIZE &&
		    !read_packet(self, at, header,
				 (struct indexed_block){ .size = (uint32_t)size, .fd = SPOOL_FD }))
			return false;
		at += size;
		left -= size;
	}
	if (left)
		trace_note_damage(self->file->trace);
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool read_packet(struct survey *self, const uint8_t *data, size_t header,
			struct indexed_block place)
{
	void *storage_start = obstack_take(&self->storage, 1);
	const Pf__Packet *packet =
		packet_unpack(data + header, place.size - header, &self->storage);
	bool ok = true;

	if (!packet)
		trace_note_damage(self->file->trace);
	else if (place.fd != SPOOL_FD && (packet->has_deflated || packet->has_zstd))
		ok = unpack(self, packet->has_zstd ? packet->zstd : packet->deflated) &&
		     read_unpacked(self);
	else
		ok = take_packet(self, packet, place, data);
	obstack_free(&self->storage, storage_start);
	return ok;
}

static bool read_packets(struct survey *self, struct file_window *window)
{
	uint64_t offset = 0, length;

	while (offset < window->size) {
		size_t most = (size_t)MIN(window->size - offset, PACKET_HEADER_MAX);
		const uint8_t *data = file_window_at(window, offset, most);
		size_t header = data ? packet_header(data, most, &length) : 0;

		if (!header)
			break;

		struct indexed_block place = { 0, offset, (uint32_t)(header + length),
					       .fd = window->fd };

		if (length <= MAX_PACKET_SIZE &&
		    (data = file_window_at(window, offset, place.size)) &&
		    !read_packet(self, data, header, place))
			return false;
		offset += header + length;
	}
	if (offset != window->size)
		trace_note_damage(self->file->trace);
	return true;
}

/* A loss that no later event of its CPU ends lasts as long as the trace. */
static void finish_gaps(struct survey *self)
{
	int64_t end_ns = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		end_ns = MAX(end_ns, self->cpus[cpu].last_ns);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		const struct surveyed_cpu *state = &self->cpus[cpu];

		/* CPUs are read in turn, so a cut leaves some further than others. */
		if (state->follows_loss ||
		    (state->is_seen && !self->file->trace->complete && state->last_ns < end_ns))
			block_index_add_gap(&self->file->index, cpu,
					    state->is_seen ? state->last_ns : -1, end_ns, -1);
	}
}

bool perfetto_survey(struct perfetto_file *file, const struct input_file *input)
{
	struct survey *self = xcalloc(1, sizeof(*self));
	struct file_window window = { .fd = input->fd, .size = (uint64_t)input->size };

	self->file = file;
	self->sequences = sequences_new(file->trace, &file->index);
	obstack_begin(&self->storage, STORAGE_CHUNK);

	bool ok = read_packets(self, &window);

	finish_gaps(self);
	if (self->has_other_machines)
		log_warning("%s also holds other machines, such as guests. They are left out.",
			    input->path);
	sequences_free(self->sequences);
	obstack_free(&self->storage, NULL);
	bytes_free(&self->unpacked);
	bytes_free(&window.data);
	free(self);
	return ok;
}
