/* A trace.dat, through one of the exports, which visit every event and field. */
#include <unistd.h>

#include "analyze/commands.h"
#include "common/log.h"
#include "tests/support/memory_file.h"

static void ignore_message(const char *text)
{
	(void)text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *targets[] = { "--to=ftrace", "--to=perfetto", "--to=trace.dat", "--to=folded" };
	struct memory_file file = memory_file_of(data, size);
	char *argv[] = { "export", "--output=/dev/null", targets[size % ARRAY_SIZE(targets)],
			 file.path, NULL };

	log_set_sink(ignore_message);
	report_command(pass_find("export"), ARRAY_SIZE(argv) - 1, argv);
	close(file.fd);
	return 0;
}
