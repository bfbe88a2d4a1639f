/* perf.data files. Its seeds are what set this fuzzer apart. */
#include "tests/support/input_promises.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_input_promises(data, size);
	return 0;
}
