/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that --pid, --tree, --cgroup and --unit name. */
#ifndef SHIELDCTL_TARGET_H
#define SHIELDCTL_TARGET_H

#include "changes.h"
#include "request.h"

/* Check the request's targets, and add them to @changes. */
void targets_resolve(const struct request *request, struct changes *changes);
/* The same, but with no target it takes the running PostgreSQL. Returns them as options. */
const char *targets_or_server(const struct request *request, struct changes *changes);

/* Those alive now, sorted by pid. Returns their number. */
int targets_processes(const struct changes *targets, struct process **found);
/* Whether they have processes, and all but those that are ending are members. */
bool targets_are_members(const struct changes *targets);

#endif
