/* The process that follows the recording and applies its triggers. Recording never needs it. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"
#include "common/trigger.h"
#include "record/flight/latency_counts.h"

/* The longest of COUNT latencies that met one trigger within a moment. */
struct firing {
	size_t trigger;
	int64_t count, start_ns, end_ns;
	int32_t tid;
	const char *sentence;
};

struct trigger_process {
	const trigger_list *triggers;
	int directory;
	void (*fired)(void *context, const struct firing *firing);
	void *context;
	bool counts; /* it runs for these, even without triggers */
	counts_list stalls, requests;

	pid_t pid;        /* 0 while there is none */
	int fd;           /* becomes readable; -1 while there is none */
	int64_t until_ns; /* every firing before this has been told */
	int64_t deaths;
	bool is_behind;

	struct bytes unread;
	int64_t started_ns, restart_ns, pause_ns;
};

/* Starts it if it should run and does not. True if it did. */
bool trigger_process_ensure(struct trigger_process *process, int64_t now_ns);
/* Takes in what it has written, without waiting. While RECORDING, it says if it is late or gone. */
void trigger_process_read(struct trigger_process *process, bool recording);
void trigger_process_destroy(struct trigger_process *process);
