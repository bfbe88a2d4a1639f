/* generate DIRECTORY CPUS THREADS EVENTS [all]: a large made-up recording, for benchmarks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/crowd.h"

int main(int argc, char **argv)
{
	struct crowd_options options = { .all_profiles = argc == 6 && strcmp(argv[5], "all") == 0 };

	if (argc == 5 + options.all_profiles) {
		options.cpus = (int)strtol(argv[2], NULL, 10);
		options.threads = (int)strtol(argv[3], NULL, 10);
		options.events = strtoll(argv[4], NULL, 10);
	}
	if (options.cpus < 1 || options.threads / 2 < options.cpus || mkdir(argv[1], 0700) < 0) {
		fputs("usage: generate NEW_DIRECTORY CPUS THREADS EVENTS [all]\n", stderr);
		return STATUS_USAGE;
	}
	crowd_record(argv[1], &options);
	return STATUS_OK;
}
