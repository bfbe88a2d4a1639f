/* What a system call's number or name stands for on the recorded machine. */
#pragma once

#include "analyze/trace/trace.h"

enum call_class {
	CALL_OPEN, /* makes a descriptor */
	CALL_READ,
	CALL_WRITE,
	CALL_SYNC,
	CALL_CLOSE,
	CALL_COPY, /* reads one descriptor and writes another */
	CALL_OTHER,
};

/* What a call does to its process's descriptors. */
enum call_effect {
	EFFECT_NONE,
	EFFECT_OPEN,
	EFFECT_OPEN_AT,
	EFFECT_CREATE, /* one that is always called `creates` */
	EFFECT_SIGNALFD,
	EFFECT_SOCKET,
	EFFECT_ACCEPT,
	EFFECT_CONNECT,
	EFFECT_PIPE,
	EFFECT_SOCKET_PAIR,
	EFFECT_DUP,
	EFFECT_DUP_TO,
	EFFECT_FCNTL,
	EFFECT_IOCTL,
	EFFECT_CLOSE,
	EFFECT_CLOSE_RANGE,
	EFFECT_UNSHARE,
};

/* What a call that moves no data waits for. */
enum call_wait {
	WAITS_FOR_NOTHING,
	WAITS_IN_POLL, /* or select */
	WAITS_IN_EPOLL,
	WAITS_ON_FUTEX, /* or wakes one */
};

enum close_on_exec {
	CLOEXEC_NO,
	CLOEXEC_YES,
	CLOEXEC_UNKNOWN,
};

/* Arguments are counted from 1 here, so that 0 means none. */
struct call_type {
	const char *name; /* interned; "syscall_N" if the number has no known name */
	enum call_class class;
	enum call_effect effect;
	enum call_wait wait;
	uint8_t fd_arg, source_arg;
	uint8_t message_flags_arg;
	uint8_t flags_arg;
	uint32_t cloexec_flag;
	enum close_on_exec cloexec; /* when there is no `flags_arg` */
	const char *creates;
	bool counts_messages; /* its result is no number of bytes */
	bool unnamed;
};

/* Starts as { .trace = ... }. */
struct call_names {
	struct trace *trace;
	const struct call_type *by_low_number[512];
	struct map by_number, by_text, by_name;
	bool lacks_architecture; /* some number went without a name for that reason */
};

/* NAME is interned, or else NULL and the number counts. Equal calls give the same address. */
const struct call_type *call_type_of(struct call_names *names, const char *name, int32_t number);
/* The same for a 32-bit program on a 64-bit kernel. */
const struct call_type *call_type_in_32_bits(struct call_names *names, int32_t number);
bool call_names_are_x86_64(const struct call_names *names);
void call_names_free(struct call_names *names);

/* Stores a name that `uname -m` could print in a `const char *`. */
opt_setter opt_architecture;
#define ARCH_OPTION(offset)                                                                        \
	{                                                                                          \
		"arch", 0, "NAME", opt_architecture, offset,                                       \
			"whose system call numbers these are, as in uname -m"                      \
	}

/* "ENOENT"; NULL if the number is unknown. */
const char *error_name(const struct trace *trace, int error);
