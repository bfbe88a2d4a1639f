#include "analyze/input/perfetto/packets.h"

enum {
	PACKET_TAG = 1 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
};

size_t packet_header(const uint8_t *data, size_t size, uint64_t *length)
{
	size_t taken = size && *data == PACKET_TAG ? read_varint(data + 1, size - 1, length) : 0;

	return taken && *length <= UINT32_MAX ? 1 + taken : 0;
}

static void *allocate(void *storage, size_t size)
{
	return obstack_take(storage, size);
}

static void keep(void *storage, void *memory)
{
	(void)storage, (void)memory;
}

ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *data,
				 size_t size, struct obstack *storage)
{
	return protobuf_c_message_unpack(type, &(ProtobufCAllocator){ allocate, keep, storage },
					 size, data);
}

bool spool_event(struct block_index *index, int64_t time_ns, int32_t tid, Pf__Event *event)
{
	Pf__Bundle bundle = PF__BUNDLE__INIT;
	Pf__Packet packet = PF__PACKET__INIT, *packets = &packet;
	Pf__Trace trace = PF__TRACE__INIT;

	event->has_timestamp = event->has_pid = bundle.has_cpu = true;
	event->timestamp = (uint64_t)time_ns;
	event->pid = (uint32_t)tid;
	bundle.cpu = NO_CPU;
	bundle.n_events = trace.n_packets = 1;
	bundle.events = &event;
	packet.bundle = &bundle;
	trace.packets = &packets;

	size_t size = pf__trace__get_packed_size(&trace);
	uint8_t *packed = xmalloc(size);

	pf__trace__pack(&trace, packed);

	bool ok = block_index_spool(
		index, (struct indexed_block){ time_ns, .size = (uint32_t)size }, packed);

	free(packed);
	return ok;
}

size_t compact_switches(const Pf__CompactSched *compact)
{
	if (!compact)
		return 0;

	size_t count = MIN(compact->n_switch_time, compact->n_switch_prev_state);

	count = MIN(count, compact->n_switch_next_pid);
	count = MIN(count, compact->n_switch_next_prio);
	return MIN(count, compact->n_switch_next_name);
}

size_t compact_wakings(const Pf__CompactSched *compact)
{
	if (!compact)
		return 0;

	size_t count = MIN(compact->n_waking_time, compact->n_waking_pid);

	count = MIN(count, compact->n_waking_target_cpu);
	count = MIN(count, compact->n_waking_prio);
	return MIN(count, compact->n_waking_name);
}
