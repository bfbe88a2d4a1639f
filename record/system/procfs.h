/* What existed before the recording began, from /proc and /sys. */
#pragma once

#include "common/bytes.h"
#include "common/opts.h"
#include "record/system/sockets.h"

bool id_list_has(const id_list *ids, int32_t id);
/* Keeps one of each. */
void id_list_sort(id_list *ids);
bool sorted_ids_have(const id_list *ids, int32_t id);

/* Appends the numbers in a file, but not 0, which stands for a thread outside the pid namespace. */
void read_ids(const char *path, id_list *ids);
/* 0 if TEXT, which may be NULL, lacks LABEL. */
long number_after(const char *text, const char *label, int base);

void list_processes(id_list *pids);
void list_threads(int32_t pid, id_list *tids);
void list_descriptors(int32_t pid, id_list *fds);
/* The process to which a thread belongs, or 0 if there is no such thread. */
int32_t process_of(int32_t tid);
/* The id by which a thread knows itself, if that is in a deeper pid namespace than /proc. Else 0.
 * STATUS is the text of its file of that name, or NULL. */
int32_t inner_id_in(const char *status);
/* -1 if it is gone. FILE is for scratch. */
int32_t parent_of(int32_t pid, struct bytes *file);
/* Adds all descendants of PIDS to it, except this process and what it started. */
void add_descendants(id_list *pids);

/* These append notes. */
void note_tasks(struct bytes *notes);
/* SOCKETS may be NULL, to leave their roles out. */
void note_descriptors(int32_t pid, struct socket_tables *sockets, struct bytes *notes);
void note_disks(struct bytes *notes);

/* lrec may not see what it waits for or has open, as without CAP_SYS_PTRACE. */
bool process_is_hidden(int32_t pid);
/* One that has ended is not, even before its parent has noticed. */
bool process_is_alive(int32_t pid);
/* Of one that has ended, as waitpid() gives it; -1 if the kernel has forgotten. PIDFD may be -1. */
int process_exit_status(int32_t pid, int pidfd);
