/* /proc shows a process's memory and root only under its threads that have not ended. */
#pragma once

#include <stdint.h>

/* One such thread, which is the first if that lives. 0 if there is none. */
int32_t live_thread_of(int32_t pid);
