#include "record/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/system/files.h"
#include "record/system/registers.h"

/* Linux before 6.4 cuts off the end of a longer log. Pages that stay untouched cost nothing. */
#define VERIFIER_LOG_SIZE ((16 << 20) - 1)

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" BUILD_DIRECTORY "/" file  \
		"\"\n" #name "_end:\n.popsection\n");                                              \
	extern const char(name)[] __attribute__((visibility("hidden"))),                           \
		name##_end[] __attribute__((visibility("hidden")))

EMBED(stacks_object, "record/code/stacks.bpf.o");
EMBED(light_object, "record/light/light.bpf.o");
EMBED(paths_object, "record/paths/paths.bpf.o");
EMBED(ids_object, "record/bpf/id_pairs.bpf.o");

static const struct {
	const char *start, *end;
} images[] = {
	[PROGRAM_STACKS] = { stacks_object, stacks_object_end },
	[PROGRAM_LIGHT] = { light_object, light_object_end },
	[PROGRAM_PATHS] = { paths_object, paths_object_end },
	[PROGRAM_IDS] = { ids_object, ids_object_end },
};

static size_t program_cpu_count(void)
{
	return (size_t)MAX(libbpf_num_possible_cpus(), 1);
}

/* The verifier's log ends with its objection, and then a line of statistics. */
static char *explain_refusal(char *log, int error)
{
	char *statistics = strstr(log, "\nprocessed ");

	if (!statistics)
		return xasprintf(
			"the kernel refuses lrec's BPF program (%s). It takes root, and Linux "
			"5.15 (on arm64, 5.18) or later with CONFIG_DEBUG_INFO_BTF",
			strerror(error));
	*statistics = '\0';

	const char *objection = strrchr(log, '\n'), *source = "";

	for (const char *at = log; (at = strstr(at, "\n; ")); at++)
		source = at + strlen("\n; ");
	return xasprintf("the kernel's verifier refuses lrec's BPF program at '%.*s': %s. It takes "
			 "Linux 5.15 (on arm64, 5.18); if this is that or later, please report it "
			 "with the kernel's version",
			 (int)strcspn(source, "\n"), source, objection ? objection + 1 : log);
}

/* libbpf asks for the log only after a refusal. */
static bool load(struct program *program, const char *start, const char *end, const char *word,
		 char *log)
{
	struct bpf_object_open_opts options = { .sz = sizeof(options),
						.object_name = "lrec",
						.kernel_log_buf = log,
						.kernel_log_size = VERIFIER_LOG_SIZE };
	struct bpf_program *function;
	struct bpf_map *map;

	libbpf_set_print(NULL);
	program->object =
		bpf_object__open_mem(start, (size_t)((uintptr_t)end - (uintptr_t)start), &options);
	if (!program->object)
		return false;
	bpf_object__for_each_map(map, program->object)
		if (!bpf_map__max_entries(map) && bpf_map__type(map) != BPF_MAP_TYPE_SK_STORAGE)
			bpf_map__set_max_entries(map, (uint32_t)program_cpu_count());
	bpf_object__for_each_program(function, program->object)
		if (word && strstr(bpf_program__name(function), word))
			bpf_program__set_autoload(function, false);
	return bpf_object__load(program->object) == 0;
}

char *program_load(struct program *program, enum program_image image)
{
	return program_load_without(program, image, NULL);
}

char *program_load_without(struct program *program, enum program_image image, const char *word)
{
	if (!KNOWS_REGISTERS)
		return xstrdup("lrec's BPF programs are for x86-64 and arm64");

	char *log = xcalloc(1, VERIFIER_LOG_SIZE);
	bool ok = load(program, images[image].start, images[image].end, word, log);
	int error = errno;
	char *failure = ok ? NULL : explain_refusal(log, error);

	free(log);
	errno = error;
	return failure;
}

void program_close(struct program *program)
{
	for (size_t i = 0; i < program->attachments.count; i++)
		bpf_link__destroy(program->attachments.at[i].link);
	for (size_t i = 0; i < program->memories.count; i++)
		munmap(program->memories.at[i].start, program->memories.at[i].size);
	free(program->attachments.at);
	free(program->memories.at);
	bpf_object__close(program->object);
	*program = (struct program){ 0 };
}

static struct bpf_program *named(const struct program *program, const char *name)
{
	return bpf_object__find_program_by_name(program->object, name);
}

static bool keep(struct program *program, const char *name, struct bpf_link *link)
{
	if (link)
		*vector_push(&program->attachments) =
			(struct attachment){ named(program, name), link };
	return link;
}

bool program_attach(struct program *program, const char *name)
{
	return keep(program, name, bpf_program__attach(named(program, name)));
}

bool program_attach_kprobe(struct program *program, const char *name, const char *function)
{
	return keep(program, name,
		    bpf_program__attach_kprobe(named(program, name), false, function));
}

bool program_attach_event(struct program *program, const char *name, int fd)
{
	if (fd >= 0 &&
	    keep(program, name, bpf_program__attach_perf_event(named(program, name), fd)))
		return true;
	close_fd(&fd);
	return false;
}

void program_detach(struct program *program, const char *name)
{
	for (size_t i = program->attachments.count; i--;) {
		struct attachment *attachment = &program->attachments.at[i];

		if (attachment->function != named(program, name))
			continue;
		bpf_link__destroy(attachment->link);
		*attachment = program->attachments.at[--program->attachments.count];
	}
}

void *program_memory(struct program *program, const char *name)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(program->object, name);
	size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);

	for (size_t i = 0; i < program->memories.count; i++)
		if (program->memories.at[i].map == map)
			return program->memories.at[i].start;

	void *start = map_shared(bpf_map__fd(map), size);

	if (start)
		*vector_push(&program->memories) = (struct mapped_memory){ map, start, size };
	return start;
}

int program_open_map(const struct program *program, const char *name)
{
	return fcntl(bpf_object__find_map_fd_by_name(program->object, name), F_DUPFD_CLOEXEC, 0);
}

bool program_send_to(struct program *program, const char *name, int cpu, int fd)
{
	return !bpf_map_update_elem(bpf_object__find_map_fd_by_name(program->object, name), &cpu,
				    &fd, BPF_ANY);
}

uint64_t program_skipped_runs(const struct program *program)
{
	struct bpf_program *function;
	uint64_t count = 0;

	bpf_object__for_each_program(function, program->object) {
		struct bpf_prog_info info = { 0 };

		bpf_obj_get_info_by_fd(bpf_program__fd(function), &info,
				       &(uint32_t){ sizeof(info) });
		count += info.recursion_misses;
	}
	return count;
}

void program_iterate(const struct program *program, const char *name, struct bytes *out)
{
	enum {
		BLOCK = 32 << 10
	};
	const struct bpf_program *function = named(program, name);
	int fd = -1;

	for (size_t i = 0; i < program->attachments.count; i++)
		if (program->attachments.at[i].function == function)
			fd = bpf_iter_create(bpf_link__fd(program->attachments.at[i].link));

	/* The kernel gives up a read that has passed very many threads and found nothing. */
	for (bool goes_on = fd >= 0; goes_on;) {
		ssize_t got = read(fd, bytes_extend(out, BLOCK), BLOCK);

		out->size -= BLOCK - (size_t)MAX(got, 0);
		goes_on = got > 0 || (got < 0 && errno == EAGAIN);
	}
	close_fd(&fd);
}

uint32_t program_run(const struct program *program, const char *name)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(named(program, name)), &options)
		       ? 0
		       : options.retval;
}
