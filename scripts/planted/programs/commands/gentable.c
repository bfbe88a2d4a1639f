/* gentable SECONDS: searches for that long, and notes its CPU time. */
#include <stdlib.h>

#include "spin.h"

__attribute__((noinline)) static void search_perfect_hash(double length)
{
	SPIN(length);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: gentable SECONDS");
	search_perfect_hash(atof(argv[1]));
	note(seconds(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
