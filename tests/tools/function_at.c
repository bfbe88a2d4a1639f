/* function_at FILE ADDRESS: the name that the recorder gives to that hexadecimal address. */
#include <fcntl.h>
#include <stdio.h>

#include "record/unwind/binary.h"

int main(int argc, char **argv)
{
	struct binary *binary = argc == 3 ? binary_read(open(argv[1], O_RDONLY)) : NULL;

	if (!binary)
		return 1;

	const char *name = binary_site(binary, strtoull(argv[2], NULL, 16))->name;

	puts(name ? name : "none");
	binary_free(binary);
	return 0;
}
