/* Notes the CPU time of its hot function, and then its own. */
#include "spin.h"

__attribute__((noinline)) static void trace_rays(void)
{
	SPIN(0.25);
}

__attribute__((noinline)) static void write_frame(void)
{
	SPIN(0.125);
}

int main(void)
{
	double hot = 0;

	for (int frame = 0; frame < 4; frame++) {
		double start = seconds(CLOCK_PROCESS_CPUTIME_ID);

		trace_rays();
		hot += seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
		write_frame();
	}
	note(hot);
	note(seconds(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
