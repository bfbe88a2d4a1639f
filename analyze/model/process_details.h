/* The parents, cgroups and titles of processes that are older than the trace, and their changes. */
#pragma once

#include "analyze/model/model.h"

/* Before the first event: has the model keep them in each struct process. */
void model_process_details(struct model *model);

/* The container or the systemd unit that a cgroup's path names, as "unit db.service". */
bool describe_cgroup(struct trace *trace, const char *path, struct bytes *out);
