/* In place of program.c, for `make BPF=no`. Nothing is called on a program that did not load. */
#include "record/bpf/program.h"

char *program_load(struct program *program, enum program_image image)
{
	(void)program, (void)image;
	return xstrdup("this lrec was built without BPF, which takes clang and libbpf");
}

void program_close(struct program *program)
{
	(void)program;
}

bool program_attach(struct program *program, const char *name)
{
	(void)program, (void)name;
	return false;
}

bool program_attach_kprobe(struct program *program, const char *name, const char *function)
{
	(void)program, (void)name, (void)function;
	return false;
}

bool program_attach_event(struct program *program, const char *name, int fd)
{
	(void)program, (void)name, (void)fd;
	return false;
}

void *program_memory(struct program *program, const char *name)
{
	(void)program, (void)name;
	return NULL;
}

int program_open_map(const struct program *program, const char *name)
{
	(void)program, (void)name;
	return -1;
}

bool program_send_to(struct program *program, const char *name, int cpu, int fd)
{
	(void)program, (void)name, (void)cpu, (void)fd;
	return false;
}

void program_detach(struct program *program, const char *name)
{
	(void)program, (void)name;
}

void program_iterate(const struct program *program, const char *name, struct bytes *out)
{
	(void)program, (void)name, (void)out;
}

uint32_t program_run(const struct program *program, const char *name)
{
	(void)program, (void)name;
	return 0;
}

uint64_t program_skipped_runs(const struct program *program)
{
	(void)program;
	return 0;
}

char *program_load_without(struct program *program, enum program_image image, const char *word)
{
	(void)word;
	return program_load(program, image);
}
