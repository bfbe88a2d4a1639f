/* What waits in the queues of the targets' sockets, and what their listeners have dropped. */
#pragma once

#include "common/bytes.h"
#include "common/opts.h"

/* WITH_UNANSWERED adds the connections whose latest request was read, for a recording's start. */
void note_socket_queues(const id_list *pids, bool with_unanswered, struct bytes *notes);
