/* The sets of tracepoints that the reports need. */
#pragma once

#include "common/bytes.h"

#define PROFILE_NAMES "sched, light, stacks, irq, timer, block, io, net, locks, code, syscalls, mem"

enum tracepoint_need {
	NEEDED,   /* without it, the profile is skipped */
	OPTIONAL, /* taken where the kernel has it */
};

/* What the light profile sheds as one. The first four are also in recordings. */
enum detail_part {
	DETAIL_CALLS = 1,
	DETAIL_INTERRUPTS = 2, /* and timers */
	DETAIL_SCHEDULER = 4,  /* and user stacks */
	DETAIL_HOOKS = 8,      /* of the watch */
	/* Removing one of these waits for RCU, and no event can be turned on meanwhile. */
	DETAIL_EVERY_STACK = 16,
	DETAIL_OPENED_NAMES = 32,
	DETAIL_PID_FILTER = 64, /* it comes back with the calls */
};

struct profile_event {
	const char *name; /* "system/event" */
	enum tracepoint_need need;
	/* Makes a kernel filter. It is lifted if another profile wants the event whole. */
	char *(*make_filter)(void);
	const char *filter;  /* the same, for one that is constant */
	const char *trigger; /* a command for its `trigger` file; an event has at most one */
	const char *unless;  /* it stands in for this event, where the kernel lacks that */
	bool targets_only;   /* as system calls always are */
	bool is_rare;        /* so it is not shed with its profile */
};

enum profile_flag {
	PROFILE_DEFAULT = 1,
	PROFILE_DEFAULT_WITH_TARGET = 2,
	PROFILE_FILE_NAMES = 4, /* also records the names of the files that are opened */
	PROFILE_OPEN_FILES = 8, /* also notes those that are open already */
	PROFILE_SOCKETS = 16,   /* and which of those are connections, and in which direction */
	PROFILE_LOCKS = 32, /* notes who holds file locks, and the mutexes that targets wait for */
	PROFILE_USER_STACKS = 64,
	PROFILE_LIGHT = 128, /* the default profiles, within a budget */
	PROFILE_STEAL = 256, /* notes what the hypervisor takes from each CPU */
};

struct profile {
	const char *name;
	const struct profile_event *events; /* ends with { 0 } */
	unsigned flags;
	const char *implies; /* a list of other profiles, or NULL */
	unsigned part;       /* the enum detail_part of its events, or 0 */
};

/* Ends with { 0 }. A set of profiles has a bit for each row. */
extern const struct profile profiles[];

#define PROFILE_BIT(profile) (1U << ((profile)-profiles))

/* Adds the profiles in a comma-separated LIST to BITS, with those that they imply. */
bool profiles_parse(const char *list, unsigned *bits);
/* Those that have one of FLAGS. */
unsigned profiles_with(unsigned flags);
/* The set of their parts, and of those that these are useless without. */
unsigned profiles_parts(unsigned bits);
bool profiles_have(unsigned bits, const char *name);
void profiles_format(unsigned bits, struct bytes *out);
