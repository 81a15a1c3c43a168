/* SPDX-License-Identifier: GPL-2.0 */
/* Know a PostgreSQL server's main process by what it is, whatever it is called. */
#ifndef SHIELDCTL_POSTMASTER_H
#define SHIELDCTL_POSTMASTER_H

#include "process.h"

/* @list is what process_list() gave. */
bool is_postmaster(const struct process *list, int count, const struct process *process);

#endif
