/* The recorder's counters as a Prometheus textfile. lrec-record(1) lists them. */
#pragma once

#include "record/flight/flight.h"

/* Says what is wrong with a --metrics-file, and changes nothing. */
bool metrics_check(const char *path);
/* FLIGHT may be NULL. */
void metrics_format(const struct recording *recording, const struct flight *flight,
		    struct bytes *out);
/* Replaces the file at once. Returns 0 or an errno. */
int metrics_write(const char *path, const struct bytes *text);
