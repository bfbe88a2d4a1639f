/* When data reached each socket. The kernel knows a socket by its address, or by its cookie. */
#pragma once

#include "analyze/model/model.h"

struct arrival {
	int64_t time_ns;
	struct wake sender; /* a thread, if it sent the data on this machine */
};

/* What has arrived at one socket and is not yet read. Starts as { 0 }. */
struct inbox {
	uint64_t address, cookie; /* 0 if unknown */
	bool is_tcp;
	bool sees_end; /* the peer's closing shows as an arrival */
	uint32_t count;
	struct arrival first;
	int64_t last_ns; /* of the latest arrival, read or not */
};

struct arrivals_by_socket;

/* The model frees it. */
struct arrivals_by_socket *arrivals_new(struct model *model);
/* Fills INBOX from now on, and with the socket's latest arrival so far. COOKIE may be 0. */
void arrivals_attach(struct arrivals_by_socket *self, struct inbox *inbox, uint64_t address,
		     uint64_t cookie);
/* NULL if none is attached. */
struct inbox *arrivals_inbox(const struct arrivals_by_socket *self, uint64_t address);
void arrivals_detach(struct arrivals_by_socket *self, struct inbox *inbox);
