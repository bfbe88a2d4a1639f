/* Command-line options: one table gives both the parsing and the help. */
#pragma once

#include <stdio.h>

#include "common/bytes.h"
#include "common/mem.h"

/* Stores TEXT (NULL when there is no value) in FIELD. Returns NULL, or what it expected instead. */
typedef const char *opt_setter(void *field, const char *text);

/* A table of these ends with { 0 }. */
struct opt {
	const char *name;
	char letter;       /* or 0 */
	const char *value; /* "TIME"; "[=TIME]" if optional; NULL for a flag */
	opt_setter *set;
	size_t offset; /* of the field, within the group's target */
	const char *help;
};

struct opt_group {
	const char *title;
	const struct opt *opts; /* may be NULL */
	void *target;
};

struct command_line {
	const char *name;  /* "lrec record", for messages */
	const char *usage; /* printed before the options */
	const char *examples;
	const struct opt_group *groups;
	size_t group_count;
	bool stop_at_operand; /* what follows the first operand belongs to another command */
	/* If set, it gets the options that were given of the first ECHOED_GROUPS: " --comm db". */
	struct bytes *echo;
	size_t echoed_groups;
};

enum opts_result {
	OPTS_PARSED, /* the operands start at argv[*first_operand] */
	OPTS_DONE,   /* --help or --version was answered */
	OPTS_WRONG,  /* the error was reported */
};

/* argv[0] is skipped. Long names must be complete, so that a new option never breaks a script. */
enum opts_result opts_parse(const struct command_line *command, int argc, char **argv,
			    int *first_operand);

typedef VECTOR(int32_t) id_list;
typedef VECTOR(const char *) text_list;

/* Setters, by the type of their field. */
opt_setter opt_flag;     /* bool */
opt_setter opt_text;     /* const char * */
opt_setter opt_texts;    /* text_list, one entry for each use */
opt_setter opt_count;    /* int64_t, not negative */
opt_setter opt_duration; /* int64_t nanoseconds */
opt_setter opt_size;     /* int64_t bytes */
opt_setter opt_ids;      /* id_list, from "1,2"; uses add up */
opt_setter opt_cpus;     /* struct cpuset */
