/* A Perfetto trace is a run of packets. Private to this folder. */
#pragma once

#include "analyze/input/block_merge.h"
#include "analyze/input/perfetto/trace.pb-c.h"
#include "common/varint.h"

#define PACKET_HEADER_MAX 11
/* Larger ones hold heap dumps and the like, and are passed over. */
#define MAX_PACKET_SIZE (2 << 20)
/* In a bundle that lrec made of other packets: its events have no CPU, and boot times. */
#define NO_CPU UINT32_MAX

/* The size of the header at DATA, or 0 if there is none. *LENGTH is that of the packet after it. */
size_t packet_header(const uint8_t *data, size_t size, uint64_t *length);
/* NULL if it is malformed. It lasts as long as what is in STORAGE. */
ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *data,
				 size_t size, struct obstack *storage);
/* Spools EVENT as a bundle with NO_CPU. It reports its errors. */
bool spool_event(struct block_index *index, int64_t time_ns, int32_t tid, Pf__Event *event);

static inline Pf__Packet *packet_unpack(const uint8_t *data, size_t size, struct obstack *storage)
{
	return (Pf__Packet *)message_unpack(&pf__packet__descriptor, data, size, storage);
}

static inline int64_t valid_time(uint64_t time_ns)
{
	return (int64_t)time_ns < 0 ? 0 : MIN((int64_t)time_ns, MAX_TIME_NS - 1);
}

/* How many have all their columns. */
size_t compact_switches(const Pf__CompactSched *compact);
size_t compact_wakings(const Pf__CompactSched *compact);
