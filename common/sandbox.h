/* For a process with one thread that parses files of others. Both return an errno or 0. */
#pragma once

/* Root becomes another user, and keeps only the capabilities that reach any process's files. */
int sandbox_drop_privileges(void);
/*
 * From now on this process can read files and use the descriptors that it has. It cannot write to a
 * file, make a socket or a process, or send a signal.
 */
int sandbox_filter_calls(void);
