/*
 * The thread that runs the flight recorder and writes the metrics. It works on files, so that a
 * disk that hangs does not keep the main thread from stopping the tracing.
 */
#pragma once

#include "record/flight.h"

struct keeper;

/* FLIGHT may be NULL; the keeper takes it over. NULL after an error message. */
struct keeper *keeper_start(const struct recording *recording, struct flight *flight,
			    const char *metrics_path);

/* An eventfd that asks for a snapshot; -1 if there can be none. These take NULL too. */
int keeper_snapshot_fd(const struct keeper *keeper);
/* Before the recording is stopped. */
void keeper_prepare_to_stop(struct keeper *keeper);
/* After its files were closed. Waits for the last snapshots, and frees it unless it is stuck. */
bool keeper_finish(struct keeper *keeper, struct control *control);
